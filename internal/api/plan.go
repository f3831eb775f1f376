package api

import (
	"bytes"
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func (s *Server) plan(r *request) (*response, error) { return s.define(r, true) }

func (s *Server) apply(r *request) (*response, error) { return s.define(r, false) }

func (s *Server) define(r *request, dryRun bool) (*response, error) {
	return s.deployPlan(r, func(c *change) (err error) {
		c.DryRun = dryRun
		if bytes.HasPrefix(bytes.TrimSpace(r.body), []byte("[")) {
			err = c.forEach(r.body, c.define)
		} else {
			err = c.define(r.body)
		}
		if err == nil && r.on("strict") && len(c.warnings) > 0 {
			err = &spec.Error{Status: http.StatusUnprocessableEntity, Message: "Object is not valid", Details: each(c.warnings, asDetail)}
		}
		return err
	})
}

func (s *Server) scale(r *request) (*response, error) {
	instances, err := r.number("instances", -1, 0, spec.MaxInstances)
	if err != nil {
		return nil, err
	}
	if instances < 0 {
		return nil, refuse(http.StatusBadRequest, "The parameter instances is required.")
	}
	return s.deployPlan(r, func(c *change) error {
		run, err := findRun(c.view, r.id())
		if err != nil {
			return err
		}
		return c.put(run.Scaled(int(instances)), nil, nil)
	})
}

func (s *Server) restart(r *request) (*response, error) {
	return s.deployPlan(r, func(c *change) error {
		run, err := findRun(c.view, r.id())
		c.Restart = []string{r.id()}
		return c.put(run, nil, err) // so that the reply has the new version
	})
}

// deployPlan is deploy for the routes that answer with a wire.Plan.
func (s *Server) deployPlan(r *request, build func(*change) error) (*response, error) {
	c, err := s.deploy(r, build)
	if err != nil {
		return nil, err
	}
	plan := c.describe()
	return &response{status: http.StatusOK, body: jsonBody(plan), deployment: plan.DeploymentID}, nil
}

func asDetail(w marathon.Warning) spec.Detail {
	return spec.Detail{Path: w.Path, Errors: []string{w.String()}}
}

// define adds an app, a pod or a group, whichever the body is.
func (c *change) define(body []byte) error {
	header, err := marathon.ReadHeader(body)
	switch {
	case err != nil:
		return err
	case header.ID == "":
		// For a group this would mean the root, and replace everything.
		return spec.Invalid("/id", "is required")
	case header.Kind == marathon.PodKind:
		return c.put(marathon.ParsePod(body, "", c.options))
	case header.Kind == marathon.GroupKind || header.Rollback != 0 && c.view.Group(header.ID) != nil:
		_, err = c.updateGroup(spec.Root, body)
		return err
	case header.Rollback != 0:
		current, err := findRun(c.view, header.ID)
		if err != nil {
			return err
		}
		run, err := findVersion(c.view, current, header.Rollback)
		return c.put(run, nil, err)
	default:
		return c.put(marathon.ParseApp(body, "", nil, c.options))
	}
}

// describe compares what the core made of the change with the view that it came from.
func (c *change) describe() wire.Plan {
	d := c.reply.Deployment
	plan := wire.Plan{Changes: []wire.Change{}, Steps: render.Steps(d), Warnings: marathon.List(c.warnings)}
	if !c.DryRun {
		plan.DeploymentID, plan.Version = d.ID, d.Version
	}
	for _, run := range c.reply.Runs {
		plan.Changes = append(plan.Changes, describeChange(c.view, c.view.Run(run.ID), run))
	}
	lockers := map[string]bool{}
	for _, change := range d.Runs {
		if old := c.view.Run(change.ID); change.After == 0 && old != nil {
			plan.Changes = append(plan.Changes, describeChange(c.view, old, nil))
		}
		if service := c.view.Service(change.ID); service != nil && service.Deployment != "" {
			lockers[service.Deployment] = true
		}
	}
	plan.LockedBy = marathon.List(slices.Sorted(maps.Keys(lockers)))
	return plan
}

var effects = map[spec.Difference]wire.Effect{
	spec.Same: wire.Unchanged, spec.Cosmetic: wire.Relabel, spec.Scale: wire.Scale, spec.Restart: wire.Restart,
}

func describeChange(view *state.View, old, next *spec.Run) wire.Change {
	either := cmp.Or(next, old)
	change := wire.Change{ID: either.ID, Kind: wire.KindOf(either), Fields: []spec.Change{}}
	switch {
	case next == nil:
		change.Effect, change.From = wire.Delete, old.Instances
		return change
	case old == nil:
		change.Effect = wire.Create
	case old.ConfigVersion != next.ConfigVersion:
		change.Effect, change.From = wire.Restart, old.Instances
	default:
		change.Effect, change.From = effects[spec.Compare(old, next)], old.Instances
	}
	change.To, change.Fields = next.Instances, marathon.List(spec.Diff(old, next))
	if old != nil && change.Effect != wire.Unchanged {
		change.Restarts = view.Progress(next.ID, next.ConfigVersion).Old
	}
	return change
}

func (s *Server) diff(r *request) (*response, error) {
	view, current, err := lookup(s, r, findRun)
	if err != nil {
		return nil, err
	}
	to, err := r.versionParameter("to", view, current)
	if err != nil {
		return nil, err
	}
	from, err := r.versionParameter("from", view, current)
	if err != nil {
		return nil, err
	}
	if r.query.Get("from") == "" {
		from = nil
		for run := range view.Versions(current.ID) {
			if run.Version < to.Version && sameKind(run, to) {
				from = run
			}
		}
	}
	return ok(wire.Diff{ID: to.ID, From: cmp.Or(from, &spec.Run{}).Version, To: to.Version, Fields: marathon.List(spec.Diff(from, to))})
}

// versionParameter defaults to the current version.
func (r *request) versionParameter(name string, view *state.View, current *spec.Run) (*spec.Run, error) {
	if r.query.Get(name) == "" {
		return current, nil
	}
	version, err := parseVersion(r.query.Get(name))
	if err != nil {
		return nil, err
	}
	return findVersion(view, current, version)
}
