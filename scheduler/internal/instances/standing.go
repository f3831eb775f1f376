package instances

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file sums up the instances of one slot.

// counts has the numbers of instances, and then slots. An active instance is staying or leaving.
type counts struct {
	staying, leaving, dying int32
	// good ones are active, running, healthy and ready; goodStaying are those of them that stay.
	good, goodStaying int32
	old, evacuating   int32
	// unreachableWithVolumes counts the resident instances that are unreachable.
	unreachableWithVolumes int32
	// undersized ones are old, and lack the reservation for the target. Oversized ones have reserved too much.
	undersized, oversized int32

	// filled slots have a staying instance, served ones a good staying one, serving
	// ones any good one, and absent ones only lost instances.
	filled, served, serving, absent int32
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
	c.undersized += n * other.undersized
	c.oversized += n * other.oversized
	c.filled += n * other.filled
	c.served += n * other.served
	c.serving += n * other.serving
	c.absent += n * other.absent
}

// standing is all that the indexes know of a slot.
type standing struct {
	counts
	// condemned is the earliest Condemned among the leaving instances, and worst their lowest rank.
	condemned state.Time
	worst     rank
	// These say whether it is in the set of that name.
	vacant, crowded, stranded, moved, fallen, spare bool
	// awaiting says that an instance has to end before another joins the slot.
	awaiting bool
}

func (s *slots) isOld(i *Instance) bool { return Outdated(i.Instance, s.aiming.rollingTo) }

// isLeaving applies to active instances.
func (s *slots) isLeaving(i *Instance) bool { return s.isOld(i) || i.Condemned != 0 || i.Evacuating }

func (s *slots) assess(instances []*Instance) (st standing) {
	var idlers, strays, oldIdlers, oldGone int
	resident := false
	st.worst = sound
	for _, i := range instances {
		resident = resident || i.Reservation != nil
		st.unreachableWithVolumes += int32(count(i.Reservation != nil && i.unreachable()))
		oldGone += count(s.isOld(i) && i.presence() != Active)
		switch i.presence() {
		case Idle:
			idlers++
			oldIdlers += count(s.isOld(i))
		case Lost:
			strays++
		case Dying:
			st.dying++
			st.awaiting = st.awaiting || i.Kill != nil && i.Kill.Awaited && !i.Wiped
		case Active:
			s.assessActive(i, &st)
		}
	}
	present := st.staying+st.leaving > 0
	st.filled, st.served, st.serving = min(st.staying, 1), min(st.goodStaying, 1), min(st.good, 1)
	st.absent = int32(count(strays > 0 && strays == len(instances)))
	free := !resident && !st.awaiting || idlers == len(instances)
	// The record of an old instance that has ended is what marks its slot for repair.
	st.fallen = s.aiming.guarded && free && oldGone > 0 && st.old == 0 && instances[0].Index+1 != s.aiming.room
	st.vacant = len(instances) > 0 && !present && free && !st.fallen
	st.crowded = !resident && (st.staying > 1 || idlers > 1 || idlers > oldIdlers*count(st.fallen) && present)
	if s.aiming.rollingTo != 0 && st.evacuating > 0 {
		st.stranded = st.evacuating == st.leaving && st.staying == 0 && !st.fallen
		st.moved = slices.ContainsFunc(instances, func(i *Instance) bool {
			return i.presence() == Active && i.rank() == sound && (s.isOld(i) || !s.aiming.guarded)
		})
	}
	st.spare = s.aiming.guarded && st.condemned != 0 && s.spareIn(instances, &st) != nil
	return st
}

// marksRepair reports whether the record of an instance that has ended is what makes its slot a fallen one.
func (i *Instance) marksRepair() bool {
	return i.service.isOld(i) && i.service.byIndex[i.Index].standing.fallen
}

// spareIn returns a condemned instance beside a good one, or one on trial beside any other.
func (s *slots) spareIn(instances []*Instance, st *standing) *Instance {
	for _, i := range instances {
		if i.presence() == Active && i.Condemned != 0 && (st.good > 0 || !s.isOld(i) && st.leaving > 1) {
			return i
		}
	}
	return nil
}

func (s *slots) assessActive(i *Instance, st *standing) {
	rank := i.rank()
	good := int32(count(rank.good()))
	st.good += good
	if i.Reservation != nil {
		s.assessSize(i, st)
	}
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

// worstLeaving returns the leaving instance that is least worth keeping. Among equals, that of the stable version is kept.
func (s *Service) worstLeaving(sl *slot) (worst *Instance) {
	var stable spec.Version
	if s.Orders.Stable != nil {
		stable = s.Orders.Stable.ConfigVersion
	}
	for _, i := range sl.instances {
		if i.presence() == Active && s.isLeaving(i) && i.rank() == sl.standing.worst && (worst == nil || worst.Config == stable && i.Config != stable) {
			worst = i
		}
	}
	return worst
}
