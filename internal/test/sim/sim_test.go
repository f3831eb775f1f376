package sim

import (
	"bytes"
	"cmp"
	"flag"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	first       = flag.Uint64("first", 1, "the number of the first simulation")
	runs        = flag.Uint64("runs", 500, "how many simulations to run")
	only        = flag.Uint64("only", 0, "run just this simulation, and print its timeline")
	maxFailures = flag.Int("failures", 5, "stop after this many failures")
)

// expected must each happen in 500 runs, or the simulations are not testing what they claim to.
var expected = []string{
	"crash before a write", "crash during a write", "crash after a write", "crash after publishing", "crash after a reply",
	"crash before subscribing", "crash between calls", "pause", "handover", "false election", "failed over",
	"dead leader removed early", "live leader removed early",
	"lost request", "lost reply", "late request", "cut from ZooKeeper", "snapshot", "subscription broken",
	"master failover", "backward update", "lost launch", "agent gone", "agent renewed", "machine down", "prober wedged", "prober blinded", "clock jump",
	"kill: requested", "kill: deleted", "kill: scaled down", "kill: upgraded", "kill: unhealthy", "kill: maintenance",
	"kill: surplus", "kill: launch timed out", "kill: another container ended", "given up as unreachable", "unknown task killed",
	"relaunch on a volume", "volume destroyed", "daemon launch", "canary launch", "dependency", "rollback", "missed deadline",
	"gone agent left", "volume retained", "volume reclaimed", "retention ended", "store put back", "later task adopted",
	"rejected SUBSCRIBE", "rejected UPDATE_FRAMEWORK", "rejected ACCEPT", "rejected DECLINE", "rejected REVIVE", "rejected KILL",
	"new subscription after a rejection", "denied reservation", "whole beside a hostile user",
	"hostile: refused role", "hostile: large env", "hostile: more than a round", "hostile: fits nowhere", "hostile: crash loop", "hostile: flood of changes",
	"trial passed", "trial failed", "kill during a trial", "rollback after a trial",
	"failover with a slow agent", "reports held back",
	"run: release", "run: schedule", "run: manual", "one-off", "run succeeded", "run failed", "run timed out", "run stopped", "run replaced", "run skipped",
	"relaunch in a run", "release behind a job", "rollback after a job", "crash at a due time", "store restored", "jobs on a store that was put back",
	"kill: evicted", "evictions at rest", "eviction after a miss", "resized",
	"flood of deployments", "twin", "compared with the journal",
}

func TestSimulations(t *testing.T) {
	if *only != 0 {
		if _, failure := Run(*only, os.Stdout); failure != nil {
			t.Fatal(failure)
		}
		return
	}
	// A simulation keeps little and makes much garbage.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	total, failures := runMany(*first, *runs)
	for _, failure := range failures {
		t.Errorf("%v\n\tgo test ./internal/test/sim -run Simulations -only %d", failure, failure.Number)
	}
	for _, kind := range slices.Sorted(maps.Keys(total)) {
		if len(failures) == 0 {
			t.Logf("%10d %s", total[kind], kind)
		}
	}
	for _, kind := range expected {
		if total[kind] == 0 && total["simulations"] >= 500 {
			t.Errorf("no simulation had a %q", kind)
		}
	}
}

// runMany spreads simulations over the processors.
func runMany(first, count uint64) (total Tally, failures []*Failure) {
	var (
		taken   atomic.Uint64
		mu      sync.Mutex
		workers sync.WaitGroup
	)
	total = Tally{}
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1) - 1; n < count; n = taken.Add(1) - 1 {
				tally, failure := Run(first+n, nil)
				mu.Lock()
				total["simulations"]++
				for kind, times := range tally {
					total[kind] += times
				}
				if failure != nil {
					if failures = append(failures, failure); len(failures) >= *maxFailures {
						taken.Store(count)
					}
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	slices.SortFunc(failures, func(a, b *Failure) int { return cmp.Compare(a.Number, b.Number) })
	return total, failures
}

func TestANumberAlwaysGivesTheSameRun(t *testing.T) {
	for number := range uint64(8) {
		var once, again bytes.Buffer
		traced, _ := Run(number, &once)
		_, _ = Run(number, &again)
		if once.Len() == 0 || !bytes.Equal(once.Bytes(), again.Bytes()) {
			t.Errorf("simulation %d has two timelines", number)
		}
		if untraced, _ := Run(number, nil); !maps.Equal(traced, untraced) {
			t.Errorf("asking for the timeline changes simulation %d", number)
		}
	}
}
