package bench

import (
	"net/http"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// BenchmarkOnCall asks about 100,000 instances of 5,000 apps: with all well, and with every app short of instances.
func BenchmarkOnCall(b *testing.B) {
	r, w := startRig(b, standard, 1), workload{apps: 5000, instances: 20}
	r.launch(b, w)
	r.leader.AwaitDeployments(b)
	measure := func(b *testing.B, what string, pause time.Duration, ask func()) {
		var samples []time.Duration
		for range 5 {
			time.Sleep(pause)
			began := time.Now()
			ask()
			samples = append(samples, time.Since(began))
		}
		reportMillis(b, percentile(samples, 50), what)
	}
	command := func(b *testing.B, code int, args ...string) func() {
		return func() {
			cmd := noderig.Command(b.Context(), b, append(args, "--url", r.leader.URL)...)
			if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != code {
				b.Fatalf("%v: %.300s", args, output)
			}
		}
	}
	scrape := func() { r.leader.Must(b, http.MethodGet, "/metrics", "") }
	b.Run("well", func(b *testing.B) {
		measure(b, "problems", 0, command(b, 0, "status", "--problems"))
		measure(b, "scrape", 0, scrape)
		// The pause outlasts the master's last answer.
		measure(b, "agents", 1100*time.Millisecond, command(b, 0, "agents"))
		host := r.leader.AwaitRunning(b, w.id(0), w.instances)[0].Host
		measure(b, "one-agent", 0, command(b, 0, "agents", host))
	})
	b.Run("short", func(b *testing.B) {
		stuck := workload{apps: w.apps, instances: 1, prefix: "stuck", extra: `,"constraints":[["rack","IS","none"]]`}
		r.leader.Must(b, http.MethodPut, "/v2/apps", stuck.body("serve"))
		noderig.Eventually(b, "they are all problems", func() bool {
			var page struct{ Total int }
			r.leader.Get(b, "/ekiden/v1/problems?limit=0", &page)
			return page.Total == stuck.apps
		})
		measure(b, "problems", 0, command(b, 2, "status", "--problems"))
		measure(b, "scrape", 0, scrape)
	})
}
