package zkconn

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
)

func TestHoldAllowsAThirdOfTheTimeoutForTheSameSession(t *testing.T) {
	for _, c := range []struct {
		name    string
		outage  time.Duration
		session int64
		want    error
	}{
		{"back in time", 2999 * time.Millisecond, 1, nil},
		{"back too late", 3001 * time.Millisecond, 1, ErrSessionLost},
		{"back as another session", time.Millisecond, 2, ErrSessionLost},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				conn := &Conn{cfg: Config{Log: slog.New(slog.DiscardHandler)}, changed: make(chan struct{})}
				conn.publish(nil, State{Session: 1, Since: time.Now(), Timeout: 9 * time.Second})
				held := make(chan error, 1)
				go func() { held <- conn.Hold(t.Context(), 1) }()
				time.Sleep(c.outage)
				conn.publish(nil, State{Connected: true, Session: c.session, Since: time.Now(), Timeout: 9 * time.Second})
				time.Sleep(time.Hour)
				var err error
				if len(held) > 0 {
					err = <-held
				}
				is(t, err, c.want)
			})
		})
	}
}

// outage breaks the link, makes a change meanwhile, and has calls answered as early as it can.
type outage func(ctx context.Context, t *testing.T, c *Conn, proxy *zkrig.Proxy, change func())

func callAfterwards(ctx context.Context, t *testing.T, c *Conn, proxy *zkrig.Proxy, change func()) {
	_, changed := c.State()
	proxy.Partition()
	change()
	proxy.Heal()
	<-changed
	_, err := c.Get(ctx, "")
	is(t, err, nil)
}

// These calls got their client before the outage was known, so they wait in the library's queue.
func queueCalls(ctx context.Context, t *testing.T, c *Conn, proxy *zkrig.Proxy, change func()) {
	client, _, changed, err := c.await(ctx)
	is(t, err, nil)
	proxy.Partition()
	proxy.Cut()
	<-changed
	var queued sync.WaitGroup
	for range 8 {
		queued.Go(func() { _, _, _ = client.Get(c.URL().Path) })
	}
	change()
	proxy.Heal()
	queued.Wait()
}

func TestNoCallOvertakesTheWatchesOfAResumedSession(t *testing.T) {
	for name, suffer := range map[string]outage{"a new call": callAfterwards, "queued calls": queueCalls} {
		t.Run(name, func(t *testing.T) {
			ctx, proxy, path := patient(t), zkrig.Shared(t).Proxy(t), zkrig.FreshPath()
			c := connect(t, proxy.URL(path), Config{SessionTimeout: time.Minute})
			writer := connect(t, zkrig.Shared(t).URL(path), Config{})
			is(t, writer.Ensure(ctx, ""), nil)
			for round := range 20 {
				_, fired, err := c.WatchChildren(ctx, "")
				is(t, err, nil)
				suffer(ctx, t, c, proxy, func() { is(t, writer.Ensure(ctx, fmt.Sprint("/", round)), nil) })
				select {
				case <-fired:
				case <-ctx.Done():
					t.Fatalf("round %d: the watch missed a change made during the outage", round)
				}
			}
		})
	}
}
