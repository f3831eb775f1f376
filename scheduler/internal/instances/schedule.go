package instances

import (
	"fmt"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file starts a job at its due times. A run is stored together with the due
// time that it uses up, and before any launch, so no leader can run that time again.

const (
	// latestStart is how late a run may start. Of the due times that an outage has passed, only the last one runs.
	latestStart = time.Hour
	// A due time that is further ahead than clockFault was used up by a leader whose clock was wrong.
	clockFault = 24 * time.Hour
)

// wallClock is the time that schedules go by. Unlike timers, they follow a clock that has jumped ahead.
func (f *Fleet) wallClock() state.Time {
	return f.step.Now.Add(max(0, f.step.State.Framework().ClockLag-time.Second))
}

// scheduleOf stands for all that decides a service's due times. It is empty if there are none.
func scheduleOf(s *Service) string {
	if job := &s.TargetRun.Ext.Job; job.Schedule != nil && s.TargetRun.Instances > 0 {
		return job.Schedule.Text + " " + job.Zone
	}
	return ""
}

// followSchedule has a schedule that is new or was switched off count from now.
func (f *Fleet) followSchedule(id, schedule string) {
	if f.step.State.Job(id).Schedule != schedule {
		f.editJob(id, func(job *state.Job) { job.Schedule, job.Due = schedule, max(job.Due, f.wallClock()) })
	}
}

// runIfDue starts or skips a run if its time has come, and returns when the next one's will, or 0.
func (f *Fleet) runIfDue(s *Service) state.Time {
	records, now := f.step.State, f.wallClock()
	if s.TargetRun.Ext.Job.Schedule == nil {
		return 0
	}
	first := records.NextDue(s.TargetRun, records.Job(s.ID).Due)
	if first == 0 {
		return 0
	} else if first > now {
		return first - (now - f.step.Now)
	}
	var last state.Time
	for due := records.NextDue(s.TargetRun, max(first-1, now.Add(-latestStart))); due <= now; due = records.NextDue(s.TargetRun, due) {
		last = due
	}
	if last != first {
		until := now
		if last != 0 {
			until = last - 1
		}
		f.skip(s, first, until, "the scheduler could not start it in time")
	}
	if last == 0 {
		return 0
	}
	if obstacle := f.makeWay(s); obstacle != "" {
		f.skip(s, last, last, obstacle)
		return 0
	}
	if last < f.mesos.SubscribedAt {
		// If the store is an old copy, this time may have run already.
		f.doubt(s)
	}
	f.openRun(s, state.JobRun{Cause: state.BySchedule, Due: last})
	return 0
}

// skip records that the due times from first up to a moment do not run.
func (f *Fleet) skip(s *Service, first, until state.Time, why string) {
	if f.step.State.NextDue(s.TargetRun, first) <= until {
		why = fmt.Sprintf("%s; later ones before %s were skipped too", why, (until + 1).Time().Format(time.RFC3339))
	}
	f.closeRun(s, f.openRun(s, state.JobRun{Cause: state.BySchedule, Due: first, Outcome: state.RunSkipped, Reason: why}))
	if until > first {
		f.editJob(s.ID, func(job *state.Job) { job.Due = until })
	}
}

// TouchJobs is for a change to the clock or to a time zone, which moves due times.
func (f *Fleet) TouchJobs() {
	for job := range f.step.State.Jobs() {
		if s := f.services[job.ID]; s != nil && job.Schedule != "" {
			f.Touch(s)
		}
	}
}
