package conformance_test

import (
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
)

// agentLost checks that the outstanding offer is rescinded and the agent reported.
func (f *framework) agentLost(offer mesos.Offer) {
	f.t.Helper()
	equal(f.t, "rescinded", f.next(scheduler.Event_RESCIND).Rescind.OfferID, offer.ID)
	failure := f.next(scheduler.Event_FAILURE).Failure
	equal(f.t, "failed agent", failure.GetAgentID().GetValue(), offer.AgentID.Value)
	equal(f.t, "failed executor", failure.ExecutorID, nil)
}

func TestPartition(t *testing.T) {
	conform(t, setup{impatient: true}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		agent := c.agentID(0)
		f.run("t", serve)
		offer := f.offer()

		c.partition(0)
		status := f.expect("t", "UNREACHABLE/AGENT_REMOVED from MASTER")
		contains(t, message(status), "health check timed out")
		equal(t, "has unreachable_time", status.UnreachableTime != nil, true)
		f.agentLost(offer)

		f.reconcile("stranger", agent)
		contains(t, message(f.expect("stranger", "UNREACHABLE/RECONCILIATION from MASTER")), "Task is unreachable")
		f.reconcile("t", "")
		f.expect("t", "UNKNOWN/RECONCILIATION from MASTER")
		f.send(calls.Kill("t", agent))
		f.expect("t", "UNREACHABLE/RECONCILIATION from MASTER")
		f.send(calls.Reconcile())
		f.never(f.about("t"))

		c.heal(0)
		f.expect("t", "RUNNING/AGENT_REREGISTERED from MASTER")
		f.offered("cpus:3;disk:1000;mem:4000;ports:31000-31009")
		f.never(f.about("t"))
	})
}

func TestPartitionWithoutItsCapability(t *testing.T) {
	conform(t, setup{impatient: true}, func(t *testing.T, c cluster) {
		f := subscribe(t, c, mesos.FrameworkInfo_Capability_PARTITION_AWARE)
		f.run("t", serve)
		c.partition(0)
		f.expect("t", "LOST/AGENT_REMOVED from MASTER")
		c.heal(0)
		f.expect("t", "RUNNING/AGENT_REREGISTERED from MASTER")
	})
}

func TestAgentMarkedGone(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		f.run("t", serve)
		offer := f.offer()
		c.markGone(0)
		f.expect("t", "GONE_BY_OPERATOR/AGENT_REMOVED_BY_OPERATOR from MASTER")
		f.agentLost(offer)
		f.reconcile("stranger", c.agentID(0))
		contains(t, message(f.expect("stranger", "GONE_BY_OPERATOR/RECONCILIATION from MASTER")), "Task is gone")
	})
}

func TestAgentRestart(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		f.run("t", serve)
		offer := f.offer()
		c.restartAgent(0)
		equal(t, "rescinded", f.next(scheduler.Event_RESCIND).Rescind.OfferID, offer.ID)
		f.offered(summary(offer.Resources))
		f.never(f.about("t"))
		f.send(calls.Kill("t", ""))
		f.expect("t", "KILLING", "KILLED")
	})
}

func TestAgentRestartWithoutCheckpointing(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		info := frameworkInfo(t)
		info.Checkpoint = new(false)
		f := subscribeWith(t, c, calls.Subscribe(info))
		f.run("t", serve)
		c.restartAgent(0)
		f.expect("t", "LOST/AGENT_DISCONNECTED from MASTER")
	})
}

func TestMaintenance(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		f.run("before", serve)
		old := f.offer()

		start := time.Now().Add(-time.Minute)
		c.scheduleMaintenance(0, start, time.Hour)
		equal(t, "rescinded", f.next(scheduler.Event_RESCIND).Rescind.OfferID, old.ID)
		inverse := f.next(scheduler.Event_INVERSE_OFFERS).InverseOffers.InverseOffers[0]
		equal(t, "inverse offer's agent", inverse.GetAgentID().GetValue(), c.agentID(0))
		equal(t, "inverse offer's resources", len(inverse.Resources), 0)
		f.send(calls.AcceptInverseOffers(inverse.OfferID).With(func(call *scheduler.Call) {
			call.AcceptInverseOffers.Filters = &mesos.Filters{RefuseSeconds: new(0.2)}
		}))
		inverse = f.next(scheduler.Event_INVERSE_OFFERS).InverseOffers.InverseOffers[0]

		window := f.run("during", serve).Unavailability
		equal(t, "start", window.GetStart().Nanoseconds, start.UnixNano())
		equal(t, "length", window.GetDuration().GetNanoseconds(), time.Hour.Nanoseconds())

		offer := f.offer()
		c.machineDown(0)
		f.expect("before", "LOST/AGENT_REMOVED from MASTER")
		f.agentLost(offer)
		equal(t, "rescinded", f.next(scheduler.Event_RESCIND_INVERSE_OFFER).RescindInverseOffer.InverseOfferID, inverse.OfferID)
	})
}

func TestDraining(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		f.run("t", serve)
		offer := f.offer()
		c.drain(0)
		equal(t, "rescinded", f.next(scheduler.Event_RESCIND).Rescind.OfferID, offer.ID)
		f.expect("t", "KILLING/AGENT_DRAINING", "KILLED/AGENT_DRAINING")
		f.never(anOffer)
		f.never(ofType(scheduler.Event_INVERSE_OFFERS))
		c.reactivate(0)
		f.offered(everything)
	})
}
