package sim

import (
	"fmt"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// prober plays a member's checks: one round a second, with no grace period.
type prober struct {
	// view is the records as of the last round in which ZooKeeper was in reach.
	view                               *state.View
	round                              uint64
	wedgedUntil, blindUntil, heldUntil state.Time
}

func wedgeProber(p *process) {
	p.prober.wedgedUntil = p.w.now.Add(p.w.faultLength())
	p.w.note("prober wedged", fmt.Sprint(p, " for ", p.prober.wedgedUntil.Sub(p.w.now)))
}

// blindProber always strikes the same member, so that any second opinion is a true one.
func blindProber(w *world) {
	p := w.processes[w.number%uint64(len(w.processes))]
	p.prober.blindUntil = w.now.Add(w.faultLength())
	w.note("prober blinded", fmt.Sprint(p, " for ", p.prober.blindUntil.Sub(w.now)))
}

func (p *process) probe() {
	w := p.w
	p.after(w.stretched(time.Second), p.probe)
	if w.now >= p.noZK {
		p.prober.view = w.ledger.view()
	}
	if !p.elected && w.strikes(0.01) {
		p.main.nudge()
	}
	leader := w.leader()
	if p.dead || leader == nil || p.prober.view == nil || w.now < p.prober.wedgedUntil {
		return
	}
	p.prober.round++
	report := scheduler.Report{Member: p.address, Round: p.prober.round}
	for token := range p.prober.view.Tokens() {
		if token.Member == p.address {
			report.Claims = append(report.Claims, token.Generation)
		}
	}
	for instance := range p.prober.view.AllInstances() {
		if (len(instance.Probes) > 0 || instance.Unready()) && instance.Serving() {
			p.check(instance, &report)
		}
	}
	leader.after(max(w.upTo(w.weather.mesosLatency), p.prober.heldUntil.Sub(w.now)), func() { leader.tell(report) })
}

func (p *process) check(instance *state.Instance, report *scheduler.Report) {
	view, launch := p.prober.view, scheduler.Launch{Instance: instance.ID, Incarnation: instance.Incarnation}
	if instance.Confirmer == p.address {
		report.Opinions = append(report.Opinions, scheduler.Opinion{Launch: launch, Alive: p.finds(instance)})
	}
	if shard := view.Shard(state.ShardOf(instance.RunID)); shard == nil || shard.Member != p.address {
		return
	}
	if truth := p.w.mesos.truth(instance.Tasks[0].ID); instance.Unready() && p.w.now >= truth.readyAt && p.reaches(instance) {
		truth.ready = true
		report.Readiness = append(report.Readiness, scheduler.ReadinessVerdict{Launch: launch, Readiness: state.Readiness{Ready: true}})
	}
	for n, stored := range instance.Probes {
		health := state.Health{LastSuccess: p.clock()}
		if !p.finds(instance) {
			limit := view.RunAt(instance.RunID, instance.Version).Probes[n].MaxConsecutiveFailures
			health = state.Health{Failures: stored.Failures + 1, LastFailure: p.clock(), Cause: "refused"}
			if stored.Failures >= limit && (instance.Confirmer != "" || instance.Condemned != 0) {
				continue
			}
		}
		if health.Failures > 0 || !stored.Alive() {
			report.Verdicts = append(report.Verdicts, scheduler.ProbeVerdict{Launch: launch, Probe: n, Health: health})
		}
	}
}

// listens reports whether the instance's task could answer a member that is not blind.
func (c *cluster) listens(instance *state.Instance) bool {
	task, found := c.Task(instance.Tasks[0].ID)
	return found && task.State == mesos.TASK_RUNNING && !c.host(instance.Host).cut
}

func (p *process) reaches(instance *state.Instance) bool {
	return p.w.now >= p.prober.blindUntil && p.w.mesos.listens(instance)
}

// finds runs a health check, and adds the outcome to the task's history.
func (p *process) finds(instance *state.Instance) (alive bool) {
	switch truth := p.w.mesos.truth(instance.Tasks[0].ID); {
	case truth.sick || !p.w.mesos.listens(instance):
		truth.failed = true
	case p.w.now >= p.prober.blindUntil:
		truth.answered, alive = true, true
	case truth.blamed == 0:
		truth.blamed = p.w.now
	}
	return alive
}
