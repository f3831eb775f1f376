package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// A sentence sums up one obstacle for each agent.
type sentence struct {
	requirement *requirement
	fitting     int
	clauses     []clause
}

// A clause is the agents with the same obstacle. Its free is the most that any of them has.
type clause struct {
	obstacle
	agents int
}

var units = [len(amounts{})]string{
	offers.CPUs: "cpus", offers.Mem: "MiB of memory", offers.Disk: "MiB of disk", offers.GPUs: "gpus", offers.Ports: "ports",
}

func (s *sentence) add(o obstacle) {
	i := slices.IndexFunc(s.clauses, func(c clause) bool {
		return c.reason == o.reason && c.cause == o.cause && c.constraint == o.constraint && c.ownReason == o.ownReason && c.label == o.label
	})
	if i < 0 {
		i, s.clauses = len(s.clauses), append(s.clauses, clause{obstacle: o})
	}
	s.clauses[i].agents++
	s.clauses[i].free = max(s.clauses[i].free, o.free)
}

func (s *sentence) String() string {
	if s.fitting > 0 {
		return count(s.fitting, true) + " had room when last offered; waiting for the next offer"
	}
	if len(s.clauses) == 0 {
		return fmt.Sprintf("Mesos has made no offers to role %q; check that agents are up and that quota or other frameworks leave it something", s.requirement.run.Role)
	}
	slices.SortStableFunc(s.clauses, func(a, b clause) int { return cmp.Or(cmp.Compare(a.cause, b.cause), cmp.Compare(a.reason, b.reason)) })
	var parts []string
	for i, c := range s.clauses {
		need, singular, plural := s.words(c)
		if need != "" {
			parts = append(parts, "needs "+need)
		}
		if c.agents == 1 {
			plural = singular
		}
		parts = append(parts, count(c.agents, i == 0)+" "+plural)
	}
	return strings.Join(parts, "; ")
}

func count(agents int, withNoun bool) string {
	switch {
	case !withNoun:
		return strconv.Itoa(agents)
	case agents == 1:
		return "1 agent"
	}
	return strconv.Itoa(agents) + " agents"
}

// words returns what the run needs, if the clause is about that, and what one agent or several do.
func (s *sentence) words(c clause) (need, singular, plural string) {
	verb := func(one, many, rest string) (string, string, string) {
		return need, one + " " + rest, many + " " + rest
	}
	switch c.cause {
	case tooLittle:
		amount, unit := quantity(c.kind, s.requirement.shape.need[c.kind]), units[c.kind]
		if amount == "1" {
			unit = strings.TrimSuffix(unit, "s")
		}
		need = amount + " " + unit
		return verb("offers", "offer", "at most "+quantity(c.kind, c.free))
	case noDisk:
		need = strings.Join(describeVolumes(s.requirement.run.Volumes), " and ")
		return verb("offers", "offer", "no such unreserved disk")
	case portTaken:
		need = "host port " + strings.ReplaceAll(strings.Trim(fmt.Sprint(s.requirement.fixedPorts), "[]"), " ", " and ")
		return verb("does", "do", "not offer that")
	case unsuited:
		return verb("fails", "fail", describe(c.constraint))
	case crowded:
		return verb("is", "are", "ruled out by "+describe(c.constraint)+" and the other instances")
	case unwelcome:
		return verb("is", "are", "ruled out by "+c.label)
	case daemonPresent:
		return verb("has", "have", "an instance already")
	case otherRegion:
		return verb("is", "are", "in another region, which takes a @region or @zone constraint")
	case otherRole:
		return verb("offers", "offer", fmt.Sprintf("nothing that it accepts in role %q", s.requirement.run.Role))
	case scarce:
		return verb("is", "are", "kept for work that needs gpus")
	default:
		if c.reason == offers.AgentMaintenance && c.ownReason == "" {
			return verb("is", "are", "in or close to a maintenance window")
		}
		if c.ownReason == offers.Drained {
			return verb("is", "are", "drained")
		}
		return verb("is", "are", "declined as "+c.name())
	}
}

func quantity(kind offers.Kind, amount int64) string {
	if kind == offers.Ports {
		return strconv.FormatInt(amount, 10)
	}
	return spec.FormatScalar(float64(amount) / 1000)
}

func describe(c *spec.Constraint) string {
	field := c.Field
	if field == spec.HostnameField {
		field = "hostname"
	}
	if c.Operator == spec.Is || c.Exact() {
		return field + "=" + c.Value
	}
	return strings.TrimSuffix(field+" "+string(c.Operator)+" "+c.Value, " ")
}

func reuseProblem(o obstacle) string {
	if o.cause == marked && (o.reason != offers.AgentMaintenance || o.ownReason != "") {
		return "is on an agent that is declined as " + o.name()
	}
	switch o.reason {
	case offers.None:
		return "was complete when last offered; waiting for the next offer"
	case offers.UnfulfilledRole:
		return "is offered to another role"
	case offers.UnfulfilledConstraint:
		return "is on an agent that fails its constraints; change them, or wipe the instance"
	case offers.AgentMaintenance:
		return "is on an agent in or close to a maintenance window"
	case offers.NoCorrespondingReservationFound:
		return "lacks one of its volumes"
	default:
		return "cannot be used: " + o.name()
	}
}
