package launch

import (
	"sync"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Size returns about how many bytes each launch adds to an ACCEPT.
func (t *Template) Size() int { return t.size }

// trials spares each template the growing of a buffer, which would cost a third of making it.
var trials = sync.Pool{New: func() any { return new(Accept) }}

// measure writes one launch, on an agent that has no name and gives it no resources.
func (t *Template) measure() int {
	const perResource, scalars = 40, 2
	trial := trials.Get().(*Accept)
	defer func() {
		trial.w.buf = trial.w.buf[:0]
		trials.Put(trial)
	}()
	identity := Identity{InstanceID: spec.InstanceID(t.run.ID, [16]byte{})}
	trial.Launch(t, identity, Site{Agent: new(offers.Agent), Ports: make([]int, len(t.run.Ports))})
	return len(trial.w.buf) + perResource*(scalars*len(t.tasks)+len(t.run.Ports)+len(t.run.Volumes))
}
