package instances

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// A round has only the agents that Mesos happens to offer together. This file remembers the others.

const (
	// scoutingTakes is how long all agents are given to be offered once that has been asked for.
	scoutingTakes = 5 * time.Second
	// scoutingLasts is how long after the asking those offers are relied on.
	scoutingLasts = 25 * time.Second
)

// Census is what offers have shown of the agents in this subscription.
type Census struct {
	// Seen is by agent id.
	Seen map[string]Sighting `json:",omitempty"`
	// Rooms has, by agent id, the latest for each role. They are kept only until RoomsUntil.
	Rooms      map[string][]room `json:",omitempty"`
	RoomsUntil state.Time        `json:",omitzero"`
}

// Sighting is an agent's latest offer, without its resources.
type Sighting struct {
	Agent *offers.Agent
	placement.Marks
}

type room struct {
	placement.Room
	At state.Time
}

// Sight notes an offer's agent.
func (f *Fleet) Sight(offer *offers.Offer) {
	if !f.config.Fair {
		return
	}
	if f.Seen == nil {
		f.Seen = map[string]Sighting{}
	}
	f.Seen[offer.Agent.ID] = Sighting{offer.Agent, placement.MarksOf(offer)}
}

// ForgetAgents is for a new subscription, which does not hear of those that were removed before it.
func (f *Fleet) ForgetAgents() { f.Census = Census{} }

// knownAgents returns, by id, those that have been offered or that run something of ours.
func (f *Fleet) knownAgents() []Sighting {
	known := f.sightings()
	offered := len(known)
	for id, a := range f.agents {
		if f.Seen[id].Agent == nil && slices.ContainsFunc(a.instances, func(i *Instance) bool { return i.Serving() && !i.Evacuating }) {
			known = append(known, Sighting{Agent: a.Agent})
		}
	}
	if len(known) > offered {
		slices.SortFunc(known, func(a, b Sighting) int { return strings.Compare(a.Agent.ID, b.Agent.ID) })
	}
	return known
}

// sightings returns all, by id. The same agents are seen round after round, so their order is kept.
func (f *Fleet) sightings() []Sighting {
	sorted := make([]Sighting, 0, len(f.Seen))
	for _, id := range f.seenOrder {
		if seen, still := f.Seen[id]; still {
			sorted = append(sorted, seen)
		}
	}
	if len(sorted) == len(f.Seen) {
		return sorted
	}
	f.seenOrder = slices.Sorted(maps.Keys(f.Seen))
	return f.sightings()
}

// suitable returns the known agents that a run could use if they had room. It returns none while its patterns are too slow.
func (f *Fleet) suitable(run *spec.Run, want placement.Want, known []Sighting) []*offers.Agent {
	agents := make([]*offers.Agent, 0, len(known))
	for _, seen := range known {
		if want.Accepts(seen.Marks) && f.step.State.Drain(seen.Agent.Hostname) == nil {
			agents = append(agents, seen.Agent)
		}
	}
	if !f.Sieve.Sift(run, agents...) {
		return nil
	}
	return slices.DeleteFunc(agents, func(a *offers.Agent) bool { return !f.Sieve.Suits(run, a) })
}

// scout asks for all of a role's offers, and keeps what is left of them. It returns when they will have come.
// A service whose scouting began before that time starts again.
func (f *Fleet) scout(s *Service, role string, notBefore state.Time) state.Time {
	now := f.step.Now
	if s.Scouting < max(1, notBefore, f.mesos.SubscribedAt) || now > min(s.Scouting.Add(scoutingLasts), f.RoomsUntil) {
		s.Scouting, f.RoomsUntil = now, now.Add(scoutingLasts)
		f.mesos.Revive(role)
	}
	return s.Scouting.Add(scoutingTakes)
}

func (r *Round) use(agentID string) {
	if r.fleet.Rooms == nil {
		return
	}
	if r.used == nil {
		r.used = map[string]bool{}
	}
	r.used[agentID] = true
}

// Close notes what the round has left, if anybody is scouting.
func (r *Round) Close() {
	f := r.fleet
	if f.step.Now > f.RoomsUntil {
		return
	}
	if f.Rooms == nil {
		f.Rooms = map[string][]room{}
	}
	for id, left := range r.round.Rooms() {
		// What an earlier offer to another role showed may have been used since.
		stale := func(other room) bool { return other.Role == left.Role || r.used[id] && other.At < f.step.Now }
		f.Rooms[id] = append(slices.DeleteFunc(f.Rooms[id], stale), room{left, f.step.Now})
	}
}

// roomOn returns what the agent has offered to a role since the service began to scout, or nil.
func (f *Fleet) roomOn(agentID string, s *Service, role string) *placement.Room {
	rooms := f.Rooms[agentID]
	for n := range rooms {
		if r := &rooms[n]; r.At >= s.Scouting && (r.Role == role || r.Role == "") {
			return &r.Room
		}
	}
	return nil
}

func (f *Fleet) forgetRooms() {
	if f.step.Now > f.RoomsUntil {
		f.Rooms, f.RoomsUntil = nil, 0
	}
}
