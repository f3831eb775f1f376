package rest

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/flate"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
)

// minGzip is the size from which compressing pays.
const minGzip = 1024

// Piece is an immutable part of a body. It is compressed on its own, so that
// bodies which share it also share that work.
type Piece struct {
	plain    []byte
	once     sync.Once
	deflated []byte
	// senders counts the answers with this piece that are on their way.
	senders atomic.Int32
}

// NewPiece keeps the slice.
func NewPiece(text []byte) *Piece { return &Piece{plain: text} }

// Literal returns a piece of fixed text.
func Literal(text string) *Piece { return &Piece{plain: []byte(text)} }

var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // fails only for a bad level
	return w
}}

// deflate returns blocks that end on a byte boundary and refer to nothing before them.
func (p *Piece) deflate() []byte {
	p.once.Do(func() {
		var out bytes.Buffer
		w := deflaters.Get().(*flate.Writer)
		w.Reset(&out)
		_, _ = w.Write(p.plain) // a bytes.Buffer takes everything
		_ = w.Flush()
		w.Reset(nil)
		deflaters.Put(w)
		p.deflated = out.Bytes()
	})
	return p.deflated
}

// Body is immutable JSON that any number of requests may send.
type Body struct {
	pieces []*Piece
	size   int
	// gzipped returns the parts of one gzip member. Browsers do not take several.
	gzipped func() [][]byte
}

// Size is the length before compression.
func (b *Body) Size() int { return b.size }

// NewBody joins pieces.
func NewBody(pieces ...*Piece) *Body {
	b := &Body{pieces: pieces}
	for _, p := range pieces {
		b.size += len(p.plain)
	}
	b.gzipped = sync.OnceValue(b.gzip)
	return b
}

// RawBody keeps JSON that is written already.
func RawBody(text []byte) *Body { return NewBody(&Piece{plain: text}) }

// JSONBody writes a value.
func JSONBody(value any) *Body { return RawBody(marathon.AppendJSON(nil, value)) }

func (b *Body) gzip() [][]byte {
	head, lastBlock := []byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff}, []byte{1, 0, 0, 0xff, 0xff}
	parts, sum := [][]byte{head}, uint32(0)
	for _, p := range b.pieces {
		parts, sum = append(parts, p.deflate()), crc32.Update(sum, crc32.IEEETable, p.plain)
	}
	return append(parts, binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(lastBlock, sum), uint32(b.size)))
}

var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

// Buffered returns a writer that turns small writes into few system calls, and the function that gives it back.
func Buffered(w io.Writer) (*bufio.Writer, func()) {
	out := writers.Get().(*bufio.Writer)
	out.Reset(w)
	return out, func() {
		out.Reset(nil)
		writers.Put(out)
	}
}

// send writes the head to w, and the rest to its wrapper.
func (b *Body) send(w http.ResponseWriter, wrapper io.Writer, status int, mayGzip bool) {
	header := w.Header()
	var parts [][]byte
	if mayGzip && b.size >= minGzip {
		header.Set("Content-Encoding", "gzip")
		parts = b.gzipped()
	} else {
		parts = Each(b.pieces, func(p *Piece) []byte { return p.plain })
	}
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	header.Add("Vary", "Accept-Encoding")
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(size))
	w.WriteHeader(status)

	out, release := Buffered(wrapper)
	defer release()
	for _, part := range parts {
		_, _ = out.Write(part) // an error means that the client has gone
	}
	_ = out.Flush()
}

func acceptsGzip(header http.Header) bool {
	for coding := range strings.SplitSeq(header.Get("Accept-Encoding"), ",") {
		name, weight, weighted := strings.Cut(coding, ";")
		if strings.EqualFold(strings.TrimSpace(name), "gzip") {
			return !weighted || strings.ContainsAny(weight, "123456789")
		}
	}
	return false
}
