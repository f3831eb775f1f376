package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

type rollbackCommand struct {
	Steering  `embed:""`
	To        *spec.Version `placeholder:"VERSION" help:"Return an app or pod to this version, with the instance count that it had then."`
	Deploying `embed:""`
}

func (r *rollbackCommand) Run(ctx context.Context, t *Terminal) error {
	if err := r.refuseRoot(); err != nil {
		return err
	}
	if r.To != nil && r.Target.deployment != "" {
		return usagef("--to goes with an app or pod, and not with a deployment")
	}
	return r.run(t, func(s session) error {
		if r.To != nil {
			body, _ := json.Marshal(map[string]string{"id": string(r.Target.id), "version": r.To.String()}) // strings always have a form
			return r.restore(ctx, s, *r.To, body)
		}
		id, err := s.activeDeployment(ctx, r.Target)
		if errors.Is(err, errNoDeployment) {
			return r.previous(ctx, s)
		} else if err != nil {
			return err
		}
		return r.undo(ctx, s, id)
	})
}

// undo rolls back a deployment in progress, unless that is a rollback itself.
func (r *rollbackCommand) undo(ctx context.Context, s session, id string) error {
	detail, err := s.deployment(ctx, id)
	if err != nil {
		return err
	}
	d := detail.Deployment
	if d.Outcome == rolledBack {
		d.ID, d.Reverts = d.Successor, d.ID
	} else if d.Reverts == "" {
		if d, err = s.move(ctx, id, scheduler.RollBack); err != nil {
			return err
		}
	}
	s.linef("Rolling back deployment %s of %s.", d.Reverts, abridge(d.Affected, d.NumAffected))
	return r.await(ctx, s, nil, d.ID)
}

// previous returns to the configuration before the present one, and keeps the instance count.
func (r *rollbackCommand) previous(ctx context.Context, s session) error {
	service, err := s.service(ctx, r.Target.id)
	if isMissing(err) {
		return fmt.Errorf("%w for the group %s; name an app or pod, or a version with --to", errNoDeployment, r.Target.id)
	} else if err != nil {
		return err
	}
	version, err := s.previousVersion(ctx, service)
	if err != nil {
		return err
	}
	body, err := s.definitionAt(ctx, service.Service, version)
	if err != nil {
		return err
	}
	return r.restore(ctx, s, version, body)
}

// previousVersion passes over versions that differ in nothing that restarts, and those whose deployment failed.
func (c *client) previousVersion(ctx context.Context, service wire.ServiceDetail) (spec.Version, error) {
	history, err := c.deployments(ctx, url.Values{"service": {service.ID}}, everything)
	if err != nil {
		return 0, err
	}
	failed := map[spec.Version]bool{}
	for _, d := range history.Items {
		// Otherwise `apply || rollback` would go back two releases after a missed deadline.
		if d.Version == service.Version && d.Reverts != "" {
			return 0, fmt.Errorf("%s has already been rolled back; to go further, name a version with --to", service.ID)
		}
		failed[d.Version] = d.Outcome != succeeded
	}
	for _, version := range service.Versions {
		if version >= service.Version || failed[version] {
			continue
		}
		diff, err := get[wire.Diff](ctx, c, v1+"/diff"+service.ID, url.Values{"from": {version.String()}})
		if err != nil || slices.ContainsFunc(diff.Fields, func(field spec.Change) bool { return field.Restarts }) {
			return version, err
		}
	}
	return 0, fmt.Errorf("%s has no earlier configuration to return to", service.ID)
}

// definitionAt returns an earlier definition without its instance count, so that the live one stays.
func (c *client) definitionAt(ctx context.Context, service wire.Service, version spec.Version) ([]byte, error) {
	path, countField := "/v2/apps"+service.ID+"/versions/", "instances"
	if service.Kind == wire.Pod {
		path, countField = "/v2/pods"+service.ID+"::versions/", "scaling"
	}
	fields, err := get[map[string]json.RawMessage](ctx, c, path+version.String(), nil)
	if err != nil {
		return nil, err
	}
	delete(fields, countField)
	return json.Marshal(fields)
}

// restore deploys an earlier version. Like any rollback, it does not hold at a canary.
func (r *rollbackCommand) restore(ctx context.Context, s session, version spec.Version, body []byte) error {
	return r.deploy(ctx, s, func() (wire.Plan, error) {
		plan, err := post[wire.Plan](ctx, s.client, v1+"/apply", r.query(), body)
		if err != nil {
			return plan, err
		}
		s.linef("Returning %s to version %s.", r.Target.id, version)
		if _, err = s.move(ctx, plan.DeploymentID, scheduler.Promote); hasStatus(err, http.StatusConflict) {
			err = nil // it has ended already
		}
		return plan, err
	})
}
