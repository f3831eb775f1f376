package sim

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// serviceChanged judges a change to a service's record.
func (j *judge) serviceChanged(old, next *state.Service) {
	if _, asked := j.cause.(scheduler.Command); old.Spec != next.Spec && !asked {
		if !j.overdue {
			j.w.fail(Deployments, "the definition of %s changed unasked", next.ID)
		} else if next.Spec == 0 && j.records.RunAt(old.ID, old.Spec).Resident() {
			j.w.fail(Volumes, "a rollback that nobody asked for deleted %s with its volumes", next.ID)
		}
	}
	j.trialChanged(old, next)
	switch {
	case old.Deployment != next.Deployment || old.Action == next.Action:
	case next.Action == state.NoAction:
		j.finished(old)
	default:
		j.began(next)
	}
}

// planned holds a new deployment's steps to the dependencies of its apps and their groups.
func (j *judge) planned(d *state.Deployment) {
	steps := map[string]int{}
	for n, step := range d.Steps {
		for _, action := range step {
			if action.Kind == state.Scale || action.Kind == state.Restart {
				steps[action.RunID] = n
			}
		}
	}
	for _, dependent := range d.Runs {
		run := j.records.RunAt(dependent.ID, dependent.After)
		if run == nil || dependent.Beside {
			continue
		}
		for _, needed := range slices.Concat(run.Dependencies, j.records.Group(spec.Parent(run.ID)).Dependencies) {
			for _, other := range d.Runs {
				if other.After == 0 || other.Beside || !spec.Within(other.ID, needed) {
					continue
				}
				if j.w.tally["dependency"]++; steps[other.ID] >= steps[run.ID] {
					j.w.fail(Deployments, "%s is not deployed after %s, which it depends on", run.ID, other.ID)
				}
			}
		}
	}
}

func (j *judge) began(s *state.Service) {
	d := j.records.Deployment(s.Deployment)
	for _, action := range slices.Concat(d.Steps[:d.Step]...) {
		if earlier := j.records.Service(action.RunID); action.Kind != state.Start && !change(d, action.RunID).Beside && (earlier.Action != state.NoAction || earlier.Target != earlier.Spec) {
			j.w.fail(Deployments, "%s began before the step of %s had finished", s.ID, earlier.ID)
		}
	}
}

// finished judges the claim that a service's action is done.
func (j *judge) finished(s *state.Service) {
	target := j.run(s, s.Target)
	if target != nil && target.Ext.IsJob {
		return // The run ledger judges what comes after it.
	}
	if left := j.count(s.ID, func(i *state.Instance) bool {
		return present(i) && (target == nil || i.Retired || s.Action == state.Restart && i.Config != target.ConfigVersion)
	}); left > 0 {
		j.w.fail(Deployments, "%s is called done with %d instances that should have gone", s.ID, left)
	}
	if target != nil && target.Instances > 0 && s.Trial != nil && s.Action == state.Restart && change(j.records.Deployment(s.Deployment), s.ID).Prove {
		j.w.fail(Trials, "%s is called done while it is on trial", s.ID)
	}
	if target == nil || target.Ext.Daemon {
		return
	}
	stable := j.run(s, change(j.records.Deployment(s.Deployment), s.ID).Stable)
	grew := stable == nil || stable.Instances < target.Instances
	if good := j.count(s.ID, j.mayBeGood); good < target.Instances && (s.Action == state.Restart || grew) {
		j.w.fail(Deployments, "%s is called done with %d of %d instances good", s.ID, good, target.Instances)
	}
}

func (j *judge) rolledBack(d *state.Deployment) {
	if steer, _ := j.cause.(scheduler.Steer); steer.ID == d.ID && steer.Move == scheduler.RollBack {
		j.w.tally["rollback"]++
		return
	}
	j.overdue = true
	if d.Guarded && !d.Paused && slices.ContainsFunc(d.Runs, func(c state.RunChange) bool { return c.Prove && j.records.Service(c.ID).Failing() }) {
		j.w.tally["rollback after a trial"]++
		return
	}
	if j.failedForJob(d) {
		j.w.tally["rollback after a job"]++
		return
	}
	j.w.tally["missed deadline"]++
	if d.Paused || !slices.ContainsFunc(d.Runs, func(c state.RunChange) bool {
		run := j.records.RunAt(c.ID, c.After)
		return run != nil && run.Ext.Deadline > 0 && j.w.lasted(j.w.clocks.began[d.ID], run.Ext.Deadline)
	}) {
		j.w.fail(Deployments, "deployment %s was rolled back before any deadline", d.ID)
	}
}
