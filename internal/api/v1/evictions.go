package v1

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func readable(r *rest.Request) func(id string) bool {
	return func(id string) bool { return r.Caller.May(permit.Read, id) }
}

// evictionsOf lists a service's evictions, newest first, without what the caller may not know of the other side.
func evictionsOf(s *state.Service, mayRead func(id string) bool) (evictions []wire.Eviction) {
	for _, e := range slices.Backward(s.Evictions.History()) {
		shown := wire.Eviction{At: e.At}
		if mayRead(e.Victim) {
			shown.Victim, shown.Index, shown.Host = e.Victim, &e.Index, e.Host
		}
		if mayRead(e.For) {
			shown.For = e.For
		}
		evictions = append(evictions, shown)
	}
	return evictions
}
