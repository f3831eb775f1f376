package instances

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// residentDaemon is a daemon with one set of volumes on each machine.
type residentDaemon struct{ daemon }

// wants also the offers that show volumes which were suspended under a former role.
func (d residentDaemon) wants(s *Service, need Need) Need {
	need = d.daemon.wants(s, need)
	for _, i := range s.suspended {
		need.reservedFor(i.Role)
	}
	return need
}

func (d residentDaemon) fill(r *Round, s *Service, demand Demand) {
	if !s.switchedOn() {
		d.daemon.fill(r, s, demand)
		return
	}
	withVolumes := map[string]bool{}
	for _, i := range r.fleet.instancesOf(s) {
		if i.Reserved() && i.placed() {
			withVolumes[i.Host] = true
		}
	}
	r.cover(s, func(a *offers.Agent) bool { return !withVolumes[a.Hostname] && r.fleet.slotOn(s, a) == nil })
}

// reservationOffered gives a suspended instance a slot again, now that its agent is known to match.
func (residentDaemon) reservationOffered(f *Fleet, i *Instance, on *offers.Agent) {
	s := i.service
	if s.suspended[i.ID] == nil || !s.switchedOn() || f.Holds(s) || !f.Sieve.Sift(s.TargetRun, on) || !f.Sieve.Suits(s.TargetRun, on) {
		return
	}
	if !slices.ContainsFunc(f.instancesOf(s), func(other *Instance) bool { return !other.Retired && other.site() == i.site() }) {
		f.reinstate(i)
	}
}
