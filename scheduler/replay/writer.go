package replay

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/recordio"
)

// A recording is a line with magic and the format's number, and then an S2
// stream, whose blocks have checksums. The stream holds RecordIO records, and
// the first byte of each is its kind.
const (
	// Format is the version that this release writes. It reads all earlier ones.
	// Formats 1 and 2 have the same records, and differ in the state that Ekiden puts in them.
	Format = 2
	// MaxRecord is the size in bytes of the largest input or call.
	MaxRecord = 256 << 20

	magic     = "ekiden recording "
	blockSize = 256 << 10
)

// The kinds of record. A time is Unix milliseconds as a varint.
const (
	stateRecord      = 'P' // a piece of the state of the next start
	startRecord      = 'S' // a time
	annotationRecord = 'A' // the framework's bytes, about the next event or input
	eventRecord      = 'E' // a time and a protobuf event
	inputRecord      = 'I' // a time and the framework's bytes
	callRecord       = 'C' // a protobuf call, part of the next outcome
	pieceRecord      = 'o' // the first or next piece of a long outcome
	outcomeRecord    = 'O' // the framework's bytes; it ends a step
)

// A Writer makes a recording. Nothing reaches the destination before Flush. The
// first error is kept for Flush to return, and nothing is written after it. A
// Writer is not safe for concurrent use.
type Writer struct {
	dst        io.Writer
	compressed bytes.Buffer
	compressor *s2.Writer
	record     []byte // the one being built
	plain      []byte // framed records that wait for the compressor
	err        error
}

// NewWriter returns a writer of a new recording.
func NewWriter(dst io.Writer) *Writer {
	w := &Writer{dst: dst}
	w.compressed.WriteString(magic + strconv.Itoa(Format) + "\n")
	w.compressor = s2.NewWriter(&w.compressed, s2.WriterConcurrency(1), s2.WriterBlockSize(blockSize))
	return w
}

// Start adds the state that write produces, which may have any size. It need
// not be the first thing in a recording, so it can also follow a gap.
func (w *Writer) Start(at time.Time, write func(io.Writer) error) {
	w.fail(write(stateWriter{w}))
	w.add(w.timed(startRecord, at))
}

type stateWriter struct{ *Writer }

func (w stateWriter) Write(state []byte) (int, error) {
	for piece := range slices.Chunk(state, blockSize) {
		w.add(append(w.begin(stateRecord), piece...))
	}
	return len(state), nil
}

// Annotate adds the framework's own bytes to the event or input that has to follow.
func (w *Writer) Annotate(annotation []byte) { w.add(append(w.begin(annotationRecord), annotation...)) }

// Event adds a Mesos event as the next input.
func (w *Writer) Event(at time.Time, event *scheduler.Event) {
	head, size := w.timed(eventRecord, at), event.Size()
	record := slices.Grow(head, size)[:len(head)+size]
	_, err := event.MarshalTo(record[len(head):])
	w.fail(err)
	w.add(record)
}

// Input adds any other input.
func (w *Writer) Input(at time.Time, input []byte) { w.add(append(w.timed(inputRecord, at), input...)) }

// Decision adds what was decided about the last input. outcome may be empty.
func (w *Writer) Decision(calls []mesosclient.Call, outcome []byte) {
	for _, call := range calls {
		record, err := call.Append(w.begin(callRecord))
		w.fail(err)
		w.add(record)
	}
	for ; len(outcome) > blockSize; outcome = outcome[blockSize:] {
		w.add(append(w.begin(pieceRecord), outcome[:blockSize]...))
	}
	w.add(append(w.begin(outcomeRecord), outcome...))
}

// Buffered returns about how many bytes the next Flush will write.
func (w *Writer) Buffered() int { return w.compressed.Len() }

// Flush writes all that has been added in one call to the destination, so that
// a process that is killed leaves whole records. It does not sync.
func (w *Writer) Flush() error {
	w.compress()
	if w.err == nil && w.compressed.Len() > 0 {
		_, w.err = w.dst.Write(w.compressed.Bytes())
	}
	if w.compressed.Reset(); max(w.compressed.Cap(), cap(w.record), cap(w.plain)) > 16*blockSize {
		w.compressed, w.record, w.plain = bytes.Buffer{}, nil, nil
	}
	return w.err
}

func (w *Writer) begin(kind byte) []byte { return append(w.record[:0], kind) }

func (w *Writer) timed(kind byte, at time.Time) []byte {
	return binary.AppendVarint(w.begin(kind), at.UnixMilli())
}

func (w *Writer) add(record []byte) {
	if len(record) > MaxRecord {
		w.fail(fmt.Errorf("%w: the limit is %d bytes", recordio.ErrTooLarge, MaxRecord))
	}
	if w.err != nil {
		return
	}
	if w.record, w.plain = record, recordio.Append(w.plain, record); len(w.plain) >= blockSize/2 {
		w.compress()
	}
}

func (w *Writer) compress() {
	_, err := w.compressor.Write(w.plain)
	w.fail(err)
	w.fail(w.compressor.Flush())
	w.plain = w.plain[:0]
}

func (w *Writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}
