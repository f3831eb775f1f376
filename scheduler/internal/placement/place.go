package placement

import (
	"iter"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// usualCount is how many placements a search makes room for at first.
const usualCount = 128

// A search is one call of Place.
type search struct {
	round       *Round
	spread      *Spread
	requirement *requirement
	base        *base
	access      access
	order       spec.Placement
	only        map[string]bool
	placed      []Placement

	// rejected counts the bundles that the current sweep has dropped.
	rejected Counts
	// blocked says that GROUP_BY dropped some, which a later placement may undo.
	blocked bool
	// withheld says that claims have kept the run off some bundle, which other runs may take.
	withheld bool
}

// Place finds room for up to count new instances of the run, and adds them to the spread.
// Unless only is nil, it uses no agent whose id is missing there. tally may be nil.
// It places nothing while the run is pending in the sieve.
func (r *Round) Place(run *spec.Run, spread *Spread, count int, only map[string]bool, tally *Tally) []Placement {
	if count <= 0 || !r.sift(run) {
		return nil
	}
	spread.Follow(run)
	key := spread.requirement.baseKey(r.config.Accept)
	s := search{
		round: r, spread: spread, requirement: spread.requirement, base: r.base(key),
		access: key.access, order: run.Ext.Placement, only: only,
	}
	placed := 0
	for placed < count {
		rules := s.bestRules()
		n := s.fill(rules, count-placed)
		if placed += n; n == 0 || rules == s.requirement.hard {
			break
		}
	}
	tally.used(placed, r.config.Now)
	if placed < count {
		s.rejected.add(&s.pool(s.requirement.hard).refused)
		tally.unused(&s.rejected, r.config.Now)
		tally.claimed(s.withheld, r.config.Now)
		tally.declinedAs(s.base.ownReason)
		r.noteShort(spread)
	}
	return s.placed
}

// Agents yields the agents that the round has offers from, once for each of their roles.
func (r *Round) Agents() iter.Seq[*offers.Agent] {
	return func(yield func(*offers.Agent) bool) {
		for _, s := range r.bundles {
			if !yield(s.agent) {
				return
			}
		}
	}
}

func (r *Round) noteShort(spread *Spread) {
	if r.short == nil {
		r.short = map[string]*Spread{}
	}
	if role := spread.requirement.run.Role; r.short[role] == nil {
		r.short[role] = spread
	}
}

func (s *search) pool(r *rules) *pool { return s.base.pool(s.round, r, s.order, s.access) }

// bestRules adds each preference, in order, that still leaves room for an instance.
func (s *search) bestRules() *rules {
	best := s.requirement.hard
	for i := range s.requirement.run.Ext.Prefer {
		stricter := s.requirement.withPreference(best, i)
		p := s.pool(stricter)
		if !s.begin(p) {
			continue
		}
		if g, _ := s.next(p, stricter); g != nil {
			g.bundles.stepBack()
			p.groups.stepBack()
			best = stricter
		} else {
			s.remember(p)
		}
	}
	return best
}

// fill places instances until it has enough, or a whole sweep of the pool finds no more room.
func (s *search) fill(r *rules, count int) (placed int) {
	p := s.pool(r)
	for s.begin(p) {
		before := placed
		for g, bundle := s.next(p, r); g != nil; g, bundle = s.next(p, r) {
			if len(s.placed) == cap(s.placed) {
				s.placed = slices.Grow(s.placed, min(count-placed, max(placed, usualCount)))
			}
			s.placed = append(s.placed, s.take(bundle))
			s.spread.Add(bundle.agent)
			if placed++; placed == count {
				return placed
			}
			g.bundles.put(bundle, s.rank(g, bundle, true))
			p.groups.put(g, s.groupRank(p, r, g, true))
		}
		if !s.blocked || placed == before {
			s.remember(p)
			break
		}
	}
	return placed
}

// begin starts a sweep, unless the pool is known to have no room.
func (s *search) begin(p *pool) bool {
	if counts, known := p.noRoom(s.requirement.shape); known {
		s.rejected = counts
		return false
	}
	s.round.sweeps++
	s.rejected, s.blocked = Counts{}, false
	p.groups.begin()
	if s.order == spec.Binpack {
		p.groups.cursor = 0
	}
	return true
}

// remember spares other runs a sweep that failed for lack of resources alone.
func (s *search) remember(p *pool) {
	if s.rejected[offers.UnfulfilledConstraint] == 0 && !s.withheld {
		p.recordNoRoom(s.requirement.shape, s.rejected, s.access)
	}
}

// next returns the best bundle that has room, and its group, taking both out of the sweep.
func (s *search) next(p *pool, r *rules) (*group, *bundle) {
	for {
		g, ok := p.groups.next(func(g *group) int { return s.groupRank(p, r, g, false) })
		if !ok {
			return nil, nil
		}
		if g.sweep != s.round.sweeps {
			s.enter(g)
		}
		if c := r.refusal(g.agent(), true); c != nil {
			s.rejected[offers.UnfulfilledConstraint] += g.bundles.remaining()
			s.blocked = s.blocked || c.Operator == spec.GroupBy
		} else if bundle := s.nextIn(g, r); bundle != nil {
			return g, bundle
		}
	}
}

func (s *search) enter(g *group) {
	g.sweep = s.round.sweeps
	g.bundles.begin()
	if s.order != spec.Binpack {
		return
	}
	bundles, full := g.bundles.items, g.full[s.requirement.shape]
	for full < len(bundles)-1 && (s.round.capped(bundles[full]) || bundles[full].shortage(s.requirement, s.access) != offers.None) {
		full++
	}
	if g.bundles.cursor = full; full > 0 {
		if g.full == nil {
			g.full = map[shape]int{}
		}
		g.full[s.requirement.shape] = full
	}
}

func (s *search) nextIn(g *group, r *rules) *bundle {
	for {
		bundle, ok := g.bundles.next(func(b *bundle) int { return s.rank(g, b, false) })
		if !ok {
			return nil
		}
		switch reason := bundle.shortage(s.requirement, s.access); {
		case reason != offers.None:
			s.rejected[reason]++
		case s.round.capped(bundle):
		case r.refusal(bundle.agent, false) != nil || s.spread.hasDaemon(bundle.agent) || s.only != nil && !s.only[bundle.agent.ID] ||
			s.spread.unwelcome(bundle.agent) != "":
			s.rejected[offers.UnfulfilledConstraint]++
		case bundle.claims != nil && s.claimed(bundle):
		default:
			return bundle
		}
	}
}

func (r *Round) capped(s *bundle) bool {
	return r.config.MaxPerOffer > 0 && s.placed >= r.config.MaxPerOffer
}

func (s *Spread) hasDaemon(agent *offers.Agent) bool {
	return s.requirement.run.Ext.Daemon && s.On(agent.ID) > 0
}

// groupRank puts the emptiest group first, and then the one with the best score.
// used says that the group has just been given an instance.
func (s *search) groupRank(p *pool, r *rules, g *group, used bool) int {
	crowding := r.crowding(g.agent())
	return turnRank(crowding*s.round.tiers+g.tier-p.tier, used && crowding == 0)
}

// rank orders the bundles of a group. Those for bin packing are in order already.
func (s *search) rank(g *group, b *bundle, used bool) int {
	switch tier := b.tier - g.tier; {
	case s.order == spec.Spread:
		return s.spread.On(b.agent.ID)*s.round.tiers + tier
	case s.order != spec.Binpack:
		return turnRank(tier, used)
	case used:
		return again
	}
	return 0
}

func (s *search) take(bundle *bundle) Placement {
	var volumes []launch.Share
	if s.requirement.run.Resident() {
		volumes = bundle.takeDisks(s.requirement)
	}
	p := s.round.take(bundle, &bundle.stock, s.requirement, s.access)
	p.volumes, p.reserve = volumes, volumes != nil
	p.Unreserved = s.access&bundle.classes&reserved == 0
	if bundle.claims != nil {
		bundle.redeem(s.requirement.run.ID)
	}
	return p
}
