package news

import "github.com/ekiden-mesos/ekiden/scheduler/state"

// Problem is something that needs a person's attention.
type Problem struct {
	Kind ProblemKind
	// RunID is empty for a problem of the whole cluster.
	RunID string
	Since state.Time
	// Cause says what is wrong, and Next what to do first.
	Cause, Next string
}

// ProblemKind names a problem in the API, logs and metrics.
type ProblemKind string

// The kinds of problem. Those of one app or pod are listed in this order.
const (
	UnknownHeld    ProblemKind = "unknown_tasks"
	Unreachable    ProblemKind = "unreachable"
	FailingRelease ProblemKind = "release_failing"
	CrashLoop      ProblemKind = "crash_loop"
	FailedJob      ProblemKind = "job_failed"
	Short          ProblemKind = "short"
	Unhealthy      ProblemKind = "unhealthy"
	StalledRelease ProblemKind = "release_stalled"
	MixedVersions  ProblemKind = "mixed_versions"
)
