package sim

import (
	"fmt"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// coincidences are faults that do harm only when they come together, which chance alone arranges too seldom.
var coincidences = []fault{failOverDuringALaunch, failOverBesideStrays, handOverAfterAJump, holdBackReports}

// slowReturn is longer than the shortest launch timeout and the wait for unknown tasks, and shorter than the master's patience.
const slowReturn = 27 * time.Second

// failOverWithout has every agent return at once to the new master, but for one.
func failOverWithout(w *world, slowAgent string) {
	if w.calmSince != 0 {
		return
	}
	w.note("failover with a slow agent", slowAgent)
	w.mesos.Failover(func(agent string) time.Duration { return time.Duration(one(agent == slowAgent)) * slowReturn })
}

func failOverDuringALaunch(w *world) {
	w.mesos.atNextLaunch = func(agent string) { w.after(0, func() { failOverWithout(w, agent) }) }
}

func failOverBesideStrays(w *world) {
	launchUnknownTasks(w)
	w.after(3*time.Second, func() { failOverWithout(w, pick(w.dice, w.mesos.hosts...).agent) })
}

// handOverAfterAJump starts the timers of a partition, so that the next leader has some to inherit.
func handOverAfterAJump(w *world) {
	onHost("agent partitioned", func(c *cluster, h *host) { c.isolate(h, c.Partition) })(w)
	w.after(time.Second, func() { moveClocks(w, time.Hour) })
	w.after(3*time.Second, func() {
		if t := w.leader(); t != nil && w.calmSince == 0 {
			t.die("handover", 0)
		}
	})
}

// holdBackReports has a member's verdicts on a sick task arrive late, when its shards may be another's.
func holdBackReports(w *world) {
	for instance := range w.ledger.state.AllInstances() {
		shard := w.ledger.state.Shard(state.ShardOf(instance.RunID))
		for _, p := range w.processes {
			if len(instance.Probes) > 0 && instance.Serving() && shard != nil && shard.Member == p.address {
				p.prober.heldUntil = w.now.Add(w.upTo(45 * time.Second))
				w.note("reports held back", fmt.Sprint(p, " for ", p.prober.heldUntil.Sub(w.now)))
				sicken(w.mesos, instance.Tasks[0].ID)
				return
			}
		}
	}
}
