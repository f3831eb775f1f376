package instances

import (
	"slices"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// maxMessage bounds the text that is stored from a status.
const maxMessage = 4096

// Observe records a status, and reports whether it was about a task that is accounted for.
// If not, recorded says whether there is a record by which the task has ended.
func (f *Fleet) Observe(status *mesos.TaskStatus) (accounted, recorded bool) {
	switch i, task := f.task(status.TaskID.Value); {
	case i == nil:
		return false, false
	case recognises(&i.Tasks[task], status):
		f.observe(i, task, status)
	case f.followedUp(i) && reason(status) == mesos.REASON_RECONCILIATION && progress(status.GetState()) == 0:
		f.onFollowUp(i, status)
	default:
		return false, true
	}
	return true, true
}

// task finds the instance that has a task with this id.
func (f *Fleet) task(id string) (*Instance, int) {
	ref, _ := spec.ParseTaskID(id)
	if i := f.instances[ref.Instance]; i != nil {
		for t := range i.Tasks {
			if i.Tasks[t].ID == id {
				return i, t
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

func (f *Fleet) observe(i *Instance, index int, status *mesos.TaskStatus) {
	if f.call(i.service); i.Unconfirmed && state.Terminal(status.GetState()) && reason(status) == mesos.REASON_RECONCILIATION {
		// Another leader may have acknowledged its end, and replaced it.
		f.doubt(i.service)
	}
	f.heardOf(i)
	refused := i.refusedAtOnce(status)
	if refused {
		status = withLikelyCause(status)
	}

	if state.Terminal(i.Tasks[index].State) && reason(status) != mesos.REASON_RECONCILIATION {
		// An old update that is repeated would take a guess back too, so the master has the last word.
		i.AskAt = f.step.Now
	}

	next := i.Clone()
	changed := f.observeTask(&next.Tasks[index], status)
	changed = f.observeHealth(i, next, index, status) || changed
	if r := i.Reservation; r != nil && !r.Confirmed && reachedAgent(status) {
		editReservation(next).Confirmed = true
		changed = true
	}
	if !changed {
		f.rewatch(i)
		f.attendSoon(i)
		return
	}

	wasExpunged := i.Expunged
	switch condition := next.Condition(); {
	case state.Terminal(condition):
		if f.ended(i, next, index, status); refused {
			f.giveBack(i)
		}
		return
	case condition == mesos.TASK_UNREACHABLE:
		forgiveFailures(next)
		giveUpIfUnreachable(next)
	default:
		next.Inactive, next.Expunged = false, false
		next.Wiped = next.Wiped && next.Kill != nil // or else it was taken for lost, and is back
	}
	replaced := !i.Retired && i.service.byIndex[i.Index].standing.served > 0
	f.replace(i, next, status.GetMessage())
	switch ending := status.GetState(); {
	case ending != mesos.TASK_FINISHED && state.Terminal(ending):
		f.recordFailure(i, index, status)
		f.kill(i, state.SiblingEnded)
	case wasExpunged && !i.Expunged && replaced && !f.Holds(i.service):
		f.kill(i, state.Surplus)
	}
	f.attendSoon(i)
}

// reachedAgent reports whether an agent took the task on. It drops one whose reservation it lacks.
func reachedAgent(status *mesos.TaskStatus) bool {
	source := status.GetSource()
	return source == mesos.SOURCE_EXECUTOR || source == mesos.SOURCE_AGENT && status.GetState() == mesos.TASK_FAILED
}

// observeTask copies a status into a task and reports whether that changed it.
func (f *Fleet) observeTask(task *state.Task, status *mesos.TaskStatus) bool {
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
		task.StartedAt = f.step.Now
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
	for t := range container.NetworkInfos {
		for _, address := range container.NetworkInfos[t].IPAddresses {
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
