package wire

import (
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Job sums up the runs of a job. One-offs and skipped runs do not count.
type Job struct {
	Schedule string `json:"schedule,omitempty"`
	Timezone string `json:"timezone,omitempty"`
	// NextDue is absent without a schedule, and while the job is scaled to 0.
	NextDue state.Time `json:"nextDue,omitzero"`
	// InProgress counts its runs that have not ended.
	InProgress int `json:"inProgress"`
	// These are absent until a run has ended, or has succeeded.
	LastOutcome string     `json:"lastOutcome,omitempty"`
	LastEnded   state.Time `json:"lastEnded,omitzero"`
	LastSuccess state.Time `json:"lastSuccess,omitzero"`
}

// RunRequest asks for a one-off. Without a command, it asks for a run of a job.
type RunRequest struct {
	Command []string `json:"command,omitzero"`
	// Timeout is a duration such as 10m.
	Timeout string `json:"timeout,omitempty"`
}

// Run is one run of a job, a one-off, or a due time that was skipped.
type Run struct {
	Service string `json:"service"`
	Number  int    `json:"number"`
	// Cause is "release", "schedule", "manual", "one-off" or "adopted".
	Cause string     `json:"cause"`
	Due   state.Time `json:"due,omitzero"`
	// Command is a one-off's. It is shown only to a caller who may deploy the app.
	Command []string     `json:"command,omitempty"`
	Version spec.Version `json:"version"`
	Started state.Time   `json:"started"`
	Ended   state.Time   `json:"ended,omitzero"`
	// Outcome is "running" until it has ended, and then "succeeded", "failed",
	// "timed out", "stopped", "replaced", "skipped" or "in doubt".
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"`
	// ExitCode is 0 after a success, and otherwise that of the task which failed the run, if Mesos gave one.
	ExitCode *int `json:"exitCode,omitempty"`
	// Finished of its Instances have exited with 0.
	Instances int `json:"instances"`
	Finished  int `json:"finished"`
	// Tasks are the latest 16 that it has launched, oldest first.
	Tasks []RunTask `json:"tasks"`
}

// RunTask is a task of a run. Its logs can be read while the run is kept and the agent has them.
type RunTask struct {
	ID    string `json:"id"`
	Index int    `json:"index"`
	// Container is empty for an app.
	Container string `json:"container,omitempty"`
	Host      string `json:"host"`
	State     string `json:"state"`
	Message   string `json:"message,omitempty"`
}
