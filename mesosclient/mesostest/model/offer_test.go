package model

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/internal/sample"
)

func TestFilters(t *testing.T) {
	r := newRig(t, Config{})
	r.run("a")
	r.call(calls.Decline(r.offer().ID))
	r.wait(4 * time.Second)
	r.equal(len(r.held), 0)
	r.wait(time.Second + round)
	r.equal(len(r.held), 1)

	for name, lift := range map[string]func(){
		"revive":       func() { r.call(calls.Revive()) },
		"reconnection": func() { r.Disconnect(r.stream); r.resubscribe() },
	} {
		r.call(calls.Decline(r.offer().ID).With(calls.RefuseSeconds(time.Hour)))
		r.resubscribe() // A takeover keeps filters.
		r.wait(time.Minute)
		r.equal(len(r.held), 0)
		if lift(); len(r.held) != 1 {
			t.Fatalf("%s did not lift the filter", name)
		}
	}
	r.call(calls.Decline(r.offer().ID).With(calls.RefuseSeconds(time.Hour)))
	r.must(r.ExitTask("a", 0))
	r.wait(round)
	r.equal(len(r.held), 1)
}

func TestSuppressionLeavesOutstandingOffers(t *testing.T) {
	r := newRig(t, Config{})
	r.call(calls.Suppress())
	r.equal(r.Stats().Offers, 1)
	r.call(sample.Accept(r.held[0]))
	r.wait(time.Minute)
	r.equal(r.Stats().Offers, 0)
	r.equal(r.Frameworks()[0].Suppressed, true)
}

func TestAnUnansweredOfferTimesOut(t *testing.T) {
	r := newRig(t, Config{OfferTimeout: time.Second})
	first := r.held[0].ID
	r.wait(time.Second + round)
	r.equal(len(r.held), 1)
	r.equal(r.held[0].ID == first, false)
}

func (r *rig) hosts() string {
	var hosts []string
	for _, o := range r.held {
		hosts = append(hosts, strings.TrimPrefix(o.Hostname, "127.1.0."))
	}
	slices.Sort(hosts)
	return strings.Join(hosts, " ")
}

func TestWhoIsOfferedWhat(t *testing.T) {
	r := newRig(t, Config{Region: "east"},
		AgentConfig{Resources: "cpus:1;cpus(web):2;cpus(db):4;licences:{b,a}", Region: "east"},
		AgentConfig{Region: "west"}, AgentConfig{Resources: "cpus:1;gpus:1"}, AgentConfig{Resources: "disk:100;mem:31"})
	r.equal(r.hosts(), "1")
	r.equal(r.offered(r.held[0]), `cpus(STATIC,"web","",[]):2; cpus:1; licences:{a,b}`)

	info := sample.Framework(r.id)
	info.Roles, info.Role = nil, new("db")
	info.Capabilities = []mesos.FrameworkInfo_Capability{
		{Type: mesos.FrameworkInfo_Capability_REGION_AWARE}, {Type: mesos.FrameworkInfo_Capability_GPU_RESOURCES},
	}
	r.subscribeAs(info)
	r.equal(r.hosts(), "1 2 3")
	r.equal(r.offered(r.held[0]), `cpus(STATIC,"db","",[]):4; cpus:1; licences:{a,b}`)
	for _, resource := range r.held[0].Resources {
		r.equal(resource.Role != nil && resource.Reservations == nil && resource.AllocationInfo == nil, true)
	}
}

func TestMaintenance(t *testing.T) {
	r := newRig(t, Config{})
	r.must(r.ScheduleMaintenance(r.agent, time.Unix(100, 0), time.Hour))
	r.wait(time.Minute)
	r.equal(r.held[0].Unavailability.Start.Nanoseconds, int64(100e9))
	r.equal(len(r.inverse), 1)
	r.call(&scheduler.Call{
		Type:                 scheduler.Call_DECLINE_INVERSE_OFFERS,
		DeclineInverseOffers: &scheduler.Call_DeclineInverseOffers{InverseOfferIDs: []mesos.OfferID{r.inverse[0].OfferID}},
	})
	r.wait(4 * time.Second)
	r.equal(len(r.inverse), 1)
	r.wait(2 * time.Second)
	r.equal(len(r.inverse), 2)
	r.must(r.CancelMaintenance(r.agent))
	r.wait(round)
	r.expect("RESCIND_INVERSE_OFFER")
	r.equal(r.held[0].Unavailability == nil, true)
}

