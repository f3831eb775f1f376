package node

import (
	"context"
	"errors"
	"fmt"
	"sync"

	mesos "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/streams"
)

// eventsPerArrival bounds how many Mesos events a command can find ahead of it in one piece.
const eventsPerArrival = 512

// subscribe keeps the framework subscribed. It fails only if Mesos refuses it for good.
func (t *term) subscribe(ctx context.Context) error {
	err := t.config.Mesos.Run(ctx, t.prepare, t.converse)
	select {
	case <-t.deaf:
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
	reply, err := t.ask(ctx, t.mesos, scheduler.Subscribing{})
	if err != nil {
		// Returning now would hide the failure that is ending the term.
		<-ctx.Done()
		return mesosclient.Call{}, err
	}
	return reply.Subscribe, reply.Err
}

// converse feeds one subscription's events to the core and sends the calls that are committed for it.
func (t *term) converse(ctx context.Context, sub *mesosclient.Subscription) error {
	out := newOutbox(sub, t.log)
	var sending sync.WaitGroup
	sending.Go(out.run)
	sending.Go(func() { t.adopt(ctx, sub.Master()) })
	t.outbox.Store(out)

	ended := t.events(sub).Run(ctx, func(ctx context.Context, inputs []scheduler.Input) error {
		out.awaitRoom(ctx)
		if t.deliver(ctx, t.mesos, arrival{inputs: inputs, sink: out}) != nil {
			// The core has stopped, but its last calls still need the subscription.
			<-ctx.Done()
		}
		return nil
	})
	if sub.Err() != nil {
		ended = sub.Err()
	}
	sub.Close()
	sending.Wait()
	t.outbox.Store(nil)

	// The core must hear of the end although the subscription's context is done.
	goodbye := arriving(scheduler.Disconnected{})
	goodbye.ended = ended
	_ = t.deliver(context.WithoutCancel(ctx), t.mesos, goodbye)
	return ended
}

// events is the subscription after the offer operators. Each event gets its time
// once, so that the operators and the core see the same one.
func (t *term) events(sub *mesosclient.Subscription) streams.Stream[[]scheduler.Input] {
	intake := scheduler.Intake(t.settings)
	sub.SplitOffers(func() int {
		if now := t.shown.get(); now.outlook != nil {
			return now.outlook.Glance(now.view)
		}
		return 0
	})
	return streams.Map(streams.Batch(streams.From(sub.Next), eventsPerArrival), func(events []*mesos.Event) []scheduler.Input {
		at, inputs := now(), make([]scheduler.Input, len(events))
		for i, event := range events {
			inputs[i] = intake(at, event)
		}
		return inputs
	})
}

// explain adds the way out to the refusals that protect running tasks.
func explain(err error) error {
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
