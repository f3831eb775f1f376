package instances

import (
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file keeps the Job records and the history of runs.

const (
	// keptRuns is how many ended runs of a service are kept. As many one-offs and as many skips are kept besides.
	keptRuns = 20
	// keptPassed is how many configurations are remembered to have succeeded.
	keptPassed = 100
)

func (f *Fleet) editJob(id string, change func(*state.Job)) {
	job := *f.step.State.Job(id)
	change(&job)
	f.step.Put(&job)
}

// ExpectJob gives a service a Job record. It must come before a change of definition makes it a job.
func (f *Fleet) ExpectJob(id string) {
	records := f.step.State
	if records.Job(id) != nil {
		return
	}
	job := &state.Job{ID: id, Restores: records.Framework().Restores}
	if run := records.Run(id); run != nil && records.Passed(id, run.ConfigVersion) {
		job.Passed = []spec.Version{run.ConfigVersion}
	}
	f.step.Put(job)
}

// FollowJob brings a Job record in line with the service's schedule, and with a store that was put back.
// Nobody knows what ran after the copy was made, so nothing that was then under way or has become due is launched.
func (f *Fleet) FollowJob(id string) {
	f.ExpectJob(id)
	records, s := f.step.State, f.services[id]
	isJob := s != nil && s.TargetRun != nil && s.TargetRun.Ext.IsJob
	if isJob {
		f.followSchedule(id, scheduleOf(s))
	}
	if records.Job(id).Restores == records.Framework().Restores {
		return
	}
	f.editJob(id, func(job *state.Job) { job.Restores = records.Framework().Restores })
	for _, run := range slices.Collect(records.JobRuns(id)) {
		if run.Ended == 0 {
			f.editRun(run, func(next *state.JobRun) { next.Doubted = true })
		}
	}
	if !isJob {
		return
	}
	if due := records.NextDue(s.TargetRun, records.Job(id).Due); due != 0 && due <= f.wallClock() {
		f.skip(s, due, f.wallClock(), "the store was put back, and does not show whether it ran")
	}
}

// Waive takes an operator's word that a job which is in doubt has succeeded.
func (f *Fleet) Waive(id string) {
	f.editJob(id, func(job *state.Job) { pass(job, job.Doubtful) })
	f.Touch(f.services[id])
}

func pass(job *state.Job, config spec.Version) {
	others := slices.DeleteFunc(slices.Clone(job.Passed), func(v spec.Version) bool { return v == config })
	job.Passed = append(others[max(0, len(others)+1-keptPassed):], config)
}

// rememberRun takes in a run that has ended, and forgets the one that it pushes out of the history.
func (f *Fleet) rememberRun(run *state.JobRun) {
	skipped := func(r *state.JobRun) bool { return r.Outcome == state.RunSkipped }
	if run.OneOff == "" && !skipped(run) {
		f.editJob(run.ID, func(job *state.Job) {
			switch job.Latest = run.Number; {
			case run.Outcome == state.RunSucceeded:
				if job.LastSuccess = run.Ended; run.Config != 0 {
					pass(job, run.Config)
				}
			case run.Outcome == state.RunInDoubt && run.Config != 0:
				job.Doubtful = run.Config
			}
		})
	}
	var alike []*state.JobRun
	for other := range f.step.State.JobRuns(run.ID) {
		if other != run && other.Ended != 0 && skipped(other) == skipped(run) && (other.OneOff == "") == (run.OneOff == "") {
			alike = append(alike, other)
		}
	}
	for _, old := range alike[min(len(alike), keptRuns-1):] {
		f.step.Remove(old)
	}
}

// ForgetJob removes the history of a service of which nothing else is left.
func (f *Fleet) ForgetJob(id string) {
	records := f.step.State
	job := records.Job(id)
	if job == nil || records.Service(id) != nil || len(f.oneOffs(id)) > 0 {
		return
	}
	for range records.Versions(id) {
		return
	}
	for _, run := range slices.Collect(records.JobRuns(id)) {
		f.step.Remove(run)
	}
	f.step.Remove(job)
}

// redateJobs is Redate for runs and schedules.
func (f *Fleet) redateJobs(records *state.View) {
	for run := range records.AllOpenRuns() {
		if run.Started > f.step.Now.Add(step.HarmlessSkew) {
			f.editRun(run, func(next *state.JobRun) { next.Started = f.step.Now })
		}
	}
	for job := range records.Jobs() {
		due, horizon := f.wallClock(), f.wallClock().Add(clockFault)
		if job.Due <= horizon {
			continue
		}
		for run := range records.JobRuns(job.ID) {
			if run.Due <= horizon && run.Outcome != state.RunSkipped {
				due = max(due, run.Due)
			}
		}
		f.editJob(job.ID, func(next *state.Job) { next.Due = due })
	}
}

func (f *Fleet) postponeRuns(records *state.View, by time.Duration) {
	for run := range records.AllOpenRuns() {
		f.editRun(run, func(next *state.JobRun) { next.Started = f.step.Postponed(run.Started, by) })
	}
}
