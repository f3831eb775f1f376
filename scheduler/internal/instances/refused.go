package instances

import (
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file is about launches that the master has turned down.

// NotLaunched ends the tasks of an ACCEPT that was rejected whole. Only the
// service of the task that is blamed backs off; the others merely shared the call.
func (f *Fleet) NotLaunched(taskIDs []string, blamed, why string) {
	culprit, _ := f.task(blamed)
	for _, id := range taskIDs {
		i, _ := f.task(id)
		if i == nil {
			continue
		}
		status := &mesos.TaskStatus{
			TaskID: mesos.TaskID{Value: id}, Source: mesos.SOURCE_MASTER.Enum(), Message: new("Mesos rejected the launch: " + why),
			State: mesos.TASK_DROPPED.Enum(), Reason: mesos.REASON_INVALID_OFFERS.Enum(),
		}
		if culprit != nil && i.service == culprit.service {
			status.State, status.Reason = mesos.TASK_ERROR.Enum(), mesos.REASON_TASK_INVALID.Enum()
		}
		f.Observe(status)
	}
}

// DoubtReleases is for a rejected ACCEPT, which may have held any release that has just been sent.
// Its reservation is then missing from offers only because the rejected one still has it.
func (f *Fleet) DoubtReleases() {
	for _, i := range matching(f.tombstones, func(i *Instance) bool { return i.AskAt != 0 && i.Reservation.ReleaseSent && i.Reservation.Confirmed }) {
		f.update(i, func(next *state.Instance) { editReservation(next).ReleaseSent = false })
	}
}

// refusedAtOnce reports whether the master has turned down the launch that was to make the
// instance's reservation. Whatever was reserved or created with it has then never been used.
func (i *Instance) refusedAtOnce(status *mesos.TaskStatus) bool {
	return i.Reservation != nil && !i.Reservation.Confirmed && i.Incarnation == 1 &&
		status.GetState() == mesos.TASK_ERROR && status.Source != nil && *status.Source == mesos.SOURCE_MASTER
}

// neverReserved reports whether the instance has ended with no sign that its volumes were made.
func (i *Instance) neverReserved() bool {
	return i.Reservation != nil && !i.Reservation.Confirmed && !i.releasing() && i.Idle()
}

// withLikelyCause adds what the master leaves unsaid: it drops a RESERVE or
// CREATE without a word, and then finds that the task's resources are missing.
func withLikelyCause(status *mesos.TaskStatus) *mesos.TaskStatus {
	if !strings.Contains(status.GetMessage(), "more than available") {
		return status
	}
	explained := *status
	explained.Message = new("Mesos dropped the RESERVE or CREATE before the launch; " +
		"its log says why, and its reserve_resources and create_volumes ACLs may be the cause: " + status.GetMessage())
	return &explained
}

// giveBack releases whatever a refused launch has left. The record goes with the
// first offer that shows nothing of it, so attempts do not pile up.
func (f *Fleet) giveBack(i *Instance) {
	f.update(i, func(next *state.Instance) {
		reservation := editReservation(next)
		next.Retired, reservation.Release, reservation.ReleaseSent = true, true, true
	})
	f.askAt(i, f.step.Now.Add(releaseSettles))
}
