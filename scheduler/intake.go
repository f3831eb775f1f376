package scheduler

import (
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Intake returns the offer operators that config calls for, as one function that
// makes an input of a Mesos event and its time of arrival. The function remembers
// the master's region, so it must see a subscription's events in order, from one
// goroutine at a time.
func Intake(config Config) func(at state.Time, event *mesos.Event) Input {
	var now state.Time
	operators := []offers.Operator{offers.Regions()}
	if config.Maintenance {
		operators = append(operators, offers.Maintenance(config.MaintenanceLead, func() time.Time { return now.Time() }))
	}
	if config.GPUs && !config.ShareGPUHosts {
		operators = append(operators, offers.Scarce(offers.GPUs))
	}
	mark := offers.Chain(operators...)
	return func(at state.Time, event *mesos.Event) Input {
		now = at
		return Input{At: at, Message: Mesos{Event: mark(offers.Convert(event))}}
	}
}
