package instances

import (
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// ended stores an instance whose last task has ended. The record keeps the slot
// until the relaunch, unless it is of no further use.
func (f *Fleet) ended(i *Instance, next *state.Instance, index int, status *mesos.TaskStatus) {
	if status.GetState() != mesos.TASK_FINISHED {
		f.recordFailure(i, index, status)
	}
	f.backOff(i, next, status)
	next.Kill, next.Confirmer, next.Condemned = nil, "", 0
	next.Evacuating, next.Inactive, next.Expunged = false, false, false
	f.replace(i, next, status.GetMessage())
	i.service.mode.ended(f, i, status)

	// The master applies none of an ACCEPT whose offers are void.
	neverReserved := i.Reservation != nil && !i.Reservation.Confirmed && !i.releasing() && reason(status) == mesos.REASON_INVALID_OFFERS
	if neverReserved || i.Reservation == nil && i.Retired {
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
	f.Edit(i.service, func(s *state.Service) {
		s.LastFailure = &state.Failure{
			TaskID: i.Tasks[index].ID, AgentID: i.AgentID, Host: i.Host, Message: message,
			State: ending, Version: i.Version, At: f.step.Now,
		}
	})
}

// backOff delays the service's launches if the instance ended through a fault of its own.
func (f *Fleet) backOff(i *Instance, next *state.Instance, status *mesos.TaskStatus) {
	s, now := i.service, f.step.Now
	if reason(status) == mesos.REASON_AGENT_DRAINING {
		f.ResetDelay(s)
		return
	}
	unasked := i.Kill == nil || i.Kill.Reason == state.SiblingEnded
	blameless := reason(status) == mesos.REASON_INVALID_OFFERS || reason(status) == mesos.REASON_RECONCILIATION
	counts := slices.Contains([]state.TaskState{
		mesos.TASK_FAILED, mesos.TASK_ERROR, mesos.TASK_FINISHED, mesos.TASK_DROPPED, mesos.TASK_GONE,
	}, next.Condition())
	if s.TargetRun == nil || !unasked || blameless || !counts || i.Config != s.TargetRun.ConfigVersion && s.allowance() > 0 {
		return
	}
	policy, delay := s.TargetRun.Backoff, time.Duration(s.DelayMillis)*time.Millisecond
	if delay == 0 || now >= s.DelayedUntil.Add(policy.Max) {
		delay = min(policy.Initial, policy.Max)
	}
	f.Edit(s, func(record *state.Service) {
		record.DelayedUntil = now.Add(delay)
		record.DelayMillis = int64(min(float64(delay.Milliseconds())*policy.Factor, float64(policy.Max.Milliseconds())))
	})
}

// ResetDelay forgets the service's backoff.
func (f *Fleet) ResetDelay(s *Service) {
	if s.DelayedUntil != 0 {
		f.Edit(s, func(record *state.Service) { record.DelayMillis, record.DelayedUntil = 0, 0 })
	}
}
