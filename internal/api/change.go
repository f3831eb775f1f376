package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// submit returns the core's refusal as an error.
func (s *Server) submit(r *request, command scheduler.Command) (*scheduler.Reply, error) {
	if r.ctx.Err() != nil {
		return nil, unavailable("The request timed out before anything was changed.")
	}
	reply, err := s.backend.Submit(r.ctx, command)
	switch {
	case errors.Is(err, election.ErrNotLeader):
		return nil, err
	case err != nil:
		return nil, refuse(http.StatusGatewayTimeout, "The change was not confirmed, and may or may not have been applied: %v", err)
	default:
		return reply, reply.Err
	}
}

// change is a Deploy being worked out from a view. Whatever it reads there, it
// names in Expect, so that no concurrent write is lost.
type change struct {
	scheduler.Deploy
	view     *state.View
	options  marathon.Options
	warnings []marathon.Warning
	// reply is set once the core has taken the change.
	reply *scheduler.Reply
}

// deploy builds a change and submits it, and starts again if it lost a race.
func (s *Server) deploy(r *request, build func(*change) error) (*change, error) {
	for {
		view, err := s.view(r.ctx)
		if err != nil {
			return nil, err
		}
		c := &change{Deploy: scheduler.Deploy{Force: r.on("force"), Origin: r.origin()}, view: view, options: s.config.Spec}
		c.options.Current, c.options.MesosRole = view.Run, cmp.Or(c.options.MesosRole, view.Framework().Role)
		c.options.EnforceRole = func(id string) bool {
			if group := view.Group(id); group != nil {
				return group.EnforceRole
			}
			return s.config.EnforceNewGroups
		}
		err = build(c)
		if r.warnings = c.warnings; err != nil {
			return nil, err
		}
		if c.reply, err = s.submit(r, c.Deploy); errors.Is(err, scheduler.ErrStale) {
			continue
		}
		if c.reply != nil && err != nil && !c.DryRun {
			s.config.Events.refused(nearestGroup(view, r.id()), err)
		}
		return c, err
	}
}

func nearestGroup(view *state.View, id string) string {
	for view.Group(id) == nil {
		id = spec.Parent(id)
	}
	return id
}

// deployResult is deploy for the routes that answer with the deployment's id and version.
func (s *Server) deployResult(r *request, build func(*change) error) (*response, error) {
	c, err := s.deploy(r, build)
	if err != nil {
		return nil, err
	}
	return deployed(c.reply.Deployment), nil
}

func (c *change) expectRun(id string) {
	c.Expect = append(c.Expect, scheduler.Expectation{ID: id, Version: cmp.Or(c.view.Run(id), &spec.Run{}).Version})
}

// expectGroup covers all that is below the group.
func (c *change) expectGroup(id string) {
	c.Expect = append(c.Expect, scheduler.Expectation{ID: id, Group: true, Version: cmp.Or(c.view.Group(id), &state.Group{}).Version})
}

// require makes the change depend on an app or pod that find must find.
func (c *change) require(find func(*state.View, string) (*spec.Run, error), id string) error {
	c.expectRun(id)
	_, err := find(c.view, id)
	return err
}

// put takes the results of a parser.
func (c *change) put(run *spec.Run, warnings []marathon.Warning, err error) error {
	if c.warnings = append(c.warnings, warnings...); err != nil {
		return err
	}
	c.expectRun(run.ID)
	c.Put = append(c.Put, run)
	return nil
}

// create is put for an id that must be free.
func (c *change) create(run *spec.Run, warnings []marathon.Warning, err error) error {
	if err := c.put(run, warnings, err); err != nil {
		return err
	}
	return c.requireFree(run.ID)
}

func (c *change) requireFree(id string) error {
	what := "A group"
	switch run := c.view.Run(id); {
	case run != nil && run.App != nil:
		what = "An app"
	case run != nil:
		what = "A pod"
	case c.view.Group(id) == nil:
		return nil
	}
	return refuse(http.StatusConflict, "%s with id [%s] already exists.", what, id)
}

// updateMode says how a body applies to an app.
type updateMode struct{ merge, mustExist bool }

// updateApp takes the id from the body if it is given none.
func (c *change) updateApp(id string, body []byte, mode updateMode) error {
	header, err := marathon.ReadHeader(body)
	if err != nil {
		return err
	}
	if id = cmp.Or(id, header.ID); id == "" {
		return spec.Invalid("/id", "is required")
	}
	old, err := findApp(c.view, id)
	if err != nil && (mode.mustExist || header.Rollback != 0) {
		return err
	}
	if header.Rollback != 0 {
		run, err := findVersion(c.view, old, header.Rollback)
		return c.put(run, nil, err)
	}
	var base *spec.App
	if old != nil && mode.merge {
		base = old.App
	}
	return c.put(marathon.ParseApp(body, id, base, c.options))
}

