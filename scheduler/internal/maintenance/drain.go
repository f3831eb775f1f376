package maintenance

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Drain starts to empty a host, unless that has been done before.
func (s *Schedule) Drain(host, author string) {
	if s.step.State.Drain(host) == nil {
		s.step.Put(&state.Drain{Host: host, Since: s.step.Now, Author: author})
		s.watchDrains()
	}
}

// Undrain lets what is still on a host stay, and reports whether it was drained.
func (s *Schedule) Undrain(host string) bool {
	drain := s.step.State.Drain(host)
	if drain == nil {
		return false
	}
	s.step.Remove(drain)
	for _, agentID := range s.fleet.AgentsOn(func(other string) bool { return other == host }) {
		if _, planned := s.Windows[agentID]; planned {
			s.watchWindow(agentID)
		} else {
			s.fleet.EndEvacuation(agentID)
		}
	}
	return true
}

func (s *Schedule) drained(agentID string) bool {
	agent := s.step.State.Agent(agentID)
	return agent != nil && s.step.State.Drain(agent.Hostname) != nil
}

// watchDrains runs at each tick, since an instance can also come back to a host, or be adopted there.
func (s *Schedule) watchDrains() {
	if s.step.State.NumDrains() == 0 {
		return
	}
	for _, agentID := range s.fleet.AgentsOn(func(host string) bool { return s.step.State.Drain(host) != nil }) {
		s.fleet.Evacuate(agentID, true, "its host is being drained")
	}
}

// MarkDrained returns the offers with those of drained hosts declined. It changes none of its argument.
func (s *Schedule) MarkDrained(offered []*offers.Offer) []*offers.Offer {
	if s.step.State.NumDrains() == 0 {
		return offered
	}
	marked := slices.Clone(offered)
	for n, offer := range marked {
		if s.step.State.Drain(offer.Agent.Hostname) != nil {
			marked[n] = new(*offer)
			marked[n].DeclineAs(offers.Drained, offers.AgentMaintenance)
		}
	}
	return marked
}
