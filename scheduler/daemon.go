package scheduler

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// A daemon's slot belongs to its agent, and a deployment waits until every slot
// is filled. So a slot that its agent can never fill again has to be given up.

// trimDaemon retires a daemon's instances on agents that no longer match, and
// leaves each agent the slot of its best one. An app that has just become a
// daemon can have several slots on an agent, and a slot on several agents.
func (c *Core) trimDaemon(s *service) {
	// A rollout first has to show that the new constraints match anything.
	if !s.Untrimmed || s.rolling() && s.size() > 0 && (s.total.proven == 0 || s.allowance() != unlimited) {
		return
	}
	if s.Untrimmed = false; s.target.Instances == 0 {
		return
	}
	members := slices.DeleteFunc(c.membersOf(s), func(m *member) bool { return m.Retired })
	slices.SortFunc(members, func(a, b *member) int { return s.expendable(b, a) })
	kept := map[string]int{}
	for _, m := range members {
		// An attribute that changes under a running instance is no reason to kill it.
		if index, taken := kept[m.site()]; taken && index != m.Index || s.isOld(m) && !placement.Suits(s.target, m.agent.Agent) {
			c.retire(m, state.Surplus, false)
		} else {
			kept[m.site()] = m.Index
		}
	}
}

// site names what a daemon has one instance on. Volumes stay on their machine when its agent gets a new id.
func (m *member) site() string {
	if m.Reservation != nil {
		return m.Host
	}
	return m.AgentID
}

// machinesWithVolumes returns the hosts on which the service keeps volumes, in use or not.
func (c *Core) machinesWithVolumes(s *service) map[string]bool {
	hosts := map[string]bool{}
	for _, m := range c.membersOf(s) {
		if m.Reservation != nil && !m.releasing() && m.placed() {
			hosts[m.Host] = true
		}
	}
	return hosts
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
	if !slices.ContainsFunc(c.membersOf(s), func(other *member) bool { return !other.Retired && other.site() == m.site() }) {
		c.reinstate(m)
	}
}

// hasAnother reports whether another member of m's service keeps a slot on the agent.
func (a *agent) hasAnother(m *member) bool {
	return slices.ContainsFunc(a.members, func(other *member) bool {
		return other != m && other.service == m.service && !other.Retired
	})
}
