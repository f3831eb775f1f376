package recording

import (
	"errors"
	"io"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// A cue is a step of a file in the core's terms: a start with its records, or else an input.
type cue struct {
	replay.Step
	start   *start
	records *state.State
	input   scheduler.Input
}

// recorded reads the cues of a recording. Mesos events have passed the offer operators.
type recorded struct {
	reader *replay.Reader
	intake intake // nil before the first start
}

func (r *recorded) next() (*cue, error) {
	step, err := r.reader.Next()
	if errors.Is(err, io.EOF) && r.intake == nil {
		return nil, &replay.Error{Err: errors.New("the recording ends before its starting state")}
	} else if err != nil {
		return nil, err
	}
	c := &cue{Step: step, input: scheduler.Input{At: state.TimeOf(step.At)}}
	switch {
	case step.Start != nil:
		if c.start, c.records, err = decodeStart(step.Start); err == nil {
			r.intake, err = c.start.intake(c.input.At)
		}
	case r.intake == nil:
		err = errors.New("the recording has no starting state")
	case step.Event != nil:
		c.input = r.intake(c.input.At, step.Event)
		err = applyEdits(c.input.Message.(scheduler.Mesos).Event, step.Annotation)
	default:
		c.input.Message, err = decodeMessage(step.Input)
	}
	if err != nil {
		return nil, &replay.Error{Offset: step.Offset, Err: err}
	}
	return c, nil
}
