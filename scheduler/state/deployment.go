package state

import (
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Deployment is a change of definitions and the plan that carries it out. The
// most recent ended ones are kept: they are the history of the group tree.
type Deployment struct {
	ID      string
	Version spec.Version
	// Parent is the version of the root group before this deployment.
	Parent spec.Version
	// Runs are sorted by id.
	Runs   []RunChange
	Groups []GroupChange

	Steps [][]Action
	// Step indexes Steps.
	Step int
	// Resumed is when the deployment was last resumed or promoted, which restarts deadlines.
	Resumed Time
	// Promoted applies to the canaries of this step.
	Paused, Promoted bool
	// Reverts is the id of the deployment that this one undoes. A revert has no canary and no deadline.
	Reverts string
	// Returns means that it goes back to an earlier version, after the deployment of the present one has ended.
	Returns bool
	// Guarded means that it is rolled back if a configuration fails its trial.
	Guarded bool
	// Awaits is the id of a job that has to succeed before the step's actions begin, or is empty.
	Awaits string `json:",omitempty"`

	Outcome Outcome
	Ended   Time
	// Reason says why it did not succeed.
	Reason string
	// Successor is the id of the deployment that reverted or superseded it.
	Successor string
	// Failure is the task whose failure ended it, or nil.
	Failure *Failure

	// Author is the caller that asked for it, and Message that caller's word on it. A rollback that nobody asked for has neither.
	Author, Message string
}

// CommonGroup returns the lowest group that holds all of a deployment's apps and pods.
func (d *Deployment) CommonGroup() string {
	if len(d.Groups) == 0 {
		return spec.Root
	}
	group := d.Groups[len(d.Groups)-1].ID
	for _, change := range d.Runs {
		for !spec.Within(spec.Parent(change.ID), group) {
			group = spec.Parent(group)
		}
	}
	return group
}

// RunChange says what a deployment does to one app or pod. 0 stands for absent.
type RunChange struct {
	ID            string
	Before, After spec.Version
	// Stable is what a revert returns to: Before, unless that never finished rolling out.
	Stable spec.Version
	// Prove means that the action is not done until the configuration has passed its trial.
	// Unproven means that Stable is no better: it has failed, or has never run.
	Prove, Unproven bool
	// Promoted is taken over from a superseded deployment.
	Promoted bool
	// Scaled means that only the count changes. Beside means that another deployment keeps the lock meanwhile.
	Scaled, Beside bool
	// Omitted means that it is deleted as a side effect, and not by its own id.
	Omitted bool
	// Completes means that the action is not done until the job has succeeded. Reruns gives it a run even if it has had one.
	Completes, Reruns bool `json:",omitempty"`
}

// Change returns what the deployment does to an app or pod, or nil.
func (d *Deployment) Change(id string) *RunChange {
	if at, found := slices.BinarySearchFunc(d.Runs, id, func(c RunChange, id string) int { return strings.Compare(c.ID, id) }); found {
		return &d.Runs[at]
	}
	return nil
}

// GroupChange keeps a group as it was; Before is nil if the deployment created it.
type GroupChange struct {
	ID     string
	Before *Group
}

// Action is one part of a step.
type Action struct {
	Kind  ActionKind
	RunID string
	Pod   bool
}

// ActionKind says what an action does. The numbers are stored.
type ActionKind uint8

// The action kinds.
const (
	NoAction ActionKind = iota
	Stop
	Start
	Scale
	Restart
)

// String gives the action's name in Marathon's API, such as ScaleApplication.
func (a Action) String() string {
	verb := nameOf(a.Kind, "No", "Stop", "Start", "Scale", "Restart")
	if a.Pod {
		return verb + "Pod"
	}
	return verb + "Application"
}

// Outcome says how a deployment ended. The numbers are stored.
type Outcome uint8

// The outcomes.
const (
	InProgress Outcome = iota
	Succeeded
	Cancelled  // stopped where it stood
	Superseded // by a forced deployment
	RolledBack // by an operator, its deadline, or a failed trial or job
	Failed     // a trial or a job failed, and there was nothing to go back to
)

func (o Outcome) String() string {
	return nameOf(o, "in progress", "succeeded", "cancelled", "superseded", "rolled back", "failed")
}

func nameOf[T ~uint8](value T, names ...string) string {
	if int(value) >= len(names) {
		return "unknown"
	}
	return names[value]
}
