package instances

import (
	"cmp"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// guard takes the place of a rollout's kills while its configuration is on trial. No old
// instance goes that its slot needs, except one if there is no other way to try the new.
// It returns when to look again, or 0.
func (f *Fleet) guard(s *Service) state.Time {
	for sl := s.first(&s.spare); sl != nil; sl = s.first(&s.spare) {
		f.killUnhealthy(s.spareIn(sl.instances, &sl.standing))
	}
	if s.paused() || !f.trusted(s) {
		return 0
	}
	for sl := s.first(&s.doubled); sl != nil && s.canLose(s.worstLeaving(sl)); sl = s.first(&s.doubled) {
		f.dismiss(s.worstLeaving(sl))
	}
	if s.total.staying+s.total.leaving > s.total.old {
		s.Untried = 0
		return 0
	}
	now, demand := f.step.Now, f.Demand(s)
	s.Untried = cmp.Or(s.Untried, now)
	if at := max(s.Untried, s.DelayedUntil, f.mesos.SubscribedAt).Add(SuccessorPatience); demand.Target+demand.Successors > 0 && now < at {
		return at
	}
	if s.total.dying == 0 && s.retiring == 0 {
		f.giveUpOneSlot(s)
	}
	return 0
}

// giveUpOneSlot hands a slot to the configuration on trial. It is always the same one.
func (f *Fleet) giveUpOneSlot(s *Service) {
	sl := s.byIndex[s.Trial.Room-1]
	if sl == nil || sl.standing.undersized > 0 || sl.standing.absent > 0 && s.mode.traits().perAgent {
		if sl = f.cheapestSlot(s); sl == nil {
			return
		}
	}
	victim := s.worstLeaving(sl)
	if victim != nil && !s.canLose(victim) {
		return
	}
	if s.Trial.Room != sl.index+1 {
		f.editTrial(s, func(t *state.Trial) { t.Room = sl.index + 1 })
	}
	if victim != nil {
		f.dismiss(victim)
	}
}

// cheapestSlot returns a slot in which the target could run, or nil. One that is down already costs nothing.
func (f *Fleet) cheapestSlot(s *Service) *slot {
	traits, sets := s.mode.traits(), []*slotSet{&s.outgoing}
	if s.cramped() {
		sets = []*slotSet{&s.bereft, &s.outgoing}
	}
	for _, set := range sets {
		for sl := range s.each(set) {
			i := sl.instances[0]
			if !traits.perAgent && !traits.inPlace || !i.unreachable() && f.Sieve.Sift(s.TargetRun, i.agent.Agent) && f.Sieve.Suits(s.TargetRun, i.agent.Agent) {
				return sl
			}
		}
	}
	return nil
}
