package instances

import (
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// This file says who comes first on a full cluster: those that mend, and those that room is kept for.

// claimLasts is how long room is kept for a launch that could be made. A backoff does not count.
const claimLasts = 30 * time.Second

// Fair reports whether the order of launches and the choice of agents follow this file and terms.go.
func (f *Fleet) Fair() bool { return f.config.Fair }

// Priority is that of the target, for all of the service's instances.
func (s *Service) Priority() int { return s.priority }

// rank follows a change of target from old, which may be nil.
func (f *Fleet) rank(s *Service, old *spec.Run) {
	if old != nil {
		f.priorities[s.priority]--
	}
	if s.priority = spec.DefaultPriority; s.TargetRun != nil {
		s.priority = s.TargetRun.Ext.Priority()
		f.priorities[s.priority]++
	}
}

// mending leaves out of a demand the slots that have never been filled.
func (s *Service) mending(d Demand) Demand {
	// Beside stand-ins the target has only its canaries, which must not wait for a stable version that fits nowhere.
	if d.Stable = min(d.Stable, s.vacant.len()); d.Stable == 0 {
		d.Target = min(d.Target, s.vacant.len())
	}
	return d
}

// Mends reports whether the service can use offers for repairs and replacements, and whether for anything else.
func (f *Fleet) Mends(s *Service) (mends, grows bool) {
	if !f.config.Fair || s.vacant.len()+s.fallen.len()+int(s.total.leaving) == 0 {
		return false, true
	}
	if s.mode.traits().inPlace {
		return s.total.undersized > 0, true
	}
	d := f.Demand(s)
	n := s.mending(d).Total()
	return n > 0, n == 0 || n < d.Total() && !s.mode.traits().perAgent
}

// Unmended reports whether the service still lacks a repair or a replacement that any offer could have served.
func (f *Fleet) Unmended(s *Service) bool {
	return !s.mode.traits().inPlace && s.mending(f.Demand(s)).Total() > 0
}

// freed reports whether the instance has ended, and left room that it does not keep reserved.
func (i *Instance) freed() bool { return i.Reservation == nil && !i.Retired && i.Idle() }

// awaitsSuccessor reports whether the instance has freed room, and its slot has yet to be filled again.
func (i *Instance) awaitsSuccessor() bool {
	if !i.freed() {
		return false
	}
	st := &i.service.byIndex[i.Index].standing
	return st.vacant || st.fallen
}

// claimsOn returns the claims to what instances have freed on an agent, which may be nil.
func (f *Fleet) claimsOn(a *agent) (claims []placement.Claim) {
	if a == nil || a.freed == 0 {
		return nil
	}
	for _, i := range a.sorted() {
		s := i.service
		if i.awaitsSuccessor() && f.step.Now < max(i.Since, s.DelayedUntil, s.StandInsUntil, f.mesos.SubscribedAt).Add(claimLasts) && f.Demand(s).Total() > 0 {
			claims = append(claims, placement.Claim{Run: i.run, Priority: s.priority})
		}
	}
	return claims
}

// bookings returns an agent's id for each instance that an eviction or a rebalance has found room for.
func bookings(s *state.Service) []string {
	if s.Rebalance.InProgress() && len(s.Rebalance.Agents) > 0 {
		return s.Rebalance.Agents
	}
	return s.Evictions.Clearing()
}

// noteBookings follows a change to the service's record.
func (f *Fleet) noteBookings(s *Service) {
	if len(bookings(s.Service)) > 0 {
		f.booked[s.ID] = s
	} else {
		delete(f.booked, s.ID)
	}
}

// bookedClaims returns the claims of bookings, by agent id.
func (f *Fleet) bookedClaims() map[string][]placement.Claim {
	claims := map[string][]placement.Claim{}
	for _, s := range matching(f.booked, func(s *Service) bool { return s.TargetRun != nil }) {
		run, _ := f.nextLaunches(s)
		for _, id := range bookings(s.Service) {
			claims[id] = append(claims[id], placement.Claim{Run: run, Priority: s.priority})
		}
	}
	return claims
}

// bookingLapses returns when to give up on booked room, or 0 while it is not due to be offered yet.
func (f *Fleet) bookingLapses(s *Service, due bool) state.Time {
	if !due {
		s.BookingDue = 0
		return 0
	}
	if s.BookingDue == 0 {
		s.BookingDue = f.step.Now
	}
	return max(s.BookingDue, f.mesos.SubscribedAt).Add(claimLasts)
}

// withoutOne returns a copy that has the id once less.
func withoutOne(ids []string, id string) []string {
	at := slices.Index(ids, id)
	return slices.Concat(ids[:at], ids[at+1:])
}

// claim tells the round what is kept for whom.
func (r *Round) claim() {
	f := r.fleet
	if !f.config.Fair || f.freed == 0 && len(f.booked) == 0 {
		return
	}
	booked := f.bookedClaims()
	r.round.Claim(func(agentID string) []placement.Claim {
		return append(f.claimsOn(f.agents[agentID]), booked[agentID]...)
	})
}

// slotFor returns a slot of the set, or nil if that is empty. One that has freed room on
// the agent goes first, so that what is kept for the others is what they have yet to use.
func (f *Fleet) slotFor(s *Service, set *slotSet, on *offers.Agent) *slot {
	first := s.first(set)
	if first == nil || !f.config.Fair {
		return first
	}
	var own *slot
	if a := f.agents[on.ID]; a != nil && a.freed > 0 {
		for _, i := range a.instances {
			if i.service != s || !i.awaitsSuccessor() {
				continue
			}
			if sl := s.byIndex[i.Index]; sl.standing.fallen == first.standing.fallen && sl.standing.dying == 0 && (own == nil || sl.index < own.index) {
				own = sl
			}
		}
	}
	if own != nil {
		return own
	}
	return first
}
