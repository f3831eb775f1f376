package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

const benchPod = `{"id":"/pod","containers":[{"name":"main","exec":{"command":{"shell":"serve"}},"resources":{"cpus":0.1,"mem":32}}]}`

// BenchmarkInterfaces times each request and command on ten apps of 100 instances
// in clusters of several shapes, so that one which grows faster than its answer shows.
// A read is timed the first time after a change, when no cache has it.
func BenchmarkInterfaces(b *testing.B) {
	w := workload{apps: 10, instances: 100}
	for _, row := range []struct {
		name string
		bulk workload
	}{
		{"10000", workload{apps: 90, instances: 100, prefix: "bulk"}},
		{"100000", workload{apps: 990, instances: 100, prefix: "bulk"}},
		{"one_app", workload{apps: 1, instances: 99_000, prefix: "bulk"}},
		{"20000_apps", workload{apps: 19_990, instances: 1, prefix: "bulk"}},
	} {
		b.Run(row.name, func(b *testing.B) {
			r := startRig(b, standard, 1)
			r.launch(b, row.bulk)
			r.launch(b, w)
			defer profile(b, r.leader, "profile?seconds=10")()
			r.leader.Must(b, http.MethodPost, "/v2/pods", benchPod)
			r.leader.Deploy(b, w.id(0), `{"labels":{"ekiden.drain":"1ms"}}`)
			timeReads(b, r, w)
			timeWrites(b, r, w)
			timeCommands(b, r, w)
			timeRollout(b, r, row.bulk)
			b.Run("peaks", r.reportPeaks)
		})
	}
}

func timeReads(b *testing.B, r *rig, w workload) {
	app := w.id(0)
	timeGets(b, r, "",
		"/v2/apps", "/v2/apps?embed=apps.tasks", "/v2/apps?embed=apps.taskStats", "/v2/apps?label=none", "/v2/tasks",
		"/v2/apps"+app, "/v2/apps"+app+"/tasks", "/v2/apps"+app+"/versions",
		"/v2/groups", "/v2/groups/team0?embed=group.apps&embed=group.apps.tasks", "/v2/groups/versions",
		"/v2/pods", "/v2/pods/::status", "/v2/deployments", "/v2/queue", "/v2/info", "/v2/leader", "/metrics",
		"/ekiden/v1/status", "/ekiden/v1/cluster", "/ekiden/v1/members", "/ekiden/v1/assignments", "/ekiden/v1/unknown-tasks",
		"/ekiden/v1/services", "/ekiden/v1/services?q=app7", "/ekiden/v1/services"+app, "/ekiden/v1/groups",
		"/ekiden/v1/instances", "/ekiden/v1/instances?service="+app, "/ekiden/v1/explain"+app, "/ekiden/v1/diff"+app,
		"/ekiden/v1/deployments", "/ekiden/v1/series", "/ekiden/v1/backup", "/ui/",
	)
}

func timeGets(b *testing.B, r *rig, prefix string, paths ...string) {
	for _, path := range paths {
		b.Run(prefix+"GET"+caseName(path), func(b *testing.B) {
			a := timeRequest(b, r.leader.Client, path)
			reportMillis(b, a.took, "first")
			reportMillis(b, timeRequest(b, r.leader.Client, path).took, "again")
			report(b, float64(a.bytes)/1000, "kB")
		})
	}
}

func timeWrites(b *testing.B, r *rig, w workload) {
	tasks := r.leader.AwaitRunning(b, w.id(1), w.instances)
	for _, row := range [][3]string{
		{http.MethodPost, "/v2/apps", workload{instances: 1, prefix: "new"}.app(0, "serve")},
		{http.MethodPut, "/v2/apps" + w.id(2), `{"instances":101}`},
		{http.MethodPost, "/v2/apps" + w.id(3) + "/restart", ""},
		{http.MethodPost, "/v2/tasks/delete", fmt.Sprintf(`{"ids":[%q]}`, tasks[0].ID)},
		{http.MethodDelete, "/v2/apps" + w.id(4), ""},
		{http.MethodPut, "/v2/groups/small", `{"apps":[{"id":"a","cmd":"serve"}]}`},
		{http.MethodPut, "/v2/groups/small", `{"scaleBy":2}`},
		{http.MethodDelete, "/v2/groups/small", ""},
		{http.MethodDelete, "/v2/pods/pod", ""},
		{http.MethodPost, "/ekiden/v1/plan", w.app(5, "other")},
	} {
		b.Run(row[0]+caseName(row[1]), func(b *testing.B) {
			began := time.Now()
			r.leader.Must(b, row[0], row[1], row[2])
			reportMillis(b, time.Since(began), "reply")
			r.leader.AwaitDeployments(b)
		})
	}
}

// timeRollout holds one app at its canary, and reads what someone who watches it would.
func timeRollout(b *testing.B, r *rig, w workload) {
	app := w.id(0)
	var started struct{ DeploymentID string }
	must(b, json.Unmarshal(r.leader.Must(b, http.MethodPut, "/v2/apps"+app, `{"cmd":"next","labels":{"ekiden.canary":"1"}}`).Body, &started))
	time.Sleep(time.Second)
	timeGets(b, r, "rollout_", "/v2/deployments", "/v2/apps"+app, "/v2/apps?embed=apps.tasks", "/ekiden/v1/deployments?service="+app,
		"/ekiden/v1/deployments/"+started.DeploymentID, "/ekiden/v1/explain"+app, "/ekiden/v1/instances?service="+app)
}

func timeCommands(b *testing.B, r *rig, w workload) {
	dir := b.TempDir()
	file := filepath.Join(dir, "app.json")
	must(b, os.WriteFile(file, []byte(w.app(6, "other")), 0o600))
	for _, id := range []string{w.id(7), w.id(8)} {
		r.leader.Must(b, http.MethodPut, "/v2/apps"+id, `{"cmd":"next","labels":{"ekiden.canary":"1"}}`)
	}
	for _, args := range [][]string{
		{"deployments"}, {"diff", w.id(7)}, {"pause", w.id(7)}, {"resume", w.id(7)}, {"promote", w.id(7)}, {"cancel", w.id(8)},
		{"status"}, {"status", w.id(6)}, {"explain", w.id(6)}, {"plan", file}, {"apply", file}, {"rollback", w.id(6)},
		{"scale", w.id(6), "50"}, {"restart", w.id(6)}, {"delete", w.id(6)}, {"backup", filepath.Join(dir, "backup")},
	} {
		b.Run("ekiden_"+args[0], func(b *testing.B) {
			cmd, began := noderig.Command(b.Context(), b, append(args, "--url", r.leader.URL)...), time.Now()
			if out, err := cmd.CombinedOutput(); err != nil {
				b.Fatalf("%v: %s", err, out)
			}
			reportMillis(b, time.Since(began), "exit")
		})
	}
}

func caseName(path string) string { return strings.ReplaceAll(path, "/", "_") }
