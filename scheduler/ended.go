package scheduler

import (
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// ended stores an instance whose last task has ended. The record keeps the slot
// until the relaunch, unless it is of no further use.
func (c *Core) ended(m *member, next *state.Instance, index int, status *mesos.TaskStatus) {
	s := m.service
	if status.GetState() != mesos.TASK_FINISHED {
		c.recordFailure(m, index, status)
	}
	c.backOff(m, next, status)
	next.Kill, next.Confirmer, next.Condemned = nil, "", 0
	next.Evacuating, next.Inactive, next.Expunged = false, false, false
	c.replace(m, next, status.GetMessage())
	if s.daemon() {
		// Even a task that no longer counted may have been what kept its agent from being used.
		s.Stirred, s.Refit = c.mem.Now, true
	}

	switch {
	case m.releasing():
		c.revive(m.Role)
	case m.Reservation != nil:
		s.Refit = true
		// The master applies none of an ACCEPT whose offers are void.
		if !m.Reservation.Confirmed && reason(status) == mesos.REASON_INVALID_OFFERS {
			c.drop(m)
		}
	case m.Retired || s.daemon() && (agentGone(status) || m.agent.hasAnother(m)):
		c.drop(m)
	case s.daemon():
		m.AskAt = c.mem.Now.Add(c.config.ConfirmLaunch)
		c.rewatch(m)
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

func (c *Core) recordFailure(m *member, index int, status *mesos.TaskStatus) {
	if m.Kill != nil || status.GetState() == mesos.TASK_KILLED && (status.Healthy == nil || *status.Healthy) {
		return
	}
	c.noteFailure(m, index, status.GetState(), clip(status.GetMessage()))
}

func (c *Core) noteFailure(m *member, index int, ending state.TaskState, message string) {
	c.edit(m.service, func(s *state.Service) {
		s.LastFailure = &state.Failure{
			TaskID: m.Tasks[index].ID, AgentID: m.AgentID, Host: m.Host, Message: message,
			State: ending, Version: m.Version, At: c.mem.Now,
		}
	})
}

// backOff delays the service's launches if the instance ended through a fault of its own.
func (c *Core) backOff(m *member, next *state.Instance, status *mesos.TaskStatus) {
	s, now := m.service, c.mem.Now
	if reason(status) == mesos.REASON_AGENT_DRAINING {
		c.resetDelay(s)
		return
	}
	unasked := m.Kill == nil || m.Kill.Reason == state.SiblingEnded
	blameless := reason(status) == mesos.REASON_INVALID_OFFERS || reason(status) == mesos.REASON_RECONCILIATION
	counts := slices.Contains([]state.TaskState{
		mesos.TASK_FAILED, mesos.TASK_ERROR, mesos.TASK_FINISHED, mesos.TASK_DROPPED, mesos.TASK_GONE,
	}, next.Condition())
	if s.target == nil || !unasked || blameless || !counts || m.Config != s.target.ConfigVersion && s.allowance() > 0 {
		return
	}
	policy, delay := s.target.Backoff, time.Duration(s.DelayMillis)*time.Millisecond
	if delay == 0 || now >= s.DelayedUntil.Add(policy.Max) {
		delay = min(policy.Initial, policy.Max)
	}
	c.edit(s, func(record *state.Service) {
		record.DelayedUntil = now.Add(delay)
		record.DelayMillis = int64(min(float64(delay.Milliseconds())*policy.Factor, float64(policy.Max.Milliseconds())))
	})
}

func (c *Core) resetDelay(s *service) {
	if s.DelayedUntil != 0 {
		c.edit(s, func(record *state.Service) { record.DelayMillis, record.DelayedUntil = 0, 0 })
	}
}

func (r ResetDelay) handle(c *Core) {
	if s := c.services[r.RunID]; s != nil && s.Spec != 0 {
		c.resetDelay(s)
		c.reply(Reply{})
	} else {
		c.reply(Reply{Err: notFound("app", r.RunID)})
	}
}
