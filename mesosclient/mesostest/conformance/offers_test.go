package conformance_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
	"google.golang.org/protobuf/encoding/protowire"
)

var anOffer = ofType(scheduler.Event_OFFERS)

func TestWhatAnOfferHolds(t *testing.T) {
	conform(t, setup{agents: []agentSetup{{
		resources:  "cpus:2.5;cpus(web):1;cpus(batch):4;mem:512;disk:100;ports:[31000-31004,31010-31010]",
		attributes: "rack:r1;level:3;kernel:5.10.0;slots:[1-4]",
	}}}, func(t *testing.T, c cluster) {
		offer := subscribe(t, c).offer()
		equal(t, "resources", summary(offer.Resources), "cpus(web STATIC):1;cpus:2.5;disk:100;mem:512;ports:31000-31004,31010-31010")
		equal(t, "agent", offer.AgentID.Value, c.agentID(0))
		equal(t, "has a URL", offer.URL != nil, true)
		for _, r := range offer.Resources {
			equal(t, "allocated to", r.AllocationInfo.GetRole(), "web")
			equal(t, "role", r.Role, nil)
		}
		types := map[string]string{}
		for _, attribute := range offer.Attributes {
			types[attribute.Name] = attribute.Type.String()
		}
		equal(t, "attributes", fmt.Sprint(types), "map[kernel:TEXT level:SCALAR rack:TEXT slots:RANGES]")
	})
}

func TestOffersWithoutReservationRefinement(t *testing.T) {
	conform(t, setup{agents: []agentSetup{{resources: defaultResources + ";cpus(web):1"}}}, func(t *testing.T, c cluster) {
		cpus := map[string]float64{}
		for _, r := range subscribe(t, c, mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT).offer().Resources {
			equal(t, "reservations", len(r.Reservations), 0)
			if r.Name == "cpus" && r.Role != nil {
				cpus[r.GetRole()] = r.Scalar.Value
			}
		}
		equal(t, "cpus by role", fmt.Sprint(cpus), "map[*:4 web:1]")
	})
}

func TestRemoteRegionsNeedTheirCapability(t *testing.T) {
	conform(t, setup{region: "home", agents: []agentSetup{{region: "home"}, {region: "away"}}}, func(t *testing.T, c cluster) {
		unaware := subscribe(t, c, mesos.FrameworkInfo_Capability_REGION_AWARE)
		unaware.offerOf(c.agentID(0))
		unaware.never(anOffer)

		domain := subscribe(t, c).offerOf(c.agentID(1)).Domain.GetFaultDomain()
		equal(t, "domain", domain.Region.Name+" "+domain.Zone.Name, "away away-1")
	})
}

func TestFilters(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		f.decline(f.offer(), 0)
		f.decline(f.offer(), lull)

		f.send(calls.Decline(f.offer().ID)) // five seconds
		f.never(anOffer)
		f.send(calls.Revive())

		f.decline(f.offer(), time.Hour)
		f.never(anOffer)
		// It is the disconnection that clears filters, so a takeover inherits them.
		f = f.resubscribe(c)
		f.never(anOffer)
		f.hangUpUntil(403)
		f = f.resubscribe(c)

		f.run("t", serve)
		f.decline(f.offer(), time.Hour)
		f.never(anOffer)
		f.send(calls.Kill("t", ""))
		f.expect("t", "KILLING", "KILLED")
		equal(t, "offer once more is free", summary(f.offer().Resources), everything)
	})
}

func TestSuppress(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		offer := f.offer()
		f.send(calls.Suppress())
		f.accept(offer, calls.OpLaunch(task(offer, "t", serve)))
		f.expect("t", "STARTING", "RUNNING")
		f.never(anOffer)
		f.send(calls.Revive())
		f.offer()

		f.send(calls.Suppress())
		f = f.resubscribe(c)
		f.offer()

		call := calls.Subscribe(f.info)
		call.Subscribe.SuppressedRoles = []string{"web"}
		f = subscribeWith(t, c, call)
		f.never(anOffer)
		f.send(calls.ReviveWith([]string{"web"}))
		f.offer()
	})
}

