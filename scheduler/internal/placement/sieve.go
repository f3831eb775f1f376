package placement

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

const (
	// stepBudget is how many steps of matching one input to the core may take: some 25 ms.
	stepBudget = 2_000_000
	// firstShare is how much of that a run may take before it has to wait its turn.
	firstShare = stepBudget / 2
	// diskPaths stands for a field, whose values are the paths of disks. No attribute has this name.
	diskPaths = ""
)

// A Sieve matches each pattern with each value once, and keeps the answers. It bounds
// the work by counting it. A run whose patterns need more than their share becomes
// pending: it is not placed, and [Sieve.Continue] goes on with it in later steps.
//
// It is not safe for concurrent use.
type Sieve struct {
	SieveMemory
	budget   int
	changed  []string
	snapshot *SieveSnapshot // nil if there are newer answers
}

// SieveMemory decides when a run stops being pending, so a replay needs it.
type SieveMemory struct {
	Fields  map[string]*sievedField `json:",omitempty"`
	Pending []pendingRun            `json:",omitempty"`
}

// sievedField is the values that one field of the agents has had. Its slices only grow.
type sievedField struct {
	Values []string
	// Answers has, by a constraint's key, the answer for each of the first values.
	Answers map[string][]spec.Answer
	// Peak is the most agents that were asked about at once.
	Peak int

	numbers map[string]int32 // the inverse of Values; built when first needed
}

type pendingRun struct {
	ID      string
	Version spec.Version
	Spent   int
}

// NewSieve returns a sieve that knows nothing, with the budget of one step.
func NewSieve() *Sieve { return &Sieve{budget: stepBudget} }

// BeginStep renews the budget.
func (s *Sieve) BeginStep() { s.budget = stepBudget }

// patterns yields the run's constraints that have one, with the field that each is about.
func patterns(run *spec.Run) iter.Seq2[string, *spec.Constraint] {
	return func(yield func(string, *spec.Constraint) bool) {
		each := func(constraints []spec.Constraint, onDisks bool) bool {
			for i := range constraints {
				c, field := &constraints[i], diskPaths
				if !onDisks {
					field = c.Field
				}
				if c.HasPattern() && !yield(field, c) {
					return false
				}
			}
			return true
		}
		more := each(run.Constraints, false) && each(run.Ext.Prefer, false)
		for i := 0; more && i < len(run.Volumes); i++ {
			more = each(run.Volumes[i].Constraints, true)
		}
	}
}

func (s *Sieve) field(name string) *sievedField {
	if s.Fields[name] == nil {
		if s.Fields == nil {
			s.Fields = map[string]*sievedField{}
		}
		s.Fields[name] = &sievedField{Answers: map[string][]spec.Answer{}}
	}
	return s.Fields[name]
}

// number returns the value's place in Values, to which it adds a new one.
func (f *sievedField) number(value string) int32 {
	if f.numbers == nil {
		f.numbers = make(map[string]int32, len(f.Values))
		for n, known := range f.Values {
			f.numbers[known] = int32(n)
		}
	}
	n, known := f.numbers[value]
	if !known {
		n = int32(len(f.Values))
		f.numbers[value], f.Values = n, append(f.Values, value)
	}
	return n
}

// column returns the number of each agent's value, or -1 where it lacks the field.
func (s *Sieve) column(name string, agents []*offers.Agent) []int32 {
	f, numbers := s.field(name), make([]int32, len(agents))
	f.Peak = max(f.Peak, len(agents))
	for i, agent := range agents {
		numbers[i] = -1
		if value, ok := fieldValue(agent, name); ok {
			numbers[i] = f.number(value)
		}
	}
	return numbers
}

// Sift reports whether the run's patterns have been matched with these agents, which it does if it can.
func (s *Sieve) Sift(run *spec.Run, agents ...*offers.Agent) bool {
	var seen []string
	for name := range patterns(run) {
		if name != diskPaths && !slices.Contains(seen, name) {
			seen = append(seen, name)
			s.column(name, agents)
		}
	}
	return s.catchUp(run)
}

// catchUp gives a run its first share, unless it is pending already.
func (s *Sieve) catchUp(run *spec.Run) (complete bool) {
	if _, complete = s.match(run, 0); complete {
		return true
	}
	if slices.ContainsFunc(s.Pending, func(p pendingRun) bool { return p.ID == run.ID && p.Version == run.Version }) {
		return false
	}
	spent, complete := s.match(run, firstShare)
	if !complete {
		s.Pending, s.changed = append(s.Pending, pendingRun{run.ID, run.Version, spent}), append(s.changed, run.ID)
	}
	return complete
}

