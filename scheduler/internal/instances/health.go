package instances

import (
	"cmp"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// heldUpFor is how long after a partition a failure from before its end may still arrive. Later
// ones that look as old come from an agent whose clock is behind the leader's, and count.
const heldUpFor = 5 * time.Minute

// observeHealth counts a result of a Mesos-run check into next, and reports
// whether that changed it. Mesos is told never to kill, so that kills can be bounded.
func (f *Fleet) observeHealth(i *Instance, next *state.Instance, index int, status *mesos.TaskStatus) bool {
	task := &next.Tasks[index]
	if task.Health == nil || status.Healthy == nil || status.GetState() != mesos.TASK_RUNNING {
		return false
	}
	health := *task.Health
	at := cmp.Or(state.Time(status.GetTimestamp()*1000), f.step.Now)
	switch {
	case *status.Healthy && health.Alive():
		return false
	case *status.Healthy:
		health.Failures, health.LastSuccess, health.FirstSuccess = 0, at, cmp.Or(health.FirstSuccess, at)
	case health.Failures == 0:
		health.Failures, health.LastFailure = 1, at
	// A resent update is not a new failure, nor is one that was held up in a partition.
	case reason(status) != mesos.REASON_TASK_HEALTH_CHECK_STATUS_UPDATED || at <= health.LastFailure,
		i.unreachable(), i.Since > task.StartedAt && at < i.Since && f.step.Now < i.Since.Add(heldUpFor),
		health.Failures >= max(2, i.run.MesosMaxFailures[index]):
		return false
	case i.Since > task.StartedAt && health.LastFailure < i.Since && at >= i.Since:
		health.Failures, health.LastFailure = 1, at
	default:
		health.Failures, health.LastFailure = health.Failures+1, at
	}
	task.Health = &health
	limit := i.run.MesosMaxFailures[index]
	if limit > 0 && health.Failures >= limit && !i.unreachable() && next.Condemned == 0 {
		next.Condemned = f.step.Now
	}
	acquitIfRecovered(next)
	return true
}

func acquitIfRecovered(i *state.Instance) {
	if i.Verdict() != state.Unhealthy {
		i.Condemned, i.Confirmer = 0, ""
	}
}

// forgiveFailures lets an instance that cannot be reached start counting afresh when it is back.
func forgiveFailures(i *state.Instance) {
	i.Condemned, i.Confirmer = 0, ""
	i.Probes = slices.Clone(i.Probes)
	for p := range i.Probes {
		i.Probes[p].Failures = min(i.Probes[p].Failures, 1)
	}
	for t := range i.Tasks {
		if health := i.Tasks[t].Health; health != nil && health.Failures > 1 {
			i.Tasks[t].Health = new(*health)
			i.Tasks[t].Health.Failures = 1
		}
	}
}

func (i *Instance) sickness() string {
	cause := "the Mesos health check failed"
	for _, health := range i.Probes {
		if health.Failures > 0 {
			cause = health.Cause
		}
	}
	return cause
}

func (f *Fleet) killUnhealthy(i *Instance) {
	cause := i.sickness()
	f.step.Notice(news.HealthKill, i.ID, i.Host, cause)
	f.step.Emit(news.Event{Kind: news.UnhealthyKilled, Run: i.run, Instance: i.Instance, Text: cause})
	f.noteFailure(i, 0, mesos.TASK_KILLED, "Task was killed since health check failed. Reason: "+cause)
	f.kill(i, state.FailedHealth)
}
