package scheduler

import (
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const firstKillRetry = 5 * time.Second

func (k Kill) handle(c *Core) {
	var found []*state.Instance
	seen := map[string]bool{}
	for _, id := range k.Instances {
		m := c.members[id]
		if m == nil || seen[id] {
			continue
		}
		seen[id], found = true, append(found, m.Instance)
		if k.Wipe && m.Reservation != nil {
			c.retire(m, state.Requested, true)
		} else {
			c.kill(m, state.Requested)
		}
	}
	c.reply(Reply{Instances: found})
}

// kill ends a member's tasks. Unless it is retired, its slot is then filled again.
func (c *Core) kill(m *member, reason state.KillReason) {
	if m.Kill == nil && !m.Idle() {
		c.condemn(m, m.Clone(), reason)
	}
}

// condemn stores next, a changed copy of the member's instance, with the decision to kill it.
func (c *Core) condemn(m *member, next *state.Instance, reason state.KillReason) {
	if next.Kill == nil && !next.Idle() {
		next.Kill = &state.Kill{Reason: reason, Decided: c.mem.Now, Signal: c.mem.Now}
		if m.Serving() {
			next.Kill.Signal = c.mem.Now.Add(c.drain(m))
		}
	}
	giveUpIfUnreachable(next)
	c.replace(m, next, "")
	c.attend(m)
}

// giveUpIfUnreachable stops anything from waiting for a kill that cannot be
// delivered. The record stays, so the kill is sent if the agent comes back.
func giveUpIfUnreachable(i *state.Instance) {
	if i.Kill != nil && i.Condition() == mesos.TASK_UNREACHABLE && (i.Reservation == nil || i.Retired) {
		i.Inactive, i.Expunged = true, true
	}
}

// drain follows the latest definition, because changing the label restarts nothing.
func (c *Core) drain(m *member) time.Duration {
	s := m.service
	if s.target != nil {
		return s.target.Ext.Drain
	}
	if s.deployment != nil {
		if deleted := c.state.RunAt(s.ID, s.deployment.changes[s.ID].Before); deleted != nil {
			return deleted.Ext.Drain
		}
	}
	return m.run.Ext.Drain
}

// signalDue returns when to send KILL next, or 0. Mesos forgets one for an unreachable task.
func (m *member) signalDue() state.Time {
	if m.Kill == nil || m.Idle() || m.unreachable() {
		return 0
	}
	return max(m.Kill.Signal, m.SignalAt)
}

func (c *Core) signal(m *member) {
	for i := range m.Tasks {
		if task := &m.Tasks[i]; !state.Terminal(task.State) {
			c.sendKill(task.ID, m.AgentID)
		}
	}
	m.SignalAt = c.mem.Now.Add(doubled(firstKillRetry, m.Signals, c.config.KillRetry))
	m.Signals++
}

func (c *Core) sendKill(taskID, agentID string) {
	kill := &mesosapi.Call_Kill{TaskID: mesos.TaskID{Value: taskID}}
	if agentID != "" {
		kill.AgentID = &mesos.AgentID{Value: agentID}
	}
	c.send(mesosclient.Call{Message: &mesosapi.Call{Type: mesosapi.Call_KILL, Kill: kill}})
}

// doubled returns first doubled n times, up to limit.
func doubled(first time.Duration, n uint8, limit time.Duration) time.Duration {
	return min(first<<min(n, 20), limit)
}
