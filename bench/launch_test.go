package bench

import (
	"net/http"
	"sync"
	"testing"
	"time"
)

// BenchmarkLaunch runs the two references and then each bare workload, on masters that are alike.
func BenchmarkLaunch(b *testing.B) {
	var httpsched, ceiling, costAtTenThousand float64
	b.Run("httpsched", func(b *testing.B) {
		// Its rate does not depend on the number, and 100,000 would take eight minutes.
		httpsched = referenceRate(b, onHTTPSched, bareLaunch, 2000)
		report(b, httpsched, "launches/s")
	})
	b.Run("ceiling", func(b *testing.B) {
		ceiling = referenceRate(b, pipelined, bareLaunch, hundredThousand.total())
		report(b, ceiling, "launches/s")
	})
	fragmented := standard
	fragmented.Fragmented = true
	for _, row := range []struct {
		name    string
		cluster cluster
		members int
		workload
	}{
		{"1000", standard, 1, workload{apps: 10, instances: 100}},
		{"10000", standard, 1, workload{apps: 100, instances: 100}},
		{"100000", standard, 1, hundredThousand},
		{"three_members", standard, 3, hundredThousand},
		{"one_app", standard, 1, workload{apps: 1, instances: 100_000}},
		{"20000_apps", standard, 1, workload{apps: 20_000, instances: 1}},
		{"fragmented_ports", fragmented, 1, hundredThousand},
	} {
		b.Run(row.name, func(b *testing.B) {
			r := startRig(b, row.cluster, row.members)
			defer profile(b, r.leader, "profile?seconds=5")()
			cpu, masterCPU := cpuSeconds(b, r.leader.PID()), cpuSeconds(b, r.master.pid)
			took, n := r.launch(b, row.workload), float64(row.total())
			cost, rate := (cpuSeconds(b, r.leader.PID())-cpu)/n, n/took.Seconds()
			report(b, rate, "launches/s")
			report(b, cost*1e6, "cpu-µs/instance")
			report(b, (cpuSeconds(b, r.master.pid)-masterCPU)/n*1e6, "master-cpu-µs/instance")
			report(b, peakResidentMB(b, r.leader.PID()), "peak-MB")
			if httpsched > 0 && ceiling > 0 {
				report(b, rate/httpsched, "x-httpsched")
				report(b, rate/ceiling, "of-ceiling")
			}
			if row.name == "10000" {
				costAtTenThousand = cost
			} else if row.name == "100000" && costAtTenThousand > 0 {
				report(b, cost/costAtTenThousand, "x-cost-at-10000")
			}
			profile(b, r.leader, "allocs")()
		})
	}
}

// BenchmarkSeparateRequests posts the 1,000 apps one by one, 16 at a time.
func BenchmarkSeparateRequests(b *testing.B) {
	r, w := startRig(b, standard, 1), hundredThousand
	began := time.Now()
	var posting sync.WaitGroup
	for first := range 16 {
		posting.Go(func() {
			for n := first; n < w.apps; n += 16 {
				if response, err := r.leader.Do(http.MethodPost, "/v2/apps", w.app(n, "serve")); err != nil || response.Status != http.StatusCreated {
					b.Errorf("%s: %v %v", w.id(n), response, err)
				}
			}
		})
	}
	posting.Wait()
	r.launched, r.running = w.total(), w.total()
	report(b, float64(w.total())/r.settled(b).At.Sub(began).Seconds(), "launches/s")
}

// BenchmarkFullCluster has 1,000 apps that fit nowhere wait beside 100,000
// instances, and measures what that costs and how soon a small app still starts.
func BenchmarkFullCluster(b *testing.B) {
	full := standard
	full.CPUs = 2.15
	r := startRig(b, full, 1)
	r.launch(b, hundredThousand)
	r.leader.AwaitDeployments(b)
	r.leader.Must(b, http.MethodPut, "/v2/apps", workload{apps: 1000, instances: 10, prefix: "big", extra: `,"disk":1000000`}.body("serve"))
	time.Sleep(2 * time.Second)
	report(b, idleShare(b, r), "%-of-a-core")
	reportMillis(b, r.launch(b, workload{apps: 1, instances: 1, prefix: "small"}), "small-app")
	reportMillis(b, timeRequest(b, r.leader.Client, "/v2/queue").took, "queue")
}

// BenchmarkFirstLaunch times POST to the arrival of ACCEPT on an idle cluster, less
// the time from the arrival of REVIVE until the master has made its offers.
func BenchmarkFirstLaunch(b *testing.B) {
	for name, agents := range map[string]int{"100_agents": 100, "5000_agents": 5000} {
		b.Run(name, func(b *testing.B) {
			r, w := startRig(b, cluster{Agents: agents, CPUs: 16}, 1), workload{instances: 1}
			defer profile(b, r.leader, "profile?seconds=5")()
			var samples []time.Duration
			// The first hundred warm up ZooKeeper's JVM.
			for n := range 400 {
				began := time.Now()
				r.leader.Must(b, http.MethodPost, "/v2/apps", w.app(n, "serve"))
				r.launched, r.running = n+1, n+1
				if got := r.settled(b); n >= 100 {
					samples = append(samples, got.Accepted.Sub(began)-got.Offered.Sub(got.Revived))
				}
				time.Sleep(20 * time.Millisecond)
			}
			reportMillis(b, percentile(samples, 50), "p50")
			reportMillis(b, percentile(samples, 99), "p99")
		})
	}
}
