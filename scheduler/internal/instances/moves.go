package instances

import (
	"cmp"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/rollout"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// This file chooses the moves of a rebalance. Each leaves the spread strictly better, so they come to an end.

// maxStuck bounds the kinds of host that one batch tries in vain to relieve.
const maxStuck = 64

type move struct {
	instance *Instance
	to       *offers.Agent
}

// load is how bad a place is for one more instance. The fields are in the order of their weight.
type load struct{ misplaced, inGroup, onAgent int }

func (l load) compare(m load) int {
	return cmp.Or(l.misplaced-m.misplaced, l.inGroup-m.inGroup, l.onAgent-m.onAgent)
}

// destination is an agent that has been offered with room for at least one instance.
type destination struct {
	agent *offers.Agent
	// lack is what it lacks for the next instance.
	lack placement.Size
}

type movePlan struct {
	fleet   *Fleet
	service *Service
	want    placement.Want
	// after is where the instances will be. meanwhile has both those that move and their successors, as constraints will.
	after, meanwhile *placement.Spread
	destinations     []*destination
	// sources are the instances of each agent, the most expendable first.
	sources [][]*Instance
}

// chooseMoves returns as many as the upgrade strategy allows at once. It returns false while the patterns are too slow.
func (f *Fleet) chooseMoves(s *Service) (moves []move, sifted bool) {
	run, instances := s.TargetRun, slices.DeleteFunc(f.instancesOf(s), func(i *Instance) bool { return i.presence() != Active })
	p := &movePlan{fleet: f, service: s, after: placement.NewSpread(run), meanwhile: placement.NewSpread(run)}
	p.want, p.meanwhile.Terms = p.after.Want(f.config.AcceptPolicy), f.terms(s, run)
	if p.findDestinations(); !f.Sieve.Sift(run, agentsOf(instances)...) {
		return nil, false
	}
	slices.SortFunc(instances, s.expendable)
	position := map[*agent]int{}
	for _, i := range instances {
		p.after.Add(i.agent.Agent)
		p.meanwhile.Add(i.agent.Agent)
		if _, known := position[i.agent]; !known {
			position[i.agent], p.sources = len(p.sources), append(p.sources, nil)
		}
		p.sources[position[i.agent]] = append(p.sources[position[i.agent]], i)
	}
	bounds := rollout.Rolling(run, s.size(), true)
	batch := min(maxBatch, cmp.Or(bounds.Ceiling-s.size(), s.size()-bounds.Floor))
	for stuck := map[sourceKind]bool{}; len(moves) < batch && len(stuck) < maxStuck; {
		source := p.worst(stuck)
		if source == nil {
			break
		}
		i := (*source)[0]
		if to := p.relieve(i.agent.Agent); to != nil {
			*source, moves = (*source)[1:], append(moves, move{i, to})
		} else {
			stuck[p.kindOf(i.agent.Agent)] = true
		}
	}
	return moves, true
}

func (p *movePlan) findDestinations() {
	f, s := p.fleet, p.service
	booked, shunned := f.bookedClaims(), f.shunned(s, nil)
	for _, a := range f.suitable(s.TargetRun, p.want, f.knownAgents()) {
		room := f.roomOn(a.ID, s, s.TargetRun.Role)
		if room == nil || shunned != nil && shunned(a) != "" {
			continue
		}
		lack, ports, usable := p.want.Lack(room)
		if usable && len(ports) == 0 && f.allowForClaims(s, p.want, append(f.claimsOn(f.agents[a.ID]), booked[a.ID]...), &lack) && lack.None() {
			p.destinations = append(p.destinations, &destination{a, lack})
		}
	}
}

func (p *movePlan) loadOn(a *offers.Agent) load {
	unwelcome := p.meanwhile.Terms.Unwelcome
	return load{count(unwelcome != nil && unwelcome(a) != ""), p.after.Crowding(a), p.after.On(a.ID)}
}

// sourceKind is equal for agents of which none can be relieved if the fullest cannot.
type sourceKind struct {
	group     string
	preferred int
}

func (p *movePlan) kindOf(a *offers.Agent) sourceKind {
	run := p.service.TargetRun
	return sourceKind{placement.Group(run, a), p.fleet.Sieve.Preferred(run, a)}
}

// worst returns the instances of the agent with the highest load, or nil.
func (p *movePlan) worst(stuck map[sourceKind]bool) (worst *[]*Instance) {
	var highest load
	for n, instances := range p.sources {
		if len(instances) == 0 {
			continue
		}
		a := instances[0].agent.Agent
		if l := p.loadOn(a); l.compare(highest) > 0 && !stuck[p.kindOf(a)] {
			worst, highest = &p.sources[n], l
		}
	}
	return worst
}

// relieve plans the move of one instance off an agent, and returns where to, or nil. It gives up no preference.
func (p *movePlan) relieve(from *offers.Agent) *offers.Agent {
	p.after.Remove(from)
	var best *destination
	lowest, preferred := p.loadOn(from), p.kindOf(from).preferred
	for _, d := range p.destinations {
		if l := p.loadOn(d.agent); l.compare(lowest) < 0 && d.lack.None() && p.meanwhile.Admits(d.agent) && p.kindOf(d.agent).preferred >= preferred {
			best, lowest = d, l
		}
	}
	if best == nil {
		p.after.Add(from)
		return nil
	}
	p.after.Add(best.agent)
	p.meanwhile.Add(best.agent)
	if best.lack.Add(p.want.Size(), 1); len(p.want.FixedPorts()) > 0 {
		best.lack[offers.Ports] = 1
	}
	return best.agent
}
