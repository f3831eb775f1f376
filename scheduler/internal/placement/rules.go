package placement

import (
	"fmt"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// gpuLabel lets a run override the cluster's policy for agents with GPUs.
const gpuLabel = "GPU_SCHEDULING_BEHAVIOR"

// A requirement is what one instance of a run asks of an offer.
type requirement struct {
	run        *spec.Run
	shape      shape
	fixedPorts []int // distinct
	volumes    []int // indexes into the run's volumes, largest first
	remote     bool  // may leave the master's region
	scarcity   scarcity
	hard       *rules
	counter    func(field string) *counter
}

// Runs of equal shape fit into exactly the same resources.
type shape struct {
	need    amounts // Disk includes volumes on the root disk
	special string  // fixed ports and volumes
}

// scarcity says which offers a run must leave to others.
type scarcity uint8

const (
	avoidScarce scarcity = iota
	avoidGPUs
	avoidNothing
)

func newRequirement(run *spec.Run, counter func(field string) *counter) *requirement {
	q := &requirement{run: run, counter: counter}
	q.shape.need, q.fixedPorts = sizeAndPorts(run)
	q.orderVolumes()
	if len(q.fixedPorts) > 0 || len(q.volumes) > 0 {
		q.shape.special = fmt.Sprintf("%d %q", q.fixedPorts, describeVolumes(run.Volumes))
	}

	switch policy := run.Labels[gpuLabel]; {
	case run.Need.GPUs > 0 || policy == "unrestricted":
		q.scarcity = avoidNothing
	case policy == "restricted":
		q.scarcity = avoidGPUs
	}
	q.remote = slices.ContainsFunc(run.Constraints, onFaultDomain) || slices.ContainsFunc(run.Ext.Prefer, onFaultDomain)
	q.hard = q.newRules(run.Constraints)
	return q
}

func onFaultDomain(c spec.Constraint) bool {
	return c.Field == spec.RegionField || c.Field == spec.ZoneField
}

// accessOf says which resources the run may take. A resident run reserves its own.
func accessOf(run *spec.Run, policy spec.AcceptPolicy) access {
	if run.Resident() {
		return unreserved
	}
	var a access
	if run.Accepts(spec.Unreserved, policy) {
		a |= unreserved
	}
	if run.Role != spec.Unreserved && run.Accepts(run.Role, policy) {
		a |= reserved
	}
	return a
}

// rules are a run's constraints, possibly with some of its preferences.
type rules struct {
	constraints []spec.Constraint
	key         string // equal for rules that need the same pool
	counted     []counted
	// grouping lists the fields by which the pool's offers are grouped.
	grouping []string
	// preferring caches these rules plus one more preference, by its index; parent is the way back.
	preferring map[int]*rules
	parent     *rules
}

// counted is a constraint that depends on the run's other instances.
type counted struct {
	*spec.Constraint
	counter *counter
	grouped bool // all agents of a group have the same value
}

func (q *requirement) newRules(constraints []spec.Constraint) *rules {
	r := &rules{constraints: constraints}
	var key []byte
	for i := range constraints {
		c := &constraints[i]
		key = append(key, c.Key()...)
		if !isCounted(c) {
			continue
		}
		// Grouping turns a refusal of every agent in a rack into one. It also deals
		// instances round the groups, which only the default placement wants unasked.
		grouped := c.Operator == spec.GroupBy || c.Field != spec.HostnameField && q.run.Ext.Placement == spec.DefaultPlacement
		if grouped {
			r.grouping = append(r.grouping, c.Field)
		}
		r.counted = append(r.counted, counted{Constraint: c, counter: q.counter(c.Field), grouped: grouped})
	}
	r.key = string(key)
	return r
}

func (q *requirement) withPreference(r *rules, i int) *rules {
	if r.preferring == nil {
		r.preferring = map[int]*rules{}
	}
	if r.preferring[i] == nil {
		r.preferring[i] = q.newRules(slices.Concat(r.constraints, q.run.Ext.Prefer[i:i+1]))
		r.preferring[i].parent = r
	}
	return r.preferring[i]
}

func isCounted(c *spec.Constraint) bool {
	return c.Operator == spec.Unique || c.Operator == spec.MaxPer || c.Operator == spec.GroupBy ||
		c.Operator == spec.Cluster && c.Value == ""
}

// refusal returns the first of the grouped, or of the other, counted constraints that the agent fails.
func (r *rules) refusal(agent *offers.Agent, grouped bool) *counted {
	for i := range r.counted {
		if c := &r.counted[i]; c.grouped == grouped && !c.admits(agent) {
			return c
		}
	}
	return nil
}

func (r *rules) crowding(agent *offers.Agent) int {
	n := 0
	for i := range r.counted {
		if c := &r.counted[i]; c.Operator == spec.GroupBy {
			if value, ok := fieldValue(agent, c.Field); ok {
				n += c.counter.counts[value]
			}
		}
	}
	return n
}

// admits assumes that the agent has the field.
func (c *counted) admits(agent *offers.Agent) bool {
	value, _ := fieldValue(agent, c.Field)
	n, inUse := c.counter.counts[value], len(c.counter.counts)
	switch c.Operator {
	case spec.Unique:
		return n == 0 && c.counter.others(value) == 0
	case spec.MaxPer:
		return n+c.counter.others(value) < c.N
	case spec.GroupBy:
		return n == 0 || c.counter.evenWith(n, c.N)
	default:
		return inUse == 0 || n > 0
	}
}

func fieldValue(agent *offers.Agent, field string) (string, bool) {
	switch field {
	case spec.HostnameField:
		return agent.Hostname, true
	case spec.RegionField:
		return agent.Region, agent.Region != ""
	case spec.ZoneField:
		return agent.Zone, agent.Zone != ""
	}
	return agent.Attribute(field)
}
