package bench

import (
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

func idleShare(b *testing.B, r *rig) float64 {
	const period = 20 * time.Second
	before := cpuSeconds(b, r.leader.PID())
	time.Sleep(period)
	return 100 * (cpuSeconds(b, r.leader.PID()) - before) / period.Seconds()
}

// handOver stops the leader, and returns the time until the next has accepted the empty app of this number.
func (r *rig) handOver(b *testing.B, n int) time.Duration {
	old, standbys, began := r.leader, r.group.Without(r.leader), time.Now()
	old.Signal(b, syscall.SIGTERM)
	// Until it has stepped down, the old leader would take the write itself.
	for !slices.ContainsFunc(standbys, func(m *noderig.Member) bool { return m.Metric("ekiden_leader") == 1 }) {
		time.Sleep(5 * time.Millisecond)
	}
	standbys[0].Must(b, http.MethodPost, "/v2/apps", workload{prefix: "empty"}.app(n, "serve"))
	took := time.Since(began)
	old.Wait(b)
	r.leader = r.group.Leader(b)
	return took
}

// BenchmarkStanding measures a group of three that has 100,000 instances running.
func BenchmarkStanding(b *testing.B) {
	r := startRig(b, standard, 3)
	empty := liveHeap(b, r.leader)
	r.launch(b, hundredThousand)
	r.leader.AwaitDeployments(b)

	b.Run("memory", func(b *testing.B) {
		time.Sleep(2 * time.Second) // for the last snapshot
		report(b, (liveHeap(b, r.leader)-empty)/float64(r.running), "heap-B/instance")
		r.reportPeaks(b)
		profile(b, r.leader, "heap")()
	})
	b.Run("idle", func(b *testing.B) {
		defer profile(b, r.leader, "profile?seconds=20")()
		report(b, idleShare(b, r), "%-of-a-core")
	})

	// The parent owns the members, so that they outlive each part.
	parent := b
	b.Run("hand_over", func(b *testing.B) {
		var accepted, reconciled []time.Duration
		for n := range 5 {
			old, began := r.leader, time.Now()
			accepted = append(accepted, r.handOver(b, n))
			r.leader.AwaitReconciled(b)
			reconciled = append(reconciled, time.Since(began))
			old.Restart(parent)
			time.Sleep(2 * time.Second) // for the implicit reconciliation
		}
		reportMillis(b, percentile(accepted, 50), "write-median")
		reportMillis(b, percentile(accepted, 100), "write-worst")
		reportMillis(b, percentile(reconciled, 50), "safe-mode-over-median")
		r.reportLongestStep(b)
	})
	b.Run("cold_start", func(b *testing.B) {
		for _, m := range append(r.group.Without(r.leader), r.leader) {
			m.Stop(b)
		}
		began := time.Now()
		r.leader.Relaunch(parent)
		for r.leader.Read("/v2/apps"+hundredThousand.id(0), nil) != nil && time.Since(began) < time.Minute {
			time.Sleep(5 * time.Millisecond)
		}
		reportMillis(b, time.Since(began), "first-read")
		r.leader.AwaitReconciled(b)
	})
	if got := r.settled(b).Stats.Launched; got != r.launched {
		b.Errorf("%d tasks were launched for %d instances", got, r.launched)
	}
}
