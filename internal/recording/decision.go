package recording

import (
	"bytes"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// A decision is the part of a frame that is stored and compared.
type decision struct {
	calls []mesosclient.Call
	outcome
}

// An outcome is a decision without its calls. It is stored as nothing if it is
// empty, and otherwise as the length and text of the refusal, and a journal entry.
type outcome struct {
	changes []state.Change
	// refusal is why a command failed or the core stopped.
	refusal string
}

func decisionOf(frame *scheduler.Frame) decision {
	d, err := decision{calls: frame.Calls, outcome: outcome{changes: frame.Changes}}, frame.Fatal
	if reply := frame.Reply; reply != nil {
		if err = errors.Join(err, reply.Err); reply.Subscribe.Message != nil {
			d.calls = append(slices.Clip(d.calls), reply.Subscribe)
		}
	}
	if err != nil {
		// The text may quote an id that is not UTF-8, which the stored command has in this form.
		d.refusal = string([]rune(err.Error()))
	}
	return d
}

// An encoder reuses its memory, so each result lasts until the next.
type encoder struct{ data []byte }

func (e *encoder) outcome(o outcome) (data []byte, err error) {
	if len(o.changes) == 0 && o.refusal == "" {
		return nil, nil
	}
	const usualChange = 256
	e.data, err = state.AppendChanges(slices.Grow(e.head(o), usualChange*len(o.changes)), o.changes...)
	return e.data, err
}

func (e *encoder) head(o outcome) []byte {
	e.data = append(protowire.AppendString(e.data[:0], o.refusal), state.Format)
	return e.data
}

// matches reports whether d encodes to exactly these bytes.
func (e *encoder) matches(d decision, calls [][]byte, stored []byte) bool {
	sameCalls := slices.EqualFunc(d.calls, calls, func(call mesosclient.Call, wire []byte) bool {
		var err error
		e.data, err = call.Append(e.data[:0])
		return err == nil && bytes.Equal(e.data, wire)
	})
	if len(stored) == 0 {
		return sameCalls && len(d.changes) == 0 && d.refusal == ""
	}
	// One change at a time, because the entry of a large launch is megabytes.
	rest, same := bytes.CutPrefix(stored, e.head(d.outcome))
	for i := 0; same && i < len(d.changes); i++ {
		entry, err := state.AppendChanges(e.data[:0], d.changes[i])
		if err != nil {
			return false
		}
		e.data = entry
		rest, same = bytes.CutPrefix(rest, entry)
	}
	return sameCalls && same && len(rest) == 0
}

func decodeOutcome(data []byte) (o outcome, err error) {
	if len(data) == 0 {
		return o, nil
	}
	var size int
	if o.refusal, size = protowire.ConsumeString(data); size < 0 {
		return o, protowire.ParseError(size)
	}
	o.changes, err = state.DecodeEntry(data[size:])
	return o, err
}
