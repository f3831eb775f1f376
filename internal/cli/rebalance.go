package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

type rebalanceCommand struct {
	ID      serviceID     `arg:"" help:"An app or pod."`
	Detach  bool          `short:"d" help:"Do not wait for the instances to move."`
	Timeout time.Duration `placeholder:"10m" help:"Stop waiting after this long. The rebalance goes on."`
	Remote  `embed:""`
}

// Validate is called by kong.
func (c *rebalanceCommand) Validate() error { return (&Waiting{Timeout: c.Timeout}).Validate() }

func (c *rebalanceCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		begun, err := post[wire.Rebalance](ctx, s.client, v1+"/rebalance"+string(c.ID), nil, nil)
		if err != nil {
			return err
		}
		if s.linef("%s is being rebalanced.", c.ID); c.Detach {
			return s.document(begun)
		}
		service, err := c.await(ctx, s, begun)
		if err != nil {
			return exitf(exitUndecided, "stopped waiting (%v), but the rebalance of %s may go on", err, c.ID)
		}
		outcome := service.Rebalance
		s.linef("Moved %s.", count(outcome.Moved, "instance"))
		switch err := s.document(outcome); {
		case outcome.Failure != "":
			return exitf(exitNotReleased, "the rebalance of %s stopped: %s", c.ID, outcome.Failure)
		case service.OneHost != "":
			return exitf(exitNotReleased, "all instances of %s are still on %s, because no other agent that it can use has room", c.ID, service.OneHost)
		default:
			return err
		}
	})
}

// await returns the service once the rebalance has ended.
func (c *rebalanceCommand) await(ctx context.Context, s session, begun wire.Rebalance) (wire.ServiceDetail, error) {
	ctx, cancel := withTimeout(ctx, c.Timeout)
	defer cancel()
	for {
		if err := s.flush(); err != nil {
			return wire.ServiceDetail{}, err
		}
		service, err := s.service(ctx, c.ID)
		if r := service.Rebalance; err != nil || r != nil && r.Began >= begun.Began && r.Ended != 0 {
			return service, err
		}
		if !sleep(ctx, lastPoll) {
			return service, context.Cause(ctx)
		}
	}
}

// oneHostWarning is for a service whose OneHost is set.
func oneHostWarning(v wire.Service) string {
	return fmt.Sprintf("all %d instances of %s are on %s; `ekiden rebalance %[2]s` spreads them", v.Running, v.ID, v.OneHost)
}
