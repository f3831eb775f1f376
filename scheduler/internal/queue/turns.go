package queue

import (
	"cmp"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// A turn is one service's go at a round's offers. One that both mends and grows has two.
type turn struct {
	*entry
	// mending limits it to repairs and replacements. second marks the growth that follows such a turn.
	mending, second bool
	rank            int
}

// turns go by priority, and then by the line. Mending comes before all growth but that
// of a service which could evict it.
func (q *Queue) turns(line []*entry) []turn {
	const mendingBonus = 2*spec.PriorityGap - 1
	turns := make([]turn, 0, len(line))
	for _, e := range line {
		mends, grows := q.fleet.Mends(e.service)
		rank := 2 * e.service.Priority()
		if mends {
			turns = append(turns, turn{entry: e, mending: true, rank: rank + mendingBonus})
		}
		if grows {
			turns = append(turns, turn{entry: e, second: mends, rank: rank})
		}
	}
	highestFirst := func(a, b turn) int { return cmp.Compare(b.rank, a.rank) }
	if q.fleet.Fair() && !slices.IsSortedFunc(turns, highestFirst) {
		slices.SortStableFunc(turns, highestFirst)
	}
	return turns
}

// sendBack puts a service at the end of the line.
func (q *Queue) sendBack(e *entry) {
	next := e.Memory
	next.Queued = q.step.Now
	q.set(e, &next)
}

// Tick lets those that have waited in vain make room for themselves.
func (q *Queue) Tick() {
	q.fleet.Evict(func(yield func(*instances.Service, state.Time) bool) {
		q.line.Scan(func(e *entry) bool { return yield(e.service, e.Queued) })
	})
}
