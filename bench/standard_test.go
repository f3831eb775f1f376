package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// BenchmarkStandard launches the production workload, and then does to it what happens to a cluster.
// The parts share one member and follow each other.
func BenchmarkStandard(b *testing.B) {
	var w production
	var ceiling, rate float64
	b.Run("ceiling", func(b *testing.B) {
		ceiling = referenceRate(b, pipelined, productionTasks(b, w), w.total())
		report(b, ceiling, "launches/s")
	})
	r := startRig(b, standard, 1)
	b.Run("launch", func(b *testing.B) {
		if rate = r.launchProduction(b, w, nil); ceiling > 0 {
			report(b, rate/ceiling, "of-ceiling")
		}
		liveHeap(b, r.leader)
		profile(b, r.leader, "heap")()
	})
	if r.launched == 0 {
		b.Skip("the other parts need the launch")
	}
	r.leader.AwaitDeployments(b)
	b.Run("idle", func(b *testing.B) { r.reportBurdenOver(b, 5*time.Second) })
	b.Run("scale_by_one", func(b *testing.B) { r.scaleByOne(b) })
	b.Run("fits_nowhere", func(b *testing.B) {
		r.reportBurdenOver(b, 10*time.Second, func() { r.leader.Must(b, http.MethodPost, "/v2/apps", `{"id":"/huge","cmd":"serve","cpus":1000}`) })
		r.leader.Must(b, http.MethodDelete, "/v2/apps/huge?force=true", "")
	})
	b.Run("rolling_restart", func(b *testing.B) { r.restartEverything(b, w, rate) })
	b.Run("agents_lost", func(b *testing.B) {
		time.Sleep(3 * time.Second) // for the rollout's last snapshot
		defer profile(b, r.leader, "profile?seconds=2")()
		cpu, lost := cpuSeconds(b, r.leader.PID()), r.master.loseAgents(b)
		// The lost tasks run on, out of reach.
		r.launched, r.running = r.launched+lost.Tasks, r.running+lost.Tasks
		reportMillis(b, r.settled(b).Accepted.Sub(lost.At), "last-replacement")
		report(b, float64(lost.Tasks), "replaced")
		report(b, 1000*(cpuSeconds(b, r.leader.PID())-cpu), "cpu-ms")
		r.reportPeaks(b)
	})
}

// BenchmarkDressed launches the production workload with containers and health checks, after a history
// of 50 versions of every tenth app, and with a token for each group.
func BenchmarkDressed(b *testing.B) {
	const versions = 50
	r, w := startRig(b, standard, 1, func(o *noderig.Options) { o.Credentials = "bench:secret" }), production{dressed: true}
	var stopped []map[string]any
	for n := 0; n < w.apps(); n += 10 {
		app := w.app(n+n/groups%10, "serve")
		app["instances"] = 0
		stopped = append(stopped, app)
	}
	for version := range versions - 1 {
		body, err := json.Marshal(stopped)
		must(b, err)
		r.leader.Must(b, http.MethodPut, "/v2/apps?force=true", string(body))
		for i, app := range stopped {
			stopped[i] = map[string]any{"id": app["id"], "cmd": fmt.Sprint("serve ", version)}
		}
	}
	r.leader.AwaitDeployments(b)
	teams := make([]*noderig.Client, groups)
	for n := range teams {
		teams[n] = noderig.NewClient(b, r.leader.URL, ":"+r.leader.CreateToken(b, fmt.Sprint("team", n), fmt.Sprintf("/team%d=deploy", n)))
	}
	r.launchProduction(b, w, teams)
	liveHeap(b, r.leader)
	profile(b, r.leader, "heap")()
}

// putGroups sends one request after another, each from its group's client if there are any.
func (r *rig) putGroups(bodies []string, teams []*noderig.Client) error {
	for n, body := range bodies {
		client := r.leader.Client
		if teams != nil {
			client = teams[n]
		}
		if response, err := client.Do(http.MethodPut, "/v2/apps", body); err != nil || response.Status != http.StatusOK {
			return fmt.Errorf("group %d: %v, %w", n, response, err)
		}
	}
	return nil
}

