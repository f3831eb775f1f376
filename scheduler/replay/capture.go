package replay

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/recordio"
)

// lookAhead is how many bytes of a capture are searched for its first timestamp.
const lookAhead = 16 << 20

var (
	// undated is the time of a capture that shows none.
	undated = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	// farFuture is the end of the timestamps that are believed.
	farFuture = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// capture reads a master's event stream.
type capture struct {
	records *recordio.Reader
	ahead   []Step
	err     error // what follows ahead
	now     time.Time
}

func newCapture(src io.Reader) *capture { return &capture{records: recordio.NewReader(src, 0)} }

func (c *capture) next() (Step, error) {
	if c.now.IsZero() {
		c.findTime()
	}
	if len(c.ahead) == 0 && !c.readAhead() {
		return Step{}, c.err
	}
	step := c.ahead[0]
	c.ahead[0], c.ahead = Step{}, c.ahead[1:]
	if step.At.After(c.now) {
		c.now = step.At
	}
	step.At = c.now
	return step, nil
}

func (c *capture) findTime() {
	for c.now.IsZero() && c.records.Offset() < lookAhead && c.readAhead() {
		c.now = c.ahead[len(c.ahead)-1].At
	}
	if c.now.IsZero() {
		c.now = undated
	}
}

func (c *capture) readAhead() bool {
	if c.err != nil {
		return false
	}
	step := Step{Offset: c.records.Offset()}
	record, err := c.records.Next()
	switch {
	case errors.Is(err, io.EOF):
		c.err = io.EOF
	case errors.Is(err, io.ErrUnexpectedEOF):
		c.err = &Error{step.Offset, ErrTruncated}
	case errors.Is(err, recordio.ErrCorrupt) || errors.Is(err, recordio.ErrTooLarge):
		c.err = unreadable(step.Offset, errors.Unwrap(err))
	case err != nil:
		c.err = &Error{step.Offset, errors.Unwrap(err)}
	default:
		if step.Event, step.Newer, err = decodeCaptured(record); err != nil {
			c.err = unreadable(step.Offset, err)
			break
		}
		step.At = timestamp(step.Event)
		c.ahead = append(c.ahead, step)
	}
	return c.err == nil
}

func unreadable(offset int64, cause error) error {
	kind := ErrDamaged
	if offset == 0 {
		kind = ErrForeign
	}
	return &Error{offset, fmt.Errorf("%w: %v", kind, cause)}
}

// decodeCaptured tells the encodings apart by the first byte. In protobuf, { would open a group, which Mesos never uses.
func decodeCaptured(record []byte) (event *scheduler.Event, newer []string, err error) {
	if len(record) > 0 && record[0] == '{' {
		event, newer, err = decodeJSON(record)
	} else {
		event, err = mesosclient.DecodeEvent(record)
	}
	if err == nil && event.Type == scheduler.Event_UNKNOWN {
		err = errors.New("the event has no type")
	}
	return event, newer, err
}

func timestamp(event *scheduler.Event) time.Time {
	if event.Update != nil {
		if seconds := event.Update.Status.GetTimestamp(); seconds >= 1 && seconds < float64(farFuture.Unix()) {
			return time.UnixMilli(int64(seconds * 1000)).UTC()
		}
	}
	return time.Time{}
}
