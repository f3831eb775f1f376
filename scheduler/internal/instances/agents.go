package instances

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// agent is an Agent record with the instances on it, in no particular order.
type agent struct {
	*offers.Agent
	instances []*Instance
	// freed counts those that have ended and may have a claim.
	freed int
}

// sorted returns a copy of the agent's instances that is safe to change them through.
func (a *agent) sorted() []*Instance {
	if a == nil {
		return nil
	}
	return slices.SortedFunc(slices.Values(a.instances), byID)
}

func (f *Fleet) board(i *Instance) {
	a := f.agents[i.AgentID]
	if a == nil {
		a = &agent{Agent: f.step.State.Agent(i.AgentID)}
		f.agents[i.AgentID] = a
	}
	i.agent, i.agentPos = a, int32(len(a.instances))
	a.instances = append(a.instances, i)
}

// storeAgent makes sure that the agent has a record, which an instance must then name.
func (f *Fleet) storeAgent(offered *offers.Agent) {
	if f.agents[offered.ID] == nil {
		f.step.Put((*state.Agent)(offered))
		f.agents[offered.ID] = &agent{Agent: offered}
	}
}

// RefreshAgent follows an agent that was restarted with other attributes.
func (f *Fleet) RefreshAgent(offered *offers.Agent) {
	a := f.agents[offered.ID]
	if a == nil || a.Equal(offered) {
		return
	}
	f.step.Put((*state.Agent)(offered))
	a.Agent = offered
	for _, i := range a.instances {
		i.service.spreads, i.service.others = nil, nil
	}
}

func (f *Fleet) dropAgent(a *agent) {
	f.step.Remove((*state.Agent)(a.Agent))
	delete(f.agents, a.ID)
}

// leave takes an instance off its agent, and reports whether that was the last one.
func (i *Instance) leave() (agentUnused bool) {
	a := i.agent
	last := a.instances[len(a.instances)-1]
	a.instances[i.agentPos], last.agentPos = last, i.agentPos
	a.instances = slices.Delete(a.instances, len(a.instances)-1, len(a.instances))
	return len(a.instances) == 0
}

// Uses reports whether any instance is on the agent.
func (f *Fleet) Uses(agentID string) bool { return f.agents[agentID] != nil }

// AgentsOn returns the ids of the agents with instances whose hostnames pass the test, in order.
func (f *Fleet) AgentsOn(test func(host string) bool) (ids []string) {
	for _, a := range matching(f.agents, func(a *agent) bool { return test(a.Hostname) }) {
		ids = append(ids, a.ID)
	}
	return ids
}

// AgentRemoved frees the slots that were kept for the agent, and finds out whether its volumes are gone.
func (f *Fleet) AgentRemoved(id string) {
	delete(f.Seen, id)
	delete(f.Rooms, id)
	for _, i := range f.agents[id].sorted() {
		if i.vacated() {
			f.drop(i)
		} else {
			f.checkAgent(i)
		}
	}
}

// vacated reports whether the instance has ended and only keeps a slot for its agent.
func (i *Instance) vacated() bool {
	return i.service.mode.traits().perAgent && i.Idle() && i.Reservation == nil
}

func (f *Fleet) dropVacated(s *Service) {
	if !s.mode.traits().perAgent {
		return
	}
	for _, i := range f.instancesOf(s) {
		if i.vacated() {
			f.drop(i)
		}
	}
}
