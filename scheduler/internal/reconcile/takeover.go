package reconcile

import (
	"fmt"

	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Adopt has the fleet record instances, whose tasks are then no longer unknown.
func (r *Reconciler) Adopt(records []*state.Instance, agents []*state.Agent) []*state.Instance {
	adopted := r.fleet.Adopt(records, agents)
	for _, instance := range adopted {
		for _, task := range instance.Tasks {
			delete(r.Unknown, task.ID)
		}
	}
	r.listed = nil
	return adopted
}

// endTakeover is for when no task is unknown. A spared surplus still holds it up.
func (r *Reconciler) endTakeover() {
	surplus := r.fleet.Surpluses()
	if !r.SurplusNoticed {
		for _, s := range surplus {
			r.step.Notice(news.SurplusKept, s.RunID, "", fmt.Sprintf("%d instances run and %d are defined; scale it, or kill the extra ones", s.Slots, s.Expected))
		}
	}
	if r.SurplusNoticed = len(surplus) > 0; len(surplus) == 0 {
		framework := r.step.State.Framework()
		framework.Takeover = false
		r.step.Put(&framework)
		r.fleet.RenewRetention()
		r.step.Notice(news.TakeoverEnded, "", "", "every task is accounted for")
	}
}
