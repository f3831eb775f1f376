package instances

import (
	"cmp"
	"container/heap"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// This file chooses whom to evict. It takes a quick look at every agent, for a price that
// cannot be beaten there, and works out the victims only where that is low enough.

const (
	// maxBatch bounds the instances that one eviction or rebalance finds room for at a time.
	maxBatch = 32
	// maxWorkedOut bounds the agents that are compared exactly for one instance, once one will do.
	maxWorkedOut = 50
)

// price is what room on one agent costs. The fields are in the order of their weight.
type price struct {
	// count is the number of victims, and priority the highest among them.
	count, priority int
	// silent means that the agent has not been offered, so that it is only presumed to have nothing free.
	silent bool
	// crowding is the number of the service's own instances there.
	crowding int
	agentID  string
}

func (p *price) compare(q *price) int {
	if order := cmp.Or(p.count-q.count, p.priority-q.priority, count(p.silent)-count(q.silent), p.crowding-q.crowding); order != 0 {
		return order
	}
	return strings.Compare(p.agentID, q.agentID)
}

// clearing is the way to make room for one instance on an agent.
type clearing struct {
	// price is a lower bound until it is worked out.
	price
	agent *agent
	// lack and ports are what has to come free.
	lack      placement.Size
	ports     []int
	workedOut bool
	victims   []*Instance
}

// victimSearch is for one batch of a service's instances. It changes no record.
type victimSearch struct {
	fleet   *Fleet
	service *Service
	run     *spec.Run
	want    placement.Want
	// spread also counts the instances that room has been found for, which are on planned.
	spread  *placement.Spread
	planned []*offers.Agent
	// mayGrow says that a daemon may take a new agent.
	mayGrow   bool
	clearings byPrice
	// number tells its profiles from those of earlier searches. tenants is scratch space.
	number  uint32
	tenants []tenant
}

type tenant struct {
	service *Service
	run     *spec.Run
}

// profile is all that one search's quick look needs of a service's instances of one version, close together.
type profile struct {
	run                 *spec.Run
	search              uint32
	priority            uint8
	outranked, retiring bool
	size                placement.Size
}

func (v *victimSearch) profileOf(t tenant) profile {
	return profile{t.run, v.number, uint8(t.service.priority), v.outranks(t), t.service.retiring > 0, placement.SizeOf(t.run)}
}

func (f *Fleet) searchVictims(s *Service, run *spec.Run) *victimSearch {
	f.searches++
	v := &victimSearch{number: f.searches, fleet: f, service: s, run: run, spread: f.spread(s, run)}
	v.want, v.spread.Terms = v.spread.Want(f.config.AcceptPolicy), f.terms(s, run)
	if v.want.NeedsOwnDisk() || !f.siftAgents(run) {
		return v
	}
	v.mayGrow = s.mode.traits().perAgent && f.quotaLeft(s) > 0
	booked, found := f.bookedClaims(), make([]clearing, 0, len(f.agents))
	v.clearings = make(byPrice, 0, len(f.agents))
	for id, a := range f.agents {
		found = append(found, clearing{price: price{agentID: id}, agent: a})
	}
	for n := range found {
		if c := &found[n]; booked[c.agentID] == nil && f.Sieve.Suits(run, c.agent.Agent) && v.measure(c) {
			v.clearings = append(v.clearings, c)
		}
	}
	v.clearings = slices.DeleteFunc(v.clearings, func(c *clearing) bool { return !v.estimate(c) })
	heap.Init(&v.clearings)
	return v
}

// siftAgents reports whether the run's patterns have been matched with all agents that have instances.
func (f *Fleet) siftAgents(run *spec.Run) bool {
	if !uses(run, spec.Like, spec.Unlike) {
		return true
	}
	agents := make([]*offers.Agent, 0, len(f.agents))
	for _, a := range f.agents {
		agents = append(agents, a.Agent)
	}
	slices.SortFunc(agents, func(a, b *offers.Agent) int { return strings.Compare(a.ID, b.ID) })
	return f.Sieve.Sift(run, agents...)
}

func (v *victimSearch) close() {
	for _, a := range v.planned {
		v.spread.Remove(a)
	}
	v.spread.Terms = placement.Terms{}
}

// measure finds out what the agent lacks, and reports whether the run could go there at all.
func (v *victimSearch) measure(c *clearing) (usable bool) {
	f, s, a := v.fleet, v.service, c.agent
	if s.mode.traits().perAgent {
		if sl := f.slotOn(s, a.Agent); sl == nil && !v.mayGrow || sl != nil && (!sl.standing.vacant || v.spread.On(a.ID) > 0) {
			return false
		}
	}
	room := f.roomOn(c.agentID, s, v.run.Role)
	if c.silent = room == nil; c.silent {
		seen := f.Seen[a.ID]
		// Without any offer, there is no telling what the operators make of the agent.
		if seen.Agent == nil && (f.config.OwnOperators || a.Region != "") {
			return false
		}
		room = &placement.Room{Marks: seen.Marks}
	}
	if c.lack, c.ports, usable = v.want.Lack(room); !usable {
		return false
	}
	return f.allowForClaims(s, v.want, f.claimsOn(a), &c.lack)
}

// allowForClaims adds to a lack what is kept for others. It reports whether they leave the fixed ports.
func (f *Fleet) allowForClaims(s *Service, want placement.Want, claims []placement.Claim, lack *placement.Size) bool {
	for _, claim := range claims {
		if !claim.Binds(s.ID, s.priority) {
			continue
		}
		if placement.TakesPort(claim.Run, want.FixedPorts()) {
			return false
		}
		for kind, amount := range placement.SizeOf(claim.Run) {
			lack[kind] += amount * int64(count(want.Size()[kind] > 0))
		}
	}
	return true
}

// estimate sets a price that the agent cannot beat, and reports whether room could be made there.
// It reads hardly any record, because there are too many.
func (v *victimSearch) estimate(c *clearing) bool {
	// A loop that does nothing else lets the processor fetch many instances at once.
	v.tenants = v.tenants[:0]
	for _, i := range c.agent.instances {
		v.tenants = append(v.tenants, tenant{i.service, i.run})
	}
	var all, largest placement.Size
	lowest, lowestAlone := spec.MaxPriority, -1
	for n, t := range v.tenants {
		p := &t.service.profile
		if p.search != v.number || p.run != t.run {
			*p = v.profileOf(t)
		}
		if i := c.agent.instances[n]; p.retiring && v.goesAnyway(i) {
			c.lack.Add(&p.size, -1)
			c.ports = slices.DeleteFunc(c.ports, func(port int) bool { return slices.Contains(i.Ports, port) })
			lowestAlone = spec.MinPriority
		} else if p.outranked {
			// short is negative unless this one covers the lack alone.
			var short int64
			for kind, amount := range &p.size {
				all[kind], largest[kind], short = all[kind]+amount, max(largest[kind], amount), short|(amount-c.lack[kind])
			}
			if lowest = min(lowest, int(p.priority)); (lowestAlone < 0 || int(p.priority) < lowestAlone) && short >= 0 {
				lowestAlone = int(p.priority)
			}
		}
	}
	c.crowding = v.spread.On(c.agentID)
	switch c.count = max(placement.AtLeast(&c.lack, &largest), min(len(c.ports), 1)); {
	case c.count == 0:
	case c.count == 1 && lowestAlone >= 0:
		c.priority = max(lowest, lowestAlone)
	default:
		c.count, c.priority = max(c.count, 2), lowest
	}
	return all.Covers(&c.lack)
}

// goesAnyway reports whether the instance is about to free its room for good.
func (v *victimSearch) goesAnyway(i *Instance) bool {
	return i.Retired && i.Reservation == nil && i.presence() == Dying && i.Kill != nil &&
		v.fleet.step.Now < i.Kill.Decided.Add(2*lookEvery) && v.want.Inherits(i.run, i.Unreserved)
}

// outranks is the part of evictable that needs no record.
func (v *victimSearch) outranks(t tenant) bool {
	return spec.Outranks(v.service.priority, t.service.priority) && !t.run.Resident()
}

// evictable spares what the service wants to be near, since it could not run without.
func (v *victimSearch) evictable(i *Instance) bool {
	return v.outranks(tenant{i.service, i.run}) && i.presence() == Active && i.service.TargetRun != nil && !v.fleet.Holds(i.service) &&
		v.want.Inherits(i.run, i.Unreserved) && !slices.Contains(v.service.near, i.RunID)
}

// workOut chooses the victims and sets the price, or reports that there are none that would do.
func (v *victimSearch) workOut(c *clearing) bool {
	type candidate struct {
		merit
		size placement.Size
	}
	var candidates []candidate
	lack, missing := c.lack, slices.Clone(c.ports)
	c.workedOut, c.victims, c.priority = true, nil, 0
	for _, i := range c.agent.instances {
		switch size := placement.SizeOf(i.run); {
		case i.unreachable() || i.leavesForMaintenance():
			return false
		case !v.evictable(i):
		case slices.ContainsFunc(i.Ports, func(port int) bool { return slices.Contains(c.ports, port) }):
			missing = slices.DeleteFunc(missing, func(port int) bool { return slices.Contains(i.Ports, port) })
			lack.Add(&size, -1)
			c.victims = append(c.victims, i)
		default:
			candidates = append(candidates, candidate{i.service.merit(i), size})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		if order := cmp.Or(a.instance.service.priority-b.instance.service.priority, slices.Compare(a.size[:], b.size[:])); order != 0 {
			return order
		}
		return compareMerit(a.merit, b.merit)
	})
	sizes := make([]placement.Size, len(candidates))
	for n := range candidates {
		sizes[n] = candidates[n].size
	}
	chosen, enough := placement.Fewest(lack, sizes)
	for _, n := range chosen {
		c.victims = append(c.victims, candidates[n].instance)
	}
	slices.SortFunc(c.victims, byID)
	for _, i := range c.victims {
		c.priority = max(c.priority, i.service.priority)
	}
	c.count, c.crowding = len(c.victims), v.spread.On(c.agent.ID)
	return enough && len(missing) == 0
}

// cheapest returns the best clearing for the next instance, or nil.
func (v *victimSearch) cheapest() (best *clearing) {
	var looked []*clearing
	for tries := 0; len(v.clearings) > 0; {
		c := v.clearings[0]
		if best != nil && (c.compare(&best.price) > 0 || tries >= maxWorkedOut) {
			break
		}
		// The next batch looks again at an agent that the constraints refuse now.
		if heap.Pop(&v.clearings); !v.spread.Admits(c.agent.Agent) {
			continue
		}
		if tries += count(!c.workedOut); !c.workedOut && !v.workOut(c) {
			continue
		}
		if looked = append(looked, c); best == nil || c.compare(&best.price) < 0 {
			best = c
		}
	}
	for _, c := range looked {
		if c != best {
			heap.Push(&v.clearings, c)
		}
	}
	return best
}

// take counts an instance on the agent of a clearing whose victims have been killed.
func (v *victimSearch) take(c *clearing) {
	v.spread.Add(c.agent.Agent)
	v.planned = append(v.planned, c.agent.Agent)
	if len(v.want.FixedPorts()) > 0 || v.service.mode.traits().perAgent {
		return
	}
	c.lack.Add(v.want.Size(), 1)
	for _, i := range c.victims {
		size := placement.SizeOf(i.run)
		c.lack.Add(&size, -1)
	}
	if v.workOut(c) {
		heap.Push(&v.clearings, c)
	}
}

// byPrice is a heap.
type byPrice []*clearing

func (h *byPrice) Len() int           { return len(*h) }
func (h *byPrice) Less(a, b int) bool { return (*h)[a].compare(&(*h)[b].price) < 0 }
func (h *byPrice) Swap(a, b int)      { (*h)[a], (*h)[b] = (*h)[b], (*h)[a] }
func (h *byPrice) Push(c any)         { *h = append(*h, c.(*clearing)) }

func (h *byPrice) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
