package scheduler

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// slots indexes a service's members that are not retired. Every change costs the
// same whatever the number of slots, and the result does not depend on the order
// in which members arrived.
type slots struct {
	byIndex map[int]*slot
	// lowest is a bound below which every index is taken.
	lowest int
	// rollingTo is the ConfigVersion that a restart is moving to, or 0. Members with another one are leaving.
	rollingTo spec.Version
	total     census

	// vacant slots have no active member. Those with nothing dying come first.
	vacant slotSet
	// handover slots have only leaving members, and succeeded ones also a good one that stays.
	// outgoing ones have a leaving member and are not succeeded. All three put the worst member first.
	handover, succeeded, outgoing slotSet
	// condemned slots are handover slots whose member is condemned, the longest so first.
	condemned slotSet
	// crowded slots have two members that stay, or an idle one that is not needed.
	crowded slotSet
}

type slot struct {
	index int
	// members are sorted by id.
	members  []*member
	standing standing
	one      [1]*member
}

// census counts members, and then slots. An active member is staying or leaving.
type census struct {
	staying, leaving, dying int32
	// good ones are active, running, healthy and ready; goodStaying are those of them that stay.
	good, goodStaying int32
	old, evacuating   int32
	// stranded ones are resident and unreachable.
	stranded int32

	// filled slots have a staying member, proven ones a good staying one, serving
	// ones any good one, and absent ones only lost members.
	filled, proven, serving, absent int32
}

func (c *census) add(other *census, n int32) {
	c.staying += n * other.staying
	c.leaving += n * other.leaving
	c.dying += n * other.dying
	c.good += n * other.good
	c.goodStaying += n * other.goodStaying
	c.old += n * other.old
	c.evacuating += n * other.evacuating
	c.stranded += n * other.stranded
	c.filled += n * other.filled
	c.proven += n * other.proven
	c.serving += n * other.serving
	c.absent += n * other.absent
}

// standing is all that the indexes know of a slot.
type standing struct {
	census
	// condemned is the earliest Condemned among the leaving members, and worst their lowest rank.
	condemned       state.Time
	worst           rank
	vacant, crowded bool
}

func (s *slots) isOld(m *member) bool { return s.rollingTo != 0 && m.Config != s.rollingTo }

// isLeaving applies to active members.
func (s *slots) isLeaving(m *member) bool { return s.isOld(m) || m.Condemned != 0 || m.Evacuating }

func (s *slots) assess(members []*member) (st standing) {
	var idlers, strays int
	resident := false
	st.worst = sound
	for _, m := range members {
		resident = resident || m.Reservation != nil
		st.stranded += int32(count(m.Reservation != nil && m.unreachable()))
		switch m.presence() {
		case idle:
			idlers++
		case lost:
			strays++
		case dying:
			st.dying++
		case active:
			s.assessActive(m, &st)
		}
	}
	present := st.staying+st.leaving > 0
	st.filled, st.proven, st.serving = min(st.staying, 1), min(st.goodStaying, 1), min(st.good, 1)
	st.absent = int32(count(strays > 0 && strays == len(members)))
	st.vacant = len(members) > 0 && !present && (!resident || idlers == len(members))
	st.crowded = !resident && (st.staying > 1 || idlers > 1 || idlers > 0 && present)
	return st
}

func (s *slots) assessActive(m *member, st *standing) {
	rank := m.rank()
	good := int32(count(rank.good()))
	st.good += good
	if !s.isLeaving(m) {
		st.staying++
		st.goodStaying += good
		return
	}
	st.leaving++
	st.old += int32(count(s.isOld(m)))
	st.evacuating += int32(count(m.Evacuating))
	st.worst, st.condemned = min(st.worst, rank), earliest(st.condemned, m.Condemned)
}

// review brings the indexes in line with the members of one slot.
func (s *slots) review(index int) {
	sl := s.byIndex[index]
	next := s.assess(sl.members)
	if next == sl.standing {
		return
	}
	s.file(index, &sl.standing, false)
	s.file(index, &next, true)
	sl.standing = next
}

func (s *slots) file(index int, st *standing, in bool) {
	s.total.add(&st.census, int32(2*count(in)-1))
	if st.vacant {
		s.vacant.include(int64(st.dying), index, in)
	}
	if st.crowded {
		s.crowded.include(0, index, in)
	}
	if st.leaving == 0 {
		return
	}
	if st.proven > 0 {
		s.succeeded.include(int64(st.worst), index, in)
		return
	}
	s.outgoing.include(int64(st.worst), index, in)
	if st.staying == 0 {
		s.handover.include(int64(st.worst), index, in)
		if st.condemned != 0 {
			s.condemned.include(int64(st.condemned), index, in)
		}
	}
}

// seat puts a member into its slot, or takes it out.
func (s *slots) seat(m *member, in bool) {
	sl := s.byIndex[m.Index]
	if sl == nil {
		sl = &slot{index: m.Index}
		sl.members = sl.one[:0]
		if s.byIndex == nil {
			s.byIndex = map[int]*slot{}
		}
		s.byIndex[m.Index] = sl
	}
	if at, _ := slices.BinarySearchFunc(sl.members, m, byID); in {
		sl.members = slices.Insert(sl.members, at, m)
	} else {
		sl.members = slices.Delete(sl.members, at, at+1)
	}
	s.review(m.Index)
	if len(sl.members) == 0 {
		delete(s.byIndex, m.Index)
		s.lowest = min(s.lowest, m.Index)
	}
}

func (s *slots) rollTo(config spec.Version) {
	if config != s.rollingTo {
		s.rollingTo = config
		for index := range s.byIndex {
			s.review(index)
		}
	}
}

// freeIndex returns the lowest index that no slot has.
func (s *slots) freeIndex() int {
	for s.byIndex[s.lowest] != nil {
		s.lowest++
	}
	return s.lowest
}

// first returns the first slot of a set, or nil.
func (s *slots) first(set *slotSet) *slot {
	if set.len() == 0 {
		return nil
	}
	key, _ := set.tree.Min()
	return s.byIndex[key.index]
}

// each yields the slots of a set, which must not change meanwhile.
func (s *slots) each(set *slotSet) iter.Seq[*slot] {
	return func(yield func(*slot) bool) {
		if set.len() > 0 {
			set.tree.Scan(func(key slotKey) bool { return yield(s.byIndex[key.index]) })
		}
	}
}

// find returns the first member that passes the test, or nil.
func (sl *slot) find(test func(*member) bool) *member {
	if at := slices.IndexFunc(sl.members, test); at >= 0 {
		return sl.members[at]
	}
	return nil
}

// worstLeaving returns the leaving member that is least worth keeping.
func (s *slots) worstLeaving(sl *slot) *member {
	return sl.find(func(m *member) bool {
		return m.presence() == active && s.isLeaving(m) && m.rank() == sl.standing.worst
	})
}

// slotSet orders slots by a number, and then by index. The zero value is empty.
type slotSet struct {
	tree *btree.BTreeG[slotKey]
}

type slotKey struct {
	order int64
	index int
}

func slotBefore(a, b slotKey) bool {
	return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.index, b.index)) < 0
}

func (set *slotSet) include(order int64, index int, in bool) {
	if set.tree == nil {
		set.tree = btree.NewBTreeGOptions(slotBefore, btree.Options{NoLocks: true})
	}
	if in {
		set.tree.Set(slotKey{order, index})
	} else {
		set.tree.Delete(slotKey{order, index})
	}
}

func (set *slotSet) len() int {
	if set.tree == nil {
		return 0
	}
	return set.tree.Len()
}
