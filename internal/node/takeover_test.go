package node_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/internal/backup"
	"github.com/ekiden-mesos/ekiden/internal/marathon/migrate"
	"github.com/ekiden-mesos/ekiden/internal/node"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// staleStore returns a restored store that lacks the one task of /late, and that task.
func staleStore(t *testing.T, cluster *mesostest.Cluster) (*tree, noderig.Task) {
	m := start(t, newTree(t), cluster)
	m.Deploy(t, "/late", `{"cmd": "sleep 1000", "cpus": 0.1}`)
	view, err := m.View(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	m.Deploy(t, "/late", `{"instances": 0}`)
	m.Deploy(t, "/late", `{"instances": 1}`)
	task := m.AwaitRunning(t, "/late", 1)[0]
	m.stop(t)
	restored := newTree(t)
	if err := (backup.Backup{View: view}).Restore(t.Context(), store.New(restored), false); err != nil {
		t.Fatal(err)
	}
	return restored, task
}

// logWatch keeps what a node logs.
type logWatch struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logWatch) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logWatch) attach(c *node.Config) { c.Log = slog.New(slog.NewTextHandler(l, nil)) }

func (l *logWatch) await(t *testing.T, mention string) {
	t.Helper()
	noderig.Eventually(t, "the log says: "+mention, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return strings.Contains(l.text.String(), mention)
	})
}

func TestATakeoverWaitsForAgentsThatMayHoldLaterTasks(t *testing.T) {
	cluster := threeAgents(t)
	restored, task := staleStore(t, cluster)
	cluster.Failover(func(id string) time.Duration {
		if id == task.AgentID {
			return time.Hour
		}
		return 0
	})
	var log logWatch
	m := launch(t, restored, cluster, log.attach)
	log.await(t, "1 agents have yet to report")
	if err := mesostest.Get(cluster, func(m *model.Master) error { return m.Heal(task.AgentID) }); err != nil {
		t.Fatal(err)
	}
	m.AwaitReconciled(t)
	noderig.Eventually(t, "the later task is the only one", func() bool {
		tasks, _ := m.Tasks("/late")
		return slices.Equal(noderig.IDs(tasks), []string{task.ID})
	})
	if launched := cluster.Stats().Launched; launched != 2 {
		t.Errorf("%d launches", launched)
	}
}

// schedulerAPIOf returns the URL of a proxy that keeps the master's operator API to itself.
func schedulerAPIOf(t *testing.T, cluster *mesostest.Cluster) string {
	target, _ := url.Parse(cluster.URL())
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, proxy.ErrorLog = &http.Transport{DisableKeepAlives: true}, slog.NewLogLogger(slog.NewTextHandler(io.Discard, nil), slog.LevelInfo)
	routes := http.NewServeMux()
	routes.Handle("/api/v1/scheduler", proxy)
	schedulerOnly := httptest.NewServer(routes)
	t.Cleanup(schedulerOnly.Close)
	return schedulerOnly.URL
}

func connect(t *testing.T, master string) *mesosclient.Client {
	client, err := mesosclient.New(mesosclient.Config{Master: master, Window: 1, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestATakeoverWithoutTheOperatorAPI(t *testing.T) {
	cluster := threeAgents(t)
	restored, task := staleStore(t, cluster)
	var log logWatch
	m := launch(t, restored, cluster, log.attach, func(c *node.Config) { c.Mesos = connect(t, schedulerAPIOf(t, cluster)) })
	log.await(t, "cannot tell whether a Marathon is subscribed")
	log.await(t, "cannot adopt tasks yet")
	noderig.Eventually(t, "the later task is unknown", func() bool {
		response, _ := m.Do(http.MethodGet, "/ekiden/v1/unknown-tasks", "")
		return strings.Contains(string(response.Body), task.ID)
	})
	if launched := cluster.Stats().Launched; launched != 2 {
		t.Errorf("%d launches before the operator's word", launched)
	}
	m.Must(t, http.MethodPost, "/ekiden/v1/safe-mode/exit", "")
	noderig.Eventually(t, "it launches", func() bool { return cluster.Stats().Launched == 3 })

	id := mesostest.Get(cluster, (*model.Master).Frameworks)[0].Info.ID.Value
	rival := calls.Subscribe(&mesos.FrameworkInfo{FailoverTimeout: new(3600.0)}).With(calls.SubscribeTo(id))
	sub, err := connect(t, cluster.URL()).Subscribe(t.Context(), mesosclient.Call{Message: rival})
	if err != nil {
		t.Fatal(err)
	}
	defer sub.Close()
	m.wantEnd(t, migrate.ErrMarathonSubscribed)
}
