package node_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api"
	"github.com/ekiden-mesos/ekiden/internal/node"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	credentials   = "operator:secret"
	candidateNode = "/candidate"
	sleeper       = `{"cmd": "sleep 1000", "cpus": 0.1, "mem": 32, "instances": 3}`
)

// tree is a ZooKeeper in memory whose writes can be held up.
type tree struct {
	store.Tree
	mu      sync.Mutex
	gate    chan struct{} // writes wait until it is closed, if it is set
	waiting int
}

func newTree(t *testing.T) *tree {
	tr := &tree{Tree: store.NewMemoryTree()}
	tr.write(t, zkconn.Create(candidateNode, nil))
	return tr
}

func (tr *tree) write(t *testing.T, op zkconn.Op) {
	t.Helper()
	if _, err := tr.Tree.Multi(t.Context(), op); err != nil {
		t.Fatal(err)
	}
}

func (tr *tree) Multi(ctx context.Context, ops ...zkconn.Op) ([]int32, error) {
	tr.mu.Lock()
	gate := tr.gate
	tr.waiting++
	tr.mu.Unlock()
	defer func() {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.waiting--
	}()
	if gate != nil {
		select {
		case <-gate:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return tr.Tree.Multi(ctx, ops...)
}

func (tr *tree) hold() (release func()) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	gate := make(chan struct{})
	tr.gate = gate
	return func() { close(gate) }
}

func (tr *tree) awaitWrite(t *testing.T) {
	t.Helper()
	noderig.Eventually(t, "a write is held up", func() bool {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		return tr.waiting > 0
	})
}

// oblivious wins at once, and never notices that it has lost. Only the store's fence can stop it.
type oblivious struct{ election.Elector }

func (o oblivious) Lead(ctx context.Context, lead func(context.Context, election.Term) error) error {
	return o.Elector.Lead(ctx, func(ctx context.Context, term election.Term) error {
		term.Node = candidateNode
		return lead(ctx, term)
	})
}

// bystander never wins.
type bystander struct{ election.Elector }

func (bystander) Lead(ctx context.Context, _ func(context.Context, election.Term) error) error {
	<-ctx.Done()
	return context.Cause(ctx)
}

// member is a running node.
type member struct {
	*node.Node
	*noderig.Client
	addr   string
	cancel context.CancelFunc
	done   chan struct{}
	err    error // Run's
}

func launch(t *testing.T, tr store.Tree, cluster *mesostest.Cluster, changes ...func(*node.Config)) *member {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	addr, log := listener.Addr().String(), slog.New(slog.NewTextHandler(t.Output(), nil))
	client, err := mesosclient.New(mesosclient.Config{Master: cluster.URL(), Logger: log, MinBackoff: 1e6, MaxBackoff: 1e8})
	if err != nil {
		t.Fatal(err)
	}
	config := node.Config{
		Store: store.New(tr), Elector: oblivious{election.Solo(addr)}, Mesos: client, Listeners: []net.Listener{listener},
		Scheduler: scheduler.DefaultConfig(), API: api.Config{Member: addr, Credentials: credentials}, Log: log,
	}
	config.Scheduler.User = "nobody"
	config.Scheduler.Defaults = spec.Defaults{} // Marathon's timing, to save time
	for _, change := range changes {
		change(&config)
	}
	ctx, cancel := context.WithCancel(context.Background())
	m := &member{Node: node.New(config), Client: noderig.NewClient(t, "http://"+addr, credentials), addr: addr, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(m.done)
		defer client.Close()
		m.err = m.Run(ctx)
	}()
	t.Cleanup(func() {
		m.HTTP.CloseIdleConnections()
		cancel()
		<-m.done
	})
	return m
}

func start(t *testing.T, tr store.Tree, cluster *mesostest.Cluster, changes ...func(*node.Config)) *member {
	t.Helper()
	m := launch(t, tr, cluster, changes...)
	m.AwaitReconciled(t)
	return m
}

func standbyOf(leader *member) func(*node.Config) {
	return func(c *node.Config) { c.Elector = bystander{election.Solo(leader.addr)} }
}

// wantEnd waits for Run to return.
func (m *member) wantEnd(t *testing.T, want error) {
	t.Helper()
	noderig.Eventually(t, "the node has stopped", func() bool {
		select {
		case <-m.done:
			return true
		default:
			return false
		}
	})
	if !errors.Is(m.err, want) {
		t.Fatalf("Run returned %v, want %v", m.err, want)
	}
}

func (m *member) stop(t *testing.T) {
	t.Helper()
	m.cancel()
	m.wantEnd(t, nil)
}

func threeAgents(t *testing.T) *mesostest.Cluster {
	return mesostest.New(t, mesostest.Config{Agents: 3})
}
