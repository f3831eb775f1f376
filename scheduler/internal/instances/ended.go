package instances

import (
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// ended stores an instance whose last task has ended. The record keeps the slot
// until the relaunch, unless it is of no further use.
func (f *Fleet) ended(i *Instance, next *state.Instance, index int, status *mesos.TaskStatus) {
	if status.GetState() != mesos.TASK_FINISHED {
		f.recordFailure(i, index, status)
	}
	if atFault(i, next, status) {
		f.countFailure(i, f.causeOfEnd(i, next, index, status))
	}
	f.keepEnding(i, next, index, status)
	f.backOff(i, next, status)
	next.Kill, next.Confirmer, next.Condemned = nil, "", 0
	next.Evacuating, next.Move, next.Inactive, next.Expunged = false, 0, false, false
	was := i.Instance
	f.replace(i, next, status.GetMessage())
	i.service.mode.ended(f, i, was, status)
	if i.Reservation != nil && endedByOperator(i) {
		f.maroon(i)
	}

	// The master applies none of an ACCEPT whose offers are void.
	neverReserved := i.Reservation != nil && !i.Reservation.Confirmed && !i.releasing() && reason(status) == mesos.REASON_INVALID_OFFERS
	if neverReserved || i.Reservation == nil && i.Retired && !i.awaitsRetry() {
		f.drop(i)
	}
}

// reason is -1 for a status without one; the getter would give a real reason.
func reason(status *mesos.TaskStatus) mesos.TaskStatus_Reason {
	if status.Reason == nil {
		return -1
	}
	return *status.Reason
}

func agentGone(status *mesos.TaskStatus) bool {
	s := status.GetState()
	return s == mesos.TASK_LOST || s == mesos.TASK_UNKNOWN || s == mesos.TASK_GONE_BY_OPERATOR ||
		reason(status) == mesos.REASON_AGENT_DRAINING
}

func (f *Fleet) recordFailure(i *Instance, index int, status *mesos.TaskStatus) {
	if i.Kill != nil || status.GetState() == mesos.TASK_KILLED && (status.Healthy == nil || *status.Healthy) {
		return
	}
	f.noteFailure(i, index, status.GetState(), clip(status.GetMessage()))
}

func (f *Fleet) noteFailure(i *Instance, index int, ending state.TaskState, message string) {
	f.Edit(i.service, func(s *state.Service) { s.LastFailure = f.failure(i, index, ending, message) })
}

func (f *Fleet) failure(i *Instance, index int, ending state.TaskState, message string) *state.Failure {
	return &state.Failure{
		TaskID: i.Tasks[index].ID, AgentID: i.AgentID, Host: i.Host, Message: message,
		State: ending, Version: i.Version, At: f.step.Now, AgentURL: i.agent.URL,
	}
}

// atFault reports whether an instance ended by its own doing, and has not been counted as unhealthy already.
func atFault(i *Instance, next *state.Instance, status *mesos.TaskStatus) bool {
	own := func(task state.Task) bool {
		return task.State == mesos.TASK_FAILED || task.State == mesos.TASK_ERROR || task.State == mesos.TASK_FINISHED
	}
	return i.unasked() && i.Condemned == 0 && !agentGone(status) && reason(status) != mesos.REASON_INVALID_OFFERS && slices.ContainsFunc(next.Tasks, own)
}

func (i *Instance) unasked() bool { return i.Kill == nil || i.Kill.Reason == state.SiblingEnded }

// causeOfEnd names the container that failed, where the last to end was only killed with it.
func (f *Fleet) causeOfEnd(i *Instance, next *state.Instance, index int, status *mesos.TaskStatus) *state.Failure {
	if status.GetState() == mesos.TASK_KILLED {
		index = max(0, slices.IndexFunc(next.Tasks, func(t state.Task) bool { return t.State == mesos.TASK_FAILED }))
	}
	return f.failure(i, index, next.Tasks[index].State, next.Tasks[index].Message)
}
