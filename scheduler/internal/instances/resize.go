package instances

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// This file fits a reservation's cpus and memory to the target. A rollout spares an instance until an
// offer has shown that the difference is reserved. What is too much goes only when no rollback can need it.

func resizable(need spec.Resources) placement.Size {
	return placement.Size{offers.CPUs: need.CPUs, offers.Mem: need.Mem}
}

// recorded returns what the reservation of an instance that was launched with that need may hold.
func recorded(i *state.Instance, launched spec.Resources) placement.Size {
	size := resizable(launched)
	size.Raise(&placement.Size{offers.CPUs: i.Reservation.CPUs, offers.Mem: i.Reservation.Mem})
	return size
}

// excess returns by how much a is above b, in each kind.
func excess(a, b placement.Size) placement.Size {
	a.Add(&b, -1)
	a.Raise(&placement.Size{})
	return a
}

// Shortfall returns the cpus and memory that a resident instance's reservation is not known to have for a need.
func Shortfall(i *state.Instance, launched, need spec.Resources) spec.Resources {
	held := resizable(launched)
	if !i.Reservation.Growing {
		held = recorded(i, launched)
	}
	short := excess(resizable(need), held)
	return spec.Resources{CPUs: short[offers.CPUs], Mem: short[offers.Mem]}
}

// kept returns how much of its reservation an instance needs now or will need.
func (i *Instance) kept(target spec.Resources) placement.Size {
	size := resizable(i.run.Need)
	size.Raise(new(resizable(target)))
	return size
}

// assessSize is for an active instance with a reservation.
func (s *slots) assessSize(i *Instance, st *standing) {
	switch surplus := excess(recorded(i.Instance, i.run.Need), i.kept(s.aiming.need)); {
	case s.isOld(i) && Shortfall(i.Instance, i.run.Need, s.aiming.need) != spec.Resources{}:
		st.undersized = 1
	case !surplus.None():
		st.oversized = 1
	}
}

// misfits returns the instances whose reservations are to change when their agents are offered.
func (s *Service) misfits() (found []*Instance) {
	for sl := range s.each(&s.misfit) {
		if sl.standing.undersized > 0 || s.Deployment == "" {
			found = append(found, sl.find(func(i *Instance) bool { return i.presence() == Active && i.Reservation != nil }))
		}
	}
	return found
}

func (f *Fleet) recordSize(i *Instance, size placement.Size, growing bool) {
	if size == resizable(i.run.Need) {
		size = placement.Size{}
	}
	if r := i.Reservation; r.CPUs != size[offers.CPUs] || r.Mem != size[offers.Mem] || r.Growing != growing {
		f.update(i, func(next *state.Instance) {
			r := editReservation(next)
			r.CPUs, r.Mem, r.Growing = size[offers.CPUs], size[offers.Mem], growing
		})
	}
}

func offeredSize(h placement.Holding) placement.Size {
	return placement.Size{offers.CPUs: h.Offered[offers.CPUs], offers.Mem: h.Offered[offers.Mem]}
}

// resize works on the reservations of running instances. An offer has only the part that their tasks do not use.
func (r *Round) resize(s *Service) {
	for _, i := range s.misfits() {
		h, offered := r.round.Holding(i.ID, i.AgentID, i.Role)
		if !offered || h.HasVolumes { // or else it has ended, and the update is on its way
			continue
		}
		held, kept := resizable(i.run.Need), i.kept(s.TargetRun.Need)
		held.Add(new(offeredSize(h)), 1)
		switch more := excess(kept, held); {
		case s.byIndex[i.Index].standing.oversized > 0:
			// A pod's containers may have ended unheard, so no more goes than the record says is spare.
			spare := excess(held, kept)
			h.Shrink(excess(spare, excess(spare, excess(recorded(i.Instance, i.run.Need), kept))))
			r.fleet.recordSize(i, kept, !more.None())
		case more.None():
			r.fleet.recordSize(i, held, false)
		case r.grow(i, h, more):
			held.Raise(&kept)
			r.fleet.recordSize(i, held, true)
		}
	}
}

func (r *Round) grow(i *Instance, h placement.Holding, more placement.Size) bool {
	s := i.service
	grown := h.Grow(r.fleet.template(s, s.TargetRun), placement.Claim{Run: s.TargetRun, Priority: s.priority}, more)
	if grown {
		r.use(i.AgentID)
	}
	return grown
}

// fitting returns the version to relaunch on a reservation, or nil if there is none yet, and how much is offered.
// If the wanted one needs more than can be had, an instance that was running goes on as it was.
func (r *Round) fitting(i *Instance, wanted *spec.Run, on *offers.Agent) (*spec.Run, placement.Size) {
	f := r.fleet
	if i.Reservation.CPUs == 0 && i.Reservation.Mem == 0 && spec.SameSize(i.run, wanted) {
		return wanted, placement.Size{}
	}
	h, offered := r.round.Holding(i.ID, on.ID, i.Role)
	held, before := offeredSize(h), resizable(i.run.Need)
	more := excess(resizable(wanted.Need), held)
	if more.None() || !offered || !h.HasVolumes || !held.Covers(&before) {
		return wanted, held
	}
	if wasRunning := i.Reservation.Suspended == 0; i.Reservation.Growing && wasRunning {
		if former := f.config.Defaults.Apply(i.run); !f.delayed(i.service, former) {
			return former, held
		}
		h.Revisit()
		return nil, held
	}
	// What the record has may be in another offer, so the next one decides.
	if Shortfall(i.Instance, i.run.Need, wanted.Need) != (spec.Resources{}) {
		r.grow(i, h, more)
	}
	if !i.Reservation.Growing {
		h.Revisit()
	}
	held.Add(&more, 1)
	f.recordSize(i, held, true)
	return nil, held
}

// outgrows reports whether the target needs more than a resident instance was launched with.
func (s *Service) outgrows(i *Instance) bool {
	return i.Reservation != nil && (s.TargetRun.Need.CPUs > i.run.Need.CPUs || s.TargetRun.Need.Mem > i.run.Need.Mem)
}

// needToResize has offers sent for the reservations that are to change.
func (s *Service) needToResize(need *Need) {
	misfits := s.misfits()
	need.Resizing, need.Listens = len(misfits), need.Listens || len(misfits) > 0
	if at := slices.IndexFunc(misfits, func(i *Instance) bool { return i.Role != need.Role }); at >= 0 {
		need.reservedFor(misfits[at].Role)
	}
}
