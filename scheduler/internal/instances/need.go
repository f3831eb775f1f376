package instances

import (
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Demand is what a service would launch if it had the offers.
type Demand struct {
	// Target and Stable fill vacant and new slots. The stable version stands in
	// where a canary or a pause keeps the target out.
	Target, Stable int `json:",omitempty"`
	// Successors of the target version join leaving instances.
	Successors int `json:",omitempty"`
	// Repairs of the stable version keep its capacity while the target is on trial.
	// Moves of it take instances off an agent while the rollout holds.
	Repairs, Moves int `json:",omitempty"`
}

// Total counts all of the launches.
func (d Demand) Total() int { return d.Target + d.Successors + d.standIns() }

func (d Demand) standIns() int { return d.Stable + d.Repairs + d.Moves }

// StandInsOnly reports whether there are launches, and all are of the stable version.
func (d Demand) StandInsOnly() bool { return d.standIns() > 0 && d.standIns() == d.Total() }

// Demand returns the service's demand as it is now.
func (f *Fleet) Demand(s *Service) (d Demand) {
	if s.TargetRun == nil || f.AwaitingAdoption() {
		return d
	}
	return s.mode.demand(f, s)
}

// slotDemand is the demand of a service that keeps its slots filled.
func (f *Fleet) slotDemand(s *Service) (d Demand) {
	room, allowance, growth := s.room(), s.allowance(), s.size()-len(s.byIndex)
	open := min(max(0, s.vacant.len()+s.fallen.len()+growth), room)
	if d.Repairs = s.fallen.len(); s.aiming.guarded && s.Rescaled && s.total.old > 0 && !s.mode.traits().perAgent {
		// A count that was raised during the trial is the old version's to meet, but for one slot if the trial has no other.
		d.Repairs += max(0, min(s.size(), s.Count)-len(s.byIndex)-count(s.cramped() && s.total.staying == 0))
	}
	d.Repairs = min(d.Repairs, open)
	d.Target = min(open-d.Repairs, allowance)
	d.Stable = open - d.Repairs - d.Target
	if f.Holds(s) || s.mode.traits().inPlace {
		return d
	}
	if s.holding() && s.Orders.Stable != nil {
		d.Moves = min(s.stranded.len(), room-open)
	}
	spare := room - open - d.Moves
	if s.mode.traits().perAgent && s.total.staying == 0 {
		// A vacancy may be on an agent that the target rules out, which is given up only once the target runs somewhere.
		spare = max(spare, min(1, room-d.Repairs))
	}
	if !s.paused() {
		d.Successors = min(s.unreplaced.len()+s.bereft.len(), spare, allowance-d.Target)
	}
	return d
}

// Need is everything about a service that decides whether it can use an offer. It is zero if it can use none.
type Need struct {
	Demand
	// Version is the target's.
	Version spec.Version
	// Role is the one that launches need offers for. FormerRole is another that its stable version or some of its reservations have.
	Role       string
	FormerRole string `json:",omitempty"`
	// Listens says that offers matter even without demand.
	Listens bool `json:",omitempty"`
	// Everywhere is the version to launch on every agent that lacks an instance, or 0.
	Everywhere spec.Version `json:",omitempty"`
	// Backoff says which of its launches must wait.
	Backoff backoff `json:",omitzero"`
	// Fresh counts the launches that do not wait for a reservation, where some may.
	Fresh int `json:",omitempty"`
	// Constrained counts the instances whose whereabouts constraints take into account.
	Constrained int `json:",omitempty"`
	// Sifting counts its versions whose patterns are still being matched.
	Sifting int `json:",omitempty"`
	// Resizing counts the reservations that are to grow or shrink.
	Resizing int `json:",omitempty"`
	// Neighbours changes with the hosts of the services that it is to be near or apart from.
	Neighbours uint64 `json:",omitempty"`
	// Occupying counts the instances that may keep an agent or a reservation from being used.
	Occupying occupancy `json:",omitzero"`
}

// backoff has the times until which the target and the stable version wait, or 0. All says that nothing else is wanted.
type backoff struct {
	Target, Stable state.Time `json:",omitempty"`
	All            bool       `json:",omitempty"`
}

// Ends returns when the first of the waits ends, or 0.
func (b backoff) Ends() state.Time { return state.Earliest(b.Target, b.Stable) }

func (f *Fleet) backoffOf(s *Service, need *Need) (b backoff) {
	standsIn := need.standIns() > 0 || need.Everywhere != 0 && need.Everywhere != s.Target
	launches := need.Target+need.Successors > 0 || need.Everywhere == s.Target || !standsIn
	if launches && f.delayed(s, s.TargetRun) {
		b.Target = s.DelayedUntil
	}
	if standsIn && f.delayed(s, s.Orders.Stable) {
		b.Stable = s.StandInsUntil
		if !s.canFallBack() {
			b.Stable = s.DelayedUntil
		}
	}
	if launches && f.waitsForSecret(s, s.TargetRun) {
		b.Target = never
	}
	if standsIn && f.waitsForSecret(s, s.Orders.Stable) {
		b.Stable = never
	}
	b.All = (!launches || b.Target != 0) && (!standsIn || b.Stable != 0)
	return b
}

type occupancy struct{ Alive, Placed, Slots int }

// Need returns the service's need as it is now.
func (f *Fleet) Need(s *Service) Need {
	if s.TargetRun == nil || f.AwaitingAdoption() {
		return Need{}
	}
	// Only an offer shows an unreachable instance its machine under a new agent id.
	need := Need{Demand: f.Demand(s), Version: s.Target, Role: s.TargetRun.Role, Listens: s.total.unreachableWithVolumes > 0 || s.Rebalance.InProgress()}
	if need.StandInsOnly() {
		need.Role = s.Orders.Stable.Role
	}
	if s.misfit.len() > 0 {
		s.needToResize(&need)
	}
	if need = s.mode.wants(s, need); need.Total() == 0 && !need.Listens {
		return Need{}
	}
	need.Sifting, need.Neighbours = f.Sieve.PendingVersions(s.ID), f.neighbourhood(s)
	need.Backoff = f.backoffOf(s, &need)
	if need.standIns() > 0 {
		need.reservedFor(s.Orders.Stable.Role)
	}
	for role, n := range s.awaited {
		if n > 0 {
			need.reservedFor(role)
		}
	}
	if len(s.TargetRun.Constraints) > 0 || (s.allowance() != unlimited || need.standIns() > 0) && len(s.Orders.Stable.Constraints) > 0 {
		need.Constrained = s.placed
	}
	if t := s.mode.traits(); t.perAgent || t.inPlace {
		need.Occupying = occupancy{s.alive, s.placed, len(s.byIndex)}
	}
	return need
}

func (n *Need) reservedFor(role string) {
	if role != n.Role {
		n.FormerRole = max(n.FormerRole, role)
	}
}

// MayFitMore reports whether an offer that was of no use before may be of use now.
// Mesos keeps declined offers back for minutes, so it has to be asked for them again.
func (n Need) MayFitMore(before Need) bool {
	asksOtherwise := n.Version != before.Version || n.Role != before.Role || n.Everywhere != before.Everywhere ||
		n.FormerRole != before.FormerRole && n.FormerRole != ""
	asksMore := n.Target > before.Target || n.Stable > before.Stable || n.Successors > before.Successors || n.Fresh > before.Fresh ||
		n.Repairs > before.Repairs || n.Moves > before.Moves
	released := n.Backoff.Target == 0 && before.Backoff.Target != 0 || n.Backoff.Stable == 0 && before.Backoff.Stable != 0
	// Even one instance more can matter: GROUP_BY may then want an agent that it has turned down.
	moved := n.Constrained != before.Constrained || n.Neighbours != before.Neighbours || n.Resizing != before.Resizing
	freed := n.Occupying.Alive < before.Occupying.Alive || n.Occupying.Placed < before.Occupying.Placed || n.Occupying.Slots < before.Occupying.Slots
	return asksOtherwise || asksMore || released || moved || freed || n.Sifting < before.Sifting
}

// TargetSaysWhere reports whether only agents that suit the target's constraints can be of use.
// Neither a reservation nor the stable version need be on one of those.
func (s *Service) TargetSaysWhere() bool {
	return !s.mode.traits().inPlace && s.allowance() == unlimited && !s.holding()
}