// match finds the answers that the run lacks, until it has used its share. The last match may go over.
func (s *Sieve) match(run *spec.Run, share int) (spent int, complete bool) {
	share, complete = min(share, s.budget), true
	for name, c := range patterns(run) {
		f := s.field(name)
		answers := f.Answers[c.Key()]
		for len(answers) < len(f.Values) && spent < share {
			answer, steps := c.Ask(f.Values[len(answers)])
			answers, spent = append(answers, answer), spent+steps
		}
		if len(answers) > len(f.Answers[c.Key()]) {
			f.Answers[c.Key()], s.snapshot = answers, nil
		}
		if complete = len(answers) == len(f.Values); !complete {
			break
		}
	}
	s.budget -= spent
	return spent, complete
}

// Continue spends the step's budget on the pending runs. Those that have had least go first,
// so a cheap one never waits for dear ones. find returns nil for a run that no longer matters.
func (s *Sieve) Continue(find func(id string, version spec.Version) *spec.Run) {
	slices.SortStableFunc(s.Pending, func(a, b pendingRun) int { return cmp.Compare(a.Spent, b.Spent) })
	share, unfinished := max(stepBudget/8, stepBudget/max(1, len(s.Pending))), s.Pending[:0]
	for _, p := range s.Pending {
		spent, complete := 0, true
		if run := find(p.ID, p.Version); run != nil {
			spent, complete = s.match(run, share)
		}
		if p.Spent += spent; complete {
			s.changed = append(s.changed, p.ID)
		} else {
			unfinished = append(unfinished, p)
		}
	}
	if s.Pending = unfinished; len(unfinished) == 0 {
		s.Pending = nil
	}
}

// PendingVersions counts the versions of an app or pod that are pending.
func (s *Sieve) PendingVersions(id string) (n int) {
	for i := range s.Pending {
		if s.Pending[i].ID == id {
			n++
		}
	}
	return n
}

// Changed returns the ids for which PendingVersions has changed since the last call.
func (s *Sieve) Changed() (ids []string) {
	ids, s.changed = s.changed, nil
	return ids
}

// Keep forgets the answers that these runs do not need, and fields whose values are mostly those of past agents.
func (s *Sieve) Keep(runs iter.Seq[*spec.Run]) {
	needed := map[string]bool{}
	for run := range runs {
		for _, c := range patterns(run) {
			needed[c.Key()] = true
		}
	}
	for name, f := range s.Fields {
		maps.DeleteFunc(f.Answers, func(key string, _ []spec.Answer) bool { return !needed[key] })
		if len(f.Answers) == 0 && len(s.Pending) == 0 || len(f.Values) > 2*f.Peak+1024 {
			delete(s.Fields, name)
		}
	}
	if s.snapshot = nil; len(s.Fields) == 0 {
		s.Fields = nil
	}
}

// Suits reports whether the agent passes the run's constraints as far as they do not
// depend on the run's other instances. The run must have been sifted with the agent.
func (s *Sieve) Suits(run *spec.Run, agent *offers.Agent) bool {
	for i := range run.Constraints {
		if !s.suits(&run.Constraints[i], agent) {
			return false
		}
	}
	return true
}

func (s *Sieve) suits(c *spec.Constraint, agent *offers.Agent) bool {
	value, ok := fieldValue(agent, c.Field)
	if !ok {
		return c.Operator == spec.Unlike
	}
	return s.passes(c, c.Field, value)
}

func (s *Sieve) passes(c *spec.Constraint, field, value string) bool {
	if !c.HasPattern() {
		return c.Matches(value)
	}
	f := s.Fields[field]
	return f.Answers[c.Key()][f.number(value)] == c.Wants()
}

// A SieveSnapshot is a sieve's answers at one time. It never changes.
type SieveSnapshot struct{ fields map[string]*sievedField }

// Snapshot costs nothing unless the answers have changed since the last one.
func (s *Sieve) Snapshot() *SieveSnapshot {
	if s.snapshot == nil {
		s.snapshot = &SieveSnapshot{copyFields(s.Fields)}
	}
	return s.snapshot
}

// Sieve returns a new one that starts with the snapshot's answers.
func (s *SieveSnapshot) Sieve() *Sieve {
	sieve := NewSieve()
	sieve.Fields = copyFields(s.fields)
	return sieve
}

// copyFields shares the slices, without the room in which the original appends.
func copyFields(fields map[string]*sievedField) map[string]*sievedField {
	copies := make(map[string]*sievedField, len(fields))
	for name, f := range fields {
		copies[name] = &sievedField{Values: slices.Clip(f.Values), Answers: make(map[string][]spec.Answer, len(f.Answers))}
		for key, answers := range f.Answers {
			copies[name].Answers[key] = slices.Clip(answers)
		}
	}
	return copies
}
