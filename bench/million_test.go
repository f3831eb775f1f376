package bench

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// BenchmarkMillion launches a million bare instances on 10,000 agents under two members, and changes the leader both ways.
func BenchmarkMillion(b *testing.B) {
	large := standard
	large.Agents = 10_000 / *shrink
	r, w := startRig(b, large, 2), workload{apps: 10_000 / *shrink, instances: 100}
	empty, cpu := liveHeap(b, r.leader), cpuSeconds(b, r.leader.PID())
	report(b, float64(w.total())/r.launch(b, w).Seconds(), "launches/s")
	report(b, (cpuSeconds(b, r.leader.PID())-cpu)/float64(w.total())*1e6, "cpu-µs/instance")
	r.leader.AwaitDeployments(b)
	time.Sleep(5 * time.Second) // for the last snapshot
	report(b, (liveHeap(b, r.leader)-empty)/float64(w.total()), "heap-B/instance")
	profile(b, r.leader, "heap")()
	r.reportPeaks(b)

	old, successor := r.leader, r.group.Without(r.leader)[0]
	report(b, peakResidentMB(b, successor.PID()), "standby-peak-MB")
	saved, began := profile(b, successor, "profile?seconds=3"), time.Now()
	reportMillis(b, r.handOver(b, 0), "hand-over")
	saved()
	r.leader.AwaitReconciled(b)
	reportMillis(b, time.Since(began), "safe-mode-over")
	report(b, peakResidentMB(b, r.leader.PID()), "successor-peak-MB")
	report(b, 1000*r.leader.Metric("ekiden_core_longest_input_seconds"), "successor-longest-step-ms")

	began = time.Now()
	old.Restart(b)
	reportMillis(b, time.Since(began), "cold-start")
	// It answers reads before it has built its indexes and stands for election.
	noderig.Eventually(b, "it is in touch with the leader", func() bool { return strings.Contains(old.Log(), "in touch with the leader") })
	reportMillis(b, time.Since(began), "cold-start-to-standby")
	began = time.Now()
	r.leader.Kill()
	r.leader = r.group.Leader(b)
	r.leader.Must(b, http.MethodPost, "/v2/apps", workload{prefix: "empty"}.app(1, "serve"))
	reportMillis(b, time.Since(began), "kill-to-write")
	if got := r.master.now(b).Stats.Launched; got != r.launched {
		b.Errorf("%d tasks were launched for %d instances", got, r.launched)
	}
}
