package model

import (
	"fmt"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// A Runner runs an agent's tasks for real. The master still plays the executor:
// it decides when to kill, escalates, counts failed checks and writes updates.
// The methods are called from within the master's own, so they must be quick
// and must not call it.
type Runner interface {
	// Start begins a task. The runner later calls Started or FailedToStart.
	Start(Launch)
	// Signal sends SIGTERM or, with force, SIGKILL. It can come before Started,
	// after Exited, or for a process that was never started.
	Signal(p Process, force bool)
}

// Launch is a task for a Runner to start.
type Launch struct {
	Process   Process
	Framework mesos.FrameworkInfo
	Task      *mesos.TaskInfo
	// Executor is nil for a command task.
	Executor *mesos.ExecutorInfo
	// Container has the executor's as its parent, when there is an executor.
	Container mesos.ContainerID
}

// Process names one run of a task between the master and a Runner. Reports
// about one that has ended are ignored.
type Process struct{ t *task }

func (m *Master) start(t *task) {
	t.maxRunTime = time.Duration(t.info.MaxCompletionTime.GetNanoseconds())
	runner := t.agent.cfg.Runner
	if runner == nil {
		m.soon(&t.step, t.behaviour.StartDelay, func() { m.simulateStart(t) })
		return
	}
	launch := Launch{Process: Process{t}, Framework: t.framework.info, Task: t.info, Container: t.containerID}
	if t.executor != nil {
		launch.Executor = t.executor.info
	}
	runner.Start(launch)
}

// signal reaches only a real process.
func (m *Master) signal(t *task, force bool) {
	if runner := t.agent.cfg.Runner; runner != nil {
		runner.Signal(Process{t}, force)
	}
}

func (m *Master) stopProcess(t *task, force bool) {
	if t.agent.cfg.Runner == nil {
		m.simulateSignal(t, force)
	}
	m.signal(t, force)
}

// Started reports that the process runs.
func (m *Master) Started(p Process) {
	t := p.t
	if t.state != mesos.TASK_STAGING {
		return
	}
	t.startedAt = m.now
	m.publish(t, executorStatus(mesos.TASK_STARTING))
	m.publish(t, executorStatus(mesos.TASK_RUNNING))
	if t.maxRunTime > 0 {
		m.after(&t.deadline, t.maxRunTime, func() {
			m.terminate(t, 0, status{state: mesos.TASK_FAILED, reason: new(mesos.REASON_MAX_COMPLETION_TIME_REACHED)})
		})
	}
}

// FailedToStart reports that there will be no process, and why.
func (m *Master) FailedToStart(p Process, why string) {
	m.end(p.t, agentStatus(mesos.TASK_FAILED, mesos.REASON_CONTAINER_LAUNCH_FAILED, "Failed to launch container: "+why))
}

// Exit is how a process ended: by a signal, such as "Killed", or else with a code.
type Exit struct {
	Code   int
	Signal string
}

func (e Exit) String() string {
	if e.Signal != "" {
		return "terminated with signal " + e.Signal
	}
	return fmt.Sprintf("exited with status %d", e.Code)
}

// Exited reports the end of the process.
func (m *Master) Exited(p Process, exit Exit) {
	s := executorStatus(mesos.TASK_FAILED)
	if p.t.killed != nil {
		s = *p.t.killed
	} else if exit == (Exit{}) {
		s.state = mesos.TASK_FINISHED
	}
	s.message = "Command " + exit.String()
	p.t.checkStatus = emptyCheckStatus(p.t.check)
	m.end(p.t, s)
}

// checks is the executor's state for a task's checks and its time limit.
type checks struct {
	healthCheck *mesos.HealthCheck
	healthy     *bool // nil until there is a verdict
	everHealthy bool
	failures    uint32 // consecutive

	check       *mesos.CheckInfo
	checkStatus *mesos.CheckStatusInfo

	startedAt  int64
	maxRunTime time.Duration
	probe      timer // the simulated health check's next run
}

func newChecks(info *mesos.TaskInfo) checks {
	return checks{healthCheck: info.HealthCheck, check: info.Check, checkStatus: emptyCheckStatus(info.Check)}
}

func emptyCheckStatus(check *mesos.CheckInfo) *mesos.CheckStatusInfo {
	if check == nil {
		return nil
	}
	s := &mesos.CheckStatusInfo{Type: check.Type.Enum()}
	switch check.Type {
	case mesos.CheckInfo_COMMAND:
		s.Command = &mesos.CheckStatusInfo_Command{}
	case mesos.CheckInfo_HTTP:
		s.HTTP = &mesos.CheckStatusInfo_Http{}
	default:
		s.TCP = &mesos.CheckStatusInfo_Tcp{}
	}
	return s
}

func (t *task) checkable() bool { return t.state == mesos.TASK_RUNNING && t.killed == nil }

// HealthChecked reports one run of the task's health check.
func (m *Master) HealthChecked(p Process, passed bool) {
	t := p.t
	if !t.checkable() || t.healthCheck == nil {
		return
	}
	if passed {
		if t.everHealthy && t.failures == 0 {
			return
		}
		t.everHealthy, t.failures = true, 0
	} else {
		if !t.everHealthy && time.Duration(m.now-t.startedAt) < Seconds(t.healthCheck.GetGracePeriodSeconds()) {
			return
		}
		t.failures++
	}
	t.healthy = &passed
	m.publishCheck(t, mesos.REASON_TASK_HEALTH_CHECK_STATUS_UPDATED)
	if !passed && t.failures >= t.healthCheck.GetConsecutiveFailures() {
		m.terminate(t, t.grace, status{state: mesos.TASK_KILLED, healthy: t.healthy})
	}
}

// Checked reports one run of the task's general check. The result is an exit
// code, an HTTP status, or for TCP 0 when it connected; it is negative when the
// check could not be made.
func (m *Master) Checked(p Process, result int) {
	t := p.t
	if !t.checkable() || t.check == nil {
		return
	}
	s := emptyCheckStatus(t.check)
	switch {
	case result < 0:
	case s.Command != nil:
		s.Command.ExitCode = new(int32(result))
	case s.HTTP != nil:
		s.HTTP.StatusCode = new(uint32(result))
	default:
		s.TCP.Succeeded = new(result == 0)
	}
	if !s.Equal(t.checkStatus) {
		t.checkStatus = s
		m.publishCheck(t, mesos.REASON_TASK_CHECK_STATUS_UPDATED)
	}
}

func (m *Master) publishCheck(t *task, reason mesos.TaskStatus_Reason) {
	m.publish(t, status{state: mesos.TASK_RUNNING, source: mesos.SOURCE_EXECUTOR, reason: &reason, healthy: t.healthy})
}
