package launch

import (
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Size returns about how many bytes each launch adds to an ACCEPT.
func (t *Template) Size() int { return t.size }

// measure writes one launch, on an agent that has no name and gives it no resources.
func (t *Template) measure() int {
	const perResource, scalars = 40, 2
	var trial Accept
	identity := Identity{InstanceID: spec.InstanceID(t.run.ID, [16]byte{})}
	trial.Launch(t, identity, Site{Agent: new(offers.Agent), Ports: make([]int, len(t.run.Ports))})
	return len(trial.w.buf) + perResource*(scalars*len(t.tasks)+len(t.run.Ports)+len(t.run.Volumes))
}
