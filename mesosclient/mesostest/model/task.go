package model

import (
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// defaultGrace is the time from SIGTERM to SIGKILL without a kill policy.
const defaultGrace = 3 * time.Second

// A task is the agent's record and the master's in one. The master has it only
// while the agent is Registered.
type task struct {
	id        mesos.TaskID
	info      *mesos.TaskInfo
	framework *framework
	agent     *agent
	slot      int
	resources pool
	executor  *executor // nil for a command task
	group     []*task   // its pod, itself included
	volumes   []uint64

	state       mesos.TaskState   // the truth, on the agent
	reported    *mesos.TaskStatus // the last that the master heard
	updates     []*update         // unacknowledged, oldest first
	undelivered bool              // its launch never reached the agent
	forgotten   bool

	containerID       mesos.ContainerID
	container         mesos.ContainerStatus
	commandExecutorID mesos.ExecutorID

	grace     time.Duration
	kills     int     // KILL calls that reached the master
	killed    *status // how it will be said to have ended, once a kill has begun
	behaviour Behaviour
	checks

	resend   timer
	step     timer // the simulated process's next move
	deadline timer // max_completion_time, then the end of the grace period
}

// An executor holds resources of its own while any of its tasks lives.
type executor struct {
	id          mesos.ExecutorID
	info        *mesos.ExecutorInfo
	framework   *framework
	resources   pool
	containerID mesos.ContainerID
	live, known int  // tasks not ended; tasks not forgotten
	vanished    bool // nobody saw it exit
}

func (t *task) executorID() *mesos.ExecutorID {
	if t.executor != nil {
		return &t.executor.id
	}
	return &t.commandExecutorID
}

func (m *Master) addTask(d *deal, info *mesos.TaskInfo, need pool, e *executor) *task {
	a := d.agent
	t := &task{
		id: info.TaskID, info: info, framework: d.framework, agent: a, slot: len(a.tasks),
		resources: need, executor: e, state: mesos.TASK_STAGING, grace: defaultGrace,
		containerID:       mesos.ContainerID{Value: m.newUUID().String()},
		commandExecutorID: mesos.ExecutorID{Value: info.TaskID.Value},
		checks:            newChecks(info),
	}
	t.container = mesos.ContainerStatus{ContainerID: &t.containerID, NetworkInfos: a.network}
	if grace := info.KillPolicy.GetGracePeriod(); grace != nil {
		t.grace = time.Duration(grace.Nanoseconds)
	}
	t.mount(need)
	if e != nil {
		m.join(t, e)
	}
	a.tasks = append(a.tasks, t)
	d.framework.tasks[t.id.Value] = t
	m.stats.Launched++
	m.stats.Tasks++
	return t
}

func (m *Master) join(t *task, e *executor) {
	if e.live == 0 {
		e.containerID.Value = m.newUUID().String()
		t.agent.executors = append(t.agent.executors, e)
	}
	e.live++
	e.known++
	t.containerID.Parent = &e.containerID
	t.mount(e.resources)
}

func (t *task) mount(resources pool) {
	for i := range resources {
		if p := &resources[i]; p.volume() {
			if v := t.agent.volume(p); v != nil {
				t.volumes = append(t.volumes, v.Data)
			}
		}
	}
}

// deliver hands a task, or all tasks of a group, to their agent.
func (m *Master) deliver(tasks ...*task) {
	lost := false
	for _, t := range tasks {
		if m.cfg.Behave != nil && t.agent.cfg.Runner == nil {
			t.behaviour = m.cfg.Behave(t.info)
		}
		lost = lost || t.behaviour.Lost
	}
	for _, t := range tasks {
		switch a := t.agent; {
		case lost:
			m.abandon(t, mesos.TASK_DROPPED)
		case a.cut:
			t.undelivered = true
		case t.executor == nil && t.framework.lingering[t.id.Value] == a:
			m.end(t, agentStatus(mesos.TASK_DROPPED, mesos.REASON_TASK_INVALID, "Cannot reuse an already existing executor for a command task"))
		case a.cfg.NoCgroups && len(t.info.Limits) > 0:
			m.end(t, agentStatus(mesos.TASK_DROPPED, mesos.REASON_GC_ERROR, missingIsolator(t.info)))
		case !terminal(t.state):
			m.start(t)
		}
		if m.cfg.ForgetTaskInfo {
			t.info = nil
		}
	}
}

func missingIsolator(info *mesos.TaskInfo) string {
	const only = " limits can only be set on tasks launched in Mesos containers when the agent has loaded the "
	if _, set := info.Limits["cpus"]; set {
		return "CPU" + only + "'cgroups/cpu' isolator"
	}
	return "Memory" + only + "'cgroups/mem' isolator"
}

func (m *Master) setState(t *task, state mesos.TaskState) {
	if t.state == mesos.TASK_RUNNING {
		m.stats.Running--
	}
	if state == mesos.TASK_RUNNING {
		m.stats.Running++
	}
	t.state = state
}

// end gives a task its last status. Unless it finished, its pod goes with it.
func (m *Master) end(t *task, s status) {
	if terminal(t.state) {
		return
	}
	m.vacate(t)
	m.publish(t, s)
	if t.framework.removed {
		m.forget(t)
	}
	if s.state == mesos.TASK_FINISHED || s.state == mesos.TASK_GONE {
		return
	}
	for _, sibling := range t.group {
		m.terminate(sibling, sibling.grace, status{state: mesos.TASK_KILLED, healthy: s.healthy})
	}
}

// abandon ends a task and forgets it, with no update.
func (m *Master) abandon(t *task, state mesos.TaskState) {
	if !terminal(t.state) {
		m.signal(t, true)
		m.vacate(t)
		m.setState(t, state)
	}
	if t.executor != nil {
		t.executor.vanished = true
	}
	m.forget(t)
}

// vacate stops the task's timers and frees what it held.
func (m *Master) vacate(t *task) {
	a := t.agent
	m.stop(&t.step)
	m.stop(&t.deadline)
	m.stop(&t.probe)
	m.release(a, t.resources)
	if e := t.executor; e != nil {
		if e.live--; e.live == 0 {
			if delay := t.behaviour.ExecutorExitDelay; delay > 0 {
				a.exiting = append(a.exiting, e)
				m.after(new(timer), delay, func() { m.reap(a, func(other *executor) bool { return other == e }) })
			} else {
				m.release(a, e.resources)
			}
			at := slices.Index(a.executors, e)
			a.executors = slices.Delete(a.executors, at, at+1)
		}
	} else if t.state != mesos.TASK_STAGING {
		f, id := t.framework, t.id.Value
		f.lingering[id] = a
		m.after(new(timer), time.Second, func() { delete(f.lingering, id) })
	}
}

// reap frees what the exiting executors that pass the test hold.
func (m *Master) reap(a *agent, test func(*executor) bool) {
	a.exiting = slices.DeleteFunc(a.exiting, func(e *executor) bool {
		if test(e) {
			m.release(a, e.resources)
		}
		return test(e)
	})
}

func (m *Master) forget(t *task) {
	a := t.agent
	last := len(a.tasks) - 1
	a.tasks[t.slot], a.tasks[last].slot = a.tasks[last], t.slot
	a.tasks[last] = nil
	a.tasks = a.tasks[:last]
	delete(t.framework.tasks, t.id.Value)
	t.forgotten = true
	m.discardUpdates(t)
	m.stats.Tasks--
	m.ended.add(t.describe())
	if e := t.executor; e != nil {
		if e.known--; e.known == 0 && !e.vanished {
			m.send(t.framework, &scheduler.Event{Type: scheduler.Event_FAILURE, Failure: &scheduler.Event_Failure{
				AgentID: &a.id, ExecutorID: &e.id, Status: new(int32(0)),
			}})
		}
	}
}

func (m *Master) killCall(f *framework, call *scheduler.Call_Kill) {
	t := f.held(call.TaskID)
	if t == nil {
		m.reconcileTask(f, call.TaskID, call.AgentID)
		return
	}
	t.kills++
	if t.agent.cut || t.kills <= t.behaviour.LoseKills || call.AgentID != nil && *call.AgentID != t.agent.id {
		return
	}
	grace := t.grace
	if override := call.KillPolicy.GetGracePeriod(); override != nil && (t.group != nil || t.agent.cfg.HTTPCommandExecutor) {
		grace = time.Duration(override.Nanoseconds)
	}
	m.kill(t, grace, nil)
}

func (m *Master) shutdown(f *framework, call *scheduler.Call_Shutdown) {
	if a := m.agentByID[call.AgentID.Value]; a != nil && a.linked() {
		a.eachTask(func(t *task) {
			if t.framework == f && *t.executorID() == call.ExecutorID {
				m.kill(t, t.grace, nil)
			}
		})
	}
}

func (m *Master) kill(t *task, grace time.Duration, reason *mesos.TaskStatus_Reason) {
	m.terminate(t, grace, status{state: mesos.TASK_KILLED, reason: reason})
}

// terminate sends SIGTERM, and SIGKILL after the grace period. The task will
// end with the state, reason and health of outcome, however its process exits.
func (m *Master) terminate(t *task, grace time.Duration, outcome status) {
	switch {
	case terminal(t.state) || t.killed != nil:
		return
	case t.state == mesos.TASK_STAGING:
		m.signal(t, true)
		m.end(t, agentStatus(mesos.TASK_KILLED, mesos.REASON_TASK_KILLED_DURING_LAUNCH, "Killed before delivery to the executor"))
		return
	}
	outcome.source = mesos.SOURCE_EXECUTOR
	t.killed = &outcome
	m.stop(&t.probe)
	t.checkStatus = emptyCheckStatus(t.check)
	if outcome.state == mesos.TASK_KILLED && t.framework.can(mesos.FrameworkInfo_Capability_TASK_KILLING_STATE) {
		m.publish(t, status{state: mesos.TASK_KILLING, source: mesos.SOURCE_EXECUTOR, reason: outcome.reason})
	}
	m.after(&t.deadline, grace, func() { m.stopProcess(t, true) })
	m.stopProcess(t, false)
}
