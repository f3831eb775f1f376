package v1

import (
	"bytes"
	"net/http"

	"github.com/ekiden-mesos/ekiden/internal/api/change"
	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func (h *handlers) plan(r *rest.Request) (*rest.Response, error) { return h.define(r, true) }

func (h *handlers) apply(r *rest.Request) (*rest.Response, error) { return h.define(r, false) }

func (h *handlers) define(r *rest.Request, dryRun bool) (*rest.Response, error) {
	return h.deployPlan(r, func(c *change.Draft) (err error) {
		c.DryRun, c.Intent = dryRun, scheduler.ToApply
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
		c.Intent = scheduler.ToScale
		return c.Set(run.Scaled(int(instances)), nil, nil)
	})
}

func (h *handlers) restart(r *rest.Request) (*rest.Response, error) {
	return h.deployPlan(r, func(c *change.Draft) error {
		run, err := lookup.Service(c.View, r.ID())
		c.Restart, c.Intent = []string{r.ID()}, scheduler.ToApply
		return c.Set(run, nil, err) // so that the reply has the new version
	})
}

// rollBack keeps the present count, unless it is given a version without keepCount.
func (h *handlers) rollBack(r *rest.Request) (*rest.Response, error) {
	return h.deployPlan(r, func(c *change.Draft) error {
		if c.Intent = scheduler.ToReturn; c.View.Group(r.ID()) != nil {
			return returnGroup(r, c)
		}
		current, err := lookup.Service(c.View, r.ID())
		if err != nil {
			return err
		}
		if r.Query.Get("to") != "" {
			run, err := versionParameter(r, "to", c.View, current)
			if err == nil && r.On("keepCount") {
				run = run.Scaled(current.Instances)
			}
			return c.Set(run, nil, err)
		}
		previous, err := c.View.Previous(h.config.Defaults.Apply(current))
		if err != nil {
			return rest.Refuse(http.StatusConflict, "%s %v; to go further, name a version.", current.ID, err)
		}
		return c.Set(previous.Scaled(current.Instances), nil, nil)
	})
}

func returnGroup(r *rest.Request, c *change.Draft) error {
	if r.Query.Get("to") == "" {
		return rest.Refuse(http.StatusBadRequest, "'%s' is a group with no deployment in progress; name an app or pod, or a version.", r.ID())
	}
	version, err := rest.ParseVersion(r.Query.Get("to"))
	if err != nil {
		return err
	}
	c.ExpectGroup(r.ID())
	return c.RestoreGroup(r.ID(), version)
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
