package scheduler_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// BenchmarkDueTime is the core's share of starting 10,000 runs that are due together: the tick, and the offers that follow it.
func BenchmarkDueTime(b *testing.B) {
	const jobs = 10_000
	w := newWorld(b)
	w.quiet, w.config.MaxServicePort = true, 65535
	w.lead()
	w.deliver()
	commands["agents"](w, fmt.Sprint(benchAgents, " cpus:32;mem:65536;ports:[31000-32000]"))
	var definitions strings.Builder
	for n := range jobs {
		fmt.Fprintf(&definitions, `{"id":"team%d/job%d","cmd":"work","cpus":0.1,"labels":{"ekiden.mode":"job","ekiden.schedule":"* * * * *"}}`, n%10, n)
	}
	commands["put"](w, definitions.String())
	w.now = w.now.Truncate(time.Minute).Add(time.Minute)
	memory, records := w.core.Memory(), w.journal.Fork()
	w.step(scheduler.Tick{})
	event := w.allOffers()
	var ticking, placing time.Duration
	for b.Loop() {
		core, err := scheduler.Restore(w.config, records.Fork(), memory)
		w.must(err)
		at := state.TimeOf(w.now)
		ticking += cpuTime(b, func() { core.Step(scheduler.Input{At: at, Message: scheduler.Tick{}}) })
		placing += cpuTime(b, func() { core.Step(w.intake(at, event)) })
		if launched := core.View().NumInstances(); launched != jobs {
			b.Fatalf("launched %d of %d", launched, jobs)
		}
	}
	b.ReportMetric(ticking.Seconds()*1000/float64(b.N), "tick-cpu-ms")
	b.ReportMetric(placing.Seconds()*1000/float64(b.N), "offers-cpu-ms")
}
