// Package recordio reads and writes the framing of Mesos event streams: each
// record is its length in decimal, a newline, and that many bytes.
//
// The reader is safe on hostile input. It refuses a record over its limit
// before reading it, and its memory follows the bytes that really arrive
// rather than the length that was announced.
package recordio

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// DefaultLimit is the size of the largest record read unless another is given.
const DefaultLimit = 64 << 20

const (
	maxDigits = 20       // of a uint64, which is what Mesos writes
	readSize  = 64 << 10 // of the read-ahead, and of a record's first allocation
	keepSize  = 1 << 20  // a larger buffer is not kept for the next record
)

var (
	// ErrCorrupt means that a record does not start with a length line.
	ErrCorrupt = errors.New("malformed length")
	// ErrTooLarge means that a record is longer than the reader's limit.
	ErrTooLarge = errors.New("record too large")
)

// An Error says which record of a stream could not be read.
type Error struct {
	Offset int64 // of the record's first byte
	Err    error
}

func (e *Error) Error() string { return fmt.Sprintf("record at byte %d: %v", e.Offset, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Append appends record, with its framing, to buf.
func Append(buf, record []byte) []byte {
	buf = strconv.AppendInt(buf, int64(len(record)), 10)
	return append(append(buf, '\n'), record...)
}

// A Reader splits a stream into records.
type Reader struct {
	in     *bufio.Reader
	limit  int
	offset int64
	buf    []byte
	err    error
}

// NewReader returns a reader of records of at most limit bytes. A limit that
// is not positive means DefaultLimit.
func NewReader(r io.Reader, limit int) *Reader {
	if limit <= 0 {
		limit = DefaultLimit
	}
	return &Reader{in: bufio.NewReaderSize(r, readSize), limit: limit}
}

// Next returns the next record, which is valid until Next is called again.
// It returns io.EOF if the stream ends between records. Any other failure is
// an *Error, wrapping io.ErrUnexpectedEOF if the stream ends inside a record.
// The first error is final.
func (r *Reader) Next() ([]byte, error) {
	if r.err != nil {
		return nil, r.err
	}
	size, head, err := r.readLength()
	var record []byte
	if err == nil {
		record, err = r.readRecord(size)
	}
	switch {
	case err == nil:
		r.offset += int64(head + size)
		return record, nil
	case !errors.Is(err, io.EOF):
		r.err = &Error{Offset: r.offset, Err: err}
	case head > 0:
		r.err = &Error{Offset: r.offset, Err: io.ErrUnexpectedEOF}
	default:
		r.err = io.EOF
	}
	return nil, r.err
}

// Offset returns the position in the stream of the record that Next reads next.
func (r *Reader) Offset() int64 { return r.offset }

// readLength returns the announced size and the number of bytes it consumed.
func (r *Reader) readLength() (size, consumed int, err error) {
	for ; ; consumed++ {
		b, err := r.in.ReadByte()
		if err != nil {
			return 0, consumed, err
		}
		if b == '\n' && consumed > 0 {
			return size, consumed + 1, nil
		}
		if b < '0' || b > '9' || consumed == maxDigits {
			return 0, consumed, fmt.Errorf("%w: unexpected byte %q", ErrCorrupt, b)
		}
		digit := int(b - '0')
		if size > r.limit/10 || size*10 > r.limit-digit {
			return 0, consumed, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, r.limit)
		}
		size = size*10 + digit
	}
}

func (r *Reader) readRecord(size int) ([]byte, error) {
	record := r.buf[:0]
	for len(record) < size {
		have := len(record)
		more := min(size-have, max(have, readSize))
		record = slices.Grow(record, more)[:have+more]
		if _, err := io.ReadFull(r.in, record[have:]); err != nil {
			return nil, err
		}
	}
	if cap(record) <= keepSize {
		r.buf = record
	}
	return record, nil
}
