package conformance_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/google/uuid"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
)

func TestMalformedCalls(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		f.next(scheduler.Event_HEARTBEAT)
		subscription := encode(t, calls.Subscribe(frameworkInfo(t)))
		revive := encode(t, calls.Revive().With(calls.Framework(f.info.ID.Value)))
		stranger := encode(t, calls.Revive().With(calls.Framework("nobody")))
		const id = "Mesos-Stream-Id"

		answered(t, post(t, f.master, revive), 400, "All non-subscribe calls should include the 'Mesos-Stream-Id' header")
		answered(t, post(t, f.master, subscription, id, f.stream), 400, "Subscribe calls should not include the 'Mesos-Stream-Id' header")
		answered(t, post(t, f.master, revive, id, "stale"), 400, "didn't match the stream ID currently associated with framework ID")
		answered(t, post(t, f.master, stranger, id, f.stream), 400, "Framework cannot be found")
		answered(t, post(t, f.master, []byte{0xff, 0xff}, id, f.stream), 400, "Failed to parse body into Call protobuf")
		answered(t, post(t, f.master, encode(t, calls.Revive()), id, f.stream), 400, "Failed to validate scheduler::Call: Expecting 'framework_id'")
		answered(t, post(t, f.master, revive, id, f.stream, "Content-Type", ""), 400, "Expecting 'Content-Type' to be present")
		answered(t, post(t, f.master, revive, id, f.stream, "Content-Type", "application/json; charset=utf-8"), 415, "")
		answered(t, post(t, f.master, subscription, "Accept", "text/html"), 406, "")
		answered(t, f.try(&scheduler.Call{Type: scheduler.Call_KILL}), 400, "Expecting 'kill' to be present")
		answered(t, f.try(calls.Acknowledge(c.agentID(0), "task", []byte{})), 400, "Not a valid UUID")
		answered(t, f.try(calls.Acknowledge(c.agentID(0), "task", make([]byte, 16))), 400, "Not a valid UUID")

		response, err := client.Get("http://" + f.master + "/api/v1/scheduler")
		require(t, err)
		defer func() { _ = response.Body.Close() }()
		answered(t, response, http.StatusMethodNotAllowed, "")

		unmatched := uuid.New()
		f.send(calls.Acknowledge(c.agentID(0), "task", unmatched[:]))
		f.send(calls.ReviveWith([]string{"foreign"}))
		f.send(calls.SuppressWith([]string{"foreign"}))
	})
}

func TestRefusedSubscriptions(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		refused := func(info *mesos.FrameworkInfo, why string) {
			t.Helper()
			f := open(t, c, calls.Subscribe(info))
			contains(t, f.next(scheduler.Event_ERROR).Error.Message, why)
			f.ends(true)
			equal(t, "other events", len(f.backlog), 0)
		}
		invalid := frameworkInfo(t)
		invalid.Roles = []string{"-web"}
		refused(invalid, "Role")

		f := subscribe(t, c)
		other := *f.info
		other.Principal = new("other")
		refused(&other, "Changing framework's principal is not allowed.")

		half := calls.Subscribe(f.info)
		half.FrameworkID = nil
		answered(t, post(t, f.master, encode(t, half)), 400, "'framework_id' differs from 'subscribe.framework_info.id'")

		f.run("t", serve)
		f.send(&scheduler.Call{Type: scheduler.Call_TEARDOWN})
		f.ends(true)
		f.never(f.about("t"))
		refused(f.info, "Framework has been removed")
	})
}

func TestAnIDThatWasNeverIssuedIsAccepted(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		info := frameworkInfo(t)
		info.ID = &mesos.FrameworkID{Value: "from-elsewhere"}
		f := subscribeWith(t, c, calls.Subscribe(info))
		equal(t, "id", f.info.ID.Value, "from-elsewhere")
		f.run("t", serve)
	})
}

func TestTheLastSubscriptionWins(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		first := subscribe(t, c)
		first.run("t", serve)
		void := first.offer()

		second := first.resubscribe(c)
		equal(t, "error", first.next(scheduler.Event_ERROR).Error.Message, "Framework failed over")
		first.ends(true)
		answered(t, first.try(calls.Revive()), 400, "didn't match the stream ID")

		second.accept(void, calls.OpLaunch(task(void, "late", serve)))
		second.expect("late", "DROPPED/INVALID_OFFERS from MASTER")
		second.offered("cpus:3;disk:1000;mem:4000;ports:31000-31009")
		first.never(ofType(scheduler.Event_RESCIND))
		second.never(ofType(scheduler.Event_RESCIND))
		second.reconcile("t", "")
		second.expect("t", "RUNNING/RECONCILIATION from MASTER")
	})
}

