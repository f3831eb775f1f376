package node

import (
	dto "github.com/prometheus/client_model/go"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// gather adds the leader's metrics by app to the registry's. They do not go through the
// registry, whose sorting and checking of so many series would take most of a scrape.
func (n *Node) gather() ([]*dto.MetricFamily, error) {
	families, err := n.metrics.registry.Gather()
	if now := n.shown.get(); now.cluster.TakesWrites() {
		for _, f := range serviceFamilies(now) {
			if len(f.Metric) > 0 {
				families = append(families, f.MetricFamily)
			}
		}
	}
	return families, err
}

type family struct{ *dto.MetricFamily }

func newFamily(kind dto.MetricType, name, help string) family {
	return family{&dto.MetricFamily{Name: &name, Help: &help, Type: &kind}}
}

func (f family) add(value float64, labels ...*dto.LabelPair) {
	metric := &dto.Metric{Label: labels}
	if f.GetType() == dto.MetricType_COUNTER {
		metric.Counter = &dto.Counter{Value: &value}
	} else {
		metric.Gauge = &dto.Gauge{Value: &value}
	}
	f.Metric = append(f.Metric, metric)
}

func label(name, value string) *dto.LabelPair { return &dto.LabelPair{Name: &name, Value: &value} }

func unixSeconds(t state.Time) float64 { return float64(t) / 1000 }

var instanceStates = [...]*dto.LabelPair{
	label("state", "staged"), label("state", "running"), label("state", "unreachable"), label("state", "healthy"), label("state", "unhealthy"),
}

func serviceFamilies(now shown) []family {
	const gauge, counter = dto.MetricType_GAUGE, dto.MetricType_COUNTER
	instances := newFamily(gauge, "ekiden_service_instances", "Instances of an app or pod. The healthy and the unhealthy ones also count as running.")
	wanted := newFamily(gauge, "ekiden_service_instances_wanted", "Instances that should be running.")
	failures := newFamily(counter, "ekiden_service_failures_total", "Instances that ended unasked, or were killed for a fault of their own.")
	succeeded := newFamily(gauge, "ekiden_job_last_success_timestamp_seconds", "When a job last ran to completion, or 0.")
	problems := newFamily(gauge, "ekiden_problem_since_timestamp_seconds", "When something that needs attention began.")
	for run := range now.view.Runs(spec.Root) {
		id, counts := label("id", run.ID), now.view.Counts(run.ID)
		for n, count := range [...]int{counts.Staged, counts.Running, counts.Unreachable, counts.Healthy, counts.Unhealthy} {
			instances.add(float64(count), id, instanceStates[n])
		}
		wanted.add(float64(now.outlook.Wanted(now.view, now.view.Service(run.ID))), id)
		_, tally := now.view.LastEnding(run.ID)
		failures.add(float64(tally.Failures), id)
		if job := now.view.Job(run.ID); run.Ext.IsJob && job != nil {
			succeeded.add(unixSeconds(job.LastSuccess), id)
		}
	}
	for _, p := range now.outlook.Problems(now.view, spec.Root) {
		problems.add(unixSeconds(p.Since), label("id", p.RunID), label("kind", string(p.Kind)))
	}
	return []family{instances, wanted, failures, succeeded, problems}
}
