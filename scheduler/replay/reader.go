package replay

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// An Error wraps one of these, or the failure of the underlying reader.
var (
	ErrForeign     = errors.New("neither a recording nor a RecordIO stream of Mesos events")
	ErrNewerFormat = errors.New("written in a newer format")
	ErrTruncated   = errors.New("the file ends inside a record")
	ErrDamaged     = errors.New("damaged")
)

// An Error says where a file stops being readable. All steps before it are good.
type Error struct {
	Offset int64
	Err    error
}

func (e *Error) Error() string { return fmt.Sprintf("at byte offset %d: %v", e.Offset, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// A Reader reads the steps of a recording or a capture. It is safe on hostile
// input: its memory follows the size of one step, and of the start of a capture.
type Reader struct {
	source  interface{ next() (Step, error) }
	capture bool
	err     error
}

// NewReader tells from the first bytes what src holds. Its errors are *Error.
func NewReader(src io.Reader) (*Reader, error) {
	in := bufio.NewReader(src)
	head, err := in.Peek(len(magic) + 1)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, &Error{Err: err}
	case len(head) == 0:
		return nil, &Error{Err: fmt.Errorf("empty, so %w", ErrForeign)}
	case head[0] >= '0' && head[0] <= '9':
		return &Reader{source: newCapture(in), capture: true}, nil
	case !isRecording(head):
		return nil, &Error{Err: ErrForeign}
	}
	line, err := in.ReadSlice('\n')
	if errors.Is(err, io.EOF) {
		return nil, &Error{Err: ErrTruncated}
	}
	switch format, _ := strconv.Atoi(strings.TrimSuffix(string(line[len(magic):]), "\n")); {
	case format < 1:
		return nil, &Error{Err: ErrForeign}
	case format > Format:
		return nil, &Error{Err: fmt.Errorf("%w (%d); this release reads up to %d", ErrNewerFormat, format, Format)}
	}
	return &Reader{source: newRecording(in, int64(len(line)))}, nil
}

// isRecording judges the first bytes of a file, which may be cut short.
func isRecording(head []byte) bool {
	return strings.HasPrefix(magic, string(head[:min(len(head), len(magic))]))
}

// Capture reports whether the file is a master's raw stream, which holds events and nothing else.
func (r *Reader) Capture() bool { return r.capture }

// Next returns the next step, io.EOF after the last, or an *Error. The first error is final.
func (r *Reader) Next() (step Step, err error) {
	if r.err == nil {
		step, r.err = r.source.next()
	}
	return step, r.err
}
