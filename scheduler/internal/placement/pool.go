package placement

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Whatever cannot change during a round is judged once, for all runs that ask the same:
// a base applies role and policy to the bundles, and a pool applies constraints to a base.

type baseKey struct {
	role     string
	access   access
	remote   bool
	scarcity scarcity
	daemon   bool
}

type base struct {
	bundles   []*bundle
	refused   Counts
	ownReason string                          // an operator's, for the last bundle that was refused with one
	byValue   map[string]map[string][]*bundle // by field, then value; built when first needed
	pools     map[poolKey]*pool
}

type poolKey struct {
	rules string
	order spec.Placement
}

type pool struct {
	groups  ring[*group]
	bundles []*bundle
	refused Counts // the round's other bundles
	tier    int    // the best of its bundles

	// Resources only shrink, so these stay true. No bundle has more than ceiling,
	// which is nil until a run has found no room; hopeless shapes fit no bundle.
	ceiling  *amounts
	hopeless map[shape]*Counts
}

// A group is the bundles of a pool whose agents agree on the fields that the rules group by.
// Where scores come first, they also have one tier.
type group struct {
	bundles ring[*bundle]
	tier    int // the best of its bundles
	sweep   int // the last that began a pass over bundles
	// full is, for bin packing, how many bundles at the front have no room for a shape.
	full map[shape]int
}

func (q *requirement) baseKey(policy spec.AcceptPolicy) baseKey {
	return baseKey{role: q.run.Role, access: accessOf(q.run, policy), remote: q.remote, scarcity: q.scarcity, daemon: q.run.Ext.Daemon}
}

func (k baseKey) refusal(s *bundle) offers.Reason {
	switch {
	case k.wrongRole(s):
		return offers.UnfulfilledRole
	case k.tooRemote(s):
		return offers.UnfulfilledConstraint
	case s.declined(k.daemon):
		return s.marks.Decline
	case k.tooScarce(s):
		return offers.DeclinedScarceResources
	}
	return offers.None
}

// declined takes whether the launch belongs to the bundle's agent, and so could go nowhere else.
func (s *bundle) declined(belongs bool) bool {
	return s.marks.Decline != offers.None && (!belongs || s.marks.OwnReason != offers.Drained)
}

func (k baseKey) wrongRole(s *bundle) bool { return !s.serves(k.role) || s.classes&k.access == 0 }

func (k baseKey) tooRemote(s *bundle) bool { return s.marks.Remote && !k.remote }

func (k baseKey) tooScarce(s *bundle) bool {
	return k.scarcity != avoidNothing && s.marks.Scarce || k.scarcity == avoidGPUs && s.hasGPUs
}

func (r *Round) base(key baseKey) *base {
	if b := r.bases[key]; b != nil {
		return b
	}
	b := &base{bundles: make([]*bundle, 0, len(r.bundles)), pools: map[poolKey]*pool{}}
	for _, s := range r.bundles {
		if !s.serves(key.role) {
			continue // it was never on offer to these runs, so it is not counted against them
		}
		if reason := key.refusal(s); reason != offers.None {
			b.refused[reason]++
			if reason == s.marks.Decline {
				b.ownReason = cmp.Or(s.marks.OwnReason, b.ownReason)
			}
		} else {
			b.bundles = append(b.bundles, s)
		}
	}
	if r.bases == nil {
		r.bases = map[baseKey]*base{}
	}
	r.bases[key] = b
	return b
}

func (b *base) pool(round *Round, r *rules, order spec.Placement, a access) *pool {
	key := poolKey{rules: r.key, order: order}
	if p := b.pools[key]; p != nil {
		return p
	}
	from, constraints := round.candidates(b, r.constraints), r.constraints
	if r.parent != nil {
		if looser := b.pool(round, r.parent, order, a).bundles; len(looser) <= len(from) {
			from, constraints = looser, constraints[len(constraints)-1:]
		}
	}
	p := &pool{bundles: round.passing(from, constraints), refused: b.refused}
	p.refused[offers.UnfulfilledConstraint] += len(b.bundles) - len(p.bundles)
	if order == spec.Binpack {
		slices.SortStableFunc(p.bundles, func(x, y *bundle) int {
			return cmp.Or(cmp.Compare(x.tier, y.tier),
				cmp.Compare(x.free[a][offers.CPUs], y.free[a][offers.CPUs]), cmp.Compare(x.free[a][offers.Mem], y.free[a][offers.Mem]))
		})
	}
	// Scores come after GROUP_BY and the spread label, and before all else.
	byTier := order != spec.Spread && !slices.ContainsFunc(r.counted, func(c counted) bool { return c.Operator == spec.GroupBy }) &&
		slices.ContainsFunc(p.bundles, func(s *bundle) bool { return s.tier != p.bundles[0].tier })
	p.groups.items = groupBundles(p.bundles, r.grouping, byTier)
	p.settleTiers()
	b.pools[key] = p
	return p
}

func (b *base) index(field string) map[string][]*bundle {
	if index := b.byValue[field]; index != nil {
		return index
	}
	index := map[string][]*bundle{}
	for _, s := range b.bundles {
		if value, ok := fieldValue(s.agent, field); ok {
			index[value] = append(index[value], s)
		}
	}
	if b.byValue == nil {
		b.byValue = map[string]map[string][]*bundle{}
	}
	b.byValue[field] = index
	return index
}

func groupBundles(bundles []*bundle, fields []string, byTier bool) []*group {
	if len(fields) == 0 && !byTier && len(bundles) > 0 {
		return []*group{{bundles: ring[*bundle]{items: bundles}}}
	}
	var groups []*group
	var key []byte
	byKey := map[string]*group{}
	for _, s := range bundles {
		if key = key[:0]; byTier {
			key = append(strconv.AppendInt(key, int64(s.tier), 10), ' ')
		}
		for _, field := range fields {
			value, _ := fieldValue(s.agent, field)
			key = append(append(strconv.AppendInt(key, int64(len(value)), 10), ':'), value...)
		}
		g := byKey[string(key)]
		if g == nil {
			g = &group{}
			byKey[string(key)], groups = g, append(groups, g)
		}
		g.bundles.items = append(g.bundles.items, s)
	}
	return groups
}

// agent stands for all of the group's.
func (g *group) agent() *offers.Agent { return g.bundles.items[0].agent }

// noRoom returns the reasons why a shape fits no bundle, if that is known without looking.
func (p *pool) noRoom(s shape) (Counts, bool) {
	if p.ceiling == nil {
		return Counts{}, false
	}
	if known := p.hopeless[s]; known != nil {
		return *known, true
	}
	var counts Counts
	reason := p.ceiling.shortage(&s.need)
	counts[reason] = len(p.bundles)
	return counts, reason != offers.None
}

func (p *pool) recordNoRoom(s shape, counts Counts, a access) {
	if p.hopeless == nil {
		p.hopeless = map[shape]*Counts{}
	}
	p.hopeless[s], p.ceiling = &counts, &amounts{}
	for _, bundle := range p.bundles {
		for kind, free := range &bundle.free[a] {
			p.ceiling[kind] = max(p.ceiling[kind], free)
		}
	}
}
