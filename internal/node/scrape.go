package node

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// scrape collects the metrics that can be read off the node's parts. It never waits for the store.
type scrape struct{ *Node }

// Describe sends nothing, because the set of metrics changes with the member's role.
func (scrape) Describe(chan<- *prometheus.Desc) {}

func (s scrape) Collect(ch chan<- prometheus.Metric) {
	out, now, info := samples(ch), s.shown.get(), s.config.API.Info
	out.gauge("ekiden_build_info", "Always 1.", 1, "version", info.Version)
	out.gauge("ekiden_leader", "1 while this member leads and takes writes.", oneIf(now.cluster.TakesWrites()))
	out.gauge("ekiden_term", "The number of this member's term, or 0.", int(now.cluster.Term))
	out.gauge("ekiden_members", "Members that stand for election.", len(s.roster.get().Members))
	out.gauge("ekiden_journal_entry", "The last journal entry that this member has.", int(now.seq))

	subscribers, dropped := s.hub.Stats()
	out.gauge("ekiden_event_subscribers", "Open event streams.", subscribers)
	out.counter("ekiden_event_subscribers_dropped_total", "Event streams that were cut off for falling behind.", dropped)

	out.counter("ekiden_offers_total", "Offers received.", s.metrics.offers.Load())
	out.counter("ekiden_launches_total", "Instances launched.", s.metrics.launches.Load())
	out.pipeline(s.Node)
	out.mesos(s.config.Mesos.Stats())
	if now.cluster.TakesWrites() {
		out.gauge("ekiden_clock_lag_seconds", "How far this term's time is behind the wall clock, which has jumped.", int(now.term.clock.lag().Seconds()))
		out.leader(now)
		out.records(now.view)
	}
}

type samples chan<- prometheus.Metric

// send takes at most one label, as its name and value.
func (out samples) send(kind prometheus.ValueType, name, help string, value float64, label []string) {
	names, values := label[:len(label)/2], label[len(label)/2:]
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, names, nil), kind, value, values...)
}

func (out samples) gauge(name, help string, value int, label ...string) {
	out.send(prometheus.GaugeValue, name, help, float64(value), label)
}

func (out samples) counter(name, help string, value uint64, label ...string) {
	out.send(prometheus.CounterValue, name, help, float64(value), label)
}

func (out samples) mesos(stats mesosclient.Stats) {
	out.counter("ekiden_mesos_subscriptions_total", "Subscriptions that began.", stats.Subscriptions)
	out.counter("ekiden_mesos_subscribe_failures_total", "Rounds over the masters that gave no subscription.", stats.FailedAttempts)
	out.counter("ekiden_mesos_call_connections_total", "Connections opened for calls.", stats.CallConnections)
	out.counter("ekiden_mesos_calls_rejected_total", "Calls that the master answered with an error.", stats.CallsRejected)
	out.counter("ekiden_mesos_calls_lost_total", "Calls left unanswered by the end of a subscription.", stats.CallsLost)
	out.gauge("ekiden_mesos_calls_in_flight", "Calls that wait for the master's reply.", int(stats.CallsPending))
	for kind, count := range stats.Events {
		out.counter("ekiden_mesos_events_total", "Events from the master, by type.", count, "type", kind.String())
	}
	for kind, count := range stats.Calls {
		out.counter("ekiden_mesos_calls_total", "Calls to the master, by type.", count, "type", kind.String())
	}
}

func (out samples) leader(now shown) {
	t, status, queued := now.term, now.outlook.Status, 0
	if box := t.outbox.Load(); box != nil {
		queued = int(box.queued.Load())
	}
	out.gauge("ekiden_queued_calls", "Committed calls that wait for room in the window.", queued)
	out.gauge("ekiden_queued_event_batches", "Batches of Mesos events that wait for the core.", len(t.mesos))
	out.gauge("ekiden_mesos_subscribed", "1 while the leader is subscribed.", oneIf(now.cluster.PreCheckDone))
	out.gauge("ekiden_offers_suppressed", "1 while offers are suppressed.", oneIf(status.Suppressed))
	out.gauge("ekiden_safe_mode", "1 while Mesos has yet to answer for some tasks.", oneIf(now.cluster.SafeMode))
	out.gauge("ekiden_unknown_tasks_held", "1 while unknown tasks wait for an operator's word.", oneIf(status.UnknownHeld))
	out.gauge("ekiden_instances_waiting", "Instances that wait for an offer.", status.Waiting)
}

// records is only for the leader, so that a sum over all members counts everything once.
func (out samples) records(view *state.View) {
	total, deployments := view.Totals(spec.Root), 0
	for range view.ActiveDeployments() {
		deployments++
	}
	out.gauge("ekiden_apps", "Apps and pods.", total.Apps+total.Pods)
	out.gauge("ekiden_deployments", "Deployments in progress.", deployments)
	out.gauge("ekiden_instances_staged", "Instances that are launched and not yet running.", total.Staged)
	out.gauge("ekiden_instances_running", "Instances that run.", total.Running)
	out.gauge("ekiden_instances_healthy", "Running instances that pass their health checks.", total.Healthy)
	out.gauge("ekiden_instances_unhealthy", "Running instances that fail a health check.", total.Unhealthy)
}
