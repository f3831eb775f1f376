package instances

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// slots indexes a service's instances that are not retired. Every change costs the
// same whatever the number of slots, and the result does not depend on the order
// in which instances arrived.
type slots struct {
	byIndex map[int]*slot
	// lowest is a bound below which every index is taken.
	lowest int
	// rollingTo is the ConfigVersion that a restart is moving to, or 0. Instances with another one are leaving.
	rollingTo spec.Version
	total     counts

	// vacant slots have no active instance. Those with nothing dying come first.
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
}

type slot struct {
	index int
	// instances are sorted by id.
	instances []*Instance
	standing  standing
	one       [1]*Instance
}

// counts has the numbers of instances, and then slots. An active instance is staying or leaving.
type counts struct {
	staying, leaving, dying int32
	// good ones are active, running, healthy and ready; goodStaying are those of them that stay.
	good, goodStaying int32
	old, evacuating   int32
	// unreachableWithVolumes counts the resident instances that are unreachable.
	unreachableWithVolumes int32

	// filled slots have a staying instance, proven ones a good staying one, serving
	// ones any good one, and absent ones only lost instances.
	filled, proven, serving, absent int32
}

func (c *counts) add(other *counts, n int32) {
	c.staying += n * other.staying
	c.leaving += n * other.leaving
	c.dying += n * other.dying
	c.good += n * other.good
	c.goodStaying += n * other.goodStaying
	c.old += n * other.old
	c.evacuating += n * other.evacuating
	c.unreachableWithVolumes += n * other.unreachableWithVolumes
	c.filled += n * other.filled
	c.proven += n * other.proven
	c.serving += n * other.serving
	c.absent += n * other.absent
}

// standing is all that the indexes know of a slot.
type standing struct {
	counts
	// condemned is the earliest Condemned among the leaving instances, and worst their lowest rank.
	condemned       state.Time
	worst           rank
	vacant, crowded bool
}

func (s *slots) isOld(i *Instance) bool { return Outdated(i.Instance, s.rollingTo) }

// isLeaving applies to active instances.
func (s *slots) isLeaving(i *Instance) bool { return s.isOld(i) || i.Condemned != 0 || i.Evacuating }

func (s *slots) assess(instances []*Instance) (st standing) {
	var idlers, strays int
	resident := false
	st.worst = sound
	for _, i := range instances {
		resident = resident || i.Reservation != nil
		st.unreachableWithVolumes += int32(count(i.Reservation != nil && i.unreachable()))
		switch i.presence() {
		case Idle:
			idlers++
		case Lost:
			strays++
		case Dying:
			st.dying++
		case Active:
			s.assessActive(i, &st)
		}
	}
	present := st.staying+st.leaving > 0
	st.filled, st.proven, st.serving = min(st.staying, 1), min(st.goodStaying, 1), min(st.good, 1)
	st.absent = int32(count(strays > 0 && strays == len(instances)))
	st.vacant = len(instances) > 0 && !present && (!resident || idlers == len(instances))
	st.crowded = !resident && (st.staying > 1 || idlers > 1 || idlers > 0 && present)
	return st
}

func (s *slots) assessActive(i *Instance, st *standing) {
	rank := i.rank()
	good := int32(count(rank.good()))
	st.good += good
	if !s.isLeaving(i) {
		st.staying++
		st.goodStaying += good
		return
	}
	st.leaving++
	st.old += int32(count(s.isOld(i)))
	st.evacuating += int32(count(i.Evacuating))
	st.worst, st.condemned = min(st.worst, rank), state.Earliest(st.condemned, i.Condemned)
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
	if st.leaving == 0 {
		return
	}
	if st.leaving > 1 {
		s.doubled.include(int64(st.worst), index, in)
	}
	if st.proven > 0 {
		s.replaced.include(int64(st.worst), index, in)
		return
	}
	s.outgoing.include(int64(st.worst), index, in)
	if st.staying == 0 {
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

// find returns the first instance that passes the test, or nil.
func (sl *slot) find(test func(*Instance) bool) *Instance {
	if at := slices.IndexFunc(sl.instances, test); at >= 0 {
		return sl.instances[at]
	}
	return nil
}

// worstLeaving returns the leaving instance that is least worth keeping.
func (s *slots) worstLeaving(sl *slot) *Instance {
	return sl.find(func(i *Instance) bool {
		return i.presence() == Active && s.isLeaving(i) && i.rank() == sl.standing.worst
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
