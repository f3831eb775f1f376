package cli

import (
	"context"
	"errors"
	"net/url"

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
			return r.restore(ctx, s)
		}
		id, err := s.activeDeployment(ctx, r.Target)
		if errors.Is(err, errNoDeployment) {
			return r.restore(ctx, s)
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
		if d, err = s.move(ctx, id, scheduler.RollBack, r.explained(url.Values{})); err != nil {
			return err
		}
	}
	s.linef("Rolling back deployment %s of %s.", d.Reverts, abridge(d.Affected, d.NumAffected))
	return r.await(ctx, s, nil, d.ID)
}

// restore returns to the version in --to, or else to the configuration before the present one.
func (r *rollbackCommand) restore(ctx context.Context, s session) error {
	query, where := r.query(), "its previous configuration"
	if r.To != nil {
		query.Set("to", r.To.String())
		where = "version " + r.To.String()
	}
	return r.deploy(ctx, s, func() (wire.Plan, error) {
		plan, err := post[wire.Plan](ctx, s.client, v1+"/rollback"+string(r.Target.id), query, nil)
		if err == nil {
			s.linef("Returning %s to %s.", r.Target.id, where)
		}
		return plan, err
	})
}