func TestOfferTimeout(t *testing.T) {
	conform(t, setup{offerTimeout: lull}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		old := f.offer()
		equal(t, "rescinded", f.next(scheduler.Event_RESCIND).Rescind.OfferID, old.ID)
		f.decline(old, time.Hour)
		for range 3 {
			equal(t, "offered again", summary(f.offer().Resources), everything)
		}
	})
}

func TestFreedResourcesComeAsAFurtherOffer(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		f.run("small", serve)
		rest := f.offer()
		f.send(calls.Kill("small", ""))
		f.expect("small", "KILLING", "KILLED")
		freed := f.offer()
		equal(t, "freed", summary(freed.Resources), "cpus:1;mem:96")

		whole := task(rest, "whole", serve, using(scalar("cpus", 4), scalar("mem", 4096)))
		f.acceptAll([]mesos.OfferID{rest.ID, freed.ID}, calls.OpLaunch(whole))
		f.expect("whole", "STARTING", "RUNNING")
	})
}

func TestInvalidOffers(t *testing.T) {
	conform(t, setup{agents: make([]agentSetup, 2)}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		dropped := func(why string, on mesos.Offer, offers ...mesos.OfferID) {
			t.Helper()
			f.acceptAll(offers, calls.OpLaunch(task(on, "t", serve)))
			text := message(f.expect("t", "DROPPED/INVALID_OFFERS from MASTER"))
			contains(t, text, "Task launched with invalid offers: ")
			contains(t, text, why)
		}
		a, b := f.offerOf(c.agentID(0)), f.offerOf(c.agentID(1))
		dropped("No offers specified", a)
		dropped("Aggregated offers must belong to one single agent", a, a.ID, b.ID)
		dropped("is no longer valid", a, a.ID)
		a = f.offerOf(c.agentID(0))
		dropped("Duplicate offer", a, a.ID, a.ID)
		f.offerOf(c.agentID(0))
		f.never(ofType(scheduler.Event_RESCIND))

		unaware := subscribe(t, c, mesos.FrameworkInfo_Capability_PARTITION_AWARE)
		unaware.accept(a, calls.OpLaunch(task(a, "t", serve)))
		unaware.expect("t", "LOST/INVALID_OFFERS from MASTER")
		unaware.reconcile("t", "")
		unaware.expect("t", "LOST/RECONCILIATION from MASTER")
	})
}

// field marshals a length-delimited protobuf field, for the messages that mesos-go lacks.
func field(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func TestOfferConstraints(t *testing.T) {
	agents := []agentSetup{{attributes: "rack:a"}, {attributes: "rack:b"}, {attributes: "row:1"}}
	conform(t, setup{agents: agents}, func(t *testing.T, c cluster) {
		const notExists, textEquals, textMatches = 2, 3, 5
		call := calls.Subscribe(frameworkInfo(t))
		call.Subscribe.SuppressedRoles = []string{"web"}
		f := subscribeWith(t, c, call)
		constrain := func(role string, predicate []byte, status int) {
			t.Helper()
			constraint := field(1, field(1, field(2, []byte("rack"))), field(2, predicate))
			entry := field(1, field(1, []byte(role)), field(2, field(1, constraint)))
			update := encode(t, &scheduler.Call{Type: scheduler.Call_UPDATE_FRAMEWORK, FrameworkID: f.info.ID,
				UpdateFramework: &scheduler.Call_UpdateFramework{FrameworkInfo: *f.info}})
			body := append(update, field(19, field(3, entry))...)
			answered(t, post(t, f.master, body, "Mesos-Stream-Id", f.stream), status, "")
		}
		constrain("web", field(textMatches, field(1, []byte("("))), 400)
		constrain("foreign", field(notExists), 400)

		for agent, predicate := range [][]byte{
			field(textEquals, field(1, []byte("a"))),
			field(textMatches, field(1, []byte("[b-z]"))),
			field(notExists),
		} {
			constrain("web", predicate, 200)
			f.offerOf(c.agentID(agent))
			f.never(anOffer)
		}
		f.never(ofType(scheduler.Event_RESCIND))
	})
}
