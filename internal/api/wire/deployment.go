package wire

import (
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Deployment is one that is in progress or ended recently.
type Deployment struct {
	ID string `json:"id"`
	// Version is also when it started.
	Version spec.Version `json:"version"`
	// Outcome is "in progress", "succeeded", "cancelled", "superseded", "rolled back" or "failed".
	Outcome string     `json:"outcome"`
	Ended   state.Time `json:"ended,omitzero"`
	// Reason says why it did not succeed or is failing, and Failure names the task to blame, if there is one.
	Reason   string   `json:"reason,omitempty"`
	Failure  *Failure `json:"failure,omitempty"`
	Paused   bool     `json:"paused"`
	Promoted bool     `json:"promoted"`
	// Scaling says that it changes only counts.
	Scaling bool `json:"scaling,omitempty"`
	// Reverts is the deployment that this one undoes, and Successor the one that undid or superseded it.
	Reverts   string `json:"reverts,omitempty"`
	Successor string `json:"successor,omitempty"`
	// CurrentStep counts from 1.
	CurrentStep int `json:"currentStep"`
	TotalSteps  int `json:"totalSteps"`
	// Affected holds the first 10 of NumAffected ids.
	Affected    []string `json:"affected"`
	NumAffected int      `json:"numAffected"`
	Authorship
}

// DeploymentDetail adds the plan. Progress and Waits are empty once it has ended.
type DeploymentDetail struct {
	Deployment
	Steps    []marathon.Step `json:"steps"`
	Progress []Progress      `json:"progress"`
	// Failing means that it stays in progress although a new configuration has failed its trial.
	Failing bool `json:"failing"`
	// Waits holds the first 1,000 of NumWaits.
	Waits    []Wait `json:"waits"`
	NumWaits int    `json:"numWaits"`
	// Promotable says that some app or pod holds at its canary, and AtCanary that
	// the deployment waits for nothing else. Both cover all of NumWaits.
	Promotable bool `json:"promotable"`
	AtCanary   bool `json:"atCanary"`
	// Deadline is when it is rolled back unless it gets on. It is absent while none counts down, as in a pause.
	Deadline state.Time `json:"deadline,omitzero"`
}

// DeploymentChange is what a deployment does to one app or pod. Restarts is not set.
type DeploymentChange struct {
	Change
	// Before is absent for one that it creates, and After for one that it deletes.
	Before spec.Version `json:"before,omitzero"`
	After  spec.Version `json:"after,omitzero"`
	// Forgotten means that one of the two is no longer kept, so there are no counts or fields.
	Forgotten bool `json:"forgotten,omitempty"`
	// While it is in progress, Present is the definition that stays if it is stopped or superseded, and
	// Fallback the one that a rollback returns to. Each is absent where the app or pod would be gone.
	Present  spec.Version `json:"present,omitzero"`
	Fallback spec.Version `json:"fallback,omitzero"`
	// MayAwaitJob means that its turn has not come, in a deployment with jobs. If it depends on one, a stop gives it Fallback.
	MayAwaitJob bool `json:"mayAwaitJob,omitempty"`
}

// Progress is how far one app or pod has come. Of the Updated instances, Ready
// run and pass their checks. Old ones have yet to end.
type Progress struct {
	ID      string `json:"id"`
	Wanted  int    `json:"wanted"`
	Updated int    `json:"updated"`
	Ready   int    `json:"ready"`
	Old     int    `json:"old"`
}

// Wait is something that a deployment waits for.
type Wait struct {
	// Kind is token, kill, launch, health, readiness, offer, backoff, failure, proof, safeMode, canary or paused.
	Kind    string `json:"kind"`
	Service string `json:"service,omitempty"`
	// Subject is the instance or token, and Host its agent or member.
	Subject string     `json:"subject,omitempty"`
	Host    string     `json:"host,omitempty"`
	Since   state.Time `json:"since,omitzero"`
	Text    string     `json:"text"`
}

// Plan is what a body of definitions changes.
type Plan struct {
	// DeploymentID and Version are not set by plan, nor where nothing changes.
	DeploymentID string          `json:"deploymentId,omitempty"`
	Version      spec.Version    `json:"version,omitzero"`
	Changes      []Change        `json:"changes"`
	Steps        []marathon.Step `json:"steps"`
	// Groups are those that are created or deleted by name, or get other dependencies or enforceRole.
	Groups []string `json:"groups"`
	// Warnings name fields that were ignored, and dependencies that do not exist.
	Warnings []marathon.Warning `json:"warnings"`
	// LockedBy are the deployments that apply would have to force its way past.
	LockedBy []string `json:"lockedBy"`
	// Ongoing are other deployments that have yet to end before the instances run what was sent.
	Ongoing []string `json:"ongoing"`
	// Volumes are those that are retained, used again or passed over.
	Volumes []VolumeChange `json:"volumes"`
}

// Effect is what a plan does to an app or pod.
type Effect string

// The effects.
const (
	Unchanged Effect = "none"
	Create    Effect = "create"
	Relabel   Effect = "relabel" // only what needs no restart changes
	Finish    Effect = "finish"  // the definition stays, and has yet to be started, scaled or proven
	Scale     Effect = "scale"
	Restart   Effect = "restart"
	Delete    Effect = "delete"
)

// Change is a plan's effect on one app or pod.
type Change struct {
	ID     string `json:"id"`
	Kind   Kind   `json:"kind"`
	Effect Effect `json:"effect"`
	// From and To are instance counts, and Restarts the live instances that are replaced.
	From     int           `json:"from"`
	To       int           `json:"to"`
	Restarts int           `json:"restarts"`
	Fields   []spec.Change `json:"fields"`
	// Job is set for a job. Runs says that the deployment waits for a run of it to succeed.
	Job  bool `json:"job,omitempty"`
	Runs bool `json:"runs,omitempty"`
}
