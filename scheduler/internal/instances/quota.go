package instances

import (
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// spreadTo is launchOnEach for agents that a daemon may be new to. No write makes a daemon
// grow, so this is where its quota holds. The slots that it has are always filled again.
func (r *Round) spreadTo(s *Service, run *spec.Run, n int, bare func(*offers.Agent) bool) {
	records := r.fleet.step.State
	if len(records.QuotasOver(s.ID)) == 0 {
		r.launchOnEach(s, run, n, bare)
		return
	}
	n -= r.launchOnEach(s, run, n, func(a *offers.Agent) bool { return r.fleet.slotOn(s, a) != nil && bare(a) })
	isNew := func(a *offers.Agent) bool { return r.fleet.slotOn(s, a) == nil }
	for agent := range r.round.Agents() {
		if isNew(agent) {
			// Until it runs somewhere, it holds one instance that it does not have.
			room, _ := records.Room(s.TargetRun)
			r.launchOnEach(s, run, min(n, room+count(len(s.byIndex) == 0)), isNew)
			return
		}
	}
}
