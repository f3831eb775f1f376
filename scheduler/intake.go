package scheduler

import (
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// An Operator marks the offers of an event that arrived at a given time. It must see
// a subscription's events in order, from one goroutine at a time.
type Operator struct {
	Name string
	Mark func(at state.Time, event *offers.Event)
}

// Operators returns, for one subscription, the built-in offer operators that config calls for.
func Operators(config Config) []Operator {
	timeless := func(name string, mark offers.Operator) Operator {
		return Operator{name, func(_ state.Time, event *offers.Event) { mark(event) }}
	}
	operators := []Operator{timeless("region", offers.Regions())}
	if config.Maintenance {
		var now state.Time
		mark := offers.Maintenance(config.MaintenanceLead, func() time.Time { return now.Time() })
		operators = append(operators, Operator{"maintenance", func(at state.Time, event *offers.Event) {
			now = at
			mark(event)
		}})
	}
	if config.GPUs && !config.ShareGPUHosts {
		operators = append(operators, timeless("scarce", offers.Scarce(offers.GPUs)))
	}
	return operators
}

// Intake returns [Operators] as one function that makes an input of a Mesos event and
// its time of arrival, for a caller that runs no stream, such as a replay.
func Intake(config Config) func(at state.Time, event *mesos.Event) Input {
	operators := Operators(config)
	return func(at state.Time, raw *mesos.Event) Input {
		event := offers.Convert(raw)
		for _, operator := range operators {
			operator.Mark(at, event)
		}
		return Input{At: at, Message: Mesos{Event: event}}
	}
}
