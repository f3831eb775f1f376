package placement

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Spread records where one run's counted instances are. What it decides depends only on
// those instances, not on the order in which they came and went.
//
// It follows the run last given to NewSpread, Follow or Place, so it outlives scaling and
// changes of labels. It is not safe for concurrent use.
type Spread struct {
	// Terms are for the caller to set, around each use that needs any.
	Terms Terms

	requirement *requirement
	// agents is keyed by agent id. An id has several entries only if its attributes changed.
	agents   map[string][]hosted
	counters []*counter // one for each field that the run counts by
}

type hosted struct {
	agent *offers.Agent
	count int
}

// NewSpread returns a Spread with no instances.
func NewSpread(run *spec.Run) *Spread {
	s := &Spread{agents: map[string][]hosted{}}
	s.Follow(run)
	return s
}

// Follow switches to another version of the run, keeping the instances.
func (s *Spread) Follow(run *spec.Run) {
	if s.requirement == nil || s.requirement.run != run {
		s.requirement = newRequirement(run, s.counter)
	}
}

func (s *Spread) counter(field string) *counter {
	for _, c := range s.counters {
		if c.field == field {
			return c
		}
	}
	c := &counter{spread: s, field: field, counts: map[string]int{}, frequency: []int{0}}
	for _, entries := range s.agents {
		for _, entry := range entries {
			for range entry.count {
				c.add(entry.agent, 1)
			}
		}
	}
	s.counters = append(s.counters, c)
	return c
}

// Add counts an instance on the agent.
func (s *Spread) Add(agent *offers.Agent) {
	entries := s.agents[agent.ID]
	if i := find(entries, agent); i >= 0 {
		entries[i].count++
	} else {
		s.agents[agent.ID] = append(entries, hosted{agent: agent, count: 1})
	}
	for _, c := range s.counters {
		c.add(agent, 1)
	}
}

// Remove forgets an instance on the agent. It does nothing if there is none.
func (s *Spread) Remove(agent *offers.Agent) {
	entries := s.agents[agent.ID]
	if len(entries) == 0 {
		return
	}
	i := max(0, find(entries, agent))
	for _, c := range s.counters {
		c.add(entries[i].agent, -1)
	}
	switch entries[i].count--; {
	case entries[i].count > 0:
	case len(entries) == 1:
		delete(s.agents, agent.ID)
	default:
		s.agents[agent.ID] = slices.Delete(entries, i, i+1)
	}
}

func find(entries []hosted, agent *offers.Agent) int {
	return slices.IndexFunc(entries, func(h hosted) bool { return h.agent == agent || h.agent.Equal(agent) })
}

// On returns the number of instances on an agent.
func (s *Spread) On(agentID string) int {
	n := 0
	for _, entry := range s.agents[agentID] {
		n += entry.count
	}
	return n
}

// Admits reports whether the run's other instances and the terms leave room for one more on an agent that suits it.
func (s *Spread) Admits(agent *offers.Agent) bool {
	hard := s.requirement.hard
	return hard.refusal(agent, true) == nil && hard.refusal(agent, false) == nil && s.unwelcome(agent) == ""
}

// Crowding is the number of instances that share the agent's value, added up over the
// run's GROUP_BY constraints. Removing the most crowded instance, again and again, evens
// the groups out. It is 0 for a run without GROUP_BY.
func (s *Spread) Crowding(agent *offers.Agent) int { return s.requirement.hard.crowding(agent) }

// CanRefuse reports whether the run's instances can make an offer unacceptable, in which
// case a change among them can make a declined offer acceptable.
func (s *Spread) CanRefuse() bool {
	return s.requirement.run.Ext.Daemon || len(s.requirement.hard.counted) > 0
}

// A counter counts instances by the value of one field of their agents.
type counter struct {
	spread *Spread
	field  string
	counts map[string]int // no zeros
	// frequency[n] is how many values have the count n, for n > 0.
	frequency []int
	floor     int // no count is lower
}

// add changes a count by 1 or -1.
func (c *counter) add(agent *offers.Agent, delta int) {
	value, ok := fieldValue(agent, c.field)
	if !ok {
		return
	}
	before := c.counts[value]
	after := before + delta
	if after == len(c.frequency) {
		c.frequency = append(c.frequency, 0)
	}
	c.frequency[before]--
	c.frequency[after]++
	if after == 0 {
		delete(c.counts, value)
		return
	}
	c.counts[value] = after
	c.floor = min(c.floor, after)
}

// lowest needs at least one value in use.
func (c *counter) lowest() int {
	for c.floor == 0 || c.frequency[c.floor] == 0 {
		c.floor++
	}
	return c.floor
}
