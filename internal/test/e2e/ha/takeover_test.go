package ha

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// BenchmarkTakeover kills the leader of 10,000 instances, at the default session timeout and ZooKeeper's
// stock tick. Each figure is the worst of the rounds, in milliseconds since the kill:
//
//	removed     until the leader's node is gone
//	write       until the first write is acknowledged through a standby
//	reconciled  until Mesos has confirmed every task, and safe mode has lifted
func BenchmarkTakeover(b *testing.B) {
	const session, apps, instances = zkconn.DefaultSessionTimeout, 100, 100
	zooKeeper := zkrig.StartWith(b, zkrig.Options{Servers: 3, Config: []string{"forceSync=yes", "tickTime=2000"}})
	g := start(b, setup{mesos: simulate(b, 500), zooKeeper: zooKeeper, sessions: [3]time.Duration{session, session, session}, direct: true})
	for i := range apps {
		g.Group[0].Deploy(b, fmt.Sprint("/app", i), sleeper(instances))
	}
	tasks, worst, round := readTasks(b, g.Group[0]), map[string]time.Duration{}, 0
	note := func(unit string, d time.Duration) { worst[unit] = max(worst[unit], d) }

	for b.Loop() {
		old := g.Leader(b)
		g.awaitWitnesses(b, old)
		killed, removed, written := takeOver(b, g, old, round)
		g.Leader(b).AwaitReconciled(b)
		note("reconciled", time.Since(killed))
		note("removed", removed.Sub(killed))
		note("write", written.Sub(killed))
		old.Restart(b)
		g.awaitCandidates(b, len(g.Group))
		round++
	}
	if now := readTasks(b, g.Leader(b)); !slices.Equal(now, tasks) {
		b.Errorf("%d tasks have changed", len(difference(now, tasks)))
	}
	g.wantTasksIntact(b)
	b.ReportMetric(0, "ns/op")
	for unit, d := range worst {
		b.ReportMetric(float64(d.Milliseconds()), "ms-"+unit)
	}
}

// takeOver kills the leader just after a write, when its session has the longest to live.
func takeOver(b *testing.B, g *group, old *noderig.Member, round int) (killed, removed, written time.Time) {
	node := g.nodeOf(b, old)
	old.Must(b, http.MethodPut, fmt.Sprint("/v2/apps/before", round), sleeper(0))
	killed = time.Now()
	old.Kill()
	for {
		exists, changed, err := g.tree.Watch(patient(b), node)
		if must(b, err); !exists {
			break
		}
		await(b, "the node changes", changed)
	}
	removed = time.Now()
	noderig.Eventually(b, "a write is acknowledged", func() bool {
		response, err := g.Without(old)[0].Do(http.MethodPut, fmt.Sprint("/v2/apps/after", round), sleeper(0))
		return outcomeOf(b, response, err) == made
	})
	return killed, removed, time.Now()
}
