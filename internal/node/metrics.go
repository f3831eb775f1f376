package node

import (
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metrics are the values that the node counts as it goes. The rest is read at each scrape.
type metrics struct {
	registry *prometheus.Registry

	// These also feed the series.
	offers, launches atomic.Uint64
	declined         *declines

	stages meters

	leaderChanges, steps, stepSeconds, commitBytes       prometheus.Counter
	timeToLead, queuedCommands, uncommitted, longestStep prometheus.Gauge
	commitSeconds                                        prometheus.Histogram
	snapshots, notices, requests                         *prometheus.CounterVec
	requestSeconds                                       *prometheus.HistogramVec
}

func newMetrics(n *Node) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), scrape{n})
	with := promauto.With(registry)
	if recorder := n.config.Recorder; recorder != nil {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: "ekiden_recording_failed", Help: "1 while an error keeps --record from writing."}, func() float64 {
			if recorder.Failed() {
				return 1
			}
			return 0
		})
	}
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	latency := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.0005, 4, 9)}
	}
	m := &metrics{
		registry:       registry,
		declined:       newDeclines(),
		leaderChanges:  counter("ekiden_leader_changes_total", "Leaders that this member has seen."),
		timeToLead:     gauge("ekiden_takeover_seconds", "Time from this member's election until it took writes."),
		steps:          counter("ekiden_core_inputs_total", "Inputs that the core has handled."),
		stepSeconds:    counter("ekiden_core_busy_seconds_total", "Time that the core has spent on inputs."),
		longestStep:    gauge("ekiden_core_longest_input_seconds", "The longest time that the core has spent on one input in this term."),
		queuedCommands: gauge("ekiden_queued_commands", "Commands that wait for their durable reply."),
		uncommitted:    gauge("ekiden_queued_frames", "Decisions that wait for the next commit."),
		commitBytes:    counter("ekiden_commit_bytes_total", "Bytes appended to the journal, before compression."),
		commitSeconds:  with.NewHistogram(latency("ekiden_commit_seconds", "Time to store and publish one journal entry.")),
		snapshots:      counters("ekiden_snapshots_total", "Snapshots by result.", "result"),
		notices:        counters("ekiden_notices_total", "Decisions and timeouts worth a log line; host names the machine behind a warning.", "kind", "host"),
		requests:       counters("ekiden_http_requests_total", "API requests by route and status.", "route", "code"),
		requestSeconds: with.NewHistogramVec(latency("ekiden_http_request_seconds", "Time to answer an API request."), []string{"route"}),
	}
	// Prometheus sees no increase in a series that begins at 1.
	m.snapshots.WithLabelValues("failed")
	return m
}

// Metrics is where duties register their own.
func (n *Node) Metrics() prometheus.Registerer { return n.metrics.registry }

func (m *metrics) observeRequest(route string, status int, elapsed time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.requestSeconds.WithLabelValues(route).Observe(elapsed.Seconds())
}
