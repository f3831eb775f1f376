package instances

import (
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/rollout"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// This file adds to a run's constraints what only the fleet knows. Terms always hold. Wishes
// count on agents that are known and not on offer, so a service holds out for them only for a while.

const (
	holdOutFor = 10 * time.Second
	// holdOutRest is how long a service that has held out in vain takes what it is offered.
	holdOutRest = 2 * time.Minute
)

func uses(run *spec.Run, operators ...spec.Operator) bool {
	for n := range run.Constraints {
		if slices.Contains(operators, run.Constraints[n].Operator) {
			return true
		}
	}
	return false
}

// exclusive reports whether UNIQUE and MAX_PER are to count all versions, as they are where the target allows no extra instance.
func exclusive(run, target *spec.Run) bool {
	return uses(run, spec.Unique, spec.MaxPer) && !target.Ext.Daemon && rollout.Capacity(target, target.Instances).Ceiling <= target.Instances
}

// terms returns those for a launch of the run.
func (f *Fleet) terms(s *Service, run *spec.Run) placement.Terms {
	terms := placement.Terms{Priority: s.priority, Shares: f.config.Fair}
	if s.near != nil || s.apart != nil {
		terms.Unwelcome = unwelcome(s.near, s.apart, f.tenancy)
	}
	// Where one instance more has to run after all, it may have no other place to go.
	if f.config.Fair && exclusive(run, s.TargetRun) && s.cramped() {
		terms.Others = f.others(s, run)
	}
	return terms
}

// TermsIn returns the terms for a launch of a service's target, as far as the records tell them.
func TermsIn(view *state.View, target *spec.Run) placement.Terms {
	terms := placement.Terms{Shares: true}
	if near, apart := target.Near(), target.Apart(); near != nil || apart != nil {
		terms.Unwelcome = unwelcome(near, apart, tenancyIn(view, slices.Concat(near, apart)))
	}
	if exclusive(target, target) && rollout.Rolling(target, target.Instances, !target.Resident()).Ceiling <= target.Instances {
		terms.Others = placement.NewSpread(target)
		for i := range view.Instances(target.ID) {
			if i.Config != target.ConfigVersion && Placed(i) {
				terms.Others.Add(view.Agent(i.AgentID))
			}
		}
	}
	return terms
}

// others returns where the instances are that do not have the run's configuration.
func (f *Fleet) others(s *Service, run *spec.Run) *placement.Spread {
	if s.others == nil || s.othersThan != run.ConfigVersion {
		s.others, s.othersThan = placement.NewSpread(run), run.ConfigVersion
		for _, i := range f.instancesOf(s) {
			if i.Config != run.ConfigVersion && i.placed() {
				s.others.Add(i.agent.Agent)
			}
		}
	}
	return s.others
}

// place finds room for up to n instances of a run.
func (r *Round) place(s *Service, run *spec.Run, spread *placement.Spread, n int, only map[string]bool) (placed []placement.Placement) {
	f := r.fleet
	if s.othersThan != run.ConfigVersion {
		s.others = nil // It would miss the instances that are placed now.
	}
	switch spread.Terms = f.terms(s, run); {
	case s.Rebalance.InProgress() && len(s.Rebalance.Agents) > 0:
		placed = r.placeMoves(s, run, spread, n)
	case f.config.Fair && (len(run.Constraints) > 0 || len(f.neighbours) > 0) && only == nil:
		placed = r.placeAsWished(s, run, spread, n)
	default:
		placed = r.round.Place(run, spread, n, only, r.tally)
	}
	spread.Terms = placement.Terms{}
	return placed
}

func (r *Round) placeAsWished(s *Service, run *spec.Run, spread *placement.Spread, n int) []placement.Placement {
	now, terms := r.fleet.step.Now, spread.Terms
	// An instance that fails its checks is killed if its successor takes long.
	patient := (now < s.HoldOut || now >= s.HoldOut.Add(holdOutRest) || s.HoldOut == 0) && s.condemned.len() == 0
	wished := r.avoid(s, run, spread)
	if patient && uses(run, spec.GroupBy) {
		spread.Terms.Groups, wished = r.prospects(run, spread).groups, true
	}
	placed := r.round.Place(run, spread, n, nil, r.tally)
	switch spread.Terms = terms; {
	case len(placed) == n:
		if now < s.HoldOut {
			s.HoldOut = 0
		}
	case !wished:
	case !patient:
		placed = append(placed, r.round.Place(run, spread, n-len(placed), nil, r.tally)...)
	case r.round.Revisit(spread) && now >= s.HoldOut:
		s.HoldOut = now.Add(holdOutFor)
	}
	return placed
}

// avoid adds to the spread's terms the hosts that the run had better keep off, unless that leaves none. It reports whether it did.
func (r *Round) avoid(s *Service, run *spec.Run, spread *placement.Spread) bool {
	f, terms := r.fleet, spread.Terms
	shares, shunned := terms.Others == nil && exclusive(run, s.TargetRun), f.shunned(s, terms.Unwelcome)
	if shares {
		spread.Terms.Others = f.others(s, run)
	}
	if shunned != nil {
		spread.Terms.Unwelcome = shunned
	}
	if (shares || shunned != nil) && slices.ContainsFunc(r.prospects(run, spread).agents, spread.Admits) {
		return true
	}
	spread.Terms = terms
	return false
}

// prospects are the known agents that suit some constraints, and their number of values for each GROUP_BY.
type prospects struct {
	agents []*offers.Agent
	groups map[string]int
}

func (r *Round) prospects(run *spec.Run, spread *placement.Spread) prospects {
	want := spread.Want(r.fleet.config.AcceptPolicy)
	key := want.Key()
	if r.prospected == nil {
		r.known, r.prospected = r.fleet.knownAgents(), map[placement.WantKey]prospects{}
	}
	p, found := r.prospected[key]
	if !found {
		p.agents = r.fleet.suitable(run, want, r.known)
		p.groups = placement.Groups(run, p.agents)
		r.prospected[key] = p
	}
	return p
}
