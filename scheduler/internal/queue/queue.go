// Package queue lines services up for offers, and has Mesos send the offers that they need.
package queue

import (
	"cmp"
	"fmt"
	"strings"

	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/subscription"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Queue has an entry for each service with any need of offers.
type Queue struct {
	step  *step.Context
	mesos *subscription.Subscription
	fleet *instances.Fleet

	entries map[string]*entry
	// line has the entries that are not backing off, the longest waiting first.
	line    *btree.BTreeG[*entry]
	listing listing
}

type entry struct {
	Memory
	service *instances.Service
}

// Memory is what the queue knows of one service.
type Memory struct {
	// Need is as of the last review.
	Need instances.Need `json:",omitzero"`
	// Queued is since when the service has been in line for offers, or 0.
	Queued state.Time `json:",omitempty"`
	// Waiting is since when it has had launches to make, or 0.
	Waiting state.Time      `json:",omitempty"`
	Tally   placement.Tally `json:",omitzero"`
}

// New returns an empty queue.
func New(step *step.Context, mesos *subscription.Subscription, fleet *instances.Fleet) *Queue {
	longestFirst := func(a, b *entry) bool {
		return cmp.Or(cmp.Compare(a.Queued, b.Queued), strings.Compare(a.service.ID, b.service.ID)) < 0
	}
	return &Queue{
		step: step, mesos: mesos, fleet: fleet,
		entries: map[string]*entry{}, line: btree.NewBTreeGOptions(longestFirst, btree.Options{NoLocks: true}),
	}
}

// Review keeps the service in line while it can use offers, and returns when its backoff ends, or 0.
// It is the one place that decides whether offers which were declined are worth having again.
func (q *Queue) Review(s *instances.Service) state.Time {
	now, need, e := q.step.Now, q.fleet.Need(s), q.entries[s.ID]
	needy := need != instances.Need{}
	if e == nil && !needy {
		return 0
	} else if e == nil {
		e = &entry{service: s}
		q.entries[s.ID] = e
	}
	next := e.Memory
	next.Need = need
	if need.Version != e.Need.Version || need.Total() == 0 && e.Need.Total() > 0 && need.Everywhere == 0 {
		next.Tally = placement.Tally{}
	}
	if next.Waiting = cmp.Or(e.Waiting, now); need.Total() == 0 {
		next.Waiting = 0
	}
	switch {
	case !needy:
		next.Queued = 0
		delete(q.entries, s.ID)
	case need.Backoff.All:
		next.Queued = 0
	case e.Queued == 0 || need.Role != e.Need.Role:
		next.Queued = now
	}
	if next.Queued != 0 && (e.Queued == 0 || need.MayFitMore(e.Need)) {
		q.mesos.Revive(need.Role)
		q.mesos.Revive(need.FormerRole)
	}
	q.set(e, &next)
	return need.Backoff.Ends()
}

// set brings the line, the wanted roles and the listing in line with an entry's new memory.
func (q *Queue) set(e *entry, next *Memory) {
	otherRoles := next.Need.Role != e.Need.Role || next.Need.FormerRole != e.Need.FormerRole
	if otherRoles || next.Need.Demand != e.Need.Demand || next.Need.Version != e.Need.Version {
		q.listing.touch(e.service.ID)
	}
	moves := otherRoles || next.Queued != e.Queued
	if moves && e.Queued != 0 {
		q.line.Delete(e)
		q.want(e, -1)
	}
	if e.Memory = *next; moves && e.Queued != 0 {
		q.line.Set(e)
		q.want(e, 1)
	}
}

func (q *Queue) want(e *entry, n int) {
	q.mesos.Want(e.Need.Role, n)
	q.mesos.Want(e.Need.FormerRole, n)
}

// OfferConstraints returns what the master may filter offers by, leaving out the attributes that it cannot see.
func (q *Queue) OfferConstraints(unseen []string) []byte {
	if q.fleet.Releasing() {
		return nil
	}
	var waiting []*spec.Run
	for _, e := range q.line.Items() {
		if !e.service.TargetSaysWhere() {
			return nil
		}
		// The master rejects constraints for a role that the framework lacks.
		if q.mesos.Has(e.service.TargetRun.Role) {
			waiting = append(waiting, e.service.TargetRun)
		}
	}
	return launch.OfferConstraints(mesosapi.Call_UPDATE_FRAMEWORK, waiting, unseen...)
}

// Save returns the memory of each entry, by the service's id.
func (q *Queue) Save() map[string]Memory {
	saved := make(map[string]Memory, len(q.entries))
	for id, e := range q.entries {
		saved[id] = e.Memory
	}
	return saved
}

// Restore gives an empty queue the entries of another. It comes after the fleet's.
func (q *Queue) Restore(saved map[string]Memory) error {
	for id, memory := range saved {
		s := q.fleet.Service(id)
		if s == nil {
			return fmt.Errorf("it names %q, which the state lacks", id)
		}
		if memory.Need == (instances.Need{}) {
			// Recordings of format 1 lack it, and have a time of waiting even where nothing waits.
			if memory.Need = q.fleet.Need(s); memory.Need.Total() == 0 {
				memory.Waiting = 0
			}
		}
		q.entries[id] = &entry{service: s}
		q.set(q.entries[id], &memory)
	}
	return nil
}
