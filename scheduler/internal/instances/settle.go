package instances

import (
	"cmp"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// SuccessorPatience is how long a successor may go unplaced before room is made for it.
	SuccessorPatience = 5 * time.Second
	healthKillWindow  = time.Minute
)

// Settle kills what a service has too much of, and returns when to look again, or 0.
func (f *Fleet) Settle(s *Service) (alarm state.Time) {
	f.tellNeighbours(s)
	if s.Rebalance.InProgress() {
		alarm = f.rebalance(s)
	}
	s.mode.prepare(f, s)
	if s.TargetRun == nil || f.Holds(s) {
		return 0
	}
	if f.waitsForSecret(s, s.TargetRun) {
		// Only a lower count takes instances that cannot be replaced.
		if !s.mode.traits().perAgent || !s.switchedOn() {
			s.mode.trim(f, s)
		}
		return s.mode.advance(f, s)
	}
	s.mode.trim(f, s)
	f.thinCrowds(s)
	alarm = state.Earliest(alarm, state.Earliest(s.mode.advance(f, s), f.judgeTrial(s)))
	if s.aiming.guarded {
		alarm = state.Earliest(alarm, f.guard(s))
	} else {
		f.finishReplacements(s)
	}
	f.finishMoves(s)
	f.makeRoom(s)
	return state.Earliest(alarm, f.killCondemned(s))
}

// finishMoves is finishReplacements for an evacuation, which a canary, a pause or a trial does not hold up.
func (f *Fleet) finishMoves(s *Service) {
	for sl := s.first(&s.moved); sl != nil && f.trusted(s); sl = s.first(&s.moved) {
		i := sl.find(func(i *Instance) bool { return i.presence() == Active && i.Evacuating })
		if !s.canLose(i) {
			return
		}
		f.finishMove(i)
	}
}

// finishReplacements kills the instances whose successors are good.
func (f *Fleet) finishReplacements(s *Service) {
	for sl := s.first(&s.replaced); sl != nil; sl = s.first(&s.replaced) {
		if s.rolling() && sl.standing.worst > failing && (s.paused() || !f.trusted(s)) ||
			s.rolling() && sl.standing.worst.good() && int(s.total.good) <= s.bounds().Floor {
			return
		}
		f.dismiss(s.worstLeaving(sl))
	}
}

// makeRoom kills leaving instances ahead of their successors, as far as the floor allows.
func (f *Fleet) makeRoom(s *Service) {
	for sl := f.nextToMakeRoom(s); sl != nil; sl = f.nextToMakeRoom(s) {
		i := s.worstLeaving(sl)
		if !s.canLose(i) || !s.rolling() && !i.Evacuating {
			return
		}
		if i.Evacuating && i.Condemned == 0 && s.holding() {
			f.finishMove(i)
		} else {
			f.dismiss(i)
		}
	}
}

// canLose reports whether the floor allows a leaving instance to be killed. It counts
// toward the floor even if it does not look good: the fault may lie with whoever checks it.
func (s *Service) canLose(i *Instance) bool {
	floor := s.bounds().Floor
	return int(s.total.goodStaying+s.total.leaving) > floor && (!i.rank().good() || int(s.total.good) > floor)
}

// nextToMakeRoom returns a slot whose leaving instance may go first, or nil.
func (f *Fleet) nextToMakeRoom(s *Service) *slot {
	switch {
	case s.outgoing.len() == 0:
	case f.mayKillFirst(s):
		return s.first(&s.outgoing)
	case !s.rolling() || !f.trusted(s):
	case s.holding() && s.cramped():
		return s.first(&s.stranded)
	case !s.holding() && s.room() == 0 && s.total.dying == 0:
		// The second old instance of a slot has taken the room that a canary needs.
		return s.first(&s.doubled)
	}
	return nil
}

// mayKillFirst is true in a rollout. A canary and an evacuation keep all their
// capacity instead, unless there is no way to run one instance more.
func (f *Fleet) mayKillFirst(s *Service) bool {
	cramped := s.cramped()
	if !s.rolling() {
		return cramped
	}
	if s.paused() || s.aiming.guarded || !f.trusted(s) {
		return false
	}
	limit := s.canaries()
	return limit == unlimited || cramped && s.size()-s.unreplaced.len() < limit
}

// killCondemned kills unhealthy instances that get no successor, within the
// budget, and returns when to look again.
func (f *Fleet) killCondemned(s *Service) state.Time {
	now, traits := f.step.Now, s.mode.traits()
	for sl := s.first(&s.condemned); sl != nil; sl = s.first(&s.condemned) {
		hopeful := !traits.inPlace && !traits.perAgent && !s.cramped()
		if at := max(sl.standing.condemned, f.mesos.SubscribedAt).Add(SuccessorPatience); hopeful && now < at {
			return at
		}
		if now >= s.KillWindow.Add(healthKillWindow) {
			s.KillWindow, s.Kills = now, 0
		}
		if s.Kills >= max(1, s.size()*f.config.HealthKillPercent/100) {
			return s.KillWindow.Add(healthKillWindow)
		}
		s.Kills++
		f.dismiss(sl.find(func(i *Instance) bool { return i.presence() == Active && i.Condemned != 0 }))
	}
	return 0
}

// dismiss kills a leaving instance, for the reason that it is leaving.
func (f *Fleet) dismiss(i *Instance) {
	switch {
	case i.Condemned != 0:
		f.killUnhealthy(i)
	case i.service.isOld(i):
		f.kill(i, state.Upgraded)
	default:
		f.finishMove(i)
	}
}

// thinCrowds leaves each slot one instance that stays, as when an unreachable instance has come back.
func (f *Fleet) thinCrowds(s *Service) {
	for sl := s.first(&s.crowded); sl != nil; sl = s.first(&s.crowded) {
		idle := sl.find(func(i *Instance) bool { return i.presence() == Idle })
		if sl.standing.fallen {
			idle = cmp.Or(sl.find(func(i *Instance) bool { return i.presence() == Idle && !s.isOld(i) }), idle)
		}
		if idle != nil {
			f.drop(idle)
			continue
		}
		var victim *Instance
		for _, i := range sl.instances {
			if i.presence() == Active && !s.isLeaving(i) && (victim == nil || s.expendable(i, victim) < 0) {
				victim = i
			}
		}
		f.kill(victim, state.Surplus)
	}
}

// trusted reports whether the verdicts on the service's instances are current.
func (f *Fleet) trusted(s *Service) bool { return f.probing.Trusted(s.ID, s.TargetRun) }
