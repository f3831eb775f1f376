// Package mesostest is an in-process Mesos cluster for tests, benchmarks and
// development: masters that serve the v1 scheduler API on loopback, simulated
// agents, and faults on demand.
//
// What the master does is in package model, which Cluster.Do exposes: agents,
// partitions, maintenance, task behaviour and inspection. This package adds
// time, HTTP, authentication, TLS, several masters, and faults of the wire.
// Package local adds agents that run real processes.
package mesostest

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// Config describes a cluster. The zero value is one master with no agents.
type Config struct {
	// Model holds the master's settings. Its Start is ignored, and a zero Seed
	// is replaced by a random one.
	Model model.Config
	// Masters is how many there are. The first leads. Default 1.
	Masters int
	// Addr is where the first master listens. Default: a free loopback port.
	Addr string
	// Agents is how many agents to start with.
	Agents int
	// Agent describes agent i. Nil: every agent has the defaults.
	Agent func(i int) model.AgentConfig
	// Credentials maps principals to secrets. If there are any, every call
	// needs basic authentication.
	Credentials map[string]string
	// TLS serves HTTPS with a certificate made for the occasion: see ClientTLS.
	TLS bool
	// RoundTrip delays everything that the masters send, as a slow network
	// would. Pipelined calls wait side by side.
	RoundTrip time.Duration
}

// Cluster is a running cluster. Its methods are safe for concurrent use.
type Cluster struct {
	cfg                  Config
	started              time.Time
	serverTLS, clientTLS *tls.Config
	masters              []*master
	workers              sync.WaitGroup

	mu      sync.Mutex
	model   *model.Master
	closed  bool
	leader  *master // nil: none is elected
	conns   map[*conn]struct{}
	streams map[string]*conn
	counts  Connections
	faults  faults

	alarm   *time.Timer // calls the model back when it next has work
	alarmAt time.Time   // zero when the alarm is not set
	changed chan struct{}
	outputs []model.Output
	scratch []byte
}

// Start starts a cluster. The caller must Close it.
func Start(cfg Config) (*Cluster, error) {
	c := &Cluster{cfg: cfg, started: time.Now(), conns: map[*conn]struct{}{}, streams: map[string]*conn{}}
	cfg.Model.Start, cfg.Model.Seed = c.started, cmp.Or(cfg.Model.Seed, rand.Uint64())
	c.model = model.New(cfg.Model)
	c.alarm = time.AfterFunc(time.Hour, c.ring)
	if err := c.setUp(); err != nil {
		c.Close()
		return nil, fmt.Errorf("starting an in-process Mesos cluster: %w", err)
	}
	c.Elect(0)
	for _, m := range c.masters {
		c.workers.Go(func() { c.serve(m) })
	}
	return c, nil
}

func (c *Cluster) setUp() (err error) {
	for i := range c.cfg.Agents {
		var agent model.AgentConfig
		if c.cfg.Agent != nil {
			agent = c.cfg.Agent(i)
		}
		if _, err := c.model.AddAgent(agent); err != nil {
			return err
		}
	}
	if c.cfg.TLS {
		if c.serverTLS, c.clientTLS, err = selfSigned(); err != nil {
			return err
		}
	}
	const anyPort = "127.0.0.1:0"
	addr := cmp.Or(c.cfg.Addr, anyPort)
	for range max(c.cfg.Masters, 1) {
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			return err
		}
		c.masters = append(c.masters, &master{listener: listener, addr: listener.Addr().(*net.TCPAddr)})
		addr = anyPort
	}
	return nil
}

// TB is the part of testing.TB that New needs.
type TB interface {
	Helper()
	Fatal(args ...any)
	Cleanup(func())
}

// New starts a cluster that ends with the test.
func New(tb TB, cfg Config) *Cluster {
	tb.Helper()
	c, err := Start(cfg)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(c.Close)
	return c
}

