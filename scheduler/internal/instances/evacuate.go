package instances

import (
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// startMove has an instance replaced elsewhere, its successor first as far as the upgrade strategy allows.
func (f *Fleet) startMove(i *Instance, cause state.MoveCause, why string) {
	f.step.Notice(news.EvacuationStarted, i.ID, i.Host, why)
	f.update(i, func(next *state.Instance) { next.Evacuating, next.Move = true, cause })
}

func (f *Fleet) stopMove(i *Instance) {
	f.update(i, func(next *state.Instance) { next.Evacuating, next.Move = false, 0 })
}

func (f *Fleet) finishMove(i *Instance) {
	if i.balancing() {
		f.editRebalance(i.service, func(r *state.Rebalance) { r.Moved++ })
	}
	f.kill(i, i.Move.KillReason())
}

func (i *Instance) leavesForMaintenance() bool { return i.Evacuating && i.Move == state.ForMaintenance }

// Evacuate starts or stops moving instances off an agent, for the reason given. It returns
// how many are still there, apart from those that belong to it, and whether any cannot move.
func (f *Fleet) Evacuate(agentID string, now bool, why string) (remaining int, immovable bool) {
	for _, i := range f.agents[agentID].sorted() {
		if i.presence() > Dying || i.service.mode.traits().perAgent {
			continue
		}
		remaining++
		immovable = immovable || i.Reservation != nil
		switch moving := now && i.Reservation == nil && i.Part == nil; {
		case moving == i.leavesForMaintenance() || i.Kill != nil:
		case moving:
			f.startMove(i, state.ForMaintenance, why)
		default:
			f.stopMove(i)
		}
	}
	return remaining, immovable
}

// EndEvacuation lets all that is still on the agent stay.
func (f *Fleet) EndEvacuation(agentID string) {
	for _, i := range f.agents[agentID].sorted() {
		if i.leavesForMaintenance() {
			f.stopMove(i)
		}
	}
}

// EvacuatingAgents returns the ids of the agents that instances are moving off.
func (f *Fleet) EvacuatingAgents() map[string]bool {
	ids := map[string]bool{}
	if f.evacuating == 0 {
		return ids
	}
	for _, i := range f.instances {
		if i.leavesForMaintenance() {
			ids[i.AgentID] = true
		}
	}
	return ids
}
