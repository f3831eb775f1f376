package instances

import (
	"fmt"

	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file decides what becomes of volumes when their service is deleted, and when it returns.

// Fate is what a change of definition does to the volumes of an instance.
type Fate uint8

// The fates.
const (
	Untouched Fate = iota
	Destroyed
	Retained  // kept for the retention period
	Reclaimed // given back to the service, which has returned
	Unfit     // still retained, because the service has returned in a form that cannot use them
)

// Stake is an instance whose volumes a change of definition concerns.
type Stake struct {
	// Instance is the record from before the change.
	Instance *state.Instance
	Fate     Fate
	// Until is when retained volumes are to be destroyed.
	Until state.Time
}

// Retains reports whether a deletion keeps volumes. Only one that names the service itself does not.
func (f *Fleet) Retains(named bool) bool { return !named && f.config.VolumeRetention > 0 }

// Stakes returns what it would do to volumes if next became the service's definition. A nil next deletes it.
func (f *Fleet) Stakes(id string, next *spec.Run, retain bool) (stakes []Stake) {
	s := f.services[id]
	if s == nil || next != nil && s.Spec != 0 && s.retained == 0 {
		return nil
	}
	for _, i := range f.instancesOf(s) {
		stake := Stake{Instance: i.Instance}
		switch {
		case next == nil:
			stake = f.deletion(i, retain)
		case i.Retained():
			stake.Fate, stake.Until = Retained, i.Reservation.RetainedUntil
		case s.Spec == 0:
			// A deletion that has yet to be carried out stands, even if the id is used again.
			stake = f.deletion(i, s.RetainVolumes)
		}
		if next != nil && stake.Fate == Retained {
			if stake.Fate = Unfit; f.fits(i, next) {
				stake.Fate, stake.Until = Reclaimed, 0
			}
		}
		if stake.Fate != Untouched {
			stakes = append(stakes, stake)
		}
	}
	return stakes
}

// deletion leaves alone what is retained from an earlier life of the id.
func (f *Fleet) deletion(i *Instance, retain bool) Stake {
	switch {
	case !i.Reserved():
		return Stake{Instance: i.Instance}
	case retain:
		return Stake{i.Instance, Retained, f.step.Now.Add(f.config.VolumeRetention)}
	default:
		return Stake{i.Instance, Destroyed, 0}
	}
}

// fits reports whether the run could be launched on the instance's reservation.
// While its patterns are too slow to tell, it keeps the volumes.
func (f *Fleet) fits(i *Instance, run *spec.Run) bool {
	return spec.SameReservation(i.run, run) && (f.config.Fair || spec.SameSize(i.run, run)) && (!f.Sieve.Sift(run, i.agent.Agent) || f.Sieve.Suits(run, i.agent.Agent))
}

// removeInstances ends the instances of a service that is deleted.
func (f *Fleet) removeInstances(s *Service) {
	for _, i := range f.instancesOf(s) {
		switch stake := f.deletion(i, s.RetainVolumes); {
		case stake.Fate == Retained:
			f.retire(i, state.Deleted, false)
			f.retainUntil(i, stake.Until)
		case !i.Retained():
			f.retire(i, state.Deleted, true)
		}
	}
}

// reclaim gives a service that returns its volumes, as if it had been scaled to 0.
func (f *Fleet) reclaim(s *Service) {
	if s.retained == 0 {
		return
	}
	for _, i := range f.instancesOf(s) {
		switch {
		case !i.Retained():
		case f.fits(i, s.TargetRun):
			f.retainUntil(i, 0)
		default:
			f.step.Notice(news.VolumeUnfit, i.ID, i.Host, fmt.Sprintf(
				"%s is back with other volumes, resources, ports or constraints, and runs without these volumes; they are kept until %s",
				s.ID, i.Reservation.RetainedUntil))
		}
	}
}

func (f *Fleet) retainUntil(i *Instance, until state.Time) {
	f.update(i, func(next *state.Instance) { editReservation(next).RetainedUntil = until })
}

// retentionEnds gives a new leader time to find out that its store is out of date.
func (f *Fleet) retentionEnds(i *Instance) state.Time {
	return max(i.Reservation.RetainedUntil, f.mesos.SubscribedAt.Add(min(f.config.VolumeRetention, releasePatience)))
}

// endRetention releases volumes whose time is up. They wait while the records may be out of
// date, and for a service that is back but whose step has not begun.
func (f *Fleet) endRetention(i *Instance) {
	s := i.service
	if run := f.step.State.Run(s.ID); f.step.State.Framework().Takeover || run != nil && s.Target != s.Spec && f.fits(i, run) {
		f.retainUntil(i, f.step.Now.Add(releasePatience))
		return
	}
	f.step.Notice(news.VolumeExpired, i.ID, i.Host, "its service has not returned for it")
	f.retire(i, state.Deleted, true)
}

// RenewRetention starts the retention of all volumes again. Records that are out of date
// do not show whether a service has returned and left again since.
func (f *Fleet) RenewRetention() {
	for _, i := range matching(f.instances, func(i *Instance) bool { return i.Retained() }) {
		f.retainUntil(i, max(i.Reservation.RetainedUntil, f.step.Now.Add(f.config.VolumeRetention)))
	}
}
