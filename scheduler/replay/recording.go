package replay

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/recordio"
)

// recording puts the records of a recording together as steps.
type recording struct {
	blocks  *blocks
	records *recordio.Reader
	// held is a record that was read too early, and err a failure that was.
	held []byte
	err  error
	// spare lets many small steps share one allocation.
	spare []byte
}

func newRecording(src io.Reader, offset int64) *recording {
	b := &blocks{file: counter{src: src, offset: offset}, start: offset}
	b.plain = s2.NewReader(&b.file, s2.ReaderMaxBlockSize(blockSize))
	return &recording{blocks: b, records: recordio.NewReader(b, MaxRecord)}
}

func (r *recording) next() (Step, error) {
	record, err := r.record()
	if err != nil {
		return Step{}, err
	}
	step := Step{Offset: r.blocks.start}
	if record[0] == stateRecord || record[0] == startRecord {
		err = r.readStart(&step, record)
	} else if err = r.readInput(&step, record); err == nil {
		r.readDecision(&step)
	}
	if err != nil {
		return Step{}, err
	}
	return step, nil
}

func (r *recording) readStart(step *Step, record []byte) (err error) {
	for step.Start = []byte{}; record[0] == stateRecord; {
		step.Start = append(step.Start, record[1:]...)
		if record, err = r.record(); err != nil {
			return r.unfinished(err)
		}
	}
	if record[0] != startRecord {
		return r.damaged(errors.New("a starting state has no end"))
	}
	_, err = r.readTime(step, record)
	return err
}

func (r *recording) readInput(step *Step, record []byte) (err error) {
	if record[0] == annotationRecord {
		step.Annotation = r.keep(record[1:])
		if record, err = r.record(); err != nil {
			return r.unfinished(err)
		}
	}
	if record[0] != eventRecord && record[0] != inputRecord {
		return r.damaged(fmt.Errorf("a step starts with a record of kind %q", record[0]))
	}
	body, err := r.readTime(step, record)
	if err != nil {
		return err
	}
	if record[0] == inputRecord {
		step.Input = r.keep(body)
	} else if step.Event, err = mesosclient.DecodeEvent(body); err != nil {
		return r.damaged(err)
	}
	return nil
}

// readDecision leaves any failure for the next step, since this one's input is whole.
func (r *recording) readDecision(step *Step) {
	var calls [][]byte
	var pieces []byte
	for begun := false; ; begun = true {
		record, err := r.record()
		switch {
		case err != nil && !begun:
			r.err = err
		case err != nil:
			r.err = r.unfinished(err)
		case record[0] == callRecord:
			calls = append(calls, r.keep(record[1:]))
			continue
		case record[0] == pieceRecord:
			pieces = append(pieces, record[1:]...)
			continue
		case record[0] == outcomeRecord && pieces != nil:
			step.Decided, step.Calls, step.Outcome = true, calls, append(pieces, record[1:]...)
		case record[0] == outcomeRecord:
			step.Decided, step.Calls, step.Outcome = true, calls, r.keep(record[1:])
		case !begun:
			r.held = record
		default:
			r.err = r.damaged(errors.New("a decision has no end"))
		}
		return
	}
}

func (r *recording) readTime(step *Step, record []byte) (rest []byte, err error) {
	millis, n := binary.Varint(record[1:])
	if n <= 0 {
		return nil, r.damaged(errors.New("a record has no time"))
	}
	step.At = time.UnixMilli(millis).UTC()
	return record[1+n:], nil
}

// record returns one that is not empty, and valid until the next call.
func (r *recording) record() ([]byte, error) {
	if record := r.held; record != nil || r.err != nil {
		r.held = nil
		return record, r.err
	}
	record, err := r.records.Next()
	switch file := &r.blocks.file; {
	case err == nil && len(record) > 0:
		return record, nil
	case err == nil:
		return nil, r.damaged(errors.New("a record is empty"))
	case errors.Is(err, io.EOF):
		return nil, io.EOF
	case errors.Is(file.err, io.EOF):
		return nil, &Error{r.blocks.start, ErrTruncated}
	case file.err != nil:
		return nil, &Error{file.offset, file.err}
	default:
		// The offset in a recordio.Error is into the decompressed stream, which nobody can look at.
		return nil, r.damaged(errors.Unwrap(err))
	}
}

func (r *recording) unfinished(err error) error {
	if errors.Is(err, io.EOF) {
		return &Error{r.blocks.start, ErrTruncated}
	}
	return err
}

func (r *recording) damaged(err error) error {
	return &Error{r.blocks.start, fmt.Errorf("%w: %v", ErrDamaged, err)}
}

func (r *recording) keep(data []byte) []byte {
	if len(data) >= cap(r.spare) {
		r.spare = make([]byte, 0, max(len(data), 32<<10))
	}
	kept := append(r.spare, data...)
	r.spare = kept[len(kept):]
	return kept[:len(kept):len(kept)]
}

// blocks decompresses a file and knows where the present block starts.
type blocks struct {
	file  counter
	plain *s2.Reader
	start int64
}

func (b *blocks) Read(p []byte) (int, error) {
	before := b.file.offset
	n, err := b.plain.Read(p)
	if b.file.offset > before {
		if b.start = before; errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
	}
	return n, err
}

type counter struct {
	src    io.Reader
	offset int64
	err    error
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.src.Read(p)
	c.offset, c.err = c.offset+int64(n), err
	return n, err
}
