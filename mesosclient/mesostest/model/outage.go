package model

import (
	"fmt"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// Cut severs an agent from the master, which notices after Config.PingTimeout.
// Until then the agent is still offered, and launches, kills and
// acknowledgements sent to it are lost. Its tasks run on.
func (m *Master) Cut(agentID string) error {
	return m.withAgent(agentID, func(a *agent) {
		if !a.cut && a.state == Registered {
			m.after(&a.silence, m.cfg.PingTimeout, func() { m.markUnreachable(a) })
		}
		a.cut = true
	})
}

// Partition is a Cut that the master notices at once.
func (m *Master) Partition(agentID string) error {
	return m.withAgent(agentID, func(a *agent) {
		a.cut = true
		m.markUnreachable(a)
	})
}

// Heal ends a Cut, a Partition, or the wait to re-register after a Failover.
func (m *Master) Heal(agentID string) error { return m.withAgent(agentID, m.reregister) }

// MarkGone is the operator's MARK_AGENT_GONE. The agent's tasks end with it.
func (m *Master) MarkGone(agentID string) error {
	return m.withAgent(agentID, func(a *agent) {
		if a.state != Recovering {
			m.reportAll(a, mesos.TASK_GONE_BY_OPERATOR, mesos.REASON_AGENT_REMOVED_BY_OPERATOR, "Agent has been marked gone")
		}
		m.lose(a, Gone)
		m.wipe(a)
	})
}

// RestartAgent restarts the agent's process. Its offers are rescinded, and only
// the tasks of frameworks that do not checkpoint are lost.
func (m *Master) RestartAgent(agentID string) error {
	return m.withAgent(agentID, func(a *agent) {
		a.eachTask(func(t *task) {
			if t.framework.info.GetCheckpoint() {
				return
			}
			if a.state == Registered {
				m.report(t, mesos.TASK_LOST, mesos.REASON_AGENT_DISCONNECTED, "Agent "+a.cfg.Hostname+" disconnected")
			}
			m.abandon(t, mesos.TASK_LOST)
		})
		m.rescindAll(a)
	})
}

// Reboot ends the agent's tasks and brings it back under the same id, with its
// reservations and volumes.
func (m *Master) Reboot(agentID string) error {
	return m.withAgent(agentID, func(a *agent) {
		a.cut = true
		m.rescindAll(a)
		a.eachTask(func(t *task) {
			if !t.undelivered {
				m.signal(t, true)
				m.end(t, agentStatus(mesos.TASK_GONE, mesos.REASON_AGENT_RESTARTED, "Executor terminated"))
			}
		})
		m.reregister(a)
	})
}

// RebootAsNew ends the agent's tasks and brings the host back under a new id,
// which it returns, with its reservations and volumes. If the master still had
// the old agent, its tasks are LOST; if that was unreachable, it stays so.
// After MachineDown it brings the machine up again.
func (m *Master) RebootAsNew(agentID string) (string, error) {
	old := m.agentByID[agentID]
	if old == nil || old.replaced {
		return "", fmt.Errorf("there is no agent %q", agentID)
	}
	cfg := old.cfg
	cfg.ID, cfg.Reserved = "", nil
	a, err := m.addAgent(cfg)
	if err != nil {
		return "", err
	}
	if old.state == Registered {
		m.remove(old, "a new agent registered at the same address")
	}
	old.cut, old.replaced = true, true
	m.wipe(old)
	m.reap(old, func(*executor) bool { return true })
	a.free, a.reserved, a.volumes = old.free, old.reserved, old.volumes
	old.free, old.reserved, old.volumes = nil, nil, nil
	return a.id.Value, nil
}

// ScheduleMaintenance announces a window for the agent. A zero length means for
// ever. As in Mesos, nothing happens when the window opens: see MachineDown.
func (m *Master) ScheduleMaintenance(agentID string, start time.Time, length time.Duration) error {
	window := &mesos.Unavailability{Start: mesos.TimeInfo{Nanoseconds: start.UnixNano()}}
	if length > 0 {
		window.Duration = &mesos.DurationInfo{Nanoseconds: int64(length)}
	}
	return m.withAgent(agentID, func(a *agent) { m.setWindow(a, window) })
}

// CancelMaintenance takes the agent off the schedule.
func (m *Master) CancelMaintenance(agentID string) error {
	return m.withAgent(agentID, func(a *agent) { m.setWindow(a, nil) })
}

func (m *Master) setWindow(a *agent, window *mesos.Unavailability) {
	a.window = window
	m.rescindAll(a)
	m.dropFilters(a, func(*filter) bool { return true })
}

// MachineDown is the operator's START_MAINTENANCE: the agent shuts down.
func (m *Master) MachineDown(agentID string) error {
	return m.withAgent(agentID, func(a *agent) { m.remove(a, "Operator initiated 'Machine DOWN'") })
}

// Deactivate stops the agent's offers and leaves its tasks alone.
func (m *Master) Deactivate(agentID string) error { return m.withAgent(agentID, m.deactivate) }

// Drain deactivates the agent and kills its tasks.
func (m *Master) Drain(agentID string) error {
	return m.withAgent(agentID, func(a *agent) {
		m.deactivate(a)
		a.draining = true
		if a.linked() {
			a.eachTask(m.killIfUnwanted)
		}
	})
}

// Reactivate undoes Deactivate and Drain.
func (m *Master) Reactivate(agentID string) error {
	return m.withAgent(agentID, func(a *agent) {
		a.deactivated, a.draining = false, false
		m.touch(a)
	})
}

func (m *Master) deactivate(a *agent) {
	a.deactivated = true
	m.rescindAll(a)
}

func (m *Master) markUnreachable(a *agent) {
	if a.state == Unreachable {
		return
	}
	a.unreachableAt = m.now
	if a.state == Registered {
		m.reportAll(a, mesos.TASK_UNREACHABLE, mesos.REASON_AGENT_REMOVED, "health check timed out")
	}
	m.lose(a, Unreachable)
}

func (m *Master) remove(a *agent, why string) {
	if a.state == Registered {
		m.reportAll(a, mesos.TASK_LOST, mesos.REASON_AGENT_REMOVED, "Agent "+a.cfg.Hostname+" removed: "+why)
	}
	m.lose(a, Removed)
	m.wipe(a)
}

// reportAll has the master speak for each task that it does not know to have ended.
func (m *Master) reportAll(a *agent, state mesos.TaskState, reason mesos.TaskStatus_Reason, message string) {
	for _, t := range a.tasks {
		if t.reported == nil || !terminal(*t.reported.State) {
			m.report(t, state, reason, message)
		}
	}
}

func (m *Master) lose(a *agent, state AgentState) {
	known := a.state != Unreachable
	m.setAgentState(a, state)
	m.stop(&a.silence)
	m.dropUndelivered(a)
	m.rescindAll(a)
	if known {
		m.Inject(&scheduler.Event{Type: scheduler.Event_FAILURE, Failure: &scheduler.Event_Failure{AgentID: &a.id}})
	}
}

// wipe ends the agent's tasks without a word to anyone.
func (m *Master) wipe(a *agent) {
	m.stop(&a.comeback)
	a.eachTask(func(t *task) { m.abandon(t, mesos.TASK_GONE) })
}

// dropUndelivered forgets the tasks that only the master knew of.
func (m *Master) dropUndelivered(a *agent) {
	a.eachTask(func(t *task) {
		if t.undelivered {
			m.abandon(t, mesos.TASK_DROPPED)
		}
	})
}

func (m *Master) awaitReregistration(a *agent, wait time.Duration) {
	m.setAgentState(a, Recovering)
	m.dropUndelivered(a)
	m.after(&a.silence, m.cfg.ReregisterTimeout, func() { m.markUnreachable(a) })
	m.soon(&a.comeback, wait, func() {
		if !a.cut {
			m.reregister(a)
		}
	})
}

func (m *Master) reregister(a *agent) {
	if a.linked() || a.replaced {
		return
	}
	wasUnreachable := a.state == Unreachable
	a.cut = false
	m.setAgentState(a, Registered)
	m.stop(&a.silence)
	m.stop(&a.comeback)
	for _, t := range slices.Clone(a.tasks) {
		switch {
		case t.undelivered:
			m.report(t, mesos.TASK_DROPPED, mesos.REASON_RECONCILIATION, "Reconciliation: task unknown to the agent")
			m.abandon(t, mesos.TASK_DROPPED)
			continue
		case wasUnreachable:
			m.report(t, t.state, mesos.REASON_AGENT_REREGISTERED, "Unreachable agent re-reregistered")
		}
		m.forward(t)
	}
	a.eachTask(m.killIfUnwanted)
	m.touch(a)
}

// killIfUnwanted kills a task of a draining agent or a removed framework.
func (m *Master) killIfUnwanted(t *task) {
	switch {
	case t.agent.draining:
		m.kill(t, t.grace, new(mesos.REASON_AGENT_DRAINING))
	case t.framework.removed:
		m.kill(t, t.grace, nil)
	}
}
