package instances

import (
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file gives up the reservations on agents that an operator has marked gone.
//
// Operators also mark an id gone after its machine has come back under a new one, with its
// disks. So offers are asked for first, and a reservation that one of them shows is kept.

// awaitsVolumes reports whether the instance has ended, and holds its slot for a reservation that is known to exist.
func (f *Fleet) awaitsVolumes(i *Instance) bool {
	return f.config.LeaveGoneAgents && i.Reserved() && i.Reservation.Confirmed && !i.Retired && i.Idle()
}

// marooned reports whether the instance holds its slot for a reservation on an agent that is gone.
func (i *Instance) marooned() bool {
	return i.Reservation != nil && i.Reservation.AgentGone && !i.Retired && i.Idle()
}

// checkAgent has Mesos asked about the agent of an instance that has no task to be told about.
func (f *Fleet) checkAgent(i *Instance) {
	if f.awaitsVolumes(i) && !i.marooned() {
		f.askAt(i, f.step.Now)
		f.attendSoon(i)
	}
}

func endedByOperator(i *Instance) bool {
	return slices.ContainsFunc(i.Tasks, func(t state.Task) bool { return t.State == mesos.TASK_GONE_BY_OPERATOR })
}

// maroon starts the wait for an offer of the reservation.
func (f *Fleet) maroon(i *Instance) {
	if f.awaitsVolumes(i) && !i.marooned() {
		f.awaitOffer(i)
	}
}

func (f *Fleet) awaitOffer(i *Instance) {
	f.update(i, func(next *state.Instance) { editReservation(next).AgentGone, next.Since = true, f.step.Now })
	f.mesos.Revive(i.Role)
}

// locate notes on which agent an offer has shown the volumes of an instance that has ended.
func (f *Fleet) locate(i *Instance, offered placement.Reservation) {
	if f.config.LeaveGoneAgents && offered.HasVolumes && (i.Reservation.AgentGone || offered.Agent.ID != i.LastAgent()) {
		f.update(i, func(next *state.Instance) {
			reservation := editReservation(next)
			reservation.AgentID, reservation.AgentGone = offered.Agent.ID, false
		})
	}
}

// leaveAgent frees the slot, unless the records may be out of date or no offer could have
// come. It destroys nothing: volumes that show after all have no record, and so are strays.
func (f *Fleet) leaveAgent(i *Instance) {
	if f.step.State.Framework().Takeover || f.Survey.Waiting[i.RunID] || f.mesos.Refused.Of(i.Role) != "" {
		f.awaitOffer(i)
		return
	}
	f.step.Notice(news.ReservationGivenUp, i.ID, i.Host, "its agent was marked gone, so its volumes are given up")
	f.drop(i)
}
