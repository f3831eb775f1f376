package sim

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// reservationChanged holds that volumes go only by name or when their time is up.
func (j *judge) reservationChanged(old, next *state.Instance) {
	switch before, after := old.Reservation, next.Reservation; {
	case after.Release && !before.Release:
		kill, _ := j.cause.(scheduler.Kill)
		deploy, _ := j.cause.(scheduler.Deploy)
		destroy, _ := j.cause.(scheduler.DestroyVolumes)
		expired := old.Retained() && j.now >= before.RetainedUntil
		j.w.tally["retention ended"] += one(expired)
		if !expired && !(kill.Wipe && slices.Contains(kill.Instances, old.ID)) &&
			!(old.Retired && slices.Contains(destroy.Instances, old.ID)) && !(!old.Retained() && slices.Contains(deploy.Remove, old.RunID)) {
			j.w.fail(Volumes, "the volumes of %s were given up, and nobody had named them", old.ID)
		}
	case next.Retained() && !old.Retained():
		j.w.tally["volume retained"]++
		if after.RetainedUntil < j.now.Add(j.config.VolumeRetention) {
			j.w.fail(Volumes, "the volumes of %s are retained only until %s", old.ID, after.RetainedUntil)
		}
	case old.Retained() && !next.Retained():
		j.w.tally["volume reclaimed"]++
	}
}

// leftGoneAgent reports whether the volumes of an instance are on a machine that the operator has written off.
func (j *judge) leftGoneAgent(i *state.Instance) bool {
	lost := j.w.mesos.host(i.Host).lost
	j.w.tally["gone agent left"] += one(lost)
	return lost
}

// keepRetained holds that a service makes no new volumes while it could have retained ones back.
func (j *judge) keepRetained(run *spec.Run, launched *state.Instance) {
	for i := range j.records.Instances(run.ID) {
		if i.Retained() && spec.SameReservation(j.records.RunAt(i.RunID, i.Version), run) && suits(run, j.w.mesos.host(i.Host)) {
			j.w.fail(Volumes, "%s got new volumes, and those of %s are still retained", launched.ID, i.ID)
		}
	}
}

// overdueVolumes is for the calm, which a short retention does not outlast.
func (w *world) overdueVolumes() string {
	for i := range w.ledger.state.AllInstances() {
		// A leader whose clock is far behind the last one's keeps them longer, which loses nothing.
		if i.Retained() && w.config.VolumeRetention < patience && i.Reservation.RetainedUntil < w.leader().clock().Add(patience/2) {
			return "the volumes of " + i.ID + " are still retained"
		}
	}
	return ""
}

// abandonedOn reports whether a record still answers for a reservation on the host whose CREATE may have been denied.
func (w *world) abandonedOn(host string) bool {
	for i := range w.ledger.state.AllInstances() {
		if i.Retired && i.Host == host && i.Reservation != nil && !i.Reservation.Confirmed {
			return true
		}
	}
	return false
}

func (u *user) omit() scheduler.Command {
	return scheduler.Deploy{Omit: []string{u.anyID()}, Force: u.w.chance(0.6)}
}

// destroyVolumes may name an instance that is in use, which must be refused.
func (u *user) destroyVolumes() scheduler.Command {
	instances := slices.Collect(u.w.ledger.state.Instances(u.anyID()))
	if len(instances) == 0 {
		return nil
	}
	return scheduler.DestroyVolumes{Instances: []string{pick(u.w.dice, instances...).ID}}
}
