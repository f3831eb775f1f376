package scheduler

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// A daemon's slot belongs to its agent, and a deployment waits until every slot
// is filled. So a slot that its agent can never fill again has to be given up.

// trimDaemon retires a daemon's slots on agents that no longer match, and all
// but one of those on the same agent.
func (c *Core) trimDaemon(s *service) {
	// A rollout first has to show that the new constraints match anything.
	if !s.Untrimmed || s.rolling() && s.size() > 0 && (s.total.proven == 0 || s.allowance() != unlimited) {
		return
	}
	s.Untrimmed = false
	taken := map[*agent]bool{}
	for _, index := range sortedKeys(s.byIndex) {
		sl := s.byIndex[index]
		m := slices.MaxFunc(sl.members, s.expendable)
		// An attribute that changes under a running instance is no reason to kill it.
		if taken[m.agent] || s.isOld(m) && !placement.Suits(s.target, m.agent.Agent) {
			c.retireSlot(sl, state.Surplus)
		}
		taken[m.agent] = true
	}
}

// retireRefused gives up the slots on agents that the constraints refuse because
// of where the other instances are. It waits until those are all good, and kills
// an old instance only when no other slot can be filled.
func (c *Core) retireRefused(s *service) {
	if !s.daemon() || s.resident() || len(s.target.Constraints) == 0 || s.paused() || s.allowance() != unlimited ||
		s.total.proven == 0 || s.total.proven < s.total.filled || s.total.dying > 0 || s.retiring > 0 {
		return
	}
	var refused []*slot
	fillable := false
	for sl := range s.each(&s.vacant) {
		if m := sl.find(func(m *member) bool { return m.presence() == idle }); m != nil && c.admits(m) {
			fillable = true
		} else if m != nil {
			refused = append(refused, sl)
		}
	}
	if !fillable && len(refused) == 0 {
		refused = c.refusedHandovers(s)
	}
	for _, sl := range refused {
		c.retireSlot(sl, state.Surplus)
	}
}

// refusedHandovers returns the slots that hold only old instances, if none of them can have a successor.
func (c *Core) refusedHandovers(s *service) (refused []*slot) {
	for sl := range s.each(&s.handover) {
		if sl.standing.old < sl.standing.leaving || c.admits(s.worstLeaving(sl)) {
			return nil
		}
		refused = append(refused, sl)
	}
	return refused
}

// admits reports whether the constraints allow a new instance on the member's agent.
func (c *Core) admits(m *member) bool {
	return c.spread(m.service, m.service.target).Admits(m.agent.Agent)
}

func (m *member) vacatedDaemon() bool { return m.service.daemon() && m.Idle() && m.Reservation == nil }

func (c *Core) dropVacated(s *service) {
	for _, m := range c.membersOf(s) {
		if m.vacatedDaemon() {
			c.drop(m)
		}
	}
}

// onAgentRemoved frees the slots that daemons kept for the agent.
func (c *Core) onAgentRemoved(id string) {
	c.outlook.forgetAgent(id, c.mem.Roles)
	for _, m := range slices.DeleteFunc(c.agents[id].sorted(), func(m *member) bool { return !m.vacatedDaemon() }) {
		c.drop(m)
	}
}

// reclaimVolumes gives a daemon's suspended instance a slot again when its agent is offered.
func (c *Core) reclaimVolumes(m *member, on *offers.Agent) {
	s := m.service
	if s.suspended[m.ID] == nil || !s.daemon() || s.target.Instances == 0 || c.holds(s) || !placement.Suits(s.target, on) {
		return
	}
	if !m.agent.hasAnother(m) && !c.agents[on.ID].hasAnother(m) {
		c.reinstate(m)
	}
}

// hasAnother reports whether another member of m's service keeps a slot on the agent, which may be nil.
func (a *agent) hasAnother(m *member) bool {
	return a != nil && slices.ContainsFunc(a.members, func(other *member) bool {
		return other != m && other.service == m.service && !other.Retired
	})
}
