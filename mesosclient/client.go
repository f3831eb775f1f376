package mesosclient

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// A Client subscribes to the leading master of one cluster. It is safe for
// concurrent use.
type Client struct {
	config  Config
	masters directory
	count   counters
	trouble atomic.Pointer[error]
}

// A directory knows where the masters are.
type directory interface {
	// lookup returns the masters in the order to try them, and a context that
	// is cancelled when the leader among them is known to have changed.
	lookup(ctx context.Context) (masters []endpoint, reign context.Context, err error)
	close()
}

// New checks config and returns a client, without waiting for any connection.
func New(config Config) (*Client, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	c := &Client{config: config}
	c.count.events = make(typeCounts[scheduler.Event_Type], len(scheduler.Event_Type_name))
	c.count.calls = make(typeCounts[scheduler.Call_Type], len(scheduler.Call_Type_name))
	if strings.HasPrefix(config.Master, "zk://") {
		c.masters, err = newDetector(config)
	} else {
		c.masters, err = newMasterList(config)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Close releases the ZooKeeper connection, if there is one. Subscriptions are
// closed separately.
func (c *Client) Close() { c.masters.close() }

// Run keeps a framework subscribed, trying again with jittered backoff whenever
// no master answers or the subscription ends.
//
// It calls prepare for the SUBSCRIBE call each time it has a connection to send
// one on, so also after a redirect. There, ended is why the latest subscription
// ended, or nil before the first. It calls handle with each subscription and
// that subscription's context, and closes the subscription afterwards.
//
// Run subscribes again if handle returns an error that wraps ErrDisconnected,
// as those of Next and Send do, or the error of its context. Anything else that
// handle returns, nil included, is Run's result. Run also returns an error from
// prepare, a master's refusal of the SUBSCRIBE call itself (a *Refusal, or a
// *StatusError of 400, 401 or 403), and the cause of ctx when that is done.
// After [Subscription.Finish] it never subscribes again, and returns nil if that went well.
func (c *Client) Run(
	ctx context.Context,
	prepare func(ctx context.Context, ended error) (Call, error),
	handle func(ctx context.Context, sub *Subscription) error,
) error {
	var ended error
	var reported outage
	pause := c.config.MinBackoff
	for {
		sub, err := c.subscribe(ctx, func(ctx context.Context) (Call, error) { return prepare(ctx, ended) })
		if err == nil {
			c.trouble.Store(nil)
			began := time.Now()
			if ended, err = serve(sub, handle); ended == nil {
				return err
			}
			if time.Since(began) > c.config.MaxBackoff {
				pause = c.config.MinBackoff
			}
			err, reported = ended, outage{}
		} else if !errors.Is(err, ErrNoMaster) {
			return err
		}
		c.trouble.Store(&err)
		if ctx.Err() == nil && (sub != nil || reported.isNews(err, time.Now())) {
			c.config.Logger.Warn("not subscribed to Mesos; retrying", "err", err)
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
		pause = min(2*pause, c.config.MaxBackoff)
	}
}

// Trouble returns why Run has no subscription. It is nil while there is one, and before the first attempt has failed.
func (c *Client) Trouble() error {
	if err := c.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

// outage is the failure that was last logged since the latest subscription.
type outage struct {
	reason string
	at     time.Time
}

// isNews allows one line for each reason, and one a minute at most: the text of
// one and the same fault varies with port numbers and with who hung up first.
func (o *outage) isNews(err error, now time.Time) bool {
	if err.Error() == o.reason || now.Sub(o.at) < time.Minute {
		return false
	}
	o.reason, o.at = err.Error(), now
	return true
}

// serve hands sub to handle. It returns either why the subscription ended or,
// if handle stopped for a reason of its own, handle's result.
func serve(sub *Subscription, handle func(context.Context, *Subscription) error) (ended, result error) {
	defer sub.Close()
	err := handle(sub.ctx, sub)
	if sub.ending.begun.Load() {
		return nil, sub.finished(err)
	}
	if sub.Err() != nil && errors.Is(err, sub.ctx.Err()) {
		return sub.Err(), nil
	}
	if errors.Is(err, ErrDisconnected) {
		return err, nil
	}
	return nil, err
}

// sleep waits for between half of d and all of it, unless ctx ends first.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d - rand.N(d/2+1)):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// A masterList is a fixed directory.
type masterList struct {
	masters []endpoint
	lookups atomic.Uint64
}

func newMasterList(config Config) (*masterList, error) {
	masters, err := parseMasters(config.Master, config.TLS != nil)
	return &masterList{masters: masters}, err
}

// lookup starts one master further each time, so that a frozen one does not
// delay every attempt.
func (l *masterList) lookup(context.Context) ([]endpoint, context.Context, error) {
	first := (l.lookups.Add(1) - 1) % uint64(len(l.masters))
	return slices.Concat(l.masters[first:], l.masters[:first]), context.Background(), nil
}

func (l *masterList) close() {}
