package bench

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
)

// rig is a master, a ZooKeeper that syncs to disk, and members.
type rig struct {
	master    *master
	zookeeper *zkrig.Ensemble
	group     noderig.Group
	leader    *noderig.Member
	// launched and running are what the master should have by now.
	launched, running int
	longestStep       float64 // in seconds
}

// zookeeperPath is the same in every rig, since each has a server of its own.
const zookeeperPath = "/ekiden"

func startRig(b *testing.B, c cluster, members int, changes ...func(*noderig.Options)) *rig {
	r := &rig{master: startMaster(b, c), zookeeper: zkrig.StartWith(b, zkrig.Options{Config: []string{"forceSync=yes"}})}
	options := noderig.Options{
		Master: r.master.url, ZK: r.zookeeper.URL(zookeeperPath), Args: []string{"--local_port_max", "60000", "--profiling"},
	}
	for _, change := range changes {
		change(&options)
	}
	r.group = noderig.StartGroup(b, members, options)
	r.leader = r.group.Leader(b)
	r.leader.AwaitReconciled(b)
	b.Cleanup(func() { r.reportLongestStep(b) })
	return r
}

// reportLongestStep covers the present leader's whole term, and those for which it was called before.
func (r *rig) reportLongestStep(b *testing.B) {
	if seconds := r.leader.Metric("ekiden_core_longest_input_seconds"); seconds > 0 {
		r.longestStep = max(r.longestStep, seconds)
		report(b, r.longestStep*1000, "longest-step-ms")
	}
}

func (r *rig) reportPeaks(b *testing.B) {
	report(b, peakResidentMB(b, r.leader.PID()), "peak-MB")
	r.reportLongestStep(b)
}

// workload is bare apps of 0.1 cpu, 128 MB and one port.
type workload struct {
	apps, instances int
	prefix, extra   string
}

var hundredThousand = workload{apps: 1000, instances: 100}

func (w workload) total() int { return w.apps * w.instances }

func (w workload) id(n int) string { return fmt.Sprintf("/team%d/%sapp%d", n%20, w.prefix, n) }

func (w workload) app(n int, cmd string) string {
	return fmt.Sprintf(`{"id":%q,"cmd":%q,"cpus":0.1,"mem":128,"instances":%d%s}`, w.id(n), cmd, w.instances, w.extra)
}

func (w workload) body(cmd string) string {
	apps := make([]string, w.apps)
	for n := range apps {
		apps[n] = w.app(n, cmd)
	}
	return "[" + strings.Join(apps, ",") + "]"
}

// launch returns the time from the request until every instance is RUNNING and acknowledged.
func (r *rig) launch(b *testing.B, w workload) time.Duration {
	r.running += w.total()
	return r.deploy(b, w, "serve")
}

// deploy is launch for apps that may exist: with another command, they are rolled over.
func (r *rig) deploy(b *testing.B, w workload, cmd string) time.Duration {
	body, began := w.body(cmd), time.Now()
	r.leader.Must(b, http.MethodPut, "/v2/apps", body)
	r.launched += w.total()
	return r.settled(b).At.Sub(began)
}

func (r *rig) settled(b *testing.B) reading { return r.master.await(b, goal{r.launched, r.running}) }

// cpuSeconds is the CPU time of all of a process's threads.
func cpuSeconds(b *testing.B, pid int) (seconds float64) {
	threads, err := procfs.AllThreads(pid)
	must(b, err)
	for _, thread := range threads {
		if stat, err := thread.Schedstat(); err == nil {
			seconds += float64(stat.RunningNanoseconds) / 1e9
		}
	}
	return seconds
}

func peakResidentMB(b *testing.B, pid int) float64 {
	process, err := procfs.NewProc(pid)
	must(b, err)
	status, err := process.NewStatus()
	must(b, err)
	return float64(status.VmHWM) / 1e6
}

// liveHeap collects garbage first; twice, which also empties the pools.
func liveHeap(b *testing.B, m *noderig.Member) float64 {
	for range 2 {
		m.Must(b, http.MethodGet, "/debug/pprof/heap?gc=1", "")
	}
	return m.Metric("go_memstats_heap_alloc_bytes")
}

// profile saves one of the member's profiles in $BENCH_PROFILES, if that is set. Call the result to wait for it.
func profile(b *testing.B, m *noderig.Member, kind string) (wait func()) {
	dir, done := os.Getenv("BENCH_PROFILES"), make(chan error, 1)
	if dir == "" {
		return func() {}
	}
	go func() {
		response, err := m.Do(http.MethodGet, "/debug/pprof/"+kind, "")
		if name, _, _ := strings.Cut(kind, "?"); err == nil {
			err = os.WriteFile(dir+"/"+strings.ReplaceAll(b.Name(), "/", "-")+"."+name, response.Body, 0o600)
		}
		done <- err
	}()
	return func() { must(b, <-done) }
}

func percentile(samples []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(samples))[(len(samples)*p+99)/100-1]
}

func report(b *testing.B, value float64, unit string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, unit)
}

func reportMillis(b *testing.B, d time.Duration, what string) {
	report(b, d.Seconds()*1000, what+"-ms")
}
