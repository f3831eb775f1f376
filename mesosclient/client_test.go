package mesosclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func plainSubscribe(context.Context, error) (Call, error) { return subscribeCall(), nil }

// drain reads events until the subscription ends.
func drain(ctx context.Context, sub *Subscription) error {
	for {
		if _, err := sub.Next(ctx); err != nil {
			return err
		}
	}
}

func TestRunPreparesBeforeEverySubscribe(t *testing.T) {
	var prepared, received, served atomic.Int32
	count := func() {
		if n := received.Add(1); n != prepared.Load() {
			t.Errorf("SUBSCRIBE %d came after %d preparations", n, prepared.Load())
		}
	}
	leader := script{subscribe: func(p *peer) {
		count()
		if served.Add(1) == 2 {
			p.reply(http.StatusServiceUnavailable, "Master has not finished recovery")
			return
		}
		p.subscribed(15)
		p.refuse("Framework failed over")
	}}.start(t)
	first := script{subscribe: func(p *peer) { count(); p.redirect("//" + leader) }}.start(t)

	client := newClient(t, Config{Master: first, MinBackoff: time.Millisecond})
	deposed := errors.New("not the leader")
	var failedOver []bool
	err := client.Run(testContext(t), func(_ context.Context, ended error) (Call, error) {
		failedOver = append(failedOver, errors.Is(ended, ErrFailedOver))
		if prepared.Add(1) == 7 {
			return Call{}, deposed
		}
		return subscribeCall(), nil
	}, drain)

	wantError(t, err, deposed)
	if want := []bool{false, false, true, true, true, true, true}; !slices.Equal(failedOver, want) {
		t.Errorf("prepare saw a failover: %v, want %v", failedOver, want)
	}
	if received.Load() != 6 || client.Stats().Subscriptions != 2 {
		t.Errorf("%d requests, %+v", received.Load(), client.Stats())
	}
}

func TestRunResubscribesOnlyForADisconnection(t *testing.T) {
	own := errors.New("the store failed")
	for name, row := range map[string]struct {
		result func(context.Context, *Subscription) error
		again  bool
		want   error
	}{
		"the subscription's error": {result: func(_ context.Context, s *Subscription) error { return fmt.Errorf("x: %w", s.Err()) }, again: true},
		"its context's error":      {result: func(ctx context.Context, _ *Subscription) error { return ctx.Err() }, again: true},
		"the handler's own error":  {result: func(context.Context, *Subscription) error { return own }, want: own},
		"nil":                      {result: func(context.Context, *Subscription) error { return nil }},
	} {
		t.Run(name, func(t *testing.T) {
			master := script{subscribe: func(p *peer) { p.subscribed(15); p.Close() }}.start(t)
			handled := 0
			err := newClient(t, Config{Master: master, MinBackoff: time.Millisecond}).Run(testContext(t), plainSubscribe,
				func(ctx context.Context, sub *Subscription) error {
					if handled++; handled == 2 {
						return nil
					}
					wantError(t, drain(ctx, sub), ErrDisconnected)
					return row.result(ctx, sub)
				})
			if !errors.Is(err, row.want) || (handled == 2) != row.again {
				t.Errorf("got %v after %d subscriptions", err, handled)
			}
		})
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(testContext(t))
	reason := errors.New("shutting down")
	err := newClient(t, Config{Master: script{}.start(t)}).Run(ctx, plainSubscribe, func(ctx context.Context, sub *Subscription) error {
		cancel(reason)
		return drain(ctx, sub)
	})
	if !errors.Is(err, reason) || errors.Is(err, ErrDisconnected) {
		t.Errorf("got %v", err)
	}
}

// emptyDirectory notes when it is asked, and never knows a master.
type emptyDirectory struct{ asked []time.Time }

func (d *emptyDirectory) close() {}
func (d *emptyDirectory) lookup(context.Context) ([]endpoint, context.Context, error) {
	d.asked = append(d.asked, time.Now())
	return nil, nil, errors.New("empty")
}

func TestRunBacksOffWithJitterAndLogsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		client := newClient(t, Config{
			Master: "127.0.0.1", MinBackoff: time.Second, MaxBackoff: 4 * time.Second,
			Logger: slog.New(slog.NewTextHandler(&log, nil)),
		})
		masters := new(emptyDirectory)
		client.masters = masters
		wantError(t, client.Run(testContext(t), plainSubscribe, drain), context.DeadlineExceeded)

		distinct := map[time.Duration]bool{}
		for i, at := range masters.asked[1:] {
			pause, limit := at.Sub(masters.asked[i]), min(time.Second<<i, 4*time.Second)
			if pause < limit/2 || pause > limit {
				t.Errorf("pause %d is %v", i, pause)
			}
			distinct[pause] = true
		}
		if len(distinct) < 10 || strings.Count(log.String(), "\n") != 1 {
			t.Errorf("%d distinct pauses, and the log is:\n%s", len(distinct), &log)
		}
	})
}

func TestAttemptsStartAtDifferentMasters(t *testing.T) {
	a, b := script{}.start(t), script{}.start(t)
	client := newClient(t, Config{Master: a + "," + b})
	if first, second := open(t, client).Master(), open(t, client).Master(); first != "http://"+a || second != "http://"+b {
		t.Errorf("subscribed to %s, then %s", first, second)
	}
}
