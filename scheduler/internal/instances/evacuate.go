package instances

import (
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Evacuate starts or stops moving instances off an agent, for the reason given. It returns
// how many are still there, apart from those that belong to it, and whether any cannot move.
func (f *Fleet) Evacuate(agentID string, now bool, why string) (remaining int, immovable bool) {
	for _, i := range f.agents[agentID].sorted() {
		if i.presence() > Dying || i.service.mode.traits().perAgent {
			continue
		}
		remaining++
		immovable = immovable || i.Reservation != nil
		if moving := now && i.Reservation == nil && i.Part == nil; moving != i.Evacuating && i.Kill == nil {
			if moving {
				f.step.Notice(news.EvacuationStarted, i.ID, i.Host, why)
			}
			f.update(i, func(next *state.Instance) { next.Evacuating = moving })
		}
	}
	return remaining, immovable
}

// EndEvacuation lets all that is still on the agent stay.
func (f *Fleet) EndEvacuation(agentID string) {
	for _, i := range f.agents[agentID].sorted() {
		if i.Evacuating {
			f.update(i, func(next *state.Instance) { next.Evacuating = false })
		}
	}
}

// EvacuatingAgents returns the ids of the agents that instances are moving off.
func (f *Fleet) EvacuatingAgents() map[string]bool {
	ids := map[string]bool{}
	for _, i := range f.instances {
		if i.Evacuating {
			ids[i.AgentID] = true
		}
	}
	return ids
}
