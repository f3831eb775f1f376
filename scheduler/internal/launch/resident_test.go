package launch_test

import (
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

const (
	resident = `"cmd":"x","container":{"type":"MESOS","volumes":[{"containerPath":"data","mode":"RW","persistent":{"size":10}}]}`
	owner    = `"principal":"me","labels":{"labels":[{"key":"marathon_framework_id","value":"fw"},{"key":"marathon_task_id","value":"` + instance + `"}]}`
)

func TestReserveCreateLaunchAndRelease(t *testing.T) {
	run := parse(t, resident)
	operations := decode(t, build(run, config, site(run)))
	reserved, created, used := operations[0].Reserve.Resources, operations[1].Create.Volumes, operations[2].Launch.TaskInfos[0].Resources
	if want := "cpus:1 mem:128 ports:31000-31000 disk:10"; text(reserved) != want || text(used) != want || reserved[3].Disk != nil {
		t.Fatalf("reserved %v, used %v", reserved, used)
	}
	for _, r := range used {
		wantJSON(t, r.Reservations, `[{"type":"DYNAMIC","role":"web",`+owner+`}]`)
	}
	wantJSON(t, created[0].Disk, `{"persistence":{"id":"a_b#data#`+uuid+`","principal":"me"},"volume":{"mode":"RW","container_path":"data"}}`)
	if !used[3].Equal(&created[0]) {
		t.Errorf("created %v, used %v", created[0], used[3])
	}

	var accept launch.Accept
	accept.Release(used)
	undo := decode(t, accept.Finish())
	if !undo[0].Destroy.Equal(&mesos.Offer_Operation_Destroy{Volumes: created}) || !undo[1].Unreserve.Equal(&mesos.Offer_Operation_Unreserve{Resources: reserved}) {
		t.Errorf("the release does not undo the reservation: %v", undo)
	}
}

func TestReservationFollowsTheOffersFormat(t *testing.T) {
	run := parse(t, resident)
	at := site(run)
	at.Shares[0].Resource.Role = new("*")
	r := decode(t, build(run, config, at))[0].Reserve.Resources[0]
	wantJSON(t, r.Reservation, `{`+owner+`}`)
	if r.GetRole() != "web" || r.Reservations != nil {
		t.Error(r)
	}
}

func TestOneReserveForEachProvider(t *testing.T) {
	run := parse(t, resident)
	at := site(run)
	at.Volumes[0].Resource.ProviderID = &mesos.ResourceProviderID{Value: "lvm"}
	operations := decode(t, build(run, config, at))
	wantJSON(t, []string{text(operations[0].Reserve.Resources), text(operations[1].Reserve.Resources)}, `["cpus:1 mem:128 ports:31000-31000","disk:10"]`)
}

func TestHolder(t *testing.T) {
	for _, c := range []struct {
		framework, label, want string
		held                   bool
	}{
		{"fw", instance, instance, true},
		{"fw", "a_b.marathon-" + uuid, "a_b.marathon-" + uuid, true},
		{"fw", "a_b." + uuid, "a_b.marathon-" + uuid, true},
		{"fw", "a_b_" + uuid, "a_b.marathon-" + uuid, true},
		{"fw", "nonsense", "", true},
		{"another", instance, "", true},
		{"", instance, "", true},
		{"", "", "", false},
	} {
		labels := &mesos.Labels{}
		for key, value := range map[string]string{launch.FrameworkLabel: c.framework, launch.InstanceLabel: c.label, "team": "x"} {
			if value != "" {
				labels.Labels = append(labels.Labels, mesos.Label{Key: key, Value: &value})
			}
		}
		piece := offers.Piece{Role: "web", Resource: &mesos.Resource{Reservations: []mesos.Resource_ReservationInfo{{Labels: labels}}}}
		if got, held := launch.Holder(&piece, "fw", nil); got != c.want || held != c.held {
			t.Errorf("%+v: got %q, %v", c, got, held)
		}
	}
}
