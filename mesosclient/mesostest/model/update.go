package model

import (
	"bytes"
	"slices"
	"time"

	"github.com/google/uuid"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// An update is an UPDATE event and everything it points to, in one allocation.
type update struct {
	event     scheduler.Event
	body      scheduler.Event_Update
	state     mesos.TaskState
	source    mesos.TaskStatus_Source
	reason    mesos.TaskStatus_Reason
	timestamp float64
	message   string
	uuid      uuid.UUID
}

// A status is what an agent or executor has to say about a task.
type status struct {
	state   mesos.TaskState
	source  mesos.TaskStatus_Source
	reason  *mesos.TaskStatus_Reason
	message string
	healthy *bool
}

func executorStatus(state mesos.TaskState) status {
	return status{state: state, source: mesos.SOURCE_EXECUTOR}
}

func agentStatus(state mesos.TaskState, reason mesos.TaskStatus_Reason, message string) status {
	return status{state: state, source: mesos.SOURCE_AGENT, reason: &reason, message: message}
}

func terminal(state mesos.TaskState) bool {
	switch state {
	case mesos.TASK_STAGING, mesos.TASK_STARTING, mesos.TASK_RUNNING, mesos.TASK_KILLING, mesos.TASK_UNREACHABLE, mesos.TASK_UNKNOWN:
		return false
	default:
		return true
	}
}

// spelling is the state under the name that the framework understands.
func (f *framework) spelling(state mesos.TaskState) mesos.TaskState {
	switch state {
	case mesos.TASK_DROPPED, mesos.TASK_UNREACHABLE, mesos.TASK_GONE, mesos.TASK_GONE_BY_OPERATOR, mesos.TASK_UNKNOWN:
		if !f.can(mesos.FrameworkInfo_Capability_PARTITION_AWARE) {
			return mesos.TASK_LOST
		}
	}
	return state
}

func (m *Master) newUpdate(f *framework, id mesos.TaskID, agent *mesos.AgentID, s status) *update {
	u := &update{state: f.spelling(s.state), source: s.source, message: s.message, timestamp: float64(m.now) / 1e9}
	u.event = scheduler.Event{Type: scheduler.Event_UPDATE, Update: &u.body}
	u.body.Status = mesos.TaskStatus{
		TaskID: id, AgentID: agent, State: &u.state, Source: &u.source, Timestamp: &u.timestamp,
		Reason: s.reason, Healthy: s.healthy,
	}
	if s.message != "" {
		u.body.Status.Message = &u.message
	}
	return u
}

// masterUpdate has no uuid: it is sent once and needs no acknowledgement.
func (m *Master) masterUpdate(f *framework, id mesos.TaskID, agent *mesos.AgentID, state mesos.TaskState, reason mesos.TaskStatus_Reason, message string) *update {
	u := m.newUpdate(f, id, agent, status{state: state, source: mesos.SOURCE_MASTER, message: message})
	u.reason, u.body.Status.Reason = reason, &u.reason
	if state == mesos.TASK_UNREACHABLE {
		u.body.Status.UnreachableTime = &mesos.TimeInfo{Nanoseconds: m.agentByID[agent.Value].unreachableAt}
	}
	return u
}

// report has the master speak about a task that it knows.
func (m *Master) report(t *task, state mesos.TaskState, reason mesos.TaskStatus_Reason, message string) {
	u := m.masterUpdate(t.framework, t.id, &t.agent.id, state, reason, message)
	s := &u.body.Status
	s.ExecutorID = t.executorID()
	if last := t.reported; last != nil && reason == mesos.REASON_RECONCILIATION {
		s.Healthy, s.CheckStatus, s.ContainerStatus = last.Healthy, last.CheckStatus, last.ContainerStatus
	}
	m.send(t.framework, &u.event)
}

// publish changes the task's state and queues an update about it.
func (m *Master) publish(t *task, s status) {
	m.setState(t, s.state)
	if t.framework.removed {
		return
	}
	u := m.newUpdate(t.framework, t.id, &t.agent.id, s)
	u.uuid = m.newUUID()
	wire := &u.body.Status
	wire.UUID, wire.ExecutorID, wire.ContainerStatus, wire.CheckStatus = u.uuid[:], t.executorID(), &t.container, t.checkStatus
	t.updates = append(t.updates, u)
	m.stats.Unacknowledged++
	if len(t.updates) == 1 {
		m.forward(t)
	}
}

// forward sends the task's oldest unacknowledged update, and again until it is
// acknowledged.
func (m *Master) forward(t *task) { m.forwardWithBackoff(t, m.cfg.ResendInterval) }

func (m *Master) forwardWithBackoff(t *task, wait time.Duration) {
	if len(t.updates) == 0 || !t.agent.linked() {
		return
	}
	u := t.updates[0]
	t.reported = &u.body.Status
	if t.framework.stream == "" {
		return
	}
	m.send(t.framework, &u.event)
	m.after(&t.resend, wait, func() { m.forwardWithBackoff(t, min(2*wait, 10*time.Minute)) })
}

func (m *Master) acknowledge(f *framework, ack *scheduler.Call_Acknowledge) {
	t := f.tasks[ack.TaskID.Value]
	if t == nil || ack.AgentID != t.agent.id || !t.agent.linked() ||
		len(t.updates) == 0 || !bytes.Equal(ack.UUID, t.updates[0].uuid[:]) {
		return
	}
	m.stop(&t.resend)
	t.updates = slices.Delete(t.updates, 0, 1)
	m.stats.Unacknowledged--
	m.stats.Acknowledged++
	if len(t.updates) == 0 && terminal(t.state) {
		m.forget(t)
	}
	m.forward(t)
}

func (m *Master) discardUpdates(t *task) {
	m.stop(&t.resend)
	m.stats.Unacknowledged -= len(t.updates)
	t.updates = nil
}

// held finds a task that the master knows of.
func (f *framework) held(id mesos.TaskID) *task {
	if t := f.tasks[id.Value]; t != nil && t.agent.state == Registered {
		return t
	}
	return nil
}

func (m *Master) reconcile(f *framework, asked []scheduler.Call_Reconcile_Task) {
	for i := range asked {
		m.reconcileTask(f, asked[i].TaskID, asked[i].AgentID)
	}
	if len(asked) > 0 {
		return
	}
	for _, a := range m.agents {
		for _, t := range a.tasks {
			if t.framework == f && a.state == Registered {
				m.reportLatest(t)
			}
		}
	}
}

func (m *Master) reportLatest(t *task) {
	state := mesos.TASK_STAGING
	if t.reported != nil {
		state = *t.reported.State
	}
	m.report(t, state, mesos.REASON_RECONCILIATION, "Reconciliation: Latest task state")
}

func (m *Master) reconcileTask(f *framework, id mesos.TaskID, agentID *mesos.AgentID) {
	if t := f.held(id); t != nil {
		m.reportLatest(t)
		return
	}
	state, message := mesos.TASK_UNKNOWN, "Reconciliation: Task is unknown"
	switch a := m.agentByID[agentID.GetValue()]; {
	case agentID == nil && m.recovering > 0:
		return
	case a == nil:
	case a.state == Recovering:
		return
	case a.state == Registered:
		state, message = mesos.TASK_GONE, "Reconciliation: Task is unknown to the agent"
	case a.state == Unreachable:
		state, message = mesos.TASK_UNREACHABLE, "Reconciliation: Task is unreachable"
	case a.state == Gone:
		state, message = mesos.TASK_GONE_BY_OPERATOR, "Reconciliation: Task is gone"
	}
	m.send(f, &m.masterUpdate(f, id, agentID, state, mesos.REASON_RECONCILIATION, message).event)
}
