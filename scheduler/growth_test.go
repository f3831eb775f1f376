package scheduler_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file holds the cost of deployments to their size.

func quietWorld(t testing.TB) *world {
	w := newWorld(t)
	w.quiet = true
	w.deliver()
	return w
}

// journalBytes takes one command, and returns the size of what it stores.
func (w *world) journalBytes(command scheduler.Command) int {
	frame := w.core.Step(scheduler.Input{At: state.TimeOf(w.now), Message: command})
	w.must(frame.Reply.Err)
	entry, err := state.AppendEntry(nil, frame.Changes...)
	w.must(err)
	return len(entry)
}

// chainBytes deploys apps that each depend on the one before. With no instances, all steps pass at once.
func chainBytes(t testing.TB, apps int) int {
	var definitions strings.Builder
	for i := range apps {
		fmt.Fprintf(&definitions, `{"id":"app%05d","cmd":"serve","instances":0,"portDefinitions":[],"dependencies":["/app%05d"]}`, i+1, i)
	}
	w := quietWorld(t)
	size := w.journalBytes(scheduler.Deploy{Put: w.parse(definitions.String())})
	for range w.core.View().ActiveDeployments() {
		t.Fatal("the chain has not been deployed")
	}
	return size
}

func TestAChainOfDependenciesTakesLinearSpace(t *testing.T) {
	if short, long := chainBytes(t, 50), chainBytes(t, 500); long > 11*short {
		t.Errorf("50 apps take %d bytes of journal, and 500 take %d", short, long)
	}
}

func BenchmarkChain(b *testing.B) {
	for _, apps := range []int{2000, 20_000} {
		b.Run(fmt.Sprint(apps), func(b *testing.B) {
			for b.Loop() {
				size := chainBytes(b, apps)
				if b.ReportMetric(float64(size)/1e6, "journal-MB"); size > 2000*apps {
					b.Fatalf("%d bytes for each app", size/apps)
				}
			}
		})
	}
}

// deploying returns a world with so many deployments in one group, which all wait for offers.
func deploying(t testing.TB, n int) *world {
	w := quietWorld(t)
	for i := range n {
		w.journalBytes(scheduler.Deploy{Put: w.parse(fmt.Sprintf(`{"id":"team/app%d","cmd":"serve","portDefinitions":[]}`, i))})
	}
	return w
}

var deleteTeam = scheduler.Deploy{RemoveGroups: []string{"/team"}, Force: true}

func TestDeletingAGroupOverManyDeploymentsIsLinear(t *testing.T) {
	allocated := func(n int) uint64 {
		var before, after runtime.MemStats
		w := deploying(t, n)
		runtime.ReadMemStats(&before)
		w.journalBytes(deleteTeam)
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := allocated(200), allocated(2000); many > 20*few {
		t.Errorf("200 deployments take %d bytes to end, and 2,000 take %d", few, many)
	}
}

func BenchmarkDeleteGroupOverDeployments(b *testing.B) {
	for _, n := range []int{5000, 50_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				w := deploying(b, n)
				took := cpuTime(b, func() { w.journalBytes(deleteTeam) })
				b.ReportMetric(took.Seconds()*1000, "step-cpu-ms")
			}
		})
	}
}

func TestAScalingStoresNoConfiguration(t *testing.T) {
	const large = 64 << 10
	w := quietWorld(t)
	run := w.parse(fmt.Sprintf(`{"id":"web","cmd":"serve","instances":0,"env":{"A":%q}}`, strings.Repeat("x", large)))[0]
	w.journalBytes(scheduler.Deploy{Put: []*spec.Run{run}})
	for n := range 120 {
		if size := w.journalBytes(scheduler.Deploy{Put: []*spec.Run{run.Scaled(n + 1)}, Force: true}); size > large/20 {
			t.Fatalf("scaling %d stores %d bytes", n, size)
		}
	}
	var snapshot bytes.Buffer
	w.must(w.core.View().WriteSnapshot(&snapshot))
	if snapshot.Len() > 2*large {
		t.Errorf("the snapshot has %d bytes", snapshot.Len())
	}
	loaded, err := state.ReadSnapshot(&snapshot)
	w.must(err)
	versions := slices.Collect(loaded.Versions("/web"))
	if first, last := versions[0], versions[len(versions)-1]; first.Instances != 0 || last.Instances != 120 || !spec.OnlyScales(first, last) {
		t.Errorf("the versions run from %d instances to %d", first.Instances, last.Instances)
	}
}
