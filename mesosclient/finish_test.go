package mesosclient_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/streams"
)

// finishWith runs a framework that answers SUBSCRIBED with some calls, and then finishes.
func finishWith(t *testing.T, cluster *mesostest.Cluster, last ...mesosclient.Call) (mesosclient.Stats, error) {
	t.Helper()
	client, err := mesosclient.New(mesosclient.Config{Master: cluster.URL(), MinBackoff: time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err = client.Run(ctx, new(batch).subscribe, func(ctx context.Context, sub *mesosclient.Subscription) error {
		return streams.From(sub.Next).Run(ctx, func(ctx context.Context, _ *scheduler.Event) error {
			for range 50 {
				if err := sub.Send(ctx, mesosclient.Call{Message: calls.Revive()}); err != nil {
					return err
				}
			}
			return sub.Finish(ctx, last...)
		})
	})
	stats := client.Stats()
	if stats.Subscriptions != 1 {
		t.Errorf("subscribed %d times", stats.Subscriptions)
	}
	return stats, err
}

func TestFinishFlushesAndDoesNotSubscribeAgain(t *testing.T) {
	teardown := mesosclient.Call{Message: &scheduler.Call{Type: scheduler.Call_TEARDOWN}}
	for _, last := range [][]mesosclient.Call{nil, {teardown}} {
		stats, err := finishWith(t, mesostest.New(t, mesostest.Config{RoundTrip: 5 * time.Millisecond}), last...)
		if err != nil || stats.CallsLost+stats.CallsRejected != 0 || stats.Calls[scheduler.Call_REVIVE] != 50 {
			t.Errorf("with %d last calls: %v, %+v", len(last), err, stats)
		}
	}
}

func TestFinishReportsWhatDidNotGoThrough(t *testing.T) {
	emptyKill := mesosclient.Call{Message: &scheduler.Call{Type: scheduler.Call_KILL}}
	_, err := finishWith(t, mesostest.New(t, mesostest.Config{}), emptyKill)
	if _, rejected := errors.AsType[*mesosclient.StatusError](err); !rejected {
		t.Errorf("after a rejected call: %v", err)
	}

	cluster := mesostest.New(t, mesostest.Config{})
	cluster.Intercept(func(call *scheduler.Call) mesostest.Fault {
		if call.Type == scheduler.Call_SUPPRESS {
			return mesostest.Fault{Status: 503}
		}
		return mesostest.Fault{}
	})
	if _, err := finishWith(t, cluster, mesosclient.Call{Message: calls.Suppress()}); !errors.Is(err, mesosclient.ErrDisconnected) {
		t.Errorf("after a lost call: %v", err)
	}
}
