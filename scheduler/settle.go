package scheduler

import (
	"math"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/rollout"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// successorPatience is how long a condemned instance waits for its successor to be placed.
	successorPatience = 5 * time.Second
	healthKillWindow  = time.Minute
)

// settleAll settles the touched services, and those that settling touches.
func (c *Core) settleAll() {
	for i := 0; i < len(c.dirty); i++ {
		s := c.dirty[i]
		c.dirty[i], s.dirty = nil, false
		if c.services[s.ID] == s {
			c.settle(s)
		}
	}
	c.dirty = c.dirty[:0]
}

// settle kills what a service has too much of, moves its deployment on, and says what it lacks.
func (c *Core) settle(s *service) {
	var alarm state.Time
	c.resume(s)
	switch {
	case s.target == nil:
		c.retireAll(s)
	case !c.holds(s):
		c.trimDaemon(s)
		c.retireRefused(s)
		c.resize(s)
		c.thinCrowds(s)
		c.finishHandovers(s)
		c.makeRoom(s)
		alarm = c.killCondemned(s)
	}
	if s.Action != state.NoAction {
		alarm = earliest(alarm, c.progress(s))
	}
	alarm = earliest(alarm, c.enqueue(s))
	if alarm != s.Alarm {
		c.setAlarm(s, alarm)
	}
	if s.Spec == 0 && s.deployment == nil && s.records == 0 {
		c.remove(s.Service)
		delete(c.services, s.ID)
		c.pruneVersions(s.ID)
	}
}

// holds reports whether safe mode is on for the service.
func (c *Core) holds(s *service) bool {
	return !c.mem.Subscribed || s.unconfirmed > 0 || c.awaitingAdoption()
}

// size returns how many slots the service should have.
func (s *service) size() int {
	n := s.target.Instances
	switch {
	case s.daemon() && n > 0:
		return len(s.byIndex) - int(s.total.absent)
	case s.Action != state.NoAction && s.deployment.Paused:
		from := 0
		if s.stable != nil {
			from = s.stable.Instances
		}
		return max(min(from, n), min(len(s.byIndex), max(from, n)))
	default:
		return n
	}
}

func (s *service) rolling() bool { return s.rollingTo != 0 }
func (s *service) paused() bool  { return s.rolling() && s.deployment.Paused }

func (s *service) bounds() rollout.Bounds {
	if s.rolling() || s.total.evacuating > 0 {
		return rollout.Rolling(s.target, s.size())
	}
	return rollout.Capacity(s.target, s.size())
}

// room returns how many more instances may be alive.
func (s *service) room() int {
	alive := int(s.total.staying + s.total.leaving + s.total.dying)
	// Outside a rollout, what a scale-down leaves behind only holds up an app that must never overlap.
	if s.rolling() || s.target.Upgrade.MaximumOverCapacity == 0 {
		alive += s.retiring
	}
	return max(0, s.bounds().Ceiling-alive)
}

const unlimited = math.MaxInt32

// canaries returns how many slots a rollout holds at, or unlimited.
func (s *service) canaries() int {
	if !s.rolling() || s.deployment.Promoted || s.deployment.Reverts != "" || !s.canFallBack() {
		return unlimited
	}
	if n := s.target.Ext.Canary.Of(s.size()); n > 0 && n < s.size() {
		return n
	}
	return unlimited
}

func (s *service) canFallBack() bool {
	return s.stable != nil && s.stable.ConfigVersion != s.target.ConfigVersion
}

// allowance returns how many more slots may be given the target version.
func (s *service) allowance() int {
	if s.paused() && s.canFallBack() {
		return 0
	}
	if limit := s.canaries(); limit != unlimited {
		return max(0, limit-int(s.total.filled))
	}
	return unlimited
}

// finishHandovers kills the members whose successors are good.
func (c *Core) finishHandovers(s *service) {
	for sl := s.first(&s.succeeded); sl != nil; sl = s.first(&s.succeeded) {
		if s.rolling() && sl.standing.worst > failing && (s.paused() || !c.trusted(s)) ||
			s.rolling() && sl.standing.worst.good() && int(s.total.good) <= s.bounds().Floor {
			return
		}
		c.dismiss(s.worstLeaving(sl))
	}
}

// makeRoom kills leaving members ahead of their successors, as far as the floor allows.
func (c *Core) makeRoom(s *service) {
	for sl := s.first(&s.outgoing); sl != nil && c.mayKillFirst(s); sl = s.first(&s.outgoing) {
		m, floor := s.worstLeaving(sl), s.bounds().Floor
		// A leaving member counts toward the floor even if it does not look good:
		// the fault may lie with whoever checks it.
		if int(s.total.goodStaying+s.total.leaving) <= floor || m.rank().good() && int(s.total.good) <= floor {
			return
		}
		if !s.rolling() && !m.Evacuating {
			return
		}
		c.dismiss(m)
	}
}

// mayKillFirst is true in a rollout. A canary and an evacuation keep all their
// capacity instead, unless there is no way to run one instance more.
func (c *Core) mayKillFirst(s *service) bool {
	cramped := s.bounds().Ceiling <= s.size()
	if !s.rolling() {
		return cramped
	}
	if s.paused() || !c.trusted(s) {
		return false
	}
	limit := s.canaries()
	return limit == unlimited || cramped && s.size()-s.handover.len() < limit
}

// killCondemned kills unhealthy members that get no successor, within the
// budget, and returns when to look again.
func (c *Core) killCondemned(s *service) state.Time {
	now := c.mem.Now
	for sl := s.first(&s.condemned); sl != nil; sl = s.first(&s.condemned) {
		hopeful := !s.resident() && !s.daemon() && s.bounds().Ceiling > s.size()
		if at := max(sl.standing.condemned, c.mem.SubscribedAt).Add(successorPatience); hopeful && now < at {
			return at
		}
		if now >= s.KillWindow.Add(healthKillWindow) {
			s.KillWindow, s.Kills = now, 0
		}
		if s.Kills >= max(1, s.size()*c.config.HealthKillPercent/100) {
			return s.KillWindow.Add(healthKillWindow)
		}
		s.Kills++
		c.dismiss(sl.find(func(m *member) bool { return m.presence() == active && m.Condemned != 0 }))
	}
	return 0
}

// dismiss kills a leaving member, for the reason that it is leaving.
func (c *Core) dismiss(m *member) {
	switch {
	case m.Condemned != 0:
		c.killUnhealthy(m)
	case m.service.isOld(m):
		c.kill(m, state.Upgraded)
	default:
		c.kill(m, state.Evacuated)
	}
}

// thinCrowds leaves each slot one member that stays, as when an unreachable instance has come back.
func (c *Core) thinCrowds(s *service) {
	for sl := s.first(&s.crowded); sl != nil; sl = s.first(&s.crowded) {
		if m := sl.find(func(m *member) bool { return m.presence() == idle }); m != nil {
			c.drop(m)
			continue
		}
		var victim *member
		for _, m := range sl.members {
			if m.presence() == active && !s.isLeaving(m) && (victim == nil || s.expendable(m, victim) < 0) {
				victim = m
			}
		}
		c.kill(victim, state.Surplus)
	}
}
