package scheduler

import (
	"github.com/ekiden-mesos/ekiden/scheduler/internal/deploy"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
)

// ErrCannotRebalance is wrapped by the refusal of an app or pod whose instances cannot move now.
var ErrCannotRebalance = instances.ErrCannotRebalance

// Rebalance spreads the instances of an app or pod again, within its upgrade strategy. Its state.Service has the outcome.
type Rebalance struct {
	RunID string
}

func (r Rebalance) handle(c *Core) {
	switch s := c.fleet.Service(r.RunID); {
	case s == nil || s.Spec == 0:
		c.reply(Reply{Err: deploy.NotFound("app", r.RunID)})
	case s.Deployment != "":
		c.reply(Reply{Err: &LockedError{Deployments: []string{s.Deployment}}})
	default:
		err := c.fleet.Rebalance(s)
		c.reply(Reply{Rebalance: s.Rebalance, Err: err})
	}
}

func (Rebalance) command() {}