// Close stops the masters and waits for their goroutines. The model can still
// be inspected.
func (c *Cluster) Close() {
	c.mu.Lock()
	c.closed = true
	c.alarm.Stop()
	c.closeWhere(func(*conn) bool { return true })
	c.mu.Unlock()
	for _, m := range c.masters {
		_ = m.listener.Close() // It fails only when closed before.
	}
	c.workers.Wait()
}

// Do gives act the model at the present time, and then sends what it caused.
// Nothing else happens in the cluster meanwhile, so act must not block, keep the
// model, or call the Cluster. The same holds for every function that the
// cluster is given.
func (c *Cluster) Do(act func(*model.Master)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.model.Advance(c.started.Add(time.Since(c.started)))
	act(c.model)
	c.deliver()
	if next, ok := c.model.Next(); ok && !c.closed && (c.alarmAt.IsZero() || next.Before(c.alarmAt)) {
		c.alarmAt = next
		c.alarm.Reset(next.Sub(c.started) - time.Since(c.started))
	}
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

func (c *Cluster) ring() { c.Do(func(*model.Master) { c.alarmAt = time.Time{} }) }

// Get returns what a function makes of the model:
//
//	agents := mesostest.Get(cluster, (*model.Master).Agents)
//	err := mesostest.Get(cluster, func(m *model.Master) error { return m.Partition(agents[0].ID) })
func Get[T any](c *Cluster, get func(*model.Master) T) (value T) {
	c.Do(func(m *model.Master) { value = get(m) })
	return value
}

// Await returns once done is true of the model, or with the context's error. It
// asks again after every change, so done should be cheap and must only read.
func (c *Cluster) Await(ctx context.Context, done func(*model.Master) bool) error {
	for {
		changed := c.unless(done)
		if changed == nil {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("waiting for the cluster, now at %+v: %w", c.Stats(), context.Cause(ctx))
		}
	}
}

// unless returns nil if done, and otherwise a channel that closes at the next change.
func (c *Cluster) unless(done func(*model.Master) bool) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if done(c.model) {
		return nil
	}
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.changed
}

// Stats returns the model's counters.
func (c *Cluster) Stats() model.Stats { return Get(c, (*model.Master).Stats) }

// Tasks lists the tasks that have not ended.
func (c *Cluster) Tasks() []model.Task { return Get(c, (*model.Master).Tasks) }

// Agents lists the agents.
func (c *Cluster) Agents() []model.Agent { return Get(c, (*model.Master).Agents) }

// Connections counts TCP connections, over all masters.
type Connections struct {
	Open     int // now
	Accepted int // ever
	// Calls is how many ever carried a call other than SUBSCRIBE.
	Calls int
	// Subscriptions is how many ever carried an event stream.
	Subscriptions int
}

// Connections returns the counts.
func (c *Cluster) Connections() Connections {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := c.counts
	counts.Open = len(c.conns)
	return counts
}

// deliver writes the model's outputs to their streams.
func (c *Cluster) deliver() {
	c.outputs = c.model.Outputs(c.outputs[:0])
	var to *conn
	for _, o := range c.outputs {
		if next := c.streams[o.Stream]; next != to {
			c.flush(to)
			to = next
		}
		switch {
		case to == nil:
		case o.Event != nil:
			c.queueEvent(to, o.Event)
		case o.Broken:
			to.close()
		default:
			// Mesos ends the body and leaves the connection open.
			to.staged = append(to.staged, "0\r\n\r\n"...)
			delete(c.streams, o.Stream)
		}
	}
	c.flush(to)
	clear(c.outputs)
}

func (c *Cluster) queueEvent(to *conn, event *scheduler.Event) {
	if c.faults.keepEvent != nil && !c.faults.keepEvent(event) {
		return
	}
	var err error
	if c.scratch, err = encodeEvent(c.scratch, event, to.json); err != nil {
		to.close() // An injected event lacked a required field.
		return
	}
	to.staged = appendRecordChunk(to.staged, c.scratch)
}

// flush hands what is staged on a connection to its writer.
func (c *Cluster) flush(to *conn) {
	if to != nil && len(to.staged) > 0 {
		to.out.add(to.staged, c.cfg.RoundTrip)
		to.staged = to.staged[:0]
	}
}
