package v1

import (
	"bytes"
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/change"
	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func (h *handlers) plan(r *rest.Request) (*rest.Response, error) { return h.define(r, true) }

func (h *handlers) apply(r *rest.Request) (*rest.Response, error) { return h.define(r, false) }

func (h *handlers) define(r *rest.Request, dryRun bool) (*rest.Response, error) {
	return h.deployPlan(r, func(c *change.Draft) (err error) {
		c.DryRun = dryRun
		if bytes.HasPrefix(bytes.TrimSpace(r.Content), []byte("[")) {
			err = c.ForEach(r.Content, c.Define)
		} else {
			err = c.Define(r.Content)
		}
		if err == nil && r.On("strict") && len(c.Warnings) > 0 {
			err = &spec.Error{Status: http.StatusUnprocessableEntity, Message: spec.NotValid, Details: rest.Each(c.Warnings, asDetail)}
		}
		return err
	})
}

func (h *handlers) scale(r *rest.Request) (*rest.Response, error) {
	instances, err := r.Number("instances", -1, 0, spec.MaxInstances)
	if err != nil {
		return nil, err
	}
	if instances < 0 {
		return nil, rest.Refuse(http.StatusBadRequest, "The parameter instances is required.")
	}
	return h.deployPlan(r, func(c *change.Draft) error {
		run, err := lookup.Service(c.View, r.ID())
		if err != nil {
			return err
		}
		return c.Set(run.Scaled(int(instances)), nil, nil)
	})
}

func (h *handlers) restart(r *rest.Request) (*rest.Response, error) {
	return h.deployPlan(r, func(c *change.Draft) error {
		run, err := lookup.Service(c.View, r.ID())
		c.Restart = []string{r.ID()}
		return c.Set(run, nil, err) // so that the reply has the new version
	})
}

// deployPlan is deploy for the routes that answer with a wire.Plan.
func (h *handlers) deployPlan(r *rest.Request, build func(*change.Draft) error) (*rest.Response, error) {
	c, err := h.config.Deployer.Deploy(r, build)
	if err != nil {
		return nil, err
	}
	plan := describePlan(c)
	return &rest.Response{Status: http.StatusOK, Body: rest.JSONBody(plan), Deployment: plan.DeploymentID}, nil
}

func asDetail(w marathon.Warning) spec.Detail {
	return spec.Detail{Path: w.Path, Errors: []string{w.String()}}
}

// describePlan compares what the core made of the change with the view that it came from.
func describePlan(c *change.Draft) wire.Plan {
	d := c.Reply.Deployment
	plan := wire.Plan{Changes: []wire.Change{}, Steps: render.Steps(d), Groups: marathon.List(c.ChangedGroups()), Warnings: marathon.List(c.Warnings)}
	if !c.DryRun {
		plan.DeploymentID, plan.Version = d.ID, d.Version
	}
	replacing := replacedBy(d)
	for _, run := range c.Reply.Runs {
		change := describeChange(c.View.Run(run.ID), run)
		if replacing[run.ID] {
			change.Restarts = c.View.Progress(run.ID, run.ConfigVersion).Old
		}
		plan.Changes = append(plan.Changes, change)
	}
	lockers := map[string]bool{}
	for _, planned := range d.Runs {
		if old := c.View.Run(planned.ID); planned.After == 0 && old != nil {
			plan.Changes = append(plan.Changes, describeChange(old, nil))
		}
		if service := c.View.Service(planned.ID); service != nil && service.Deployment != "" {
			lockers[service.Deployment] = true
		}
	}
	plan.LockedBy = marathon.List(slices.Sorted(maps.Keys(lockers)))
	plan.Volumes = volumesAtStake(c)
	return plan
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
	case old.ConfigVersion != next.ConfigVersion:
		out.Effect, out.From = wire.Restart, old.Instances
	default:
		out.Effect, out.From = effects[spec.Compare(old, next)], old.Instances
	}
	out.To, out.Fields = next.Instances, marathon.List(spec.Diff(old, next))
	return out
}
