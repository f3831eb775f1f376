package sim

import (
	"bytes"
	"fmt"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// twinSteps is how long a twin is kept.
const twinSteps = 80

// twin is a second core, restored from the first one's records and memory, which
// must then decide alike. That also shows an index that has drifted from the records.
type twin struct {
	w     *world
	core  *scheduler.Core
	steps int
}

func newTwin(t *term) *twin {
	core, err := scheduler.Restore(t.config, t.judge.records.Fork(), t.core.Memory())
	if !t.w.noError(err) {
		return nil
	}
	t.w.note("twin", t.String())
	return &twin{w: t.w, core: core}
}

// follow returns the twin, which may be nil, for as long as it wants more steps.
func (t *twin) follow(input scheduler.Input, original scheduler.Frame) *twin {
	if t == nil {
		return nil
	}
	if restored := t.core.Step(input); !bytes.Equal(t.digest(original), t.digest(restored)) {
		t.w.fail(Determinism, "on a %T the original core decided\n%s\nand the restored one\n%s", input.Message, describe(original), describe(restored))
	}
	if t.steps++; t.steps == twinSteps {
		return nil
	}
	return t
}

func (t *twin) digest(frame scheduler.Frame) []byte {
	digest, err := state.AppendEntry(nil, frame.Changes...)
	t.w.noError(err)
	for _, call := range frame.Calls {
		digest, err = call.Append(digest)
		t.w.noError(err)
	}
	for _, event := range frame.Events {
		digest = append(digest, byte(event.Kind))
	}
	for _, notice := range frame.Notices {
		digest = fmt.Append(digest, notice)
	}
	if frame.Reply != nil {
		digest = fmt.Append(digest, frame.Reply.Err)
	}
	return digest
}
