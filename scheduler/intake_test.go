package scheduler_test

import (
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

func TestIntake(t *testing.T) {
	window := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	event := &mesosapi.Event{Type: mesosapi.Event_OFFERS, Offers: &mesosapi.Event_Offers{Offers: []mesos.Offer{{
		Unavailability: &mesos.Unavailability{Start: mesos.TimeInfo{Nanoseconds: window.UnixNano()}},
		Resources:      []mesos.Resource{{Name: "gpus", Type: mesos.SCALAR.Enum(), Scalar: &mesos.Value_Scalar{Value: 1}}},
	}}}}
	for _, c := range []struct {
		name    string
		config  scheduler.Config
		early   time.Duration
		decline offers.Reason
		scarce  bool
	}{
		{"within the lead of a window", scheduler.Config{Maintenance: true, MaintenanceLead: time.Hour}, time.Minute, offers.AgentMaintenance, false},
		{"before the lead", scheduler.Config{Maintenance: true, MaintenanceLead: time.Hour}, 2 * time.Hour, offers.None, false},
		{"maintenance mode off", scheduler.Config{MaintenanceLead: time.Hour}, time.Minute, offers.None, false},
		{"GPUs restricted", scheduler.Config{GPUs: true}, 0, offers.None, true},
		{"GPUs unrestricted", scheduler.Config{GPUs: true, ShareGPUHosts: true}, 0, offers.None, false},
	} {
		at := state.TimeOf(window.Add(-c.early))
		input := scheduler.Intake(c.config)(at, event)
		if offer := input.Message.(scheduler.Mesos).Event.Offers[0]; input.At != at || offer.Decline != c.decline || offer.Scarce != c.scarce {
			t.Errorf("%s: at %v, declined for %v, scarce %v", c.name, input.At, offer.Decline, offer.Scarce)
		}
	}
}
