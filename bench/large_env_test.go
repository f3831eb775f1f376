package bench

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// BenchmarkLargeEnv launches one app with a large environment, and a small app
// while that goes on. It fails if the leader's peak memory is above the cap.
func BenchmarkLargeEnv(b *testing.B) {
	const kB, variableBytes, capMB = 1000, 4000, 200
	for _, row := range []struct {
		// It watches until so many instances run.
		envBytes, instances, until int
	}{
		{8 * kB, 25_000, 25_000},
		{80 * kB, 25_000, 25_000},
		{1000 * kB, 5_000, 5_000},
		// All of them would be 50 GB of calls.
		{1000 * kB, 50_000, 2_000},
	} {
		b.Run(fmt.Sprintf("%dkB_x%d", row.envBytes/kB, row.instances), func(b *testing.B) {
			variables := make([]string, row.envBytes/variableBytes)
			for i := range variables {
				variables[i] = fmt.Sprintf(`"V%d":%q`, i, strings.Repeat("x", variableBytes))
			}
			large := workload{apps: 1, instances: row.instances, extra: `,"env":{` + strings.Join(variables, ",") + "}"}
			r := startRig(b, standard, 1)
			r.leader.Must(b, http.MethodPut, "/v2/apps", large.body("serve"))
			r.leader.Must(b, http.MethodPost, "/v2/apps", `{"id":"/small","cmd":"serve"}`)
			r.leader.AwaitRunning(b, "/small", 1)
			report(b, r.leader.Metric("ekiden_instances_running"), "running-with-small-app")
			// This can take longer than a request may wait.
			for running := 0.0; running <= float64(row.until); {
				before := running
				noderig.Eventually(b, "more instances run", func() bool {
					running = r.leader.Metric("ekiden_instances_running")
					return running > before
				})
			}
			peak := peakResidentMB(b, r.leader.PID())
			if report(b, peak, "peak-MB"); peak > capMB {
				b.Errorf("the leader peaked at %.0f MB, and the cap is %d", peak, capMB)
			}
		})
	}
}
