package reconcile

import (
	"fmt"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// adoptionPatience is how long launches wait for a census that the master may refuse.
const adoptionPatience = time.Minute

// beginTakeover is for a task that is newer than the store.
func (r *Reconciler) beginTakeover(taskID string) {
	ref, _ := spec.ParseTaskID(taskID)
	if s := r.fleet.Service(ref.RunID()); s == nil || s.TargetRun == nil {
		r.Undefined[ref.RunID()] = true
	}
	if r.step.State.Framework().Takeover {
		return
	}
	r.step.Notice(news.StoreOutdated, taskID, "", "this task is newer than the store, which must have been put back from an older copy; "+
		"later tasks are adopted or left running, and later changes of definition must be applied again")
	r.fleet.AwaitAdoption(r.step.Now.Add(adoptionPatience))
	r.step.Put(r.step.State.Doubt())
}

// Review lets a service that has been defined again adopt its tasks, before it launches others.
func (r *Reconciler) Review(s *instances.Service) {
	if r.Undefined[s.ID] && s.TargetRun != nil {
		delete(r.Undefined, s.ID)
		r.fleet.AwaitAdoption(r.step.Now.Add(adoptionPatience))
	}
}

// Adopt has the fleet record instances, whose tasks are then no longer unknown.
func (r *Reconciler) Adopt(records []*state.Instance, agents []*state.Agent) []*state.Instance {
	adopted := r.fleet.Adopt(records, agents)
	for _, instance := range adopted {
		if r.config.KnownTerms > 0 {
			r.AdoptedAt = r.step.Now
		}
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
