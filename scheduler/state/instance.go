package state

import (
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// TaskState is a task's state in Mesos's words.
type TaskState = mesos.TaskState

// Instance is one copy of an app or pod. It survives the end of its tasks: a
// relaunch keeps the id, the index and any volumes, and raises Incarnation.
type Instance struct {
	ID, RunID string
	// Version is the definition that the tasks were launched from, and Config its ConfigVersion.
	Version, Config spec.Version
	// Index is stable, and inherited by a replacement.
	Index       int
	Incarnation int
	// AgentID names an Agent record.
	AgentID, Host, Role string
	// Ports are the host ports in declaration order, with 0 where a port has none.
	Ports []int
	// Tasks follow the definition's Containers.
	Tasks    []Task
	StagedAt Time
	// Since is when Condition last changed, the release of the reservation was ordered, or its agent was found to be gone.
	Since Time

	// Probes follow the definition's Probes.
	Probes []Health
	// Confirmer is the member that has been asked for a second opinion on failing Probes.
	Confirmer string
	// Readiness is nil unless the instance has to pass a readiness check.
	Readiness *Readiness
	// GoodSince is when it last became healthy and ready, if that was during its configuration's trial.
	GoodSince Time

	// Condemned is when it reached its limit of health failures. It is then
	// replaced and killed, unless it recovers first.
	Condemned Time
	// Evacuating marks an instance that is being moved off its agent, and Move says why.
	Evacuating bool
	Move       MoveCause
	// Unreserved means that it is known to use no reserved resources, so any role can have what it frees.
	Unreserved bool
	// Inactive marks one that has been unreachable for long enough to be
	// replaced, and Expunged one that is no longer shown either.
	Inactive, Expunged bool
	// Retired marks one that is not to be relaunched or replaced.
	Retired bool
	// Wiped marks one that a user has wiped. It is not shown, and its id is not used again.
	Wiped bool
	// Kill is nil unless the tasks are to be killed.
	Kill *Kill
	// Reservation is nil unless the instance is resident.
	Reservation *Reservation
	// Part is nil unless the instance is a job's.
	Part *Part `json:",omitempty"`
}

// Task is one Mesos task of an instance.
type Task struct {
	ID        string
	State     TaskState
	StartedAt Time
	// Message is the one that came with a terminal state.
	Message     string
	ContainerID string
	IPs         []string
	// Health is nil unless Mesos runs a health check.
	Health *Health
	// Check is nil until a general check has a result.
	Check *CheckResult
}

// Health is the verdict of one health check. The zero value is no verdict.
type Health struct {
	// Failures counts consecutive failures, up to the check's limit.
	Failures                               int
	FirstSuccess, LastSuccess, LastFailure Time
	Cause                                  string
}

// Alive reports whether the latest probe passed.
func (h Health) Alive() bool { return h.Failures == 0 && h.LastSuccess != 0 }

// Known reports whether there is a verdict.
func (h Health) Known() bool { return h.Failures > 0 || h.LastSuccess != 0 }

// CheckResult is the result of a general check.
type CheckResult struct {
	Type mesos.CheckInfo_Type
	// Value is the exit code, the HTTP status, or 1 for a TCP connection that succeeded.
	Value int
}

// Readiness is the state of a readiness check. Status is 0 unless a response is kept.
type Readiness struct {
	Ready             bool
	Status            int
	ContentType, Body string
}

// Kill is a decision to end an instance's tasks.
type Kill struct {
	Reason KillReason
	// Decided is when the tasks were withdrawn from load balancers, and Signal
	// the earliest time to send KILL.
	Decided, Signal Time
	// Awaited means that the slot is not filled again until the tasks have ended.
	Awaited bool
}

// KillReason says why tasks are killed. The numbers are stored.
type KillReason uint8

// The kill reasons.
const (
	Requested KillReason = iota
	Deleted
	ScaledDown
	Upgraded
	FailedHealth
	Evacuated
	Surplus
	LaunchTimedOut
	SiblingEnded
	TimedOut
	Overlapped
	Evicted
	Rebalanced
)

func (r KillReason) String() string {
	return nameOf(r, "requested", "deleted", "scaled down", "upgraded", "unhealthy", "maintenance",
		"surplus", "launch timed out", "another container ended", "timed out", "replaced by a later run", "evicted", "rebalanced")
}

// Planned reports whether the kill belongs to a rollout, a scale-down, a move or an eviction.
func (r KillReason) Planned() bool {
	return r == ScaledDown || r == Upgraded || r == Evacuated || r == Surplus || r == Evicted || r == Rebalanced
}

// MoveCause says who moves an instance. Only that one may call the move off. The numbers are stored.
type MoveCause uint8

// The causes of a move.
const (
	ForMaintenance MoveCause = iota
	ForBalance
)

// KillReason is the one that ends the move.
func (c MoveCause) KillReason() KillReason {
	if c == ForBalance {
		return Rebalanced
	}
	return Evacuated
}

// Reservation stands for the resources and volumes that are reserved for an instance.
type Reservation struct {
	// Volumes are persistence ids, following the definition's Volumes.
	Volumes []string
	// Confirmed is set once Mesos has shown that the reservation exists.
	Confirmed bool
	// Release is set when a user names the instance or its service for destruction, or its
	// retention ends. ReleaseSent follows when DESTROY has been issued for the volumes.
	Release, ReleaseSent bool
	// Suspended is when the instance last gave up its slot, or 0.
	Suspended Time
	// RetainedUntil is 0 unless the service was deleted as a side effect and has not taken the volumes back.
	RetainedUntil Time
	// AgentID is set if an offer has shown the volumes since the last launch, under another agent id than the instance's.
	AgentID string
	// AgentGone means that an operator has marked their agent gone, and no offer has shown them since.
	AgentGone bool
	// CPUs and Mem are what it holds in thousandths, where that may be more than the instance's
	// version needs. Growing means that they have been asked for, and no offer has shown them yet.
	CPUs, Mem int64
	Growing   bool
}

// Retained reports whether the instance only keeps the volumes of a service that was deleted.
func (i *Instance) Retained() bool { return i.Reservation != nil && i.Reservation.RetainedUntil != 0 }

// Reserved reports whether the instance has a reservation that its service may launch on.
func (i *Instance) Reserved() bool {
	return i.Reservation != nil && !i.Reservation.Release && !i.Retained()
}

// LastAgent returns the id under which the instance's machine was last seen.
func (i *Instance) LastAgent() string {
	if i.Reservation != nil && i.Reservation.AgentID != "" {
		return i.Reservation.AgentID
	}
	return i.AgentID
}

// Terminal reports whether a task in this state has ended. A state from a newer
// Mesos is taken to be alive.
func Terminal(s TaskState) bool {
	switch s {
	case mesos.TASK_FINISHED, mesos.TASK_FAILED, mesos.TASK_KILLED, mesos.TASK_ERROR, mesos.TASK_LOST,
		mesos.TASK_DROPPED, mesos.TASK_GONE, mesos.TASK_GONE_BY_OPERATOR, mesos.TASK_UNKNOWN:
		return true
	default:
		return false
	}
}

// Condition sums up the tasks as the state that matters most. It is terminal only if all of them are.
func (i *Instance) Condition() TaskState {
	condition := i.Tasks[0].State
	for _, task := range i.Tasks[1:] {
		if weight(task.State) > weight(condition) {
			condition = task.State
		}
	}
	return condition
}

func weight(s TaskState) int {
	switch s {
	case mesos.TASK_FINISHED:
		return 0
	case mesos.TASK_KILLED:
		return 1
	case mesos.TASK_RUNNING:
		return 3
	case mesos.TASK_STARTING:
		return 4
	case mesos.TASK_KILLING:
		return 6
	case mesos.TASK_UNREACHABLE:
		return 7
	default:
		if Terminal(s) {
			return 2
		}
		return 5
	}
}

// Idle reports whether all tasks have ended.
func (i *Instance) Idle() bool { return Terminal(i.Condition()) }

// Serving reports whether the instance runs and is not on its way out.
func (i *Instance) Serving() bool { return i.Kill == nil && i.Condition() == mesos.TASK_RUNNING }

// Missed reports whether the instance is unreachable, and is waited for rather than replaced.
func (i *Instance) Missed() bool {
	return i.Condition() == mesos.TASK_UNREACHABLE && !i.Inactive && !i.Wiped && i.Kill == nil
}

// Listed reports whether the API shows the instance: while it has tasks that
// are neither expunged nor wiped, or volumes that its service may use.
func (i *Instance) Listed() bool {
	if i.Idle() {
		return i.Reserved() && i.Reservation.Confirmed
	}
	return !i.Expunged && !i.Wiped
}

// Shown returns a task's state as the API and events give it. A running task is
// KILLING from the moment its kill is decided, which takes it out of load balancers.
func (i *Instance) Shown(task int) TaskState {
	if s := i.Tasks[task].State; i.Kill == nil || s != mesos.TASK_RUNNING {
		return s
	}
	return mesos.TASK_KILLING
}

// Verdict sums up an instance's health checks.
type Verdict uint8

// The verdicts, from best to worst.
const (
	Unchecked Verdict = iota
	Healthy
	Undecided
	Unhealthy
)

// Verdict is the worst of all the instance's health checks.
func (i *Instance) Verdict() Verdict {
	verdict := Unchecked
	for _, h := range i.Probes {
		verdict = max(verdict, h.verdict())
	}
	for t := range i.Tasks {
		if task := &i.Tasks[t]; task.Health != nil && task.State != mesos.TASK_FINISHED {
			verdict = max(verdict, task.Health.verdict())
		}
	}
	return verdict
}

// Silent reports whether the tasks are unreachable or have ended, so that a check which they last passed says nothing.
func (i *Instance) Silent() bool {
	condition := i.Condition()
	return condition == mesos.TASK_UNREACHABLE || Terminal(condition)
}

// ShownVerdict is Verdict as the API gives it, where a silent instance is never healthy.
func (i *Instance) ShownVerdict() Verdict {
	if verdict := i.Verdict(); verdict != Healthy || !i.Silent() {
		return verdict
	}
	return Undecided
}

func (h Health) verdict() Verdict {
	switch {
	case h.Alive():
		return Healthy
	case h.Known():
		return Unhealthy
	default:
		return Undecided
	}
}

// Unready reports whether the instance has yet to pass its readiness check.
func (i *Instance) Unready() bool { return i.Readiness != nil && !i.Readiness.Ready }

// Clone returns a copy whose fields and Tasks may be changed.
func (i *Instance) Clone() *Instance {
	if len(i.Tasks) == 1 {
		// Every status update of an app comes here, so one allocation serves for both.
		both := &struct {
			Instance
			task [1]Task
		}{*i, [1]Task(i.Tasks)}
		both.Tasks = both.task[:]
		return &both.Instance
	}
	clone := *i
	clone.Tasks = slices.Clone(i.Tasks)
	return &clone
}

// Counts sums up the listed instances of one app or pod. A frozen view has a new
// *Counts after any change to one of them, so the pointer serves as a cache key.
type Counts struct {
	Staged, Running, Healthy, Unhealthy int
	// Unreachable counts those that are Missed.
	Unreachable int
	// Records counts all instances, listed or not.
	Records int
	Listed  int
	// Readiness counts those with a readiness check's state.
	Readiness int
}

func (c Counts) plus(d Counts) Counts {
	return Counts{
		c.Staged + d.Staged, c.Running + d.Running, c.Healthy + d.Healthy, c.Unhealthy + d.Unhealthy, c.Unreachable + d.Unreachable,
		c.Records + d.Records, c.Listed + d.Listed, c.Readiness + d.Readiness,
	}
}

func (c *Counts) add(i *Instance, n int) {
	c.Records += n
	if i.Listed() {
		c.Listed += n
	}
	if i.Readiness != nil {
		c.Readiness += n
	}
	switch condition := i.Condition(); {
	case i.Wiped:
	case condition == mesos.TASK_STAGING || condition == mesos.TASK_STARTING:
		c.Staged += n
	case i.Missed():
		c.Unreachable += n
	case i.Serving():
		c.Running += n
		if verdict := i.Verdict(); verdict == Healthy {
			c.Healthy += n
		} else if verdict == Unhealthy {
			c.Unhealthy += n
		}
	}
}
