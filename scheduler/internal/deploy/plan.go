package deploy

import (
	"cmp"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/rollout"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// plan returns the deployment's record, without an id.
func (d *draft) plan() (*state.Deployment, error) {
	regrouped := d.stampGroups()
	record := &state.Deployment{Version: d.version, Parent: d.step.State.Group(spec.Root).Version}
	if d.reverts != nil {
		record.Reverts = d.reverts.ID
	}
	after := d.step.State.Fork()
	for _, id := range sortedKeys(d.groups) {
		record.Groups = append(record.Groups, state.GroupChange{ID: id, Before: d.step.State.Group(id)})
		after.Apply(d.groupChange(id))
	}
	var actions []state.Action
	for _, id := range sortedKeys(d.runs) {
		change, kinds := d.runChange(id)
		record.Runs = append(record.Runs, change)
		for _, kind := range kinds {
			actions = append(actions, state.Action{Kind: kind, RunID: id, Pod: cmp.Or(d.runs[id], d.step.State.Run(id)).Pod != nil})
		}
		after.Apply(state.Change{Record: &state.Service{ID: id, Spec: change.After}})
		if run := d.runs[id]; run != nil {
			after.Apply(state.Change{Record: (*state.Definition)(run)})
		}
	}
	var err error
	record.Steps, err = rollout.Plan(&after.View, actions, regrouped)
	return record, err
}

// runChange is the one place that decides whether a change restarts a service.
func (d *draft) runChange(id string) (state.RunChange, []state.ActionKind) {
	run, s := d.runs[id], cmp.Or(d.fleet.Service(id), &instances.Service{Service: &state.Service{}})
	change := state.RunChange{ID: id, Before: s.Spec, Stable: s.Spec}
	if unfinished := s.Action != state.NoAction || s.Target != s.Spec; unfinished && s.Orders.Stable != nil && s.Spec != 0 {
		change.Stable = s.Orders.Stable.Version
	} else if run != nil && s.TargetRun != nil && s.Target == s.Spec && run.ConfigVersion != s.TargetRun.ConfigVersion {
		change.Stable = d.fleet.Prevailing(s)
	}
	if run == nil {
		return change, []state.ActionKind{state.Stop}
	}
	change.After = run.Version
	switch {
	case s.TargetRun == nil:
		return change, []state.ActionKind{state.Start, state.Scale}
	case s.TargetRun.ConfigVersion != run.ConfigVersion || s.Action == state.Restart:
		return change, []state.ActionKind{state.Restart}
	default:
		return change, []state.ActionKind{state.Scale}
	}
}

// commit stores the draft and starts its deployment.
func (d *draft) commit(record *state.Deployment) {
	// Ending another deployment can push an old one off the record, with versions that this one names.
	d.history.pin(record, 1)
	if d.reverts != nil {
		d.abort(d.reverts, state.RolledBack, record)
	}
	for _, id := range d.lockers() {
		d.deployments[id].why = "a forced deployment took its place"
		d.abort(d.deployments[id], state.Superseded, record)
	}
	for _, change := range record.Groups {
		d.step.Apply(d.groupChange(change.ID))
	}
	dep := newDeployment(record)
	d.deployments[record.ID] = dep
	detail := &news.EventDetail{Origin: d.Origin}
	for _, change := range record.Runs {
		event := news.Event{Kind: news.RunDeleted, Run: d.step.State.Run(change.ID), Detail: detail}
		if run := d.runs[change.ID]; run != nil {
			d.step.Put((*state.Definition)(run))
			if event.Kind, event.Run = news.RunUpdated, run; change.Before == 0 {
				event.Kind = news.RunCreated
			}
		}
		d.edit(d.fleet.Ensure(change.ID), func(s *state.Service) {
			s.Spec, s.Deployment, s.RetainVolumes = change.After, record.ID, d.retains(change.ID)
		})
		d.step.Emit(event)
		d.PruneVersions(change.ID)
	}
	d.step.Emit(news.Event{Kind: news.GroupChanged, Deployment: record, Detail: &news.EventDetail{GroupID: record.CommonGroup()}})
	d.retireVictims()
	d.advance(dep, 0)
}

// retireVictims takes the named instances, as far as their services shrink.
func (d *draft) retireVictims() {
	for _, id := range d.Victims {
		if i := d.fleet.Instance(id); i != nil && !i.Retired && d.runs[i.RunID] != nil {
			d.fleet.Sacrifice(i, d.runs[i.RunID].Instances)
		}
	}
}
