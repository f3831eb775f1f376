package node

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// A meter measures one stage of the pipeline.
type meter struct {
	busy atomic.Int64 // nanoseconds
	// backlog is the events that have left the stage before, and not yet this one.
	backlog atomic.Int64
}

// meters has a meter for each stage that has run, by name.
type meters struct {
	mu     sync.Mutex
	byName map[string]*meter
}

func (m *meters) meter(name string) *meter {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byName == nil {
		m.byName = map[string]*meter{}
	}
	if m.byName[name] == nil {
		m.byName[name] = new(meter)
	}
	return m.byName[name]
}

func (m *meters) all() map[string]*meter {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.byName)
}

// emptied forgets the events that a pipeline dropped when it ended.
func (m *meters) emptied() {
	for _, meter := range m.all() {
		meter.backlog.Store(0)
	}
}

// declines counts declined offers by the name of their reason. An operator has a bounded number of those.
type declines struct {
	mu       sync.Mutex
	byReason map[string]uint64
}

func newDeclines() *declines {
	d := &declines{byReason: map[string]uint64{}}
	for reason := offers.None + 1; int(reason) < offers.NumReasons; reason++ {
		d.byReason[reason.String()] = 0
	}
	return d
}

func (d *declines) count(frame *scheduler.Frame) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, refusal := range frame.Refusals {
		d.byReason[refusal.Why()]++
	}
}

func (d *declines) all() map[string]uint64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.byReason)
}

func (out samples) pipeline(n *Node) {
	for reason, count := range n.metrics.declined.all() {
		out.counter("ekiden_offers_declined_total", "Offers declined, by reason.", count, "reason", reason)
	}
	for name, meter := range n.metrics.stages.all() {
		out.send(prometheus.CounterValue, "ekiden_operator_busy_seconds_total", "Time that each stage of the offer pipeline has spent on events.",
			time.Duration(meter.busy.Load()).Seconds(), []string{"operator", name})
		out.gauge("ekiden_operator_backlog", "Mesos events that wait for a stage of the offer pipeline, or are in it.", int(meter.backlog.Load()), "operator", name)
	}
	for _, own := range n.operators {
		out.counter("ekiden_operator_failures_total", "Panics, errors and refused changes of the program's own operators.", own.Failures(), "operator", own.Name())
	}
}
