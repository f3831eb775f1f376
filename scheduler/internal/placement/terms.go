package placement

import (
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Terms are what the caller knows beyond a run and its own instances. The zero value adds nothing.
type Terms struct {
	// Priority decides whose claims may be ignored.
	Priority int
	// Shares lets a GROUP_BY group take its share of the instances while another is behind.
	Shares bool
	// Groups has, by field, how many values GROUP_BY is to expect at least.
	Groups map[string]int
	// Others are instances of other configurations, which UNIQUE and MAX_PER are to count too.
	Others *Spread
	// Unwelcome names the label that rules an agent out, or returns "".
	Unwelcome func(*offers.Agent) string
}

func (s *Spread) unwelcome(agent *offers.Agent) string {
	if s.Terms.Unwelcome == nil {
		return ""
	}
	return s.Terms.Unwelcome(agent)
}

// others counts the instances of other configurations that have the value.
func (c *counter) others(value string) int {
	if others := c.spread.Terms.Others; others != nil {
		return others.counter(c.field).counts[value]
	}
	return 0
}

// evenWith reports whether a group that has n instances may have another, if there are to be at least so many groups.
func (c *counter) evenWith(n, groups int) bool {
	terms, run, inUse := &c.spread.Terms, c.spread.requirement.run, len(c.counts)
	if groups = max(groups, inUse, terms.Groups[c.field]); inUse == groups && n == c.lowest() {
		return true
	}
	if !terms.Shares || run.Ext.Daemon {
		return false
	}
	share, remainder := run.Instances/groups, run.Instances%groups
	if n != share {
		return n < share
	}
	for count := share + 1; count < len(c.frequency) && remainder > 0; count++ {
		remainder -= (count - share) * c.frequency[count]
	}
	return remainder > 0
}

// Groups counts the values that the agents have for each of the run's GROUP_BY constraints, by field.
func Groups(run *spec.Run, agents []*offers.Agent) map[string]int {
	groups := map[string]int{}
	for _, c := range run.Constraints {
		if c.Operator != spec.GroupBy {
			continue
		}
		values := map[string]bool{}
		for _, agent := range agents {
			value, _ := fieldValue(agent, c.Field)
			values[value] = true
		}
		groups[c.Field] = len(values)
	}
	return groups
}

// Revisit asks for the offers again shortly that the spread's run could take, and reports whether there are any.
func (r *Round) Revisit(spread *Spread) (found bool) {
	q := spread.requirement
	if !r.sift(q.run) {
		return false
	}
	a := accessOf(q.run, r.config.Accept)
	for _, b := range r.bundles {
		if b.shortage(q, a) == offers.None && r.firstReason(b, spread) == offers.None {
			b.soon, found = true, true
		}
	}
	return found
}

// Preferred counts the run's preferences that the agent meets, as far as they do not depend on other instances.
func (s *Sieve) Preferred(run *spec.Run, agent *offers.Agent) (n int) {
	for i := range run.Ext.Prefer {
		if s.suits(&run.Ext.Prefer[i], agent) {
			n++
		}
	}
	return n
}
