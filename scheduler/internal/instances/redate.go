package instances

import (
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Redate brings back to the present the times that timers count from, where an
// earlier leader's clock was ahead of ours. Each would run late by the difference.
func (f *Fleet) Redate() {
	now, records := f.step.Now, f.step.State.Freeze()
	horizon := now.Add(step.HarmlessSkew)
	f.redateJobs(records)
	for record := range records.Services(spec.Root) {
		f.retime(f.services[record.ID], func(t state.Time) state.Time { return min(t, horizon) })
		// The backoff in force is never longer than the next one.
		delayed, standIns := now+state.Time(record.DelayMillis), now+state.Time(record.StandInDelayMillis)
		if record.Since > horizon || record.DelayedUntil > delayed.Add(step.HarmlessSkew) || record.StandInsUntil > standIns.Add(step.HarmlessSkew) {
			f.Edit(f.services[record.ID], func(s *state.Service) {
				s.Since, s.DelayedUntil, s.StandInsUntil = min(s.Since, now), min(s.DelayedUntil, delayed), min(s.StandInsUntil, standIns)
			})
		}
	}
	if f.latest <= horizon {
		return
	}
	for i := range records.AllInstances() {
		if latestTime(i) > horizon {
			f.update(f.instances[i.ID], func(next *state.Instance) { redateInstance(next, now) })
		}
	}
}

func latestTime(i *state.Instance) state.Time {
	latest := max(i.Since, i.Condemned, i.GoodSince)
	if i.Kill != nil {
		return max(latest, i.Kill.Decided)
	}
	return latest
}

func redateInstance(i *state.Instance, now state.Time) {
	i.Since, i.Condemned, i.GoodSince = min(i.Since, now), min(i.Condemned, now), min(i.GoodSince, now)
	if kill := i.Kill; kill != nil && kill.Decided > now {
		i.Kill = decidedAt(kill, now)
	}
}

// Postpone moves later the times that running timers count from. A backoff is left to end early, which harms nothing.
func (f *Fleet) Postpone(by time.Duration) {
	records := f.step.State.Freeze()
	f.postponeRuns(records, by)
	for record := range records.Services(spec.Root) {
		f.retime(f.services[record.ID], func(t state.Time) state.Time { return f.step.Postponed(t, by) })
		if record.Since != 0 {
			f.Edit(f.services[record.ID], func(s *state.Service) { s.Since = f.step.Postponed(s.Since, by) })
		}
	}
	for i := range records.AllInstances() {
		inGrace := slices.ContainsFunc(i.Probes, func(h state.Health) bool { return h.LastSuccess < i.Since })
		timed := inGrace || i.Condition() != mesos.TASK_RUNNING
		if !timed && i.Condemned == 0 && i.Kill == nil {
			continue
		}
		f.update(f.instances[i.ID], func(next *state.Instance) {
			if next.Condemned = f.step.Postponed(i.Condemned, by); timed {
				next.Since = f.step.Postponed(i.Since, by)
			}
			if i.Retained() {
				editReservation(next).RetainedUntil = i.Reservation.RetainedUntil.Add(by)
			}
			if kill := i.Kill; kill != nil {
				next.Kill = decidedAt(kill, f.step.Postponed(kill.Decided, by))
			}
		})
	}
}

// decidedAt returns a kill with the same drain from another time.
func decidedAt(kill *state.Kill, at state.Time) *state.Kill {
	moved := *kill
	moved.Decided, moved.Signal = at, at.Add(kill.Signal.Sub(kill.Decided))
	return &moved
}
