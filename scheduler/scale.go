package scheduler

import (
	"cmp"
	"maps"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// resize retires the slots that are too many.
func (c *Core) resize(s *service) {
	excess := len(s.byIndex) - s.size()
	switch {
	case s.daemon() && s.target.Instances > 0:
	case excess > 0 && s.Action == state.NoAction && c.state.Framework().Takeover:
		c.spareSurplus(s, excess)
	case excess > 0:
		c.scaleDown(s, excess)
	}
}

// resume gives suspended volumes the slots that are missing. Launching goes on in
// safe mode, so this does too, or a scale-up would make new volumes beside them.
func (c *Core) resume(s *service) {
	if len(s.suspended) == 0 || s.target == nil || s.daemon() || c.awaitingAdoption() || len(s.byIndex) >= s.size() {
		return
	}
	suspended := slices.SortedFunc(maps.Values(s.suspended), func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.Index, b.Index), byID(a, b))
	})
	for _, m := range suspended[:min(s.size()-len(s.byIndex), len(suspended))] {
		c.reinstate(m)
	}
}

// reinstate gives a suspended member its old slot, or else a free one.
func (c *Core) reinstate(m *member) {
	s := m.service
	c.update(m, func(i *state.Instance) {
		if i.Retired = false; s.byIndex[i.Index] != nil {
			i.Index = s.freeIndex()
		}
	})
}

// candidates are slots that GROUP_BY treats alike, each stood for by its best
// member, the most expendable first.
type candidates struct {
	members  []merit
	crowding int
}

// scaleDown retires n slots: first those with nothing active, then those that
// even out GROUP_BY, and then the most expendable.
func (c *Core) scaleDown(s *service, n int) {
	// This spread leaves out each slot as it is chosen; the service's own counts it until it has ended.
	spread, groups := placement.NewSpread(s.target), map[string][]merit{}
	for _, sl := range s.byIndex {
		best, group := slices.MaxFunc(sl.members, s.expendable), "inactive"
		if best.presence() == active {
			if group = placement.Group(s.target, best.agent.Agent); group != "" {
				spread.Add(best.agent.Agent)
			}
		}
		groups[group] = append(groups[group], s.merit(best))
	}
	crowding := func(m *member) int {
		if m.presence() != active {
			return unlimited
		}
		return spread.Crowding(m.agent.Agent)
	}
	order := btree.NewBTreeGOptions(func(a, b candidates) bool {
		return cmp.Or(cmp.Compare(b.crowding, a.crowding), compareMerit(a.members[0], b.members[0])) < 0
	}, btree.Options{NoLocks: true})
	for _, members := range groups {
		slices.SortFunc(members, compareMerit)
		order.Set(candidates{members, crowding(members[0].member)})
	}
	for n > 0 {
		next, _ := order.PopMin()
		// With several GROUP_BY constraints, a choice also lowers the crowding of other groups.
		if m := next.members[0].member; crowding(m) == next.crowding {
			if m.presence() == active {
				spread.Remove(m.agent.Agent)
			}
			c.retireSlot(s.byIndex[m.Index], state.ScaledDown)
			next.members, n = next.members[1:], n-1
		}
		if len(next.members) > 0 {
			order.Set(candidates{next.members, crowding(next.members[0].member)})
		}
	}
}

// merit has all that decides between two members, so that sorting many reads no record.
type merit struct {
	member *member
	worth  int
	// staged and index rise with the claim to stay under killSelection.
	staged state.Time
	index  int
}

func (s *service) merit(m *member) merit {
	if s.target.OldestFirst {
		return merit{m, s.worth(m), m.StagedAt, m.Index}
	}
	return merit{m, s.worth(m), -m.StagedAt, -m.Index}
}

// compareMerit is negative if a should be killed before b.
func compareMerit(a, b merit) int {
	if order := cmp.Or(cmp.Compare(a.worth, b.worth), cmp.Compare(a.staged, b.staged), cmp.Compare(a.index, b.index)); order != 0 {
		return order
	}
	return byID(b.member, a.member)
}

func (s *service) expendable(a, b *member) int { return compareMerit(s.merit(a), s.merit(b)) }

func (s *service) worth(m *member) int {
	if m.presence() != active {
		return 0
	}
	switch m.Condition() {
	case mesos.TASK_UNREACHABLE:
		return 1
	case mesos.TASK_STAGING:
		return 2
	case mesos.TASK_STARTING:
		return 3
	default:
		return 4 + 2*int(m.rank()) + count(m.Config == s.target.ConfigVersion)
	}
}

func (c *Core) retireSlot(sl *slot, reason state.KillReason) {
	for _, m := range slices.Clone(sl.members) {
		c.retire(m, reason, false)
	}
}

// retireAll ends a service that should not run. That is an explicit kill, which safe mode does not hold up.
func (c *Core) retireAll(s *service) {
	for _, index := range sortedKeys(s.byIndex) {
		c.retireSlot(s.byIndex[index], state.Deleted)
	}
}

// retire kills a member for good. Its volumes are kept unless release is set.
func (c *Core) retire(m *member, reason state.KillReason, release bool) {
	if m.Idle() && m.Reservation == nil {
		c.drop(m)
		return
	}
	next := m.Clone()
	next.Retired = true
	// If its slot was waiting for its reservation, any offer may do now.
	m.service.Refit = m.service.Refit || m.Reservation != nil
	if release && m.Reservation != nil {
		reservation := *m.Reservation
		reservation.Release = true
		next.Reservation, next.Since = &reservation, c.mem.Now
		c.revive(m.Role)
	}
	c.condemn(m, next, reason)
}
