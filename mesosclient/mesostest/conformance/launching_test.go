package conformance_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
)

// offer returns the next offer.
func (f *framework) offer() mesos.Offer {
	f.t.Helper()
	return f.offerWhere(func(mesos.Offer) bool { return true })
}

func (f *framework) offerOf(agentID string) mesos.Offer {
	f.t.Helper()
	return f.offerWhere(func(o mesos.Offer) bool { return o.AgentID.Value == agentID })
}

func (f *framework) offerWhere(match func(mesos.Offer) bool) mesos.Offer {
	f.t.Helper()
	offers := f.await("an offer", func(e *scheduler.Event) bool {
		return slices.ContainsFunc(e.GetOffers().GetOffers(), match)
	}).Offers.Offers
	i := slices.IndexFunc(offers, match)
	offer := offers[i]
	if rest := slices.Delete(offers, i, i+1); len(rest) > 0 {
		f.backlog = slices.Insert(f.backlog, 0,
			&scheduler.Event{Type: scheduler.Event_OFFERS, Offers: &scheduler.Event_Offers{Offers: rest}})
	}
	return offer
}

// offered declines offers until one holds exactly these resources, as summary puts them.
func (f *framework) offered(want string) mesos.Offer {
	f.t.Helper()
	var got string
	for deadline := time.Now().Add(patience / 4); time.Now().Before(deadline); {
		offer := f.offer()
		if got = summary(offer.Resources); got == want {
			return offer
		}
		f.decline(offer, 0)
	}
	f.t.Fatalf("offered %s, want %s", got, want)
	return mesos.Offer{}
}

// summary puts resources in the syntax of the agent flag, sorted, with a volume's id in brackets.
func summary(resources []mesos.Resource) string {
	var parts []string
	for _, r := range resources {
		text := r.Name
		for _, reservation := range r.Reservations {
			text += fmt.Sprintf("(%s %v)", reservation.GetRole(), reservation.GetType())
		}
		if id := r.GetDisk().GetPersistence().GetID(); id != "" {
			text += "[" + id + "]"
		}
		var ranges []string
		for _, span := range r.GetRanges().GetRange() {
			ranges = append(ranges, fmt.Sprintf("%d-%d", span.Begin, span.End))
		}
		parts = append(parts, text+":"+cmp.Or(strings.Join(ranges, ","), fmt.Sprint(r.GetScalar().GetValue())))
	}
	slices.Sort(parts)
	return strings.Join(parts, ";")
}

func (f *framework) decline(offer mesos.Offer, refuse time.Duration) {
	f.t.Helper()
	f.send(calls.Decline(offer.ID).With(calls.RefuseSeconds(refuse)))
}

// accept lets what is left be offered again at once.
func (f *framework) accept(offer mesos.Offer, operations ...mesos.Offer_Operation) {
	f.t.Helper()
	f.acceptAll([]mesos.OfferID{offer.ID}, operations...)
}

func (f *framework) acceptAll(offers []mesos.OfferID, operations ...mesos.Offer_Operation) {
	f.t.Helper()
	f.send(&scheduler.Call{Type: scheduler.Call_ACCEPT, Accept: &scheduler.Call_Accept{
		OfferIDs: offers, Operations: operations, Filters: &mesos.Filters{RefuseSeconds: new(0.0)},
	}})
}

// launch starts a task on the next offer, and returns that offer.
func (f *framework) launch(id, command string, changes ...func(*mesos.TaskInfo)) mesos.Offer {
	f.t.Helper()
	offer := f.offer()
	f.accept(offer, calls.OpLaunch(task(offer, id, command, changes...)))
	return offer
}

// run is launch up to RUNNING.
func (f *framework) run(id, command string, changes ...func(*mesos.TaskInfo)) mesos.Offer {
	f.t.Helper()
	offer := f.launch(id, command, changes...)
	f.expect(id, "STARTING", "RUNNING")
	return offer
}

// reconcile asks about one task. The agent may be "".
func (f *framework) reconcile(task, agent string) {
	f.t.Helper()
	f.send(calls.Reconcile(calls.ReconcileTasks(map[string]string{task: agent})))
}

func task(offer mesos.Offer, id, command string, changes ...func(*mesos.TaskInfo)) mesos.TaskInfo {
	info := mesos.TaskInfo{
		Name: id, TaskID: mesos.TaskID{Value: id}, AgentID: offer.AgentID,
		Command:   &mesos.CommandInfo{Value: &command},
		Resources: []mesos.Resource{scalar("cpus", 1), scalar("mem", 96)},
	}
	for _, change := range changes {
		change(&info)
	}
	return info
}

func scalar(name string, value float64) mesos.Resource {
	return mesos.Resource{Name: name, Type: mesos.SCALAR.Enum(), Scalar: &mesos.Value_Scalar{Value: value}}
}

func using(resources ...mesos.Resource) func(*mesos.TaskInfo) {
	return func(task *mesos.TaskInfo) { task.Resources = resources }
}
