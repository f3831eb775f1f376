package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// awaitingAdoption holds everything at the start of a takeover: a task that has
// ended may have a replacement that is not on record yet.
func (c *Core) awaitingAdoption() bool { return !c.mem.Adopted && c.state.Framework().Takeover }

func (c *Core) endAdoption() {
	if c.awaitingAdoption() {
		c.mem.Adopted = true
		c.touchAll()
	}
}

func (a Adopt) handle(c *Core) {
	agents := map[string]*offers.Agent{}
	for _, agent := range a.Agents {
		agents[agent.ID] = (*offers.Agent)(agent)
		c.refreshAgent(agents[agent.ID])
	}
	var adopted []*state.Instance
	for _, instance := range a.Instances {
		if m := c.adopt(instance, cmp.Or(c.state.Agent(instance.AgentID), agents[instance.AgentID])); m != nil {
			adopted = append(adopted, m.Instance)
		}
	}
	c.endAdoption()
	c.reply(Reply{Instances: adopted})
}

func (c *Core) adopt(instance *state.Instance, agent *offers.Agent) *member {
	s, former := c.services[instance.RunID], c.members[instance.ID]
	if runID, _ := spec.ParseInstanceID(instance.ID); runID != instance.RunID || s == nil || s.target == nil || agent == nil {
		return nil
	}
	run := cmp.Or(c.state.RunAt(s.ID, instance.Version), s.target)
	if len(instance.Tasks) != len(run.Containers) || former != nil && (former.Incarnation >= instance.Incarnation || former.releasing()) {
		return nil
	}
	next := instance.Clone()
	next.Version, next.Config, next.Role = run.Version, run.ConfigVersion, cmp.Or(next.Role, run.Role)
	next.Since, next.StagedAt = c.mem.Now, cmp.Or(next.StagedAt, c.mem.Now)
	next.Probes = slices.Grow(slices.Clone(next.Probes), len(run.Probes))[:len(run.Probes)]
	for i := range next.Tasks {
		if run.MesosChecked[i] && next.Tasks[i].Health == nil {
			next.Tasks[i].Health = new(state.Health)
		}
		delete(c.mem.Unknown, next.Tasks[i].ID)
	}
	c.outlook.unknownChanged = true

	switch vacancy := s.first(&s.vacant); {
	case former != nil && (!former.Retired || s.byIndex[former.Index] == nil):
		next.Index = former.Index
	case vacancy != nil && !run.Resident():
		next.Index = vacancy.index
	default:
		next.Index = s.freeIndex()
	}
	if former != nil {
		next.Reservation = cmp.Or(former.Reservation, next.Reservation)
	}
	m := c.install(s, next, run, agent, false)
	m.AskAt = c.mem.Now
	c.setUnconfirmed(m, !m.Idle())
	c.rewatch(m)
	return m
}

// spareSurplus stands in for a scale-down that nobody has asked for. During a
// takeover the count may be out of date, so only slots without a reachable task go.
func (c *Core) spareSurplus(s *service, excess int) {
	var empty []*member
	for _, sl := range s.byIndex {
		if best := slices.MaxFunc(sl.members, s.expendable); best.presence() != active || best.unreachable() {
			empty = append(empty, best)
		}
	}
	slices.SortFunc(empty, s.expendable)
	for _, m := range empty[:min(excess, len(empty))] {
		c.retireSlot(s.byIndex[m.Index], state.ScaledDown)
	}
}

// endTakeover is for when no task is unknown. A spared surplus still holds it up.
func (c *Core) endTakeover() {
	surplus := due(c.services, func(s *service) bool {
		return s.target != nil && s.Action == state.NoAction && !s.daemon() && len(s.byIndex) > s.size()
	})
	if !c.mem.SurplusNoticed {
		for _, s := range surplus {
			c.notice(SurplusKept, s.ID, "", fmt.Sprintf("%d instances run and %d are defined; scale it, or kill the extra ones", len(s.byIndex), s.size()))
		}
	}
	if c.mem.SurplusNoticed = len(surplus) > 0; len(surplus) == 0 {
		framework := c.state.Framework()
		framework.Takeover = false
		c.put(&framework)
		c.notice(TakeoverEnded, "", "", "every task is accounted for")
	}
}
