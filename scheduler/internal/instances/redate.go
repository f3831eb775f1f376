package instances

import (
	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Redate brings back to the present the times that timers count from, where an
// earlier leader's clock was ahead of ours. Each would run late by the difference.
func (f *Fleet) Redate() {
	now, records := f.step.Now, f.step.State.Freeze()
	horizon := now.Add(step.HarmlessSkew)
	for record := range records.Services(spec.Root) {
		// The backoff in force is never longer than the next one.
		delayed := now + state.Time(record.DelayMillis)
		if record.Since > horizon || record.DelayedUntil > delayed.Add(step.HarmlessSkew) {
			f.Edit(f.services[record.ID], func(s *state.Service) { s.Since, s.DelayedUntil = min(s.Since, now), min(s.DelayedUntil, delayed) })
		}
	}
	for i := range records.AllInstances() {
		if max(i.Since, i.Condemned) > horizon || i.Kill != nil && i.Kill.Decided > horizon {
			f.update(f.instances[i.ID], func(next *state.Instance) { redateInstance(next, now) })
		}
	}
}

func redateInstance(i *state.Instance, now state.Time) {
	i.Since, i.Condemned = min(i.Since, now), min(i.Condemned, now)
	if kill := i.Kill; kill != nil && kill.Decided > now {
		i.Kill = &state.Kill{Reason: kill.Reason, Decided: now, Signal: now.Add(kill.Signal.Sub(kill.Decided))}
	}
}
