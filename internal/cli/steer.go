package cli

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Steering is the argument of the commands that act on a deployment.
type Steering struct {
	Target target `arg:"" name:"id" help:"A deployment, or an app, pod or group that it changes."`
}

// refuseRoot keeps "/$UNSET" from acting on whatever anybody is deploying.
func (s Steering) refuseRoot() error {
	if s.Target.id == spec.Root {
		return usagef("/ is the whole cluster; name a deployment, or an app, pod or group in it")
	}
	return nil
}

// steer returns the deployment as the move leaves it.
func (s Steering) steer(ctx context.Context, c *client, move scheduler.Move, query url.Values) (wire.Deployment, error) {
	if err := s.refuseRoot(); err != nil {
		return wire.Deployment{}, err
	}
	id, err := c.activeDeployment(ctx, s.Target)
	if err != nil {
		return wire.Deployment{}, err
	}
	return c.move(ctx, id, move, query)
}

func (c *client) move(ctx context.Context, id string, move scheduler.Move, query url.Values) (wire.Deployment, error) {
	return post[wire.Deployment](ctx, c, v1+"/deployments/"+id+"/"+string(move), query, nil)
}

// Proceeding is a command that lets a deployment go on, and waits for it.
type Proceeding struct {
	Steering `embed:""`
	Waiting  `embed:""`
}

func (p *Proceeding) proceed(ctx context.Context, t *Terminal, move scheduler.Move) error {
	return p.run(t, func(s session) error {
		d, err := p.steer(ctx, s.client, move, nil)
		if err != nil {
			return err
		}
		return p.await(ctx, s, nil, d.ID)
	})
}

// Halting is a command that stops a deployment.
type Halting struct {
	Steering `embed:""`
	Remote   `embed:""`
}

func (h *Halting) halt(ctx context.Context, t *Terminal, move scheduler.Move, done string) error {
	return h.run(t, func(s session) error {
		d, err := h.steer(ctx, s.client, move, nil)
		if err != nil {
			return err
		}
		s.linef("Deployment %s of %s is %s.", d.ID, abridge(d.Affected, d.NumAffected), done)
		return s.document(d)
	})
}

type (
	resumeCommand struct{ Proceeding }
	pauseCommand  struct{ Halting }
	cancelCommand struct{ Halting }
	waitCommand   struct{ Proceeding }
)

type promoteCommand struct {
	Proceeding
	Force bool `help:"Promote a canary that is failing, and do not wait for the new version to prove itself."`
}

// Run also succeeds for a release that had too few instances to hold at a canary, and so has
// ended by itself. Otherwise `promote || rollback` would undo a good release.
func (c *promoteCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		d, err := c.steer(ctx, s.client, scheduler.Promote, Forcing{c.Force}.query())
		if errors.Is(err, errNoDeployment) || hasStatus(err, http.StatusConflict) {
			if id, none := c.latest(ctx, s.client, isRelease); none == nil {
				if last, _ := s.deployment(ctx, id); last.Outcome == succeeded {
					s.linef("Nothing is left to promote.")
					d.ID, err = id, nil
				}
			}
		}
		if err != nil {
			return err
		}
		return c.await(ctx, s, nil, d.ID)
	})
}

func (c *resumeCommand) Run(ctx context.Context, t *Terminal) error {
	return c.proceed(ctx, t, scheduler.Resume)
}

func (c *pauseCommand) Run(ctx context.Context, t *Terminal) error {
	return c.halt(ctx, t, scheduler.Pause, "paused")
}

func (c *cancelCommand) Run(ctx context.Context, t *Terminal) error {
	return c.halt(ctx, t, scheduler.Cancel, "cancelled")
}

func (c *waitCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		id, err := c.latest(ctx, s.client, func(d wire.Deployment) bool { return isRelease(d) && d.Outcome == inProgress })
		if errors.Is(err, errNoDeployment) {
			s.linef("Nothing to wait for: %v.", err)
			return c.await(ctx, s, nil)
		} else if err != nil {
			return err
		}
		return c.await(ctx, s, nil, id)
	})
}

// latest takes an app's last deployment even if it has ended, and for an
// app that was rolled back, the one that failed. The outcome then does not
// depend on when the wait begins. A preferred deployment goes before later ones.
func (s Steering) latest(ctx context.Context, client *client, preferred func(wire.Deployment) bool) (string, error) {
	if s.Target.deployment != "" {
		return s.Target.deployment, nil
	}
	page, err := client.deployments(ctx, url.Values{"service": {string(s.Target.id)}}, everything)
	if err != nil {
		return "", err
	}
	if len(page.Items) == 0 {
		return client.activeDeployment(ctx, s.Target)
	}
	d := page.Items[max(0, slices.IndexFunc(page.Items, preferred))]
	return cmp.Or(d.Reverts, d.ID), nil
}
