package access

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// deploy checks every id before anything that is stored under one, so that a refusal tells nothing of other teams.
// The core applies the command only if the definitions that it is judged against still stand.
func (p passage) deploy(c *scheduler.Deploy) error {
	ids := slices.Concat(c.Restart, c.Remove, c.Omit, c.RemoveGroups,
		rest.Each(c.Put, func(run *spec.Run) string { return run.ID }),
		rest.Each(c.PutGroups, func(group state.Group) string { return group.ID }),
		rest.Each(c.Expect, func(expected scheduler.Expectation) string { return expected.ID }))
	if c.Secret != nil {
		ids = append(ids, spec.Parent(c.Secret.ID))
	}
	for _, id := range ids {
		if err := p.r.Require(permit.Deploy, id); err != nil {
			return err
		}
	}
	// enforced has what the command makes of the groups that it names.
	enforced := map[string]bool{}
	for _, id := range c.RemoveGroups {
		enforced[id] = p.EnforceNewGroups
		for group := range p.view.ChildGroups(id).All() {
			enforced[group.ID] = p.EnforceNewGroups
		}
	}
	for _, group := range c.PutGroups {
		enforced[group.ID] = group.EnforceRole
		if err := p.mayName(group.Dependencies, cmp.Or(p.view.Group(group.ID), &state.Group{}).Dependencies); err != nil {
			return err
		}
	}
	for id, enforce := range enforced {
		if p.levelToEnforce(id, enforce) == permit.Admin && !p.r.Caller.May(permit.Admin, id) {
			return rest.Refuse(http.StatusForbidden, "This would end the enforceRole of %s, and %s has no admin permission on it.", id, p.r.Caller.Name)
		}
	}
	for _, run := range c.Put {
		enforce, named := enforced[spec.TopLevel(run.ID)]
		if err := cmp.Or(refuseHidden(run), p.mayDefine(run, enforce || !named && p.enforces(p.view, spec.TopLevel(run.ID)))); err != nil {
			return err
		}
	}
	if !c.DryRun {
		p.describe(c)
	}
	return nil
}

// refuseHidden keeps a definition that was read without its values from replacing them.
func refuseHidden(run *spec.Run) error {
	for name, value := range run.Values() {
		if value == spec.Hidden || value == spec.HiddenChanged {
			return spec.Invalid("/env", "The value of %s in %s is only a placeholder. Read the definition with a token that may deploy it.", spec.Clip(name), run.ID)
		}
	}
	return nil
}

// mayDefine asks for the privileges of the whole definition, and not only for those that it adds: whoever
// changes the command of a privileged app gets its privileges. A change of the count alone needs none.
func (p passage) mayDefine(run *spec.Run, enforced bool) error {
	old := p.view.Run(run.ID)
	if p.r.Caller.May(permit.Admin, spec.Root) || old != nil && spec.Compare(old.Scaled(run.Instances), run.KeepServicePorts(old)) == spec.Same {
		return nil
	}
	if err := p.mayName(references(run), references(old)); err != nil {
		return err
	}
	return p.mayRun(run, old, enforced)
}

// mayRun takes the definition that run replaces, or nil.
func (p passage) mayRun(run, old *spec.Run, enforced bool) error {
	var own []string
	if top := spec.TopLevel(run.ID); top != run.ID {
		own = append(own, top[1:])
	}
	if shared := cmp.Or(p.MesosRole, p.view.Framework().Role, spec.Unreserved); !enforced || own == nil || old != nil && old.Role == shared {
		own = append(own, shared)
	}
	var details []spec.Detail
	for _, need := range permit.Needs(run, own...) {
		if !p.r.Caller.Has(need.Privilege) {
			details = append(details, spec.Detail{Path: need.Field, Errors: []string{"needs a token with --allow " + spec.Clip(string(need.Privilege))}})
		}
	}
	if priority, most := p.Defaults.Apply(run).Ext.Priority(), p.r.Caller.MaxPriority; priority > most {
		details = append(details, spec.Detail{Path: "/labels/" + spec.PriorityLabel, Errors: []string{fmt.Sprintf("is %d, and the token allows at most %d", priority, most)}})
	}
	if details == nil {
		return nil
	}
	return &spec.Error{Status: http.StatusForbidden, Message: fmt.Sprintf("%s lacks a privilege for %s.", p.r.Caller.Name, run.ID), Details: rest.First(details, 20)}
}

// references lists the other ids that a definition names. The run may be nil.
func references(run *spec.Run) []string {
	if run == nil {
		return nil
	}
	return slices.Concat(run.Dependencies, run.Near(), run.Apart())
}

// mayName needs read on each id that is new, since the order of steps and the choice of hosts would tell of it.
func (p passage) mayName(ids, before []string) error {
	for _, id := range ids {
		if !p.r.Caller.May(permit.Read, id) && !slices.Contains(before, id) {
			return p.r.Require(permit.Read, id)
		}
	}
	return nil
}

func sameSettings(a, b *state.Group) bool {
	return a.EnforceRole == b.EnforceRole && slices.Equal(a.Dependencies, b.Dependencies)
}
