package sim

import (
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// run returns a version as it is in force for the service: with the defaults, and any count that was set during its release.
func (j *judge) run(s *state.Service, version spec.Version) *spec.Run {
	run := j.config.Defaults.Apply(j.records.RunAt(s.ID, version))
	if s.Rescaled && run != nil && version != s.Spec {
		return run.Scaled(s.Count)
	}
	return run
}

// fallback returns what the service's deployment would go back to, if that is another configuration and worth having.
func (j *judge) fallback(s *state.Service) *spec.Run {
	c := change(j.records.Deployment(s.Deployment), s.ID)
	if stable := j.run(s, c.Stable); stable != nil && !c.Unproven && stable.ConfigVersion != j.run(s, s.Target).ConfigVersion {
		return stable
	}
	return nil
}

// trialChanged holds that each new configuration is tried, and passes only by really running.
func (j *judge) trialChanged(old, next *state.Service) {
	before, target := j.records.RunAt(old.ID, old.Target), j.run(next, next.Target)
	if before == nil || target == nil || target.Ext.MinHealthy == 0 || target.Ext.IsJob {
		return
	}
	switch steer, _ := j.cause.(scheduler.Steer); {
	case before.ConfigVersion != target.ConfigVersion:
		// A rollback has no trial, even when another deployment has taken it over.
		d := j.records.Deployment(next.Deployment)
		if next.Action == state.Restart && next.Trial == nil && d.Reverts == "" && !change(d, next.ID).Promoted && j.fallback(next) != nil {
			j.w.fail(Trials, "%s rolls out a configuration without trying it", next.ID)
		}
	case old.Trial != nil && next.Trial == nil && !(steer.Force && steer.Move == scheduler.Promote):
		j.w.tally["trial passed"]++
		if j.count(next.ID, func(i *state.Instance) bool { return i.Config == target.ConfigVersion && j.hasLasted(i, target) }) == 0 {
			j.w.fail(Trials, "%s is called proven, and no instance has stayed up for %s", next.ID, target.Ext.MinHealthy)
		}
	case !old.Failing() && next.Failing():
		if j.w.tally["trial failed"]++; next.Trial.Failures < 3 {
			j.w.fail(Trials, "%s is called failing after %d failures", next.ID, next.Trial.Failures)
		}
	}
}

func (j *judge) hasLasted(i *state.Instance, target *spec.Run) bool {
	// After a jump of its clock, a term's time runs a hundredth faster.
	least := target.Ext.MinHealthy * 98 / 100
	return j.mayBeGood(i) && !slices.ContainsFunc(i.Tasks, func(task state.Task) bool {
		return task.State != mesos.TASK_FINISHED && j.w.now < j.w.mesos.truth(task.ID).ranAt.Add(least)
	})
}

// keepUntilProven holds that a configuration on trial takes at most one slot from the old ones.
func (k killing) keepUntilProven() {
	trial := k.service.Trial
	if trial == nil || k.target.Upgrade.MinimumHealthCapacity == 0 || k.fallback(k.service) == nil {
		return
	}
	k.w.tally["kill during a trial"]++
	doubled := k.count(k.victim.RunID, func(i *state.Instance) bool {
		return i.Index == k.victim.Index && i.Kill == nil && present(i) && (i.Config != k.target.ConfigVersion || i.Condemned != 0)
	}) > 0
	if !doubled && trial.Room != k.victim.Index+1 {
		k.w.fail(Trials, "%s was replaced by a configuration that has not proven itself", k.victim.ID)
	}
}
