package v1

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/change"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// describePlan compares what the core made of the change with the view that it came from.
func describePlan(c *change.Draft) wire.Plan {
	d := c.Reply.Deployment
	plan := wire.Plan{
		Changes: []wire.Change{}, Steps: render.Steps(d), Groups: marathon.List(c.ChangedGroups()), Volumes: volumesAtStake(c),
		Warnings: marathon.List(c.Warnings), LockedBy: marathon.List(c.Reply.LockedBy), Ongoing: marathon.List(ongoing(c)),
	}
	// A deployment without groups has changed nothing, and is not on record.
	if !c.DryRun && len(d.Groups) > 0 {
		plan.DeploymentID, plan.Version = d.ID, d.Version
	}
	replacing, named := replacedBy(d), map[string]bool{}
	add := func(old, next *spec.Run) {
		out := describeChange(old, next)
		if replacing[out.ID] {
			out.Effect, out.Restarts = wire.Restart, c.View.Progress(next.ID, next.ConfigVersion).Old
		} else if out.Effect == wire.Unchanged && d.Change(out.ID) != nil {
			out.Effect = wire.Finish
		}
		if planned := d.Change(out.ID); next != nil && next.Ext.IsJob {
			out.Job, out.Runs = true, planned != nil && planned.Completes
			if old != nil && old.Ext.IsJob {
				out.Restarts = 0
			}
		}
		plan.Changes, named[out.ID] = append(plan.Changes, out), true
	}
	for _, run := range c.Reply.Runs {
		add(c.View.Run(run.ID), run)
	}
	// The rest is deleted, or taken over from a superseded deployment.
	for _, planned := range d.Runs {
		if old := c.View.Run(planned.ID); old != nil && planned.After == 0 {
			add(old, nil)
		} else if old != nil && !named[old.ID] {
			add(old, old)
		}
	}
	return plan
}

// ongoing returns the other deployments that still have to end before the instances run what was sent.
func ongoing(c *change.Draft) []string {
	d, ids := c.Reply.Deployment, map[string]bool{}
	lockerOf := func(id string) string { return cmp.Or(c.View.Service(id), &state.Service{}).Deployment }
	for _, run := range c.Reply.Runs {
		if planned := d.Change(run.ID); planned == nil || planned.Beside && c.Intent != scheduler.ToScale {
			ids[lockerOf(run.ID)] = true
		}
	}
	for _, planned := range d.Runs {
		if !planned.Beside {
			delete(ids, lockerOf(planned.ID))
		}
	}
	delete(ids, "")
	return slices.Sorted(maps.Keys(ids))
}

// replacedBy returns the apps and pods whose old instances the core plans to replace.
func replacedBy(d *state.Deployment) map[string]bool {
	ids := map[string]bool{}
	for _, action := range slices.Concat(d.Steps...) {
		if action.Kind == state.Restart {
			ids[action.RunID] = true
		}
	}
	return ids
}

var effects = map[spec.Difference]wire.Effect{
	spec.Same: wire.Unchanged, spec.Cosmetic: wire.Relabel, spec.Scale: wire.Scale, spec.Restart: wire.Restart,
}

func describeChange(old, next *spec.Run) wire.Change {
	either := cmp.Or(next, old)
	out := wire.Change{ID: either.ID, Kind: wire.KindOf(either), Fields: []spec.Change{}}
	switch {
	case next == nil:
		out.Effect, out.From = wire.Delete, old.Instances
		return out
	case old == nil:
		out.Effect = wire.Create
	default:
		out.Effect, out.From = effects[spec.Compare(old, next)], old.Instances
	}
	out.To, out.Fields = next.Instances, marathon.List(spec.Diff(old, next))
	return out
}
