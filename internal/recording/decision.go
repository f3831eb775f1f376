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
type encoder struct{ entry, data []byte }

func (e *encoder) outcome(o outcome) (data []byte, err error) {
	if len(o.changes) == 0 && o.refusal == "" {
		return nil, nil
	}
	e.entry, err = state.AppendEntry(e.entry[:0], o.changes...)
	e.data = append(protowire.AppendString(e.data[:0], o.refusal), e.entry...)
	return e.data, err
}

// matches reports whether d encodes to exactly these bytes.
func (e *encoder) matches(d decision, calls [][]byte, stored []byte) bool {
	sameCalls := slices.EqualFunc(d.calls, calls, func(call mesosclient.Call, wire []byte) bool {
		var err error
		e.data, err = call.Append(e.data[:0])
		return err == nil && bytes.Equal(e.data, wire)
	})
	data, err := e.outcome(d.outcome)
	return sameCalls && err == nil && bytes.Equal(data, stored)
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
