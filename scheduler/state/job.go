package state

import (
	"fmt"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Job is what outlasts the runs of a job, or the one-offs of an app. It stays while any version of the service does.
type Job struct {
	ID string
	// Runs is the number of the latest JobRun. Latest is that of the last one to end that was neither skipped nor a one-off.
	Runs, Latest int
	// LastSuccess is when such a run last succeeded, or 0.
	LastSuccess Time

	// Passed has the ConfigVersions that have run to completion, the latest last.
	Passed []spec.Version
	// Tried is the ConfigVersion that a run was last started for, other than by the schedule.
	Tried spec.Version
	// Doubtful is a ConfigVersion that may have run since the store was copied, or 0.
	Doubtful spec.Version

	// Schedule stands for the schedule and time zone in force, and is empty if there is none.
	// All due times up to Due have been dealt with.
	Schedule string
	Due      Time
	// Restores is the Framework's count as of the last look.
	Restores int
}

// JobRun is one run of a job, a one-off, or a due time that was skipped.
type JobRun struct {
	// ID is the job's, or for a one-off the app's.
	ID     string
	Number int
	Cause  Cause
	// Due is 0 unless the schedule is the cause.
	Due Time
	// OneOff is the id of the service that runs Command. Both are empty unless it is a one-off.
	OneOff  string
	Command []string
	// Version is the definition that it started with, and Config its ConfigVersion.
	Version, Config spec.Version
	// Of its Instances, those with an index below Launched have been launched, and Finished have exited with 0.
	Instances, Launched, Finished int
	// Ended is 0 while it is in progress.
	Started, Ended Time
	// Outcome can be decided before the run has ended. Nothing more is launched from then on.
	Outcome RunOutcome
	// Reason says why it has not succeeded, and Failure, which may be nil, names the task to blame.
	Reason  string
	Failure *Failure
	// Doubted means that the store has been put back since it began. Nothing more is launched then either.
	Doubted bool
	// Tasks are the latest that it has launched, oldest first.
	Tasks []RunTask
}

// RunTask has what it takes to read a task's logs after its instance is gone.
type RunTask struct {
	ID, Host, AgentURL string
	Index              int
	// Ended says whether State and Message are set.
	Ended   bool
	State   TaskState
	Message string
}

// Part ties an instance to a run. Such an instance has no slot: it is retired from its launch on.
type Part struct {
	// Run is the run's number, or 0 once the run no longer counts on the instance.
	Run int
	// Failures counts the retries that its index has used up in this run.
	Failures int
	// Again means that its index is to be launched again. The record stays until then.
	Again bool
}

// Cause is what started a run. The numbers are stored.
type Cause uint8

// The causes.
const (
	ByRelease Cause = iota
	BySchedule
	ByHand
	ByAdoption
)

func (c Cause) String() string { return nameOf(c, "release", "schedule", "manual", "adopted") }

// RunOutcome says how a run ended. The numbers are stored.
type RunOutcome uint8

// The outcomes of a run.
const (
	RunUndecided RunOutcome = iota
	RunSucceeded
	RunFailed
	RunTimedOut
	RunStopped
	RunReplaced
	RunSkipped
	RunInDoubt // the store was put back, and does not show what became of it
)

func (o RunOutcome) String() string {
	return nameOf(o, "running", "succeeded", "failed", "timed out", "stopped", "replaced", "skipped", "in doubt")
}

// Bad reports whether the outcome needs attention: the run did not succeed, and nobody meant it not to.
func (o RunOutcome) Bad() bool { return o == RunFailed || o == RunTimedOut || o == RunInDoubt }

// Service returns the id of the service that has the run's instances.
func (r *JobRun) Service() string {
	if r.OneOff != "" {
		return r.OneOff
	}
	return r.ID
}

// Sentence says how a run has ended.
func (r *JobRun) Sentence() string {
	text := fmt.Sprintf("run %d %s", r.Number, r.Outcome)
	switch r.Outcome {
	case RunStopped, RunReplaced, RunSkipped:
		text = fmt.Sprintf("run %d was %s", r.Number, r.Outcome)
	case RunInDoubt:
		text = fmt.Sprintf("run %d is in doubt", r.Number)
	default:
	}
	if r.Reason != "" {
		text += ": " + r.Reason
	}
	return text
}

// Zone has the rules of a time zone that a schedule names. They are stored so that no decision depends on a host's own.
type Zone spec.Zone

// Standing is what a job means for the releases of what depends on it.
type Standing uint8

// The standings, from best to worst.
const (
	Clear    Standing = iota // it has succeeded, or has no need to
	Pending                  // it is running, or is about to
	Doubtful                 // only an operator can tell
	Blocked                  // it has failed, or nothing is going to run it
)

// Passed reports whether a job's configuration has run to completion.
// One that was imported has no record, and has done its work under the scheduler before us.
func (v *View) Passed(id string, config spec.Version) bool {
	if job := v.Job(id); job != nil {
		return slices.Contains(job.Passed, config)
	}
	run := v.Run(id)
	return run != nil && run.Ext.IsJob && run.ConfigVersion == config
}

// Standing is the one place that decides whether a job holds up a release. It is Clear for all but jobs without a schedule.
func (v *View) Standing(id string) Standing {
	run := v.Run(id)
	if !run.Released() || v.Passed(id, run.ConfigVersion) {
		return Clear
	}
	job, s, config := v.Job(id), v.Service(id), run.ConfigVersion
	d := v.Deployment(s.Deployment)
	switch {
	case run.Instances == 0 && job.Tried != config:
		return Clear
	case v.Running(id, config), d != nil && d.Change(id).Completes && (s.Action == NoAction || job.Tried != config):
		return Pending
	case job.Doubtful == config:
		return Doubtful
	default:
		return Blocked
	}
}

// JobFailed reports whether a job holds up releases, or its last run went wrong and still counts.
func (v *View) JobFailed(run *spec.Run) bool {
	last := v.LastRun(run.ID)
	return v.Standing(run.ID) > Pending ||
		run.Instances > 0 && last != nil && last.Outcome.Bad() && (last.Config == run.ConfigVersion || !run.Released())
}

// Running reports whether a job has a run in progress with this configuration.
func (v *View) Running(id string, config spec.Version) bool {
	for run := range v.OpenRuns(id) {
		if run.Config == config {
			return true
		}
	}
	return false
}

// StuckJob returns the id of a job that the deployment waits for in vain, or "".
func (v *View) StuckJob(d *Deployment) string {
	if d.Awaits != "" && v.Standing(d.Awaits) > Pending {
		return d.Awaits
	}
	for _, action := range d.Steps[d.Step] {
		if d.Change(action.RunID).Completes && v.Standing(action.RunID) > Pending {
			return action.RunID
		}
	}
	return ""
}

// Obstacle says why a job is not Clear, and returns the task to blame or nil.
func (v *View) Obstacle(id string) (string, *Failure) {
	config, last := v.Run(id).ConfigVersion, v.LastRun(id)
	switch standing := v.Standing(id); {
	case standing == Pending:
		return fmt.Sprintf("the job %s has yet to succeed", id), nil
	case standing == Doubtful:
		return fmt.Sprintf("the job %s may have run since the store was copied; run it again, or promote the deployment with force if it has succeeded", id), nil
	case last != nil && last.Config == config:
		return fmt.Sprintf("the job %s has not succeeded: %s", id, last.Sentence()), last.Failure
	default:
		return fmt.Sprintf("the job %s has not succeeded with its present configuration", id), nil
	}
}
