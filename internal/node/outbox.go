package node

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/ekiden-mesos/ekiden/internal/secrets"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

const (
	// With calls of more than maxQueuedWeight waiting, the core takes no more Mesos events.
	maxQueuedWeight = 32 << 10
	// With maxQueuedParcels waiting, commits wait too, until the master answers or
	// the call timeout ends the subscription.
	maxQueuedParcels = 4 << 10
)

// outbox holds one subscription's committed calls until its window has room, so
// that a slow master holds up its own events and not the users' writes.
type outbox struct {
	sub     *mesosclient.Subscription
	log     *slog.Logger
	parcels chan parcel
	queued  atomic.Int64  // the weight of the calls in parcels
	sent    chan struct{} // holds a token if there may be room again

	rejections rejections
	keyring    *secrets.Keyring
}

type parcel struct {
	calls  []mesosclient.Call
	weight int64
	taken  chan struct{} // if not nil, closed when the calls are in the window
}

func newOutbox(sub *mesosclient.Subscription, clock *termClock, log *slog.Logger) *outbox {
	return &outbox{
		sub: sub, log: log, parcels: make(chan parcel, maxQueuedParcels), sent: make(chan struct{}, 1),
		rejections: rejections{clock: clock, arrived: make(chan struct{}, 1)},
	}
}

// Send makes outbox a commit.Sink.
func (o *outbox) Send(ctx context.Context, calls []mesosclient.Call) {
	o.put(ctx, parcel{calls: calls, weight: int64(weigh(calls))})
}

func (o *outbox) put(ctx context.Context, p parcel) {
	o.queued.Add(p.weight)
	select {
	case o.parcels <- p:
	case <-o.sub.Context().Done():
	case <-ctx.Done():
	}
}

// run sends until the subscription ends.
func (o *outbox) run() {
	defer signal(o.sent)
	for ctx := o.sub.Context(); ctx.Err() == nil; {
		select {
		case p := <-o.parcels:
			o.send(ctx, p)
		case <-ctx.Done():
		}
	}
}

func (o *outbox) send(ctx context.Context, p parcel) {
	done := o.rejections.note
	for i, call := range p.calls {
		p.calls[i] = mesosclient.Call{} // so that a large launch is freed as it goes out
		opened, err := scheduler.Unseal(call, o.keyring.Open)
		if err != nil {
			// The core launches only what it was told can be opened. It undoes the call as one that the master refused.
			done(call, &mesosclient.StatusError{Code: http.StatusBadRequest, Body: "Ekiden did not send it: " + err.Error()})
			continue
		}
		if err := o.sub.SendFunc(ctx, opened, done); errors.Is(err, mesosclient.ErrInvalidCall) {
			o.log.Error("a call was not sent", "type", call.Message.GetType().String(), "err", err)
		} else if err != nil {
			return
		}
	}
	if p.taken != nil {
		close(p.taken)
	}
	o.queued.Add(-p.weight)
	signal(o.sent)
}

// full reports whether the core should wait before it makes more calls. If so, sent tells when to ask again.
func (o *outbox) full() bool { return o.queued.Load() > maxQueuedWeight && o.sub.Err() == nil }

// flush waits until the master has answered every call so far, or cannot any more, or ctx ends.
func (o *outbox) flush(ctx context.Context) {
	marker := parcel{taken: make(chan struct{})}
	o.put(ctx, marker)
	select {
	case <-marker.taken:
		_ = o.sub.Flush(ctx)
	case <-o.sub.Context().Done():
	case <-ctx.Done():
	}
}

// weigh counts each call, and each 256 bytes of the launches in it.
func weigh(calls []mesosclient.Call) (weight int) {
	const bytesPerUnit = 256
	for i := range calls {
		weight += 1 + len(calls[i].Extra)/bytesPerUnit
	}
	return weight
}
