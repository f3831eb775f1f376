package conformance_test

import (
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
)

func reserved(r mesos.Resource, label string) mesos.Resource {
	r.Reservations = []mesos.Resource_ReservationInfo{{
		Type: mesos.Resource_ReservationInfo_DYNAMIC.Enum(), Role: new("web"), Principal: new("conformance"),
		Labels: &mesos.Labels{Labels: []mesos.Label{{Key: "owner", Value: &label}}},
	}}
	return r
}

func volume(disk mesos.Resource, id string) mesos.Resource {
	disk.Disk = &mesos.Resource_DiskInfo{
		Persistence: &mesos.Resource_DiskInfo_Persistence{ID: id, Principal: new("conformance")},
		Volume:      &mesos.Volume{ContainerPath: "data", Mode: mesos.RW.Enum()},
	}
	return disk
}

func TestPersistentVolumes(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		const withVolume = "cpus(web DYNAMIC):1;cpus:3;disk(web DYNAMIC)[v]:100;disk:900;mem:4096;ports:31000-31009"
		cpus, disk := reserved(scalar("cpus", 1), "db"), reserved(scalar("disk", 100), "db")
		data := volume(disk, "v")
		resident := using(cpus, scalar("mem", 96), data)

		f := subscribe(t, c)
		offer := f.offer()
		f.accept(offer, calls.OpReserve(cpus, disk), calls.OpCreate(data), calls.OpLaunch(task(offer, "first", finish, resident)))
		f.expect("first", "STARTING", "RUNNING", "FINISHED")

		offer = f.offered(withVolume)
		mislabelled := task(offer, "other", serve, using(reserved(scalar("cpus", 1), "other")))
		f.accept(offer, calls.OpLaunch(mislabelled, task(offer, "second", serve, resident)))
		f.expect("other", "ERROR/TASK_INVALID from MASTER")
		f.expect("second", "STARTING", "RUNNING")
		f.send(&scheduler.Call{Type: scheduler.Call_TEARDOWN})
		f.ends(true)

		f = subscribe(t, c)
		f.accept(f.offered(withVolume), calls.OpUnreserve(data))
		f.accept(f.offered(withVolume), calls.OpDestroy(data), calls.OpUnreserve(cpus, disk))
		f.offered(everything)
		f.never(ofType(scheduler.Event_UPDATE_OPERATION_STATUS))
	})
}

func TestReservationsAreKeptApartByTheirLabels(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		cpu := scalar("cpus", 1)
		f.accept(f.offer(), calls.OpReserve(reserved(cpu, "a")), calls.OpReserve(reserved(cpu, "b")), calls.OpReserve(reserved(cpu, "b")))
		f.offered("cpus(web DYNAMIC):1;cpus(web DYNAMIC):2;cpus:1;disk:1000;mem:4096;ports:31000-31009")
	})
}

func TestOperationFeedback(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		perform := func(id string, operation mesos.Offer_Operation) mesos.OperationStatus {
			t.Helper()
			operation.ID = &mesos.OperationID{Value: id}
			f.accept(f.offer(), operation)
			return f.await("the status of "+id, func(e *scheduler.Event) bool {
				return e.UpdateOperationStatus != nil && e.UpdateOperationStatus.Status.OperationID.GetValue() == id
			}).UpdateOperationStatus.Status
		}
		for id, operation := range map[string]mesos.Offer_Operation{
			"too-much":       calls.OpReserve(reserved(scalar("cpus", 5), "db")),
			"not-reserved":   calls.OpCreate(volume(scalar("disk", 100), "v")),
			"no-such-volume": calls.OpDestroy(volume(reserved(scalar("disk", 100), "db"), "v")),
		} {
			refused := perform(id, operation)
			equal(t, id, refused.State, mesos.OPERATION_ERROR)
			equal(t, id+" uuid", refused.UUID, nil)
		}
		done := perform("fine", calls.OpReserve(reserved(scalar("cpus", 1), "db")))
		equal(t, "state", done.State, mesos.OPERATION_FINISHED)
		equal(t, "has a uuid", done.UUID != nil, true)
	})
}