// launchProduction returns the launches per second.
func (r *rig) launchProduction(b *testing.B, w production, teams []*noderig.Client) float64 {
	bodies, n := w.bodies("serve"), float64(w.total())
	defer profile(b, r.leader, "profile?seconds=10")()
	before, cpu, masterCPU, began := r.burden(b), cpuSeconds(b, r.leader.PID()), cpuSeconds(b, r.master.pid), time.Now()
	must(b, r.putGroups(bodies, teams))
	r.launched, r.running = r.launched+w.total(), r.running+w.total()
	rate := n / r.settled(b).At.Sub(began).Seconds()
	report(b, rate, "launches/s")
	report(b, (cpuSeconds(b, r.leader.PID())-cpu)/n*1e6, "cpu-µs/instance")
	report(b, (cpuSeconds(b, r.master.pid)-masterCPU)/n*1e6, "master-cpu-µs/instance")
	r.burden(b).since(before).reportPerLaunch(b)
	r.reportPeaks(b)
	return rate
}

// scaleByOne adds an instance to a small app, ten times.
func (r *rig) scaleByOne(b *testing.B) {
	w := workload{apps: 1, instances: 1, prefix: "growing"}
	r.launch(b, w)
	before := r.burden(b)
	for range 10 {
		w.instances++
		r.launched, r.running = r.launched+1, r.running+1
		r.leader.Deploy(b, w.id(0), fmt.Sprintf(`{"instances":%d}`, w.instances))
		r.settled(b)
	}
	r.burden(b).since(before).reportPerLaunch(b)
}

// restartEverything rolls every app over, and releases a small app once a second meanwhile.
func (r *rig) restartEverything(b *testing.B, w production, launchRate float64) {
	small := workload{apps: 1, instances: smallestApp, prefix: "small"}
	r.launch(b, small)
	r.leader.AwaitDeployments(b)
	idle := r.release(b, small, "serve idle")

	bodies, sent := w.bodies("serve again"), make(chan error, 1)
	defer profile(b, r.leader, "profile?seconds=15")()
	before, cpu, began := r.burden(b), cpuSeconds(b, r.leader.PID()), time.Now()
	r.launched += w.total()
	go func() { sent <- r.putGroups(bodies, nil) }()
	var releases []time.Duration
	for len(releases) == 0 || r.master.now(b).Stats.Launched < r.launched && time.Since(began) < 5*time.Minute {
		next := time.After(time.Second)
		releases = append(releases, r.release(b, small, fmt.Sprint("serve ", len(releases))))
		if <-next; len(releases) == 4 {
			profile(b, r.leader, "heap")()
		}
	}
	must(b, <-sent)
	rate := float64(w.total()) / r.settled(b).Accepted.Sub(began).Seconds()
	report(b, rate, "launches/s")
	report(b, rate/launchRate, "of-launch-rate")
	report(b, (cpuSeconds(b, r.leader.PID())-cpu)/float64(w.total())*1e6, "cpu-µs/instance")
	reportMillis(b, idle, "small-release-idle")
	reportMillis(b, percentile(releases, 50), "small-release-median")
	reportMillis(b, percentile(releases, 100), "small-release-worst")
	r.burden(b).since(before).reportPerLaunch(b)
	r.reportPeaks(b)
	r.leader.AwaitDeployments(b)
}

// release returns the time from a change of one app's command until its deployment has ended.
func (r *rig) release(b *testing.B, w workload, cmd string) time.Duration {
	began := time.Now()
	id := r.leader.Must(b, http.MethodPut, "/v2/apps"+w.id(0), w.app(0, cmd)).Header.Get("Marathon-Deployment-Id")
	r.launched += w.instances
	noderig.Eventually(b, "the release has ended", func() bool {
		return !strings.Contains(string(r.leader.Must(b, http.MethodGet, "/v2/apps"+w.id(0), "").Body), id)
	})
	return time.Since(began)
}
