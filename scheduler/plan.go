package scheduler

import (
	"cmp"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/rollout"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// stampGroups drops the groups that do not change, and gives the draft's version
// to those that do and to all above any change. It returns those with new dependencies.
func (d *draft) stampGroups() (regrouped []string) {
	changed := append(sortedKeys(d.runs), spec.Root)
	for _, id := range sortedKeys(d.groups) {
		group, old := d.groups[id], d.state.Group(id)
		moved := group != nil && (old == nil || !slices.Equal(group.Dependencies, old.Dependencies))
		if moved && len(group.Dependencies) > 0 {
			regrouped = append(regrouped, id)
		}
		if group == nil || moved || group.EnforceRole != old.EnforceRole {
			changed = append(changed, id)
		} else {
			delete(d.groups, id)
		}
	}
	for _, id := range changed {
		for ; ; id = spec.Parent(id) {
			if group := d.group(id); group != nil && (group.Version != d.version || d.groups[id] == nil) {
				d.groups[id] = new(*group)
				d.groups[id].Version = d.version
			}
			if id == spec.Root {
				break
			}
		}
	}
	return regrouped
}

// plan returns the deployment's record, without an id.
func (d *draft) plan() (*state.Deployment, error) {
	regrouped := d.stampGroups()
	record := &state.Deployment{Version: d.version, Parent: d.state.Group(spec.Root).Version}
	if d.reverts != nil {
		record.Reverts = d.reverts.ID
	}
	after := d.state.Fork()
	for _, id := range sortedKeys(d.groups) {
		record.Groups = append(record.Groups, state.GroupChange{ID: id, Before: d.state.Group(id)})
		after.Apply(d.groupChange(id))
	}
	var actions []state.Action
	for _, id := range sortedKeys(d.runs) {
		change, kinds := d.runChange(id)
		record.Runs = append(record.Runs, change)
		for _, kind := range kinds {
			actions = append(actions, state.Action{Kind: kind, RunID: id, Pod: cmp.Or(d.runs[id], d.state.Run(id)).Pod != nil})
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

func (d *draft) groupChange(id string) state.Change {
	return state.Change{Record: cmp.Or(d.groups[id], &state.Group{ID: id}), Remove: d.groups[id] == nil}
}

func (d *draft) runChange(id string) (state.RunChange, []state.ActionKind) {
	run, s := d.runs[id], cmp.Or(d.services[id], &service{Service: &state.Service{}})
	change := state.RunChange{ID: id, Before: s.Spec, Stable: s.Spec}
	if unfinished := s.Action != state.NoAction || s.Target != s.Spec; unfinished && s.stable != nil && s.Spec != 0 {
		change.Stable = s.stable.Version
	} else if run != nil && s.target != nil && s.Target == s.Spec && run.ConfigVersion != s.target.ConfigVersion {
		change.Stable = d.prevailing(s)
	}
	if run == nil {
		return change, []state.ActionKind{state.Stop}
	}
	change.After = run.Version
	switch {
	case s.target == nil:
		return change, []state.ActionKind{state.Start, state.Scale}
	case s.target.ConfigVersion != run.ConfigVersion || s.Action == state.Restart:
		return change, []state.ActionKind{state.Restart}
	default:
		return change, []state.ActionKind{state.Scale}
	}
}

// prevailing returns the version to fall back on. That is the target, unless its
// rollout was cancelled early and more good instances run an earlier configuration.
func (c *Core) prevailing(s *service) spec.Version {
	good := map[spec.Version]int{}
	for _, m := range c.membersOf(s) {
		good[m.Config] += count(m.rank().good())
	}
	best := s.target
	for _, run := range slices.Backward(slices.Collect(c.state.Versions(s.ID))) {
		// Falling back must not undo a later scaling.
		if good[run.ConfigVersion] > good[best.ConfigVersion] && run.Instances == s.target.Instances {
			best = run
		}
	}
	return best.Version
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
		d.change(d.groupChange(change.ID))
	}
	dep := newDeployment(record)
	d.deployments[record.ID] = dep
	detail := &EventDetail{Origin: d.Origin}
	for _, change := range record.Runs {
		event := Event{Kind: RunDeleted, Run: d.state.Run(change.ID), Detail: detail}
		if run := d.runs[change.ID]; run != nil {
			d.put((*state.Definition)(run))
			if event.Kind, event.Run = RunUpdated, run; change.Before == 0 {
				event.Kind = RunCreated
			}
		}
		d.edit(d.service(change.ID), func(s *state.Service) { s.Spec, s.Deployment = change.After, record.ID })
		d.emit(event)
		d.pruneVersions(change.ID)
	}
	d.emit(Event{Kind: GroupChanged, Deployment: record, Detail: &EventDetail{GroupID: record.CommonGroup()}})
	d.retireVictims()
	d.advance(dep, 0)
}

// retireVictims takes the named instances, as far as their services shrink.
func (d *draft) retireVictims() {
	for _, id := range d.Victims {
		if m := d.members[id]; m != nil && !m.Retired && d.runs[m.RunID] != nil {
			if len(m.service.byIndex) > d.runs[m.RunID].Instances {
				d.retireSlot(m.service.byIndex[m.Index], state.ScaledDown)
			} else {
				d.kill(m, state.Requested)
			}
		}
	}
}