// forEach runs add on each element of a JSON list, and puts the position in front of the paths that it reports.
func (c *change) forEach(list []byte, add func(body []byte) error) error {
	bodies, err := marathon.SplitList(list)
	if err != nil {
		return err
	}
	for i, body := range bodies {
		known := len(c.warnings)
		err := add(body)
		locate := func(path *string) { *path = fmt.Sprintf("(%d)%s", i, strings.TrimSuffix(*path, "/")) }
		for w := known; w < len(c.warnings); w++ {
			locate(&c.warnings[w].Path)
		}
		if invalid, ok := errors.AsType[*spec.Error](err); ok {
			for d := range invalid.Details {
				locate(&invalid.Details[d].Path)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// updateGroup returns the id of the group that the body names.
func (c *change) updateGroup(base string, body []byte) (string, error) {
	group, warnings, err := marathon.ParseGroup(body, base, c.options)
	if c.warnings = append(c.warnings, warnings...); err != nil {
		return "", err
	}
	c.expectGroup(group.ID)
	switch {
	case group.Version != 0:
		err = c.restoreGroup(group.ID, group.Version)
	case group.ScaleBy != nil:
		err = c.scaleGroup(group.ID, *group.ScaleBy)
	default:
		err = c.defineGroup(group)
	}
	return group.ID, err
}

func (c *change) restoreGroup(id string, version spec.Version) error {
	tree, found := c.view.TreeAt(id, version)
	if !found {
		return missingVersion("Group", id, version)
	}
	if c.view.Group(id) != nil {
		c.RemoveGroups = append(c.RemoveGroups, id)
	}
	for _, group := range tree.Groups {
		c.PutGroups = append(c.PutGroups, *group)
	}
	c.Put = append(c.Put, tree.Runs...)
	return nil
}

// scaleGroup leaves pods alone, as Marathon does.
func (c *change) scaleGroup(id string, factor float64) error {
	for run := range c.view.Runs(id) {
		if run.App != nil {
			c.Put = append(c.Put, run.Scaled(marathon.ScaleCount(run.Instances, factor)))
		}
	}
	_, err := findGroup(c.view, id)
	return err
}

func (c *change) defineGroup(top *marathon.GroupRequest) error {
	for group := range top.All() {
		apps, groups := leftOut(c.view, group)
		// An answer has empty lists for what was not embedded, and lacks what was added since.
		if gone := slices.Concat(apps, groups); group.ReadBack && len(gone) > 0 {
			return spec.Invalid("/version", "marks %s as read back, but it would delete %s; remove its version if that is meant", group.ID, gone[0])
		}
		c.PutGroups, c.Put = append(c.PutGroups, c.settings(group)), append(c.Put, group.Apps...)
		c.Remove, c.RemoveGroups = append(c.Remove, apps...), append(c.RemoveGroups, groups...)
	}
	return nil
}

// leftOut returns the ids of the apps and subgroups that a definition deletes.
func leftOut(view *state.View, group *marathon.GroupRequest) (apps, groups []string) {
	kept := map[string]bool{}
	for _, app := range group.Apps {
		kept[app.ID] = true
	}
	for run := range view.ChildRuns(group.ID).All() {
		if group.Apps != nil && run.App != nil && !kept[run.ID] {
			apps = append(apps, run.ID)
		}
	}
	clear(kept)
	for _, sub := range group.Groups {
		kept[sub.ID] = true
	}
	for sub := range view.ChildGroups(group.ID).All() {
		if group.Groups != nil && !kept[sub.ID] {
			groups = append(groups, sub.ID)
		}
	}
	return apps, groups
}

// settings merges what a request says about a group itself into what is stored.
func (c *change) settings(group *marathon.GroupRequest) state.Group {
	next := state.Group{ID: group.ID, EnforceRole: topLevel(group.ID) && c.options.EnforceRole(group.ID)}
	if old := c.view.Group(group.ID); old != nil {
		next.Dependencies = old.Dependencies
	}
	if group.Dependencies != nil {
		next.Dependencies = group.Dependencies
	}
	if group.EnforceRole != nil {
		next.EnforceRole = *group.EnforceRole
	}
	return next
}

func topLevel(id string) bool { return id != spec.Root && spec.Parent(id) == spec.Root }
