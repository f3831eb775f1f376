package instances

import (
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// A reservation can outlive its service, so its life is followed here and not in a mode.

const (
	// releasePatience is how long an agent's offers must lack a reservation before
	// it counts as gone without our having released it. Another framework may hold its offer.
	releasePatience = 10 * time.Minute
	// releaseSettles is how long the master is given to apply a release before it is followed up.
	releaseSettles = time.Second
)

// Releasing reports whether any reservation waits for an offer in which to be released.
func (f *Fleet) Releasing() bool { return len(f.tombstones) > 0 || f.doomedStrays > 0 }

// UseReservations relaunches instances on their own reservations, and releases
// those that were given up. A volume without a record is destroyed only when a user names it.
func (r *Round) UseReservations(offered []*offers.Offer) {
	f, seen := r.fleet, map[string]bool{}
	for reservation := range r.round.Reserved() {
		id := reservation.InstanceID
		seen[id] = true
		switch i := f.instances[id]; {
		case i != nil && i.neverReserved() && !reservation.HasVolumes:
			// Its CREATE has failed, unless a pod's executor still has the volumes. Once it is abandoned, the rest is of no use.
			if i.Retired && (i.run.Pod == nil || f.step.Now >= max(i.Since, f.mesos.SubscribedAt).Add(releasePatience)) {
				r.round.ReleaseOn(id, reservation.Agent.ID)
			}
		case i != nil && i.Reservation != nil:
			r.useReservation(i, reservation)
		case reservation.HasVolumes:
			r.useStray(reservation)
		case f.Surveyed() && !f.step.State.Framework().Takeover:
			// Any sooner, the rest of it might be in use by a task that the store does not know.
			r.round.ReleaseOn(id, reservation.Agent.ID)
		}
	}
	if f.Releasing() {
		f.confirmReleases(offered, seen)
	}
}

func (r *Round) useReservation(i *Instance, offered placement.Reservation) {
	f, s, on := r.fleet, i.service, offered.Agent
	if i.unreachable() && on.ID != i.AgentID {
		f.writeOff(i)
	}
	switch {
	case !i.Idle():
		// The terminal update is on its way, and will ask for offers again.
		return
	case i.releasing():
		r.round.Release(i.ID)
		f.askAt(i, f.step.Now.Add(releaseSettles))
		// A pod's volumes come with its executor's share, which is offered only once that has exited.
		if !i.Reservation.ReleaseSent && offered.HasVolumes {
			f.update(i, func(next *state.Instance) { editReservation(next).ReleaseSent = true })
		}
		return
	case !i.Reservation.Confirmed:
		f.update(i, func(next *state.Instance) { editReservation(next).Confirmed = true })
	}
	f.locate(i, offered)
	s.mode.reservationOffered(f, i, on)
	if i.Retired {
		return
	}
	d, run := f.Demand(s), s.Orders.Stable
	switch fallen := s.byIndex[i.Index].standing.fallen; {
	case fallen && d.Repairs == 0, !fallen && d.Target+d.Stable == 0:
		return
	case !fallen && d.Target > 0:
		run = s.TargetRun
	}
	if f.delayed(s, run) || !r.mayReuse(s) {
		return
	}
	run, held := r.fitting(i, run, on)
	if run == nil {
		return
	}
	if p, ok := r.round.Reuse(run, i.ID); ok {
		r.spendOnReuse(s, run)
		r.start(p, s, run, launch.Identity{InstanceID: i.ID, Incarnation: i.Incarnation + 1, Index: i.Index}, false)
		held.Raise(new(resizable(run.Need)))
		f.recordSize(f.instances[i.ID], held, false)
	}
}

// writeOff ends the tasks of an instance whose machine has come back as another
// agent. Mesos calls them unreachable for ever, but a new agent runs none of the old one's.
func (f *Fleet) writeOff(i *Instance) {
	gone := &mesos.TaskStatus{
		State: mesos.TASK_GONE.Enum(), Reason: mesos.REASON_RECONCILIATION.Enum(), Message: new("The agent is back under a new id"),
	}
	f.heardOf(i)
	next, last := i.Clone(), 0
	for t := range next.Tasks {
		if task := &next.Tasks[t]; !state.Terminal(task.State) {
			task.State, task.Message, last = mesos.TASK_GONE, gone.GetMessage(), t
		}
	}
	f.ended(i, next, last, gone)
}

// confirmReleases drops the records of reservations that their machines no longer offer.
// An offer from before the follow-up's answer proves nothing: the reservation may
// have been in the offer that the release used, and the release may yet fail.
func (f *Fleet) confirmReleases(offered []*offers.Offer, seen map[string]bool) {
	type place struct{ host, role string }
	places := map[place]bool{}
	for _, offer := range offered {
		places[place{offer.Agent.Hostname, offer.Role}] = true
	}
	for _, i := range matching(f.tombstones, func(i *Instance) bool {
		return !seen[i.ID] && i.AskAt == 0 && places[place{i.Host, i.Role}] &&
			(i.Reservation.ReleaseSent || f.step.Now >= max(i.Since, f.mesos.SubscribedAt).Add(releasePatience))
	}) {
		f.drop(i)
	}
}

// abandonReservation frees the slot of an instance whose reservation never showed.
// The record stays, so that if it does show, it is kept as after a scale-down.
func (f *Fleet) abandonReservation(i *Instance) {
	f.step.Notice(news.ReservationMissing, i.ID, i.Host, "the first launch never got as far as reserving; trying elsewhere")
	f.retire(i, state.Surplus, false)
}

// editReservation gives a copy of an instance a reservation of its own to change.
func editReservation(next *state.Instance) *state.Reservation {
	next.Reservation = new(*next.Reservation)
	return next.Reservation
}

// reinstate gives a suspended instance its old slot, or else a free one.
func (f *Fleet) reinstate(i *Instance) {
	s := i.service
	f.update(i, func(next *state.Instance) {
		if next.Retired = false; s.byIndex[next.Index] != nil {
			next.Index = s.freeIndex()
		}
		editReservation(next).AgentGone = false
	})
	f.checkAgent(i)
}

// Strands returns an instance that next would stop for good, because its constraints
// newly rule out the machine with the instance's volumes. It returns nil if there is none.
func (f *Fleet) Strands(next *spec.Run) *Instance {
	s := f.services[next.ID]
	if f.config.VolumeRetention == 0 || s == nil || s.TargetRun == nil || !next.Resident() || next.Ext.Daemon || next.Instances == 0 {
		return nil
	}
	for _, i := range f.instancesOf(s) {
		if !i.Retired && i.Reserved() && spec.SameReservation(i.run, next) && f.fits(i, s.TargetRun) && !f.fits(i, next) {
			return i
		}
	}
	return nil
}
