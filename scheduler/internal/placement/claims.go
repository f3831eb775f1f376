package placement

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// A Claim keeps room on an agent for a service's next instance.
type Claim struct {
	// Run names the service, and says how much room.
	Run      *spec.Run
	Priority int
}

// Binds reports whether a service with this priority has to leave the room alone.
func (c Claim) Binds(id string, priority int) bool {
	return c.Run.ID != id && !spec.Outranks(priority, c.Priority)
}

// Claim marks what is kept on the agents. An offer that a claim keeps from a run is asked for again shortly.
func (r *Round) Claim(on func(agentID string) []Claim) {
	for _, b := range r.bundles {
		b.claims = on(b.agent.ID)
	}
}

// own returns the position of a claim of the service that covers the need, or -1.
func (b *bundle) own(id string, need *Size) int {
	return slices.IndexFunc(b.claims, func(c Claim) bool {
		if c.Run.ID != id {
			return false
		}
		size := SizeOf(c.Run)
		return size.shortage(need) == offers.None
	})
}

// withholds names what would be too little if the claims were met first. A service that has
// enough claimed itself yields only to those that outrank it, or two could block each other.
func (b *bundle) withholds(id string, priority int, need *Size, fixedPorts []int, a access) offers.Reason {
	free, entitled := b.free[a], b.own(id, need) >= 0
	for _, c := range b.claims {
		if !c.Binds(id, priority) || entitled && !spec.Outranks(c.Priority, priority) {
			continue
		}
		if TakesPort(c.Run, fixedPorts) {
			b.soon = true
			return offers.InsufficientPorts
		}
		for kind, amount := range SizeOf(c.Run) {
			free[kind] = max(0, free[kind]-amount)
		}
	}
	reason := free.shortage(need)
	b.soon = b.soon || reason != offers.None
	return reason
}

// TakesPort reports whether the run needs any of these host ports.
func TakesPort(run *spec.Run, ports []int) bool {
	return len(ports) > 0 && slices.ContainsFunc(run.Ports, func(p spec.Port) bool { return p.WantsHostPort && slices.Contains(ports, p.HostPort) })
}

// claimed reports whether claims keep the run off a bundle that has room for it.
func (s *search) claimed(b *bundle) bool {
	q := s.requirement
	reason := b.withholds(q.run.ID, s.spread.Terms.Priority, &q.shape.need, q.fixedPorts, s.access)
	if reason != offers.None {
		s.rejected[reason]++
		s.withheld = true
	}
	return reason != offers.None
}

// redeem ends a claim of the run's service on a bundle that it has been placed on.
func (b *bundle) redeem(id string) {
	if at := b.own(id, &Size{}); at >= 0 {
		b.claims = slices.Concat(b.claims[:at], b.claims[at+1:])
	}
}
