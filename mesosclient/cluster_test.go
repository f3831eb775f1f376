package mesosclient_test

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// runBatch runs the example framework on cluster until n jobs have finished.
func runBatch(t *testing.T, cluster *mesostest.Cluster, n int) mesosclient.Stats {
	t.Helper()
	client, err := mesosclient.New(mesosclient.Config{
		Master: cluster.URLs()[1], TLS: cluster.ClientTLS(), Principal: "alice", Secret: "secret",
		MinBackoff: time.Millisecond, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	jobs := &batch{waiting: slices.Repeat([]string{"true"}, n), running: map[string]string{}}
	subscribe := func(ctx context.Context, ended error) (mesosclient.Call, error) {
		call, err := jobs.subscribe(ctx, ended)
		call.Message.Subscribe.FrameworkInfo.Principal = new("alice")
		return call, err
	}
	if err := client.Run(ctx, subscribe, jobs.serve); err != nil {
		t.Fatalf("%v with %d jobs waiting and %d running", err, len(jobs.waiting), len(jobs.running))
	}
	return client.Stats()
}

func batchCluster(agents int) mesostest.Config {
	return mesostest.Config{
		Masters: 2, Agents: agents, Credentials: map[string]string{"alice": "secret"},
		Agent: func(int) model.AgentConfig { return model.AgentConfig{Resources: "cpus:100;mem:12800"} },
		Model: model.Config{
			ForgetTaskInfo: true,
			ResendInterval: time.Hour,
			Behave:         func(*mesos.TaskInfo) model.Behaviour { return model.Behaviour{RunFor: time.Millisecond} },
		},
	}
}

func TestTenThousandTasksShareOneCallConnection(t *testing.T) {
	cluster := mesostest.New(t, batchCluster(100))
	client := runBatch(t, cluster, 10_000)
	master := cluster.Stats()
	if master.Launched != 10_000 || uint64(master.Acknowledged) != client.Events[scheduler.Event_UPDATE] || master.RefusedCalls != 0 {
		t.Errorf("the master counted %+v and the client %+v", master, client)
	}
	if connections := cluster.Connections(); connections.Calls != 1 || connections.Subscriptions != 1 {
		t.Errorf("%+v", connections)
	}
}

func TestNoCallIsResentWhenItsReplyIsLost(t *testing.T) {
	config := batchCluster(1)
	config.TLS = true
	cluster := mesostest.New(t, config)
	hungUp := false
	cluster.Intercept(func(call *scheduler.Call) mesostest.Fault {
		first := call.Type == scheduler.Call_ACCEPT && !hungUp
		hungUp = hungUp || first
		return mesostest.Fault{Hangup: first}
	})
	client := runBatch(t, cluster, 10)
	if master := cluster.Stats(); master.Calls[scheduler.Call_ACCEPT] != 1 || master.Launched != 10 || client.Subscriptions != 2 {
		t.Errorf("the master counted %+v and the client %+v", master, client)
	}
}
