package scheduler

import (
	"slices"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// member is an Instance record with its place in the indexes.
type member struct {
	*state.Instance
	memberMemory
	service *service
	// run is the definition of Instance.Version.
	run   *spec.Run
	agent *agent
	// due is when to attend to it, or 0. watchPos is its position in Core.watched plus 1.
	due                state.Time
	agentPos, watchPos int32
}

// agent is an Agent record with the members on it, in no particular order.
type agent struct {
	*offers.Agent
	members []*member
}

// presence is how a member counts in its slot.
type presence uint8

const (
	active presence = iota
	dying           // it still takes up room
	lost            // unreachable, and given up on
	idle
)

func (m *member) presence() presence {
	switch condition := m.Condition(); {
	case state.Terminal(condition):
		return idle
	case m.Inactive:
		return lost
	case m.Kill != nil || condition == mesos.TASK_KILLING:
		return dying
	default:
		return active
	}
}

// placed reports whether constraints count the member. A kept volume holds its place.
func (m *member) placed() bool {
	if m.Reservation != nil && !m.Reservation.Release {
		return m.Reservation.Confirmed || !m.Retired
	}
	return m.presence() <= dying
}

// rank orders members from least to most worth keeping.
type rank uint8

const (
	notRunning rank = iota
	failing
	unproven
	evacuating
	sound
)

func (r rank) good() bool { return r >= evacuating }

func (m *member) rank() rank {
	switch verdict := m.Verdict(); {
	case !m.Serving():
		return notRunning
	case verdict == state.Unhealthy:
		return failing
	case verdict == state.Undecided || m.Unready():
		return unproven
	case m.Evacuating:
		return evacuating
	default:
		return sound
	}
}

func (m *member) unreachable() bool { return m.Condition() == mesos.TASK_UNREACHABLE }
func (m *member) releasing() bool   { return m.Reservation != nil && m.Reservation.Release }

func byID(a, b *member) int { return strings.Compare(a.ID, b.ID) }

// sorted returns a copy of the agent's members that is safe to change them through.
func (a *agent) sorted() []*member {
	if a == nil {
		return nil
	}
	return slices.SortedFunc(slices.Values(a.members), byID)
}

func (c *Core) newMember(s *service, instance *state.Instance, run *spec.Run) *member {
	m := &member{Instance: instance, service: s, run: run}
	c.members[instance.ID] = m
	s.records++
	c.board(m)
	return m
}

// add stores a new instance, whose agent is already stored. See enter for counted.
func (c *Core) add(s *service, instance *state.Instance, run *spec.Run, counted bool) *member {
	c.put(instance)
	m := c.newMember(s, instance, run)
	c.enter(m, counted)
	c.announce(m, nil, "")
	c.touch(s)
	return m
}

// update stores a changed copy of a member's instance, with the same agent and version.
func (c *Core) update(m *member, change func(*state.Instance)) {
	next := m.Clone()
	change(next)
	c.replace(m, next, "")
}

// replace is update for a copy that is already made, with Mesos's message for the events.
func (c *Core) replace(m *member, next *state.Instance, message string) {
	old, s := m.Instance, m.service
	if next.Condition() != old.Condition() {
		next.Since = c.mem.Now
	}
	c.put(next)
	placed := m.placed()
	c.tally(m, -1)
	m.Instance = next
	c.tally(m, 1)
	if old.Retired != next.Retired {
		s.seat(m, !next.Retired)
	} else if !next.Retired {
		s.review(next.Index)
	}
	if placed != m.placed() {
		c.place(m, !placed)
	}
	c.rewatch(m)
	c.announce(m, old, message)
	c.touch(s)
}

// drop removes a member's instance.
func (c *Core) drop(m *member) {
	c.remove(m.Instance)
	if unused := c.forget(m); unused {
		c.dropAgent(m.agent)
	}
}

// forget takes a member out of all indexes, and reports whether its agent is left without any.
func (c *Core) forget(m *member) (agentUnused bool) {
	s := m.service
	c.setUnconfirmed(m, false)
	c.watch(m, 0)
	c.tally(m, -1)
	if !m.Retired {
		s.seat(m, false)
	}
	if m.placed() {
		c.place(m, false)
	}
	a := m.agent
	last := a.members[len(a.members)-1]
	a.members[m.agentPos], last.agentPos = last, m.agentPos
	a.members = slices.Delete(a.members, len(a.members)-1, len(a.members))
	delete(c.members, m.ID)
	s.records--
	c.touch(s)
	return len(a.members) == 0
}

// enter indexes a new member. Counted says that placement has already added it to its spread.
func (c *Core) enter(m *member, counted bool) {
	c.tally(m, 1)
	if !m.Retired {
		m.service.seat(m, true)
	}
	if m.placed() && !counted {
		c.place(m, true)
	}
	c.rewatch(m)
}

// tally adds a member to the counts and sets that are not about slots, or takes it out.
func (c *Core) tally(m *member, n int) {
	s, presence := m.service, m.presence()
	c.alive += n * count(presence != idle)
	if !m.Retired {
		if m.Reservation != nil && (presence == idle || m.unreachable()) {
			if s.awaited == nil {
				s.awaited = map[string]int{}
			}
			s.awaited[m.Role] += n
		}
		return
	}
	s.retiring += n * count(presence <= dying)
	switch {
	case m.releasing() && presence >= lost:
		c.wanted[m.Role] += n
		include(&c.tombstones, m, n > 0)
	case m.Reservation != nil && !m.Reservation.Release && m.Reservation.Confirmed:
		include(&s.suspended, m, n > 0)
	}
}

func include(set *map[string]*member, m *member, in bool) {
	switch {
	case !in:
		delete(*set, m.ID)
	case *set == nil:
		*set = map[string]*member{m.ID: m}
	default:
		(*set)[m.ID] = m
	}
}

func (c *Core) place(m *member, placed bool) {
	spread := m.service.spreads[m.Config]
	switch {
	case spread == nil:
	case placed:
		spread.Add(m.agent.Agent)
	default:
		spread.Remove(m.agent.Agent)
	}
	if !placed && m.service.choosy() {
		m.service.Refit = true
	}
}

// choosy reports whether an offer's fit depends on where the other instances are.
func (s *service) choosy() bool {
	return s.target != nil && (len(s.target.Constraints) > 0 || s.daemon())
}

func (c *Core) board(m *member) {
	a := c.agents[m.AgentID]
	if a == nil {
		a = &agent{Agent: c.state.Agent(m.AgentID)}
		c.agents[m.AgentID] = a
	}
	m.agent, m.agentPos = a, int32(len(a.members))
	a.members = append(a.members, m)
}

// storeAgent makes sure that the agent has a record, which an instance must then name.
func (c *Core) storeAgent(offered *offers.Agent) {
	if c.agents[offered.ID] == nil {
		c.put((*state.Agent)(offered))
		c.agents[offered.ID] = &agent{Agent: offered}
	}
}

// refreshAgent follows an agent that was restarted with other attributes.
func (c *Core) refreshAgent(offered *offers.Agent) {
	a := c.agents[offered.ID]
	if a == nil || a.Equal(offered) {
		return
	}
	c.put((*state.Agent)(offered))
	a.Agent = offered
	for _, m := range a.members {
		m.service.spreads = nil
	}
}

func (c *Core) dropAgent(a *agent) {
	c.remove((*state.Agent)(a.Agent))
	delete(c.agents, a.ID)
}

// announce emits the events that follow from a change of instance.
func (c *Core) announce(m *member, old *state.Instance, message string) {
	event := Event{Run: m.run, Instance: m.Instance, Text: message}
	readied := old != nil && old.Unready() && !m.Unready()
	for i := range m.Tasks {
		if old == nil || readied || old.Shown(i) != m.Shown(i) {
			event.Kind, event.Index = TaskChanged, i
			c.emit(event)
		}
	}
	event.Index = 0
	if old == nil || old.Condition() != m.Condition() {
		event.Kind = InstanceChanged
		c.emit(event)
	}
	if verdict := m.Verdict(); old != nil && verdict != old.Verdict() && (verdict == state.Healthy || verdict == state.Unhealthy) {
		event.Kind = HealthChanged
		c.emit(event)
	}
}