// hangUpUntil closes the stream, and waits for the master to answer calls with this status.
func (f *framework) hangUpUntil(status int) *http.Response {
	f.t.Helper()
	f.hangUp()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if response := f.try(calls.Reconcile()); response.StatusCode == status || time.Now().After(deadline) {
			return response
		}
	}
}

func TestFailoverTimeout(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		patient := subscribe(t, c)
		answered(t, patient.hangUpUntil(403), 403, "Framework is not subscribed")
		patient.resubscribe(c)

		info := frameworkInfo(t)
		info.FailoverTimeout = nil
		f := subscribeWith(t, c, calls.Subscribe(info))
		answered(t, f.hangUpUntil(400), 400, "Framework cannot be found")
		equal(t, "error", open(t, c, calls.Subscribe(f.info)).next(scheduler.Event_ERROR).Error.Message, "Framework has been removed")
	})
}

func TestUpdateFramework(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		update := func(change func(*mesos.FrameworkInfo)) *http.Response {
			info := *f.info
			change(&info)
			return f.try(&scheduler.Call{Type: scheduler.Call_UPDATE_FRAMEWORK,
				UpdateFramework: &scheduler.Call_UpdateFramework{FrameworkInfo: info}})
		}
		const invalid = "FrameworkInfo update is not valid"
		answered(t, update(func(i *mesos.FrameworkInfo) { i.User = "other" }), 400, invalid)
		answered(t, update(func(i *mesos.FrameworkInfo) { i.Checkpoint = new(false) }), 400, invalid)
		answered(t, update(func(i *mesos.FrameworkInfo) { i.Principal = new("other") }), 400, invalid)

		old := f.offer()
		answered(t, update(func(i *mesos.FrameworkInfo) { i.Roles = []string{"batch"} }), 200, "")
		equal(t, "rescinded", f.next(scheduler.Event_RESCIND).Rescind.OfferID, old.ID)
		equal(t, "role", f.offer().AllocationInfo.GetRole(), "batch")
	})
}

func TestStandbysRedirect(t *testing.T) {
	conform(t, setup{masters: 3}, func(t *testing.T, c cluster) {
		leader, standbys := c.masters()
		for _, standby := range standbys {
			response := post(t, standby, encode(t, calls.Subscribe(frameworkInfo(t))))
			answered(t, response, http.StatusTemporaryRedirect, "")
			equal(t, "location", response.Header.Get("Location"), "//"+leader+"/master/api/v1/scheduler")
		}
	})
}

func TestMasterFailover(t *testing.T) {
	conform(t, setup{masters: 3, agents: make([]agentSetup, 2)}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		prompt, late := c.agentID(0), c.agentID(1)
		for id, agent := range map[string]string{"prompt": prompt, "late": late} {
			offer := f.offerOf(agent)
			f.accept(offer, calls.OpLaunch(task(offer, id, serve)))
			f.expect(id, "STARTING", "RUNNING")
		}
		void := f.offerOf(prompt)

		c.failover(1)
		f.ends(false)
		f = f.resubscribe(c)
		f.offerOf(prompt)
		f.accept(void, calls.OpLaunch(task(void, "void", serve)))
		f.expect("void", "DROPPED/INVALID_OFFERS from MASTER")

		f.reconcile("late", late)
		f.reconcile("late", "")
		f.reconcile("stranger", "")
		f.send(calls.Kill("late", late))
		f.send(calls.Reconcile())
		f.expect("prompt", "RUNNING/RECONCILIATION from MASTER")
		f.never(f.about("stranger"))

		c.heal(1)
		f.offerOf(late)
		f.never(f.about("late"))
		f.reconcile("late", late)
		f.expect("late", "RUNNING/RECONCILIATION from MASTER")
		f.reconcile("stranger", "")
		f.expect("stranger", "UNKNOWN/RECONCILIATION from MASTER")
	})
}
