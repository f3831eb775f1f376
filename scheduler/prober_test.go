package scheduler_test

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// prober plays a member's checks, with one probe a second and no grace period.
type prober struct {
	address       string
	ticks         uint64
	wedged, blind bool
}

func (w *world) failsProbes(task model.Task) bool {
	return w.failing[task.ID] || w.behaviours[task.Info.GetCommand().GetValue()].Unhealthy
}

func (p *prober) round(w *world) {
	if p.ticks++; p.wedged || slices.Contains(w.mute, p.address) || p.ticks%4 != 0 {
		return
	}
	report := scheduler.Report{Member: p.address, Round: p.ticks}
	for token := range w.journal.Tokens() {
		if token.Member == p.address {
			report.Claims = append(report.Claims, token.Generation)
		}
	}
	for i := range w.journal.AllInstances() {
		if !i.Serving() {
			continue
		}
		task, found := w.master.Task(i.Tasks[0].ID)
		alive := found && !p.blind && !w.failsProbes(task)
		launch := scheduler.Launch{Instance: i.ID, Incarnation: i.Incarnation}
		if i.Confirmer == p.address {
			report.Opinions = append(report.Opinions, scheduler.Opinion{Launch: launch, Alive: alive})
		}
		if w.journal.Shard(state.ShardOf(i.RunID)).Member != p.address {
			continue
		}
		if i.Unready() && alive && w.journal.Service(i.RunID).Action != state.NoAction {
			report.Readiness = append(report.Readiness, scheduler.ReadinessVerdict{Launch: launch, Readiness: state.Readiness{Ready: true}})
		}
		for n, check := range w.journal.RunAt(i.RunID, i.Version).Probes {
			health := state.Health{LastSuccess: state.TimeOf(w.now)}
			if !alive {
				health = state.Health{Failures: min(i.Probes[n].Failures+1, max(1, check.MaxConsecutiveFailures)), Cause: "refused"}
			}
			report.Verdicts = append(report.Verdicts, scheduler.ProbeVerdict{Launch: launch, Probe: n, Health: health})
		}
	}
	w.step(report)
}
