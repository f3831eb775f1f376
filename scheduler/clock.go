package scheduler

import (
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// harmlessSkew is how far the last leader's clock may have been ahead before records are rewritten.
const harmlessSkew = 5 * time.Second

// redate brings back to the present the times that timers count from, where an
// earlier leader's clock was ahead of ours. Each would run late by the difference.
func (c *Core) redate() {
	now := c.mem.Now
	horizon := now.Add(harmlessSkew)
	for _, id := range sortedKeys(c.deployments) {
		if d := c.deployments[id]; d.Resumed > horizon {
			c.editDeployment(d, func(record *state.Deployment) { record.Resumed = now })
		}
	}
	for record := range c.View().Services(spec.Root) {
		// The backoff in force is never longer than the next one.
		delayed := now + state.Time(record.DelayMillis)
		if record.Since > horizon || record.DelayedUntil > delayed.Add(harmlessSkew) {
			c.edit(c.services[record.ID], func(s *state.Service) { s.Since, s.DelayedUntil = min(s.Since, now), min(s.DelayedUntil, delayed) })
		}
	}
	for i := range c.View().AllInstances() {
		if max(i.Since, i.Condemned) > horizon || i.Kill != nil && i.Kill.Decided > horizon {
			c.update(c.members[i.ID], func(next *state.Instance) { redateInstance(next, now) })
		}
	}
}

func redateInstance(i *state.Instance, now state.Time) {
	i.Since, i.Condemned = min(i.Since, now), min(i.Condemned, now)
	if kill := i.Kill; kill != nil && kill.Decided > now {
		i.Kill = &state.Kill{Reason: kill.Reason, Decided: now, Signal: now.Add(kill.Signal.Sub(kill.Decided))}
	}
}
