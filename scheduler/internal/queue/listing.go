package queue

import (
	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Waiting is an app or pod with launches to make. Its backoff is in its state.Service.
type Waiting struct {
	RunID   string
	Version spec.Version
	Count   int
	Since   state.Time
	Tally   placement.Tally
	// StandIns says that all of them are of the stable version, where a canary or a pause keeps the new one out.
	StandIns bool
	// Role is the one that the launches need offers for. FormerRole is another that some of its reservations were made for.
	Role, FormerRole string
	// Successors says that some are to run beside the instances that they replace.
	Successors bool
}

// listing is the queue as readers see it. It is brought up to date only when it is asked for.
type listing struct {
	byID     btree.Map[string, *Waiting]
	launches int
	touched  map[string]bool
}

func (l *listing) touch(id string) {
	if l.touched == nil {
		l.touched = map[string]bool{}
	}
	l.touched[id] = true
}

// Waiting returns what a service waits to launch, or nil.
func (q *Queue) Waiting(id string) *Waiting {
	e := q.entries[id]
	if e == nil || e.Need.Total() == 0 {
		return nil
	}
	return &Waiting{id, e.Need.Version, e.Need.Total(), e.Waiting, e.Tally, e.Need.StandInsOnly(), e.Need.Role, e.Need.FormerRole, e.Need.Successors > 0}
}

// List returns an immutable list of those with launches to make, and the sum of their counts.
// Its cost follows what has changed since the last one.
func (q *Queue) List() (*btree.Map[string, *Waiting], int) {
	l := &q.listing
	for id := range l.touched {
		if old, ok := l.byID.Delete(id); ok {
			l.launches -= old.Count
		}
		if waiting := q.Waiting(id); waiting != nil {
			l.byID.Set(id, waiting)
			l.launches += waiting.Count
		}
	}
	l.touched = nil
	return l.byID.Copy(), l.launches
}
