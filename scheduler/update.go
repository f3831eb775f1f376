package scheduler

import (
	"slices"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// maxMessage bounds the text that is stored from a status.
const maxMessage = 4096

// onUpdate records a status and acknowledges it. The caller of Step sends the
// acknowledgement only once the record is durable.
func (c *Core) onUpdate(status *mesos.TaskStatus) {
	if status.State == nil {
		return
	}
	if m, task := c.task(status.TaskID.Value); m != nil && recognises(&m.Tasks[task], status) {
		c.observe(m, task, status)
	} else if m != nil && m.followedUp() && reason(status) == mesos.REASON_RECONCILIATION && progress(status.GetState()) == 0 {
		c.onFollowUp(m, status)
	} else {
		c.onUnknown(status, m == nil)
	}
	if len(status.UUID) > 0 && status.AgentID != nil {
		ack := &struct {
			mesosapi.Call
			body mesosapi.Call_Acknowledge
		}{body: mesosapi.Call_Acknowledge{AgentID: *status.AgentID, TaskID: status.TaskID, UUID: status.UUID}}
		ack.Type, ack.Acknowledge = mesosapi.Call_ACKNOWLEDGE, &ack.body
		c.send(mesosclient.Call{Message: &ack.Call})
	}
}

// task finds the member that has a task with this id.
func (c *Core) task(id string) (*member, int) {
	ref, _ := spec.ParseTaskID(id)
	if m := c.members[ref.Instance]; m != nil {
		for i := range m.Tasks {
			if m.Tasks[i].ID == id {
				return m, i
			}
		}
	}
	return nil, 0
}

// recognises is false for news of a task that has ended. Only LOST and UNKNOWN are guesses that Mesos may take back.
func recognises(task *state.Task, status *mesos.TaskStatus) bool {
	guessed := task.State == mesos.TASK_LOST || task.State == mesos.TASK_UNKNOWN
	return !state.Terminal(task.State) || guessed && status.GetState() == mesos.TASK_RUNNING
}

func (c *Core) observe(m *member, index int, status *mesos.TaskStatus) {
	c.setUnconfirmed(m, false)
	m.AskAt, m.Asks = 0, 0

	next := m.Clone()
	changed := c.observeTask(&next.Tasks[index], status)
	changed = c.observeHealth(m, next, index, status) || changed
	if r := m.Reservation; r != nil && !r.Confirmed && reachedAgent(status) {
		confirmReservation(next)
		changed = true
	}
	if !changed {
		c.rewatch(m)
		c.attend(m)
		return
	}

	wasExpunged := m.Expunged
	switch condition := next.Condition(); {
	case state.Terminal(condition):
		c.ended(m, next, index, status)
		return
	case condition == mesos.TASK_UNREACHABLE:
		forgiveFailures(next)
		giveUpIfUnreachable(next)
	default:
		next.Inactive, next.Expunged = false, false
	}
	succeeded := !m.Retired && m.service.byIndex[m.Index].standing.proven > 0
	c.replace(m, next, status.GetMessage())
	switch ending := status.GetState(); {
	case ending != mesos.TASK_FINISHED && state.Terminal(ending):
		c.recordFailure(m, index, status)
		c.kill(m, state.SiblingEnded)
	case wasExpunged && !m.Expunged && succeeded && !c.holds(m.service):
		c.kill(m, state.Surplus)
	}
	c.attend(m)
}

// reachedAgent reports whether an agent took the task on. It drops one whose reservation it lacks.
func reachedAgent(status *mesos.TaskStatus) bool {
	source := status.GetSource()
	return source == mesos.SOURCE_EXECUTOR || source == mesos.SOURCE_AGENT && status.GetState() == mesos.TASK_FAILED
}

// observeTask copies a status into a task and reports whether that changed it.
func (c *Core) observeTask(task *state.Task, status *mesos.TaskStatus) bool {
	next := status.GetState()
	switch {
	case next == mesos.TASK_UNREACHABLE || state.Terminal(next):
	case progress(next) == 0:
		next = task.State
	case task.State == mesos.TASK_UNREACHABLE || state.Terminal(task.State):
		if task.StartedAt != 0 && progress(next) < progress(mesos.TASK_RUNNING) {
			next = mesos.TASK_RUNNING
		}
	case progress(next) < progress(task.State):
		// An agent that comes back repeats old updates.
		next = task.State
	}
	changed := next != task.State
	task.State = next
	if state.Terminal(next) {
		task.Message = clip(status.GetMessage())
	}
	if next == mesos.TASK_RUNNING && task.StartedAt == 0 {
		task.StartedAt = c.mem.Now
	}
	if container := status.ContainerStatus; container != nil {
		if id := container.ContainerID.GetValue(); id != "" && id != task.ContainerID {
			task.ContainerID, changed = id, true
		}
		if ips := addresses(container); len(ips) > 0 && !slices.Equal(ips, task.IPs) {
			task.IPs, changed = ips, true
		}
	}
	if result, ok := checkResult(status.CheckStatus); ok && (task.Check == nil || *task.Check != result) {
		task.Check, changed = new(result), true
	}
	return changed
}

// progress orders the states of a reachable task. It is 0 for states of a newer Mesos.
func progress(s state.TaskState) int {
	return 1 + slices.Index([]state.TaskState{mesos.TASK_STAGING, mesos.TASK_STARTING, mesos.TASK_RUNNING, mesos.TASK_KILLING}, s)
}

func clip(text string) string {
	if len(text) > maxMessage {
		return strings.Clone(strings.ToValidUTF8(text[:maxMessage], ""))
	}
	return text
}

func addresses(container *mesos.ContainerStatus) (ips []string) {
	for i := range container.NetworkInfos {
		for _, address := range container.NetworkInfos[i].IPAddresses {
			if ip := address.GetIPAddress(); ip != "" {
				ips = append(ips, ip)
			}
		}
	}
	return ips
}

func checkResult(check *mesos.CheckStatusInfo) (state.CheckResult, bool) {
	switch {
	case check == nil:
	case check.Command != nil && check.Command.ExitCode != nil:
		return state.CheckResult{Type: mesos.CheckInfo_COMMAND, Value: int(*check.Command.ExitCode)}, true
	case check.HTTP != nil && check.HTTP.StatusCode != nil:
		return state.CheckResult{Type: mesos.CheckInfo_HTTP, Value: int(*check.HTTP.StatusCode)}, true
	case check.TCP != nil && check.TCP.Succeeded != nil:
		return state.CheckResult{Type: mesos.CheckInfo_TCP, Value: count(*check.TCP.Succeeded)}, true
	}
	return state.CheckResult{}, false
}
