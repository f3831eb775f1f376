package mesosclient

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
)

// subscribeAs subscribes a framework that outlives its subscriptions.
func subscribeAs(id string) Call {
	info := &mesos.FrameworkInfo{Name: "client-test", User: "nobody", FailoverTimeout: new(3600.0)}
	return Call{Message: calls.Subscribe(info).With(calls.SubscribeTo(id))}
}

func reconcileCall(task int) Call {
	return Call{Message: calls.Reconcile(calls.ReconcileTasks(map[string]string{strconv.Itoa(task): ""}))}
}

// join subscribes, however many attempts that takes.
func join(t testing.TB, client *Client, id string) *Subscription {
	t.Helper()
	ctx := testContext(t)
	for {
		sub, err := client.Subscribe(ctx, subscribeAs(id))
		if !errors.Is(err, ErrNoMaster) {
			must(t, err)
			t.Cleanup(sub.Close)
			return sub
		}
		must(t, sleep(ctx, client.config.MinBackoff))
	}
}

// wantAnswers pipelines n reconciliations, with a bad call among them, and
// expects their answers in order.
func wantAnswers(t *testing.T, sub *Subscription, n int) {
	t.Helper()
	ctx := testContext(t)
	for i := range n {
		must(t, sub.Send(ctx, reconcileCall(i)))
		if i == n/2 {
			wantStatus(t, sub.Do(ctx, Call{Message: calls.Acknowledge("agent", "task", []byte("not a UUID"))}), http.StatusBadRequest)
		}
	}
	for i := 0; i < n; {
		event, err := sub.Next(ctx)
		must(t, err)
		if event.Type == scheduler.Event_UPDATE {
			if id := event.Update.Status.TaskID.Value; id != strconv.Itoa(i) {
				t.Fatalf("answer %d is about task %s", i, id)
			}
			i++
		}
	}
	must(t, sub.Flush(ctx))
}

func TestRealMesos(t *testing.T) {
	cluster := mesosrig.Start(t, mesosrig.Options{Masters: 3})
	listed := Config{Master: strings.Join(cluster.Addrs(), ",")}

	t.Run("any master leads to one call connection to the leader", func(t *testing.T) {
		for _, master := range cluster.Addrs() {
			client := newClient(t, Config{Master: master})
			sub := join(t, client, "")
			wantAnswers(t, sub, 500)
			if stats := client.Stats(); sub.Master() != "http://"+cluster.Leader(t).Addr || stats.CallConnections != 1 || stats.CallsRejected != 1 {
				t.Errorf("subscribed to %s with %+v", sub.Master(), stats)
			}
		}
	})

	t.Run("takeover and removal are recognised", func(t *testing.T) {
		client, ctx := newClient(t, listed), testContext(t)
		reading := join(t, client, "")
		id := reading.FrameworkID()
		calling := join(t, client, id)
		wantError(t, drain(ctx, reading), ErrFailedOver)
		last := join(t, client, id)
		wantError(t, calling.Do(ctx, reconcileCall(0)), ErrDisconnected)
		must(t, last.Do(ctx, Call{Message: &scheduler.Call{Type: scheduler.Call_TEARDOWN}}))
		err := client.Run(ctx, func(context.Context, error) (Call, error) { return subscribeAs(id), nil }, drain)
		wantError(t, err, ErrFrameworkRemoved)
	})

	t.Run("a list of masters outlives a killed leader", func(t *testing.T) {
		client := newClient(t, listed)
		sub := join(t, client, "")
		defer cluster.KillLeader(t).Restart(t)
		wantError(t, drain(testContext(t), sub), ErrDisconnected)
		wantAnswers(t, join(t, client, sub.FrameworkID()), 10)
	})

	t.Run("ZooKeeper gives away a frozen leader", func(t *testing.T) {
		client := newClient(t, Config{Master: cluster.URL(), MissedHeartbeats: 100})
		knows(t, client, 3)
		sub := join(t, client, "")
		cluster.FreezeLeader(t)
		wantError(t, drain(testContext(t), sub), ErrMasterChanged)
		wantAnswers(t, join(t, client, sub.FrameworkID()), 10)
	})
}
