package placement

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Whatever cannot change during a round is judged once, for all runs that ask the same:
// a base applies role and policy to the slots, and a pool applies constraints to a base.

type baseKey struct {
	role     string
	access   access
	remote   bool
	scarcity scarcity
}

type base struct {
	slots   []*slot
	refused Counts
	byValue map[string]map[string][]*slot // by field, then value; built on demand
	pools   map[poolKey]*pool
}

type poolKey struct {
	rules string
	order spec.Placement
}

type pool struct {
	groups  ring[*group]
	slots   []*slot
	refused Counts // the round's other slots

	// Resources only shrink, so these stay true. No slot has more than ceiling,
	// which is nil until a run has found no room; hopeless shapes fit no slot.
	ceiling  *amounts
	hopeless map[shape]*Counts
}

// A group is the slots of a pool whose agents agree on the fields that the rules group by.
type group struct {
	slots ring[*slot]
	sweep int // the last that began a pass over slots
	// full is, for bin packing, how many slots at the front have no room for a shape.
	full map[shape]int
}

func (d *demand) baseKey(policy spec.AcceptPolicy) baseKey {
	return baseKey{role: d.run.Role, access: d.access(policy), remote: d.remote, scarcity: d.scarcity}
}

func (k baseKey) refusal(s *slot) offers.Reason {
	switch {
	case k.wrongRole(s):
		return offers.UnfulfilledRole
	case k.tooRemote(s):
		return offers.UnfulfilledConstraint
	case s.marks.Decline != offers.None:
		return s.marks.Decline
	case k.tooScarce(s):
		return offers.DeclinedScarceResources
	}
	return offers.None
}

func (k baseKey) wrongRole(s *slot) bool { return !s.serves(k.role) || s.classes&k.access == 0 }

func (k baseKey) tooRemote(s *slot) bool { return s.marks.Remote && !k.remote }

func (k baseKey) tooScarce(s *slot) bool {
	return k.scarcity != avoidNothing && s.marks.Scarce || k.scarcity == avoidGPUs && s.hasGPUs
}

func (r *Round) base(key baseKey) *base {
	if b := r.bases[key]; b != nil {
		return b
	}
	b := &base{slots: make([]*slot, 0, len(r.slots)), pools: map[poolKey]*pool{}}
	for _, s := range r.slots {
		if reason := key.refusal(s); reason != offers.None {
			b.refused[reason]++
		} else {
			b.slots = append(b.slots, s)
		}
	}
	if r.bases == nil {
		r.bases = map[baseKey]*base{}
	}
	r.bases[key] = b
	return b
}

func (b *base) pool(r *rules, order spec.Placement, a access) *pool {
	key := poolKey{rules: r.key, order: order}
	if p := b.pools[key]; p != nil {
		return p
	}
	from, constraints := b.slots, r.constraints
	if i := slices.IndexFunc(constraints, spec.Constraint.Exact); i >= 0 {
		from = b.index(constraints[i].Field)[constraints[i].Value]
	}
	if r.parent != nil {
		if looser := b.pool(r.parent, order, a).slots; len(looser) <= len(from) {
			from, constraints = looser, constraints[len(constraints)-1:]
		}
	}
	p := &pool{slots: passing(from, constraints), refused: b.refused}
	p.refused[offers.UnfulfilledConstraint] += len(b.slots) - len(p.slots)
	if order == spec.Binpack {
		slices.SortStableFunc(p.slots, func(x, y *slot) int {
			return cmp.Or(cmp.Compare(x.free[a][offers.CPUs], y.free[a][offers.CPUs]), cmp.Compare(x.free[a][offers.Mem], y.free[a][offers.Mem]))
		})
	}
	p.groups.items = groupSlots(p.slots, r.grouping)
	b.pools[key] = p
	return p
}

// passing returns a new list of the slots that suit the constraints.
func passing(slots []*slot, constraints []spec.Constraint) []*slot {
	slots = slices.Clone(slots)
	for i := range constraints {
		passes := remembering(&constraints[i])
		slots = slices.DeleteFunc(slots, func(s *slot) bool { return !passes(s.agent) })
	}
	return slots
}

// remembering runs a pattern once for each value, however many agents share it.
func remembering(c *spec.Constraint) func(*offers.Agent) bool {
	if c.Operator != spec.Like && c.Operator != spec.Unlike || c.Field == spec.HostnameField {
		return func(agent *offers.Agent) bool { return suits(c, agent) }
	}
	verdicts := map[string]bool{}
	return func(agent *offers.Agent) bool {
		value, ok := fieldValue(agent, c.Field)
		if !ok {
			return suits(c, agent)
		}
		verdict, known := verdicts[value]
		if !known {
			verdict = suits(c, agent)
			verdicts[value] = verdict
		}
		return verdict
	}
}

func (b *base) index(field string) map[string][]*slot {
	if index := b.byValue[field]; index != nil {
		return index
	}
	index := map[string][]*slot{}
	for _, s := range b.slots {
		if value, ok := fieldValue(s.agent, field); ok {
			index[value] = append(index[value], s)
		}
	}
	if b.byValue == nil {
		b.byValue = map[string]map[string][]*slot{}
	}
	b.byValue[field] = index
	return index
}

func groupSlots(slots []*slot, fields []string) []*group {
	if len(fields) == 0 && len(slots) > 0 {
		return []*group{{slots: ring[*slot]{items: slots}}}
	}
	var groups []*group
	var key []byte
	byKey := map[string]*group{}
	for _, s := range slots {
		key = key[:0]
		for _, field := range fields {
			value, _ := fieldValue(s.agent, field)
			key = append(append(strconv.AppendInt(key, int64(len(value)), 10), ':'), value...)
		}
		g := byKey[string(key)]
		if g == nil {
			g = &group{}
			byKey[string(key)], groups = g, append(groups, g)
		}
		g.slots.items = append(g.slots.items, s)
	}
	return groups
}

// agent stands for all of the group's.
func (g *group) agent() *offers.Agent { return g.slots.items[0].agent }

// noRoom returns the reasons why a shape fits no slot, if that is known without looking.
func (p *pool) noRoom(s shape) (Counts, bool) {
	if p.ceiling == nil {
		return Counts{}, false
	}
	if known := p.hopeless[s]; known != nil {
		return *known, true
	}
	var counts Counts
	reason := p.ceiling.shortage(&s.need)
	counts[reason] = len(p.slots)
	return counts, reason != offers.None
}

func (p *pool) recordNoRoom(s shape, counts Counts, a access) {
	if p.hopeless == nil {
		p.hopeless = map[shape]*Counts{}
	}
	p.hopeless[s], p.ceiling = &counts, &amounts{}
	for _, slot := range p.slots {
		for kind, free := range &slot.free[a] {
			p.ceiling[kind] = max(p.ceiling[kind], free)
		}
	}
}
