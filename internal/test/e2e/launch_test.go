package e2e

import (
	"context"
	"log/slog"
	"net"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"go.uber.org/goleak"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api"
	"github.com/ekiden-mesos/ekiden/internal/node"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

// runInProcess runs a lone member on bbolt inside the test, where its goroutines can be counted.
func runInProcess(t *testing.T, master string) *noderig.Client {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	addr, log := listener.Addr().String(), slog.New(slog.NewTextHandler(t.Output(), nil))
	config := node.Config{Elector: election.Solo(addr), Listeners: []net.Listener{listener}, Scheduler: scheduler.DefaultConfig(), API: api.Config{Member: addr}, Log: log}
	config.Scheduler.User = "nobody"
	if config.Store, err = store.OpenFile(t.TempDir()); err != nil {
		t.Fatal(err)
	}
	if config.Mesos, err = mesosclient.New(mesosclient.Config{Master: master, Logger: log}); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- node.New(config).Run(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-result; err != nil {
			t.Errorf("the member ended with %v", err)
		}
		config.Mesos.Close()
		config.Store.Close()
	})
	return noderig.NewClient(t, "http://"+addr, "")
}

func TestTenThousandInstancesOverOneConnection(t *testing.T) {
	const instances = 10_000
	others := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, others) })
	cluster := mesostest.New(t, mesostest.Config{Agents: 500, Model: model.Config{ForgetTaskInfo: true}})
	member := runInProcess(t, cluster.URL())
	member.AwaitReconciled(t)

	member.Deploy(t, "/many", sleeper(instances))
	member.AwaitRunning(t, "/many", instances)
	noderig.Eventually(t, "every update is acknowledged, and offers are answered and suppressed", func() bool {
		stats := cluster.Stats()
		return stats.Unacknowledged == 0 && stats.Offers == 0 && mesostest.Get(cluster, (*model.Master).Frameworks)[0].Suppressed
	})
	stats, connections := cluster.Stats(), cluster.Connections()
	if stats.Launched != instances || stats.Running != instances || stats.Acknowledged < instances || stats.Calls[mesos.Call_KILL] > 0 ||
		stats.RefusedCalls+stats.RefusedTasks+stats.RefusedOperations > 0 {
		t.Errorf("the master counted %+v", stats)
	}
	if connections.Calls != 1 || connections.Subscriptions != 1 {
		t.Errorf("connections: %+v", connections)
	}
}
