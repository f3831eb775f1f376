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

// BenchmarkTakeover kills the leader of 10,000 instances, at the default session
// timeout. Each figure is the worst of the rounds, in milliseconds:
//
//	write-past-timeout       the first write acknowledged through a standby, less the timeout
//	expiry-past-timeout      ZooKeeper's share of that: it rounds an expiry up to its tick
//	write-after-expiry       the members' share
//	reconciled-after-expiry  until Mesos has confirmed every task, and safe mode has lifted
//
// ZooKeeper's stock tick is 2 s. Run it with -benchtime 8x, which covers a whole tick.
func BenchmarkTakeover(b *testing.B) {
	for _, tick := range []time.Duration{200 * time.Millisecond, 2 * time.Second} {
		b.Run(fmt.Sprint("tick=", tick), func(b *testing.B) { benchmarkTakeover(b, tick) })
	}
}

func benchmarkTakeover(b *testing.B, tick time.Duration) {
	const session, apps, instances, phases = zkconn.DefaultSessionTimeout, 100, 100, 8
	zooKeeper := zkrig.StartWith(b, zkrig.Options{Servers: 3, Config: []string{"forceSync=yes", fmt.Sprint("tickTime=", tick.Milliseconds())}})
	g := start(b, setup{mesos: simulate(b, 500), zooKeeper: zooKeeper, sessions: [3]time.Duration{session, session, session}, direct: true})
	for i := range apps {
		g.Group[0].Deploy(b, fmt.Sprint("/app", i), sleeper(instances))
	}
	tasks, worst, round := readTasks(b, g.Group[0]), map[string]time.Duration{}, 0
	note := func(unit string, d time.Duration) { worst[unit] = max(worst[unit], d) }

	for b.Loop() {
		old := g.Leader(b)
		// Expiries fall on ticks, so the rounds would otherwise all begin at the same point of one.
		time.Sleep(time.Until(time.Now().Truncate(tick).Add(tick + tick*time.Duration(round%phases)/phases)))
		killed, expired, written := takeOver(b, g, old, round)
		g.Leader(b).AwaitReconciled(b)
		note("reconciled-after-expiry", time.Since(expired))
		note("write-past-timeout", written.Sub(killed)-session)
		note("expiry-past-timeout", expired.Sub(killed)-session)
		note("write-after-expiry", written.Sub(expired))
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
func takeOver(b *testing.B, g *group, old *noderig.Member, round int) (killed, expired, written time.Time) {
	_, gone, err := g.tree.Watch(patient(b), g.nodeOf(b, old))
	must(b, err)
	old.Must(b, http.MethodPut, fmt.Sprint("/v2/apps/before", round), sleeper(0))
	killed = time.Now()
	old.Kill()
	await(b, "the session expires", gone)
	expired = time.Now()
	noderig.Eventually(b, "a write is acknowledged", func() bool {
		response, err := g.Without(old)[0].Do(http.MethodPut, fmt.Sprint("/v2/apps/after", round), sleeper(0))
		return outcomeOf(b, response, err) == made
	})
	return killed, expired, time.Now()
}
