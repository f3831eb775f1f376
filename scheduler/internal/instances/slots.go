package instances

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// slots indexes a service's instances that are not retired. Every change costs the
// same whatever the number of slots, and the result does not depend on the order
// in which instances arrived.
type slots struct {
	byIndex map[int]*slot
	// lowest is a bound below which every index is taken.
	lowest int
	aiming aim
	total  counts

	// vacant slots have no active instance, and have not fallen. Those with nothing dying come first.
	vacant slotSet
	// unreplaced slots have only leaving instances, and replaced ones also a good one that stays.
	// outgoing ones have a leaving instance and are not replaced. All three put the worst instance first.
	unreplaced, replaced, outgoing slotSet
	// condemned slots are unreplaced slots whose instance is condemned, the longest so first.
	condemned slotSet
	// crowded slots have two instances that stay, or an idle one that is not needed.
	crowded slotSet
	// doubled slots have two leaving instances, as a superseded rollout leaves them.
	doubled slotSet

	// In a rollout, stranded slots have only instances that are being evacuated, and moved ones also a good one elsewhere.
	stranded, moved slotSet
	// In a guarded trial, fallen slots have lost their old instance, and bereft ones are fallen and have no other.
	// Spare ones have a condemned instance that they can do without.
	fallen, bereft, spare slotSet
	// misfit slots have an undersized or an oversized instance. An undersized one is not outgoing.
	misfit slotSet
}

// aim is all that a slot's standing depends on besides its instances.
type aim struct {
	// rollingTo is the ConfigVersion that a restart is moving to, or 0. Instances with another one are leaving.
	rollingTo spec.Version
	// guarded says that the old instances are kept up, because that configuration has yet to prove itself.
	guarded bool
	// room is Trial.Room.
	room int
	// need is that of a resident target.
	need spec.Resources
}

type slot struct {
	index int
	// instances are sorted by id.
	instances []*Instance
	standing  standing
	one       [1]*Instance
}

// review brings the indexes in line with the instances of one slot.
func (s *slots) review(index int) {
	sl := s.byIndex[index]
	next := s.assess(sl.instances)
	if next == sl.standing {
		return
	}
	s.file(index, &sl.standing, false)
	s.file(index, &next, true)
	sl.standing = next
}

func (s *slots) file(index int, st *standing, in bool) {
	s.total.add(&st.counts, int32(2*count(in)-1))
	if st.vacant {
		s.vacant.include(int64(st.dying), index, in)
	}
	if st.crowded {
		s.crowded.include(0, index, in)
	}
	if st.fallen {
		s.fallen.include(0, index, in)
	}
	if st.fallen && st.staying+st.leaving == 0 {
		s.bereft.include(0, index, in)
	}
	if st.undersized+st.oversized > 0 {
		s.misfit.include(0, index, in)
	}
	if st.leaving > 0 {
		s.fileLeaving(index, st, in)
	}
}

func (s *slots) fileLeaving(index int, st *standing, in bool) {
	if st.moved {
		s.moved.include(0, index, in)
	}
	if st.stranded {
		s.stranded.include(0, index, in)
	}
	if st.spare {
		s.spare.include(0, index, in)
	}
	if st.leaving > 1 && st.evacuating == 0 {
		s.doubled.include(int64(st.worst), index, in)
	}
	if st.served > 0 {
		s.replaced.include(int64(st.worst), index, in)
		return
	}
	if st.undersized == 0 {
		s.outgoing.include(int64(st.worst), index, in)
	}
	if st.staying == 0 && !st.awaiting {
		s.unreplaced.include(int64(st.worst), index, in)
		if st.condemned != 0 {
			s.condemned.include(int64(st.condemned), index, in)
		}
	}
}

// seat puts an instance into its slot, or takes it out.
func (s *slots) seat(i *Instance, in bool) {
	sl := s.byIndex[i.Index]
	if sl == nil {
		sl = &slot{index: i.Index}
		sl.instances = sl.one[:0]
		if s.byIndex == nil {
			s.byIndex = map[int]*slot{}
		}
		s.byIndex[i.Index] = sl
	}
	if at, _ := slices.BinarySearchFunc(sl.instances, i, byID); in {
		sl.instances = slices.Insert(sl.instances, at, i)
	} else {
		sl.instances = slices.Delete(sl.instances, at, at+1)
	}
	s.review(i.Index)
	if len(sl.instances) == 0 {
		delete(s.byIndex, i.Index)
		s.lowest = min(s.lowest, i.Index)
	}
}

func (s *slots) aim(at aim) {
	if at != s.aiming {
		s.aiming = at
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

// find returns the first instance that passes the test, or nil.
func (sl *slot) find(test func(*Instance) bool) *Instance {
	if at := slices.IndexFunc(sl.instances, test); at >= 0 {
		return sl.instances[at]
	}
	return nil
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
