package node

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/streams"
)

// subscribe keeps the framework subscribed. It fails only if Mesos refuses it for good.
func (t *term) subscribe(ctx context.Context) error {
	var err error
	for again := true; again; again = t.mayAskForLess(ctx, err) {
		err = t.config.Mesos.Run(ctx, t.prepare, func(subscribed context.Context, sub *mesosclient.Subscription) error {
			return t.converse(subscribed, sub, t.pipeline(ctx, sub))
		})
	}
	select {
	case <-t.inputClosed:
		// The term is ending for a reason of its own.
		return nil
	default:
		return err
	}
}

// prepare returns the SUBSCRIBE call, which the committer releases only after a fenced write.
func (t *term) prepare(ctx context.Context, ended error) (mesosclient.Call, error) {
	if err := t.checkVacant(ctx, ended); err != nil {
		return mesosclient.Call{}, err
	}
	if err := t.checkNoNamesake(ctx); err != nil {
		return mesosclient.Call{}, err
	}
	reply, err := t.ask(ctx, t.mesos, scheduler.Subscribing{})
	if err != nil {
		// Returning now would hide the failure that is ending the term.
		<-ctx.Done()
		return mesosclient.Call{}, err
	}
	return reply.Subscribe, reply.Err
}

// converse feeds one subscription's events to the core and sends the calls that are committed for it.
func (t *term) converse(ctx context.Context, sub *mesosclient.Subscription, events streams.Stream[[]scheduler.Input]) error {
	t.meetMaster(sub.MasterInfo())
	out := newOutbox(sub, &t.clock, t.log)
	out.keyring = t.config.API.Keyring
	var sending sync.WaitGroup
	sending.Go(out.run)
	sending.Go(func() { t.reportRejections(out) })
	sending.Go(func() { t.adopt(ctx, sub.Master()) })
	sending.Go(func() { t.watchRoleQuotas(sub) })
	t.outbox.Store(out)

	ended := events.Run(ctx, func(ctx context.Context, inputs []scheduler.Input) error {
		if t.deliver(ctx, t.mesos, arrival{inputs: inputs, out: out}) != nil {
			// The core has stopped, but its last calls still need the subscription.
			<-ctx.Done()
		}
		return nil
	})
	t.metrics.stages.emptied()
	if sub.Err() != nil {
		ended = sub.Err()
	}
	sub.Close()
	sending.Wait()
	t.outbox.Store(nil)

	// The core must hear of the end although the subscription's context is done.
	goodbye := t.arriving(scheduler.Disconnected{})
	goodbye.ended = ended
	_ = t.deliver(context.WithoutCancel(ctx), t.mesos, goodbye)
	return ended
}

// withRemedy adds the way out to the refusals that protect running tasks.
func withRemedy(err error) error {
	if errors.Is(err, scheduler.ErrNoFrameworkID) {
		return fmt.Errorf("%w, so subscribing would launch every task a second time; load a backup with `ekiden restore`, "+
			"or, if those tasks are known to be gone, run `ekiden state forget-framework`", err)
	}
	if errors.Is(err, mesosclient.ErrFrameworkRemoved) {
		return fmt.Errorf("%w; it was torn down or outlived --failover_timeout, so its tasks are gone and its id cannot be used again; "+
			"to start over with the same apps, stop all members and run `ekiden state forget-framework`", err)
	}
	return err
}
