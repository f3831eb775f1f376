package access

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Gate judges each command on its way to the core, whichever route made it, and notes for
// the audit what it does. Its fields are the settings of the same names in api.Config.
type Gate struct {
	MesosRole        string
	EnforceNewGroups bool
	Defaults         spec.Defaults
}

// passage is one command at the gate. view is whole, so nothing from it may reach the caller.
type passage struct {
	*Gate
	r    *rest.Request
	view *state.View
}

// Admit implements rest.Gate. A command that is not listed here needs an admin of
// the root, unless its route or its handler has required a permission to change something.
func (g *Gate) Admit(r *rest.Request, command scheduler.Command) (scheduler.Command, error) {
	switch command.(type) {
	case scheduler.Deploy, scheduler.Steer, scheduler.Kill, scheduler.DestroyVolumes, scheduler.ResetDelay, scheduler.EnforceRole, scheduler.StartRun, scheduler.StopRun:
	default:
		if r.Cleared() {
			return command, nil
		}
		return command, r.Require(permit.Admin, spec.Root)
	}
	view, err := r.LastView()
	if err != nil {
		return nil, err
	}
	p := passage{g, r, view.Whole()}
	switch c := command.(type) {
	case scheduler.Deploy:
		c.Scope = p.scope()
		return c, p.deploy(&c)
	case scheduler.Steer:
		if c.Move == scheduler.RollBack {
			c.Origin, c.Scope = r.Origin(), new(p.scope())
		}
		return c, p.steer(c, view.Deployment(c.ID))
	case scheduler.Kill:
		return c, p.instances(c.Instances, map[bool]string{false: "kill", true: "kill and wipe"}[c.Wipe])
	case scheduler.DestroyVolumes:
		return c, p.instances(c.Instances, "destroy the volumes of")
	case scheduler.StartRun:
		return c, p.startRun(c)
	case scheduler.StopRun:
		return c, p.change(permit.Deploy, c.ID, fmt.Sprint("stop run ", c.Number))
	case scheduler.ResetDelay:
		return c, p.change(permit.Deploy, c.RunID, "reset the backoff")
	case scheduler.EnforceRole:
		return c, p.change(p.levelToEnforce(c.GroupID, c.Enforce), c.GroupID, fmt.Sprint("set enforceRole to ", c.Enforce))
	}
	return command, nil
}

// scope is empty for a caller who may deploy everything.
func (p passage) scope() permit.Grants {
	if p.r.Caller.May(permit.Deploy, spec.Root) {
		return nil
	}
	return p.r.Caller.Grants
}

func (p passage) change(level permit.Level, id, what string) error {
	err := p.r.Require(level, id)
	if err == nil {
		p.r.Note(id, what)
	}
	return err
}

func (p passage) instances(ids []string, verb string) error {
	owners := make([]string, len(ids))
	for i, id := range ids {
		owners[i], _ = spec.ParseInstanceID(id)
		if instance := p.view.Instance(id); instance != nil {
			owners[i] = instance.RunID
		}
		if err := p.r.Require(permit.Deploy, cmp.Or(owners[i], spec.Root)); err != nil {
			return err
		}
	}
	for i, id := range ids {
		p.r.Note(owners[i], verb+" "+id)
	}
	return nil
}

// startRun asks a one-off for the privileges that it takes over from its app. Its command, which only a deployer may see, is not noted.
func (p passage) startRun(c scheduler.StartRun) error {
	if len(c.Command) == 0 {
		return p.change(permit.Deploy, c.ID, "run now")
	}
	if err := p.change(permit.Deploy, c.ID, "run a one-off"); err != nil {
		return err
	}
	app := p.view.Run(c.ID)
	if app == nil || p.r.Caller.May(permit.Admin, spec.Root) {
		return nil
	}
	wanted := app
	if app.App != nil {
		if oneOff, err := app.OneOff(app.ID, c.Command, 0); err == nil {
			wanted = oneOff
		}
	}
	return p.mayRun(wanted, app, p.enforces(p.view, spec.TopLevel(app.ID)))
}

// enforces reports whether a top-level group enforces its role, or would if it were created now.
func (g *Gate) enforces(view *state.View, groupID string) bool {
	if group := view.Group(groupID); group != nil {
		return group.EnforceRole
	}
	return g.EnforceNewGroups && groupID != spec.Root && spec.Parent(groupID) == spec.Root
}

// levelToEnforce keeps a team from leaving the role whose quota binds it.
func (p passage) levelToEnforce(groupID string, enforce bool) permit.Level {
	if !enforce && p.enforces(p.view, groupID) {
		return permit.Admin
	}
	return permit.Deploy
}

// steer takes the deployment as the caller sees it.
func (p passage) steer(c scheduler.Steer, shown *state.Deployment) error {
	if shown == nil {
		return rest.Missing("Deployment", c.ID)
	}
	d, undoes := p.view.Deployment(c.ID), c.Move == scheduler.RollBack
	for _, change := range shown.Runs {
		if err := p.r.Require(permit.Deploy, change.ID); err != nil {
			return err
		}
	}
	mine := len(shown.Runs) == len(d.Runs)
	for _, change := range d.Groups {
		mine = mine && (!undoes || p.mayRestore(d, change))
	}
	// Force also takes a job that is in doubt for done, which may be one that the deployment only waits for.
	if c.Force && d.Awaits != "" && p.view.Standing(d.Awaits) == state.Doubtful {
		mine = mine && p.r.Caller.May(permit.Deploy, d.Awaits)
	}
	if !mine {
		return rest.Refuse(http.StatusForbidden, "Deployment '%s' also changes what %s may not change.", d.ID, p.r.Caller.Name)
	}
	for _, change := range d.Runs {
		if stable := p.view.RunAt(change.ID, change.Stable); undoes && stable != nil && d.Outcome == state.InProgress {
			if err := p.mayDefine(stable, p.enforces(p.view, spec.TopLevel(stable.ID))); err != nil {
				return err
			}
		}
	}
	for _, change := range d.Runs {
		p.r.Note(change.ID, string(c.Move)+" its deployment")
	}
	return nil
}

// mayRestore judges what a rollback does to a group. Most only get a new version, for lying above what changed.
func (p passage) mayRestore(d *state.Deployment, change state.GroupChange) bool {
	switch now := p.view.Group(change.ID); {
	case now != nil && now.Version != d.Version:
		return true
	case change.Before == nil:
		return p.r.Caller.Reaches(permit.Deploy, change.ID) && p.r.Caller.Reaches(p.levelToEnforce(change.ID, p.EnforceNewGroups), change.ID)
	case now != nil && sameSettings(now, change.Before):
		return true
	default:
		return p.r.Caller.May(p.levelToEnforce(change.ID, change.Before.EnforceRole), change.ID)
	}
}
