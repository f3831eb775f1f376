package deploy

import (
	"cmp"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// stampGroups drops the groups that do not change, and gives the draft's version
// to those that do and to all above any change. It returns those with new dependencies.
func (d *draft) stampGroups() (regrouped []string) {
	changed := slices.DeleteFunc(sortedKeys(d.runs), func(id string) bool { return !d.redefines(id) })
	for _, id := range sortedKeys(d.groups) {
		group, old := d.groups[id], d.step.State.Group(id)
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
	if d.changesNothing() {
		return nil
	}
	for _, id := range append(changed, spec.Root) {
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

// changesNothing is meaningful once the groups are stamped.
func (d *draft) changesNothing() bool { return len(d.runs)+len(d.groups) == 0 && d.reverts == nil }

func (d *draft) groupChange(id string) state.Change {
	return state.Change{Record: cmp.Or(d.groups[id], &state.Group{ID: id}), Remove: d.groups[id] == nil}
}

// EnforceRole changes that setting of a group, without a deployment.
func (p *Deployer) EnforceRole(groupID string, enforce bool) error {
	old := p.step.State.Group(groupID)
	if old == nil {
		return NotFound("group", groupID)
	}
	group := *old
	group.EnforceRole = enforce
	p.step.Put(&group)
	// A rollback restores groups, and must not take this back with them.
	for _, d := range p.inProgress() {
		if at := slices.IndexFunc(d.Groups, func(g state.GroupChange) bool { return g.ID == groupID && g.Before != nil }); at >= 0 {
			before := *d.Groups[at].Before
			before.EnforceRole = enforce
			p.editDeployment(d, func(record *state.Deployment) {
				record.Groups = slices.Clone(record.Groups)
				record.Groups[at].Before = &before
			})
		}
	}
	p.fleet.ForgetTemplates(groupID)
	return nil
}
