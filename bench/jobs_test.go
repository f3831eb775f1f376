package bench

import (
	"fmt"
	"net/http"
	"testing"
	"time"
)

// BenchmarkSchedules has 10,000 jobs wait for one due time, which is far enough away to measure them at rest.
// Their runs count as started when the master has the last of their launches.
func BenchmarkSchedules(b *testing.B) {
	r := startRig(b, standard, 1)
	due := time.Now().UTC().Add(95 * time.Second).Truncate(time.Minute)
	jobs := workload{apps: 10_000, instances: 1, extra: fmt.Sprintf(`,"labels":{"ekiden.mode":"job","ekiden.schedule":"%d %d * * *"}`, due.Minute(), due.Hour())}
	r.leader.Must(b, http.MethodPut, "/v2/apps", jobs.body("work"))
	r.leader.AwaitDeployments(b)
	time.Sleep(2 * time.Second) // for the last snapshot
	report(b, idleShare(b, r), "%-of-a-core")
	if time.Now().After(due) {
		b.Fatal("the jobs were due before they had been measured at rest")
	}

	time.Sleep(time.Until(due) - time.Second)
	defer profile(b, r.leader, "profile?seconds=5")()
	cpu := cpuSeconds(b, r.leader.PID())
	r.launched, r.running = jobs.total(), jobs.total()
	got := r.settled(b)
	reportMillis(b, got.Accepted.Sub(due), "launched")
	reportMillis(b, got.At.Sub(due), "running")
	report(b, 1000*(cpuSeconds(b, r.leader.PID())-cpu), "cpu-ms")
	if got.Stats.Launched != jobs.total() {
		b.Errorf("%d tasks were launched for %d runs", got.Stats.Launched, jobs.total())
	}
}
