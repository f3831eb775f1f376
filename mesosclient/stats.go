package mesosclient

import (
	"sync/atomic"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// Stats are a client's totals over all its subscriptions, for metrics.
type Stats struct {
	Subscriptions   uint64 // that began with SUBSCRIBED
	FailedAttempts  uint64 // rounds over the masters that gave no subscription
	Redirects       uint64
	Events          map[scheduler.Event_Type]uint64 // types newer than mesos-go count as UNKNOWN
	Calls           map[scheduler.Call_Type]uint64  // that entered the window
	CallsRejected   uint64                          // answered with an error
	CallsLost       uint64                          // left unanswered by the end of a subscription
	CallsPending    int64                           // in the window now
	CallConnections uint64
	Writes          uint64 // to call connections; each carries one call or more
}

type counters struct {
	subscriptions, failedAttempts, redirects          atomic.Uint64
	callsRejected, callsLost, callConnections, writes atomic.Uint64
	callsPending                                      atomic.Int64
	events                                            typeCounts[scheduler.Event_Type]
	calls                                             typeCounts[scheduler.Call_Type]
}

// Stats returns the counts so far. It may be called at any time.
func (c *Client) Stats() Stats {
	return Stats{
		Subscriptions:   c.count.subscriptions.Load(),
		FailedAttempts:  c.count.failedAttempts.Load(),
		Redirects:       c.count.redirects.Load(),
		Events:          c.count.events.load(),
		Calls:           c.count.calls.load(),
		CallsRejected:   c.count.callsRejected.Load(),
		CallsLost:       c.count.callsLost.Load(),
		CallsPending:    c.count.callsPending.Load(),
		CallConnections: c.count.callConnections.Load(),
		Writes:          c.count.writes.Load(),
	}
}

// typeCounts has one counter for each value of a protobuf enum.
type typeCounts[T ~int32] []atomic.Uint64

func (t typeCounts[T]) add(kind T) {
	if kind < 0 || int(kind) >= len(t) {
		kind = 0
	}
	t[kind].Add(1)
}

func (t typeCounts[T]) load() map[T]uint64 {
	seen := make(map[T]uint64)
	for kind := range t {
		if n := t[kind].Load(); n > 0 {
			seen[T(kind)] = n
		}
	}
	return seen
}