func nest(field protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), slices.Concat(parts...))
}

// updateConstraint is an UPDATE_FRAMEWORK with one constraint on the attribute "rack".
func (r *rig) updateConstraint(predicate protowire.Number, operand string) []byte {
	constraint := nest(1, nest(1, nest(2, []byte("rack"))), nest(2, nest(predicate, nest(1, []byte(operand)))))
	body, err := (&scheduler.Call{
		Type: scheduler.Call_UPDATE_FRAMEWORK, FrameworkID: &mesos.FrameworkID{Value: r.id},
		UpdateFramework: &scheduler.Call_UpdateFramework{FrameworkInfo: *sample.Framework(r.id)},
	}).Marshal()
	r.must(err)
	return append(body, nest(19, nest(3, nest(1, nest(1, []byte(sample.Role)), nest(2, nest(1, constraint)))))...)
}

func TestOfferConstraints(t *testing.T) {
	for _, c := range []struct {
		predicate     protowire.Number
		operand, want string
		status        int
	}{
		{exists, "", "1 2 3", http.StatusOK},
		{notExists, "", "4", http.StatusOK},
		{textEquals, "r1", "1 3", http.StatusOK},
		{textNotEquals, "r1", "2 3 4", http.StatusOK},
		{textMatches, "r..", "2 3", http.StatusOK},
		{textNotMatches, "r.", "2 3 4", http.StatusOK},
		{textMatches, "(", "1 2 3 4", http.StatusBadRequest},
	} {
		r := newRig(t, Config{}, AgentConfig{Attributes: "rack:r1"}, AgentConfig{Attributes: "rack:r10"}, AgentConfig{Attributes: "rack:3"}, AgentConfig{})
		request, err := DecodeRequest(r.updateConstraint(c.predicate, c.operand))
		r.must(err)
		request.Stream = r.stream
		r.equal(r.Handle(request).Status, c.status)
		for _, a := range r.Agents() {
			r.must(r.RescindOffers(a.ID))
		}
		r.wait(round)
		r.equal(r.hosts(), c.want)
	}
}

func TestUpdateFramework(t *testing.T) {
	r := newRig(t, Config{})
	update := func(edit func(*mesos.FrameworkInfo)) int {
		info := sample.Framework(r.id)
		edit(info)
		defer r.wait(round)
		return r.try(&scheduler.Call{Type: scheduler.Call_UPDATE_FRAMEWORK, UpdateFramework: &scheduler.Call_UpdateFramework{FrameworkInfo: *info}}).Status
	}
	r.equal(update(func(info *mesos.FrameworkInfo) { info.User = "other" }), http.StatusBadRequest)
	r.equal(update(func(info *mesos.FrameworkInfo) { info.Roles = []string{"bad role"} }), http.StatusBadRequest)
	r.equal(update(func(info *mesos.FrameworkInfo) { info.Roles = []string{"db"} }), http.StatusOK)
	r.equal(len(r.held), 1)
	r.equal(r.held[0].AllocationInfo.GetRole(), "db")
}

func TestAllocationLooksOnlyAtWhatChanged(t *testing.T) {
	r := newRig(t, Config{}, make([]AgentConfig, 1000)...)
	r.try(sample.Accept(r.held[0], sample.Launch(sample.Task("a", r.held[0], ""))))
	r.equal(len(r.changed), 1)
	r.wait(round)
	r.equal(len(r.timers.queue), 1) // the heartbeat
}
