package reconcile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// unknownQuiet is how long to wait for more unknown tasks before judging their number.
	unknownQuiet        = 10 * time.Second
	unknownKillsPerTick = 2
)

// UnknownTask runs under our framework id without a record.
type UnknownTask struct {
	AgentID string
	Since   state.Time
	// KillAt is when to repeat KILL, or 0 before the first.
	KillAt state.Time `json:",omitempty"`
	// Spared means that the store does not show that it should be gone.
	Spared bool `json:",omitempty"`
	// Released means that an operator has said to kill it.
	Released bool `json:",omitempty"`
	// Stale means that the latest survey has yet to show it.
	Stale bool `json:",omitempty"`
}

// Unaccounted handles news of a task that has no record, or one that says it has ended.
func (r *Reconciler) Unaccounted(status *mesos.TaskStatus, unrecorded bool) {
	id := status.TaskID.Value
	r.fleet.OnMark(id)
	task, listed := r.Unknown[id]
	if ending := status.GetState(); state.Terminal(ending) || ending == mesos.TASK_UNREACHABLE {
		delete(r.Unknown, id)
		if listed && unrecorded && ending != mesos.TASK_UNREACHABLE {
			r.step.Emit(news.Event{Kind: news.UnknownTerminated, Detail: &news.EventDetail{TaskID: id, State: ending}})
		}
	} else {
		if !listed {
			task, r.LastUnknown = UnknownTask{AgentID: status.AgentID.GetValue(), Since: r.step.Now}, r.step.Now
		}
		origin := r.originOf(id)
		task.Stale, task.Spared = false, task.Spared || origin != givenUp
		r.Unknown[id] = task
		// Any other update may be the late copy of one about a task that has ended since.
		if origin == newer && status.GetReason() == mesos.REASON_RECONCILIATION {
			r.beginTakeover(id)
		}
	}
	r.listed = nil
}

// expectUnknownAgain forgets the tasks that the last survey did not show.
func (r *Reconciler) expectUnknownAgain() {
	for id, task := range r.Unknown {
		if task.Stale && r.step.Now >= task.Since.Add(r.config.ReconcileInterval) {
			delete(r.Unknown, id)
		} else {
			task.Stale = true
			r.Unknown[id] = task
		}
	}
	r.listed = nil
}

// watchUnknown kills unknown tasks, slowly. If the store cannot account for one of them, or
// they outnumber the known ones, it is more likely the store that is wrong, so then an operator decides.
func (r *Reconciler) watchUnknown() {
	now, framework := r.step.Now, r.step.State.Framework()
	counted := r.fleet.Unconfirmed() == 0 && !r.fleet.AwaitingAdoption() && r.Surveyed != 0 &&
		now >= max(r.Surveyed, r.LastUnknown).Add(unknownQuiet)
	if counted && r.fleet.Survey.Awaited == "" {
		r.fleet.EndSurvey()
	}
	if len(r.Unknown) == 0 {
		r.UnknownHeld = false
		clear(r.Undefined)
		if counted && framework.Takeover {
			r.endTakeover()
		}
		return
	}
	if counted && !r.UnknownHeld && (framework.Takeover || r.anySpared() || len(r.Unknown) > r.fleet.Alive()) {
		r.UnknownHeld = true
		r.step.Notice(news.UnknownTasksHeld, "", "", fmt.Sprintf("%d unknown and %d known; none is killed until an operator says so", len(r.Unknown), r.fleet.Alive()))
	}
	var ready []string
	for id, task := range r.Unknown {
		if now >= task.KillAt && (task.Released || counted && !r.UnknownHeld) {
			ready = append(ready, id)
		}
	}
	// Those not yet signalled come first, so that a task which ignores KILL cannot starve them.
	slices.SortFunc(ready, func(a, b string) int {
		return cmp.Or(cmp.Compare(r.Unknown[a].KillAt, r.Unknown[b].KillAt), cmp.Compare(a, b))
	})
	for _, id := range ready[:min(len(ready), unknownKillsPerTick)] {
		task := r.Unknown[id]
		if task.KillAt == 0 {
			r.step.Notice(news.UnknownTaskKilled, id, "", "it has no record")
		}
		r.mesos.Kill(id, task.AgentID)
		task.KillAt = now.Add(r.config.KillRetry)
		r.Unknown[id] = task
	}
}

func (r *Reconciler) anySpared() bool {
	for _, task := range r.Unknown {
		if task.Spared {
			return true
		}
	}
	return false
}

// ReleaseUnknown lets the tasks that are now unknown be killed.
func (r *Reconciler) ReleaseUnknown() {
	for id, task := range r.Unknown {
		task.Released = true
		r.Unknown[id] = task
	}
}

// ListUnknown returns an immutable copy of Unknown.
func (r *Reconciler) ListUnknown() map[string]UnknownTask {
	if r.listed == nil {
		r.listed = maps.Clone(r.Unknown)
	}
	return r.listed
}
