package instances

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// resident is replicated with volumes: a slot that has a reservation is only ever filled there.
type resident struct{ replicated }

func (resident) traits() traits { return traits{inPlace: true} }

func (resident) overlaps(*Service) bool { return false }

// prepare gives suspended volumes the slots that are missing. Launching goes on in
// safe mode, so this does too, or a scale-up would make new volumes beside them.
// Those that were in use last come first, because they have the newest data.
func (resident) prepare(f *Fleet, s *Service) {
	if len(s.suspended) == 0 || f.AwaitingAdoption() || len(s.byIndex) >= s.size() {
		return
	}
	suspended := slices.SortedFunc(maps.Values(s.suspended), func(a, b *Instance) int {
		return cmp.Or(cmp.Compare(b.Reservation.Suspended, a.Reservation.Suspended), cmp.Compare(a.Index, b.Index), byID(a, b))
	})
	for _, i := range suspended[:min(s.size()-len(s.byIndex), len(suspended))] {
		f.reinstate(i)
	}
}

func (resident) wants(s *Service, need Need) Need {
	need.Fresh = s.fresh(need.Demand).Total()
	return need
}

func (resident) fill(r *Round, s *Service, d Demand) {
	if s.vacant.len()+s.fallen.len() > 0 {
		r.round.Await(s.TargetRun.Role, r.tally)
	}
	fresh, index := s.fresh(d), func(*offers.Agent) int { return s.freeIndex() }
	r.launch(s, s.Orders.Stable, fresh.Repairs, nil, index)
	r.launchAnywhere(s, fresh, index)
}

// fresh leaves out of a demand the vacant and fallen slots, which wait for their own reservations.
func (s *Service) fresh(d Demand) Demand {
	n := max(0, d.Target+d.Stable-s.vacant.len())
	return Demand{Target: min(d.Target, n), Stable: n - min(d.Target, n), Repairs: max(0, d.Repairs-s.fallen.len())}
}

// reservationOffered matters for a reservation that has only now been seen, and so become suspended.
func (m resident) reservationOffered(f *Fleet, i *Instance, _ *offers.Agent) { m.prepare(f, i.service) }
