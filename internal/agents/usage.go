package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// A rate of cpu comes from two samples that are between minSpan and maxSpan apart.
	minSpan = time.Second
	maxSpan = 30 * time.Second

	agentTimeout = 3 * time.Second
	// maxCalls bounds the requests to agents that are open at once, and maxAnswer the size of one answer.
	maxCalls  = 256
	maxAnswer = 16 << 20
)

// Use is what one executor uses with its tasks, in cores and bytes.
type Use struct {
	CPUs float64
	Mem  int64
}

// Meter reads the agents' statistics. It is safe for concurrent use.
type Meter struct {
	transport http.RoundTripper
	calls     *semaphore.Weighted

	mu     sync.Mutex
	gauges map[string]*gauge // by URL
	swept  time.Time
}

// gauge is the latest that one agent has said.
type gauge struct {
	mu      sync.Mutex
	at      time.Time
	samples map[string]sample // by executor id
	uses    map[string]Use
	err     error
	// wanted is when it was last asked for, and is guarded by the Meter.
	wanted time.Time
}

type sample struct {
	Timestamp float64 `json:"timestamp"`
	User      float64 `json:"cpus_user_time_secs"`
	System    float64 `json:"cpus_system_time_secs"`
	// Resident is absent from an agent whose isolators do not measure memory.
	Resident *int64 `json:"mem_rss_bytes"`
}

// NewMeter takes a transport that adds any credentials that agents need.
func NewMeter(transport http.RoundTripper) *Meter {
	return &Meter{transport: transport, calls: semaphore.NewWeighted(maxCalls), gauges: map[string]*gauge{}}
}

// Read returns what a framework's executors use on one agent, by their ids. It takes a
// second if the agent has not been read lately. The result must not be changed.
func (m *Meter) Read(ctx context.Context, agentURL, frameworkID string) (map[string]Use, error) {
	g := m.gauge(agentURL)
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.at) > maxSpan || g.err != nil && time.Since(g.at) > minSpan {
		if g.samples = nil; m.sample(ctx, g, agentURL, frameworkID) == nil {
			time.Sleep(minSpan)
		}
	}
	if time.Since(g.at) >= minSpan && ctx.Err() == nil {
		err := m.sample(ctx, g, agentURL, frameworkID)
		return g.uses, err
	}
	return g.uses, cmp.Or(ctx.Err(), g.err)
}

func (m *Meter) gauge(agentURL string) *gauge {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.swept) > maxSpan {
		maps.DeleteFunc(m.gauges, func(_ string, g *gauge) bool { return time.Since(g.wanted) > maxSpan })
		m.swept = time.Now()
	}
	if m.gauges[agentURL] == nil {
		m.gauges[agentURL] = new(gauge)
	}
	m.gauges[agentURL].wanted = time.Now()
	return m.gauges[agentURL]
}

func (m *Meter) sample(ctx context.Context, g *gauge, agentURL, frameworkID string) error {
	if err := m.calls.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.calls.Release(1)
	before := g.samples
	g.samples, g.err = m.fetch(context.WithoutCancel(ctx), agentURL, frameworkID)
	g.at, g.uses = time.Now(), make(map[string]Use, len(before))
	for id, now := range g.samples {
		if was, ok := before[id]; ok && now.Timestamp > was.Timestamp && now.Resident != nil {
			g.uses[id] = Use{max(0, now.User+now.System-was.User-was.System) / (now.Timestamp - was.Timestamp), *now.Resident}
		}
	}
	return g.err
}

// fetch follows no redirect.
func (m *Meter) fetch(ctx context.Context, agentURL, frameworkID string) (map[string]sample, error) {
	ctx, cancel := context.WithTimeout(ctx, agentTimeout)
	defer cancel()
	call, err := http.NewRequestWithContext(ctx, http.MethodGet, agentURL+"/monitor/statistics", nil)
	if err != nil {
		return nil, err
	}
	reply, err := m.transport.RoundTrip(call)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, errors.New(reply.Status)
	}
	var executors []struct {
		ID          string `json:"executor_id"`
		FrameworkID string `json:"framework_id"`
		Statistics  sample `json:"statistics"`
	}
	if err := json.NewDecoder(io.LimitReader(reply.Body, maxAnswer)).Decode(&executors); err != nil {
		return nil, err
	}
	samples := map[string]sample{}
	for _, e := range executors {
		if e.FrameworkID == frameworkID {
			samples[e.ID] = e.Statistics
		}
	}
	return samples, nil
}
