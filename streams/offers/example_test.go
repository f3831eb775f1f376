package offers_test

import (
	"fmt"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/streams/offers"
)

func Example() {
	offer := func(host, role, resource string, amount float64) mesos.Offer {
		return mesos.Offer{
			Hostname:       host,
			AllocationInfo: &mesos.Resource_AllocationInfo{Role: &role},
			Resources:      []mesos.Resource{{Name: resource, Type: mesos.SCALAR.Enum(), Scalar: &mesos.Value_Scalar{Value: amount}}},
		}
	}
	event := &scheduler.Event{Type: scheduler.Event_OFFERS, Offers: &scheduler.Event_Offers{Offers: []mesos.Offer{
		offer("a", "web", "cpus", 2.5), offer("b", "batch", "cpus", 8), offer("c", "web", "gpus", 1),
	}}}

	policy := offers.Chain(
		offers.Roles(func(role string) bool { return role == "web" }),
		offers.Scarce(offers.GPUs),
	)
	for _, o := range policy(offers.Convert(event)).Offers {
		fmt.Println(o.Agent.Hostname, o.Total(offers.CPUs), o.Decline, o.Scarce)
	}
	// Output:
	// a 2500 None false
	// b 8000 UnfulfilledRole false
	// c 0 None true
}
