package probe

import "github.com/prometheus/client_golang/prometheus"

type metrics struct {
	prometheus.Collector
	byOutcome              [numOutcomes]prometheus.Counter
	missed, rounds, unsent prometheus.Counter
	checks, underWay       prometheus.Gauge
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return prometheus.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	probes := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "ekiden_probes_total", Help: "Probes that this member has run, by result."}, []string{"result"})
	m := &metrics{
		Collector: registry,
		byOutcome: [...]prometheus.Counter{
			ignored: probes.WithLabelValues("ignored"), passed: probes.WithLabelValues("passed"), failed: probes.WithLabelValues("failed"),
			abandoned: probes.WithLabelValues("abandoned"),
		},
		missed:   counter("ekiden_probe_missed_rounds_total", "Whole intervals that a check spent waiting for its turn."),
		rounds:   counter("ekiden_probe_rounds_total", "The round counter, which stops while probing is wedged."),
		unsent:   counter("ekiden_probe_failed_reports_total", "Reports that did not reach a leader."),
		checks:   gauge("ekiden_probe_checks", "Checks that this member runs, counted once for each task."),
		underWay: gauge("ekiden_probes_in_flight", "Probes that are under way."),
	}
	registry.MustRegister(probes, m.missed, m.rounds, m.unsent, m.checks, m.underWay)
	return m
}
