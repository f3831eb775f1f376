package placement

import (
	"cmp"
	"iter"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Reservation is offered resources that are labelled for one of this framework's instances.
type Reservation struct {
	InstanceID string
	Agent      *offers.Agent
	HasVolumes bool
}

type reservation struct {
	stock
	instanceID string
	bundle     *bundle
	spent      bool // reused or released
}

func (r *Round) reservation(s *bundle, instanceID string) *reservation {
	for _, held := range r.byInstance[instanceID] {
		if held.bundle == s {
			return held
		}
	}
	held := &reservation{instanceID: instanceID, bundle: s}
	if r.byInstance == nil {
		r.byInstance = map[string][]*reservation{}
	}
	r.byInstance[instanceID] = append(r.byInstance[instanceID], held)
	r.reservations, s.held = append(r.reservations, held), append(s.held, held)
	return held
}

// Reserved yields the reservations that have been neither reused nor released, in the
// order of the offers. The loop may call Reuse, Launch and Release.
func (r *Round) Reserved() iter.Seq[Reservation] {
	return func(yield func(Reservation) bool) {
		for _, held := range r.reservations {
			if !held.spent && !yield(Reservation{InstanceID: held.instanceID, Agent: held.bundle.agent, HasVolumes: held.hasVolumes()}) {
				return
			}
		}
	}
}

func (held *reservation) hasVolumes() bool {
	return slices.ContainsFunc(held.pieces, func(p piece) bool { return p.Kind == offers.Volume })
}

// Volumes returns the volumes that are on offer for an instance, and the role that they are reserved for.
func (r *Round) Volumes(instanceID string) (ids []string, role string) {
	for _, held := range r.byInstance[instanceID] {
		for _, p := range held.pieces {
			if p.Kind == offers.Volume {
				ids, role = append(ids, p.Resource.GetDisk().GetPersistence().GetID()), cmp.Or(held.bundle.marks.Role, p.Role)
			}
		}
	}
	return ids, role
}

// Reuse places a resident instance on its own reservation and volumes, whatever id their
// agent has now. All of them must be on offer: nothing is made up from other resources.
// The agent must suit the run and not be declined. The instance never left its spread,
// so Reuse does not add it.
func (r *Round) Reuse(run *spec.Run, instanceID string) (Placement, bool) {
	for _, held := range r.byInstance[instanceID] {
		q := reuseRequirement(run)
		if held.spent || !r.sift(run) || held.refusal(q).reason != offers.None {
			continue
		}
		held.spent = true
		p := r.take(held.bundle, &held.stock, q, reserved)
		p.volumes = held.volumes(run)
		return p, true
	}
	r.awaited = true
	return Placement{}, false
}

// reuseRequirement needs no disk for volumes, which exist already.
func reuseRequirement(run *spec.Run) *requirement {
	q := newRequirement(run, func(string) *counter { return nil })
	q.shape.need[offers.Disk], q.volumes = run.Need.Disk, nil
	return q
}

// refusal ignores the run's role: a reservation stays with the one that it was made for.
func (held *reservation) refusal(q *requirement) obstacle {
	switch s := held.bundle; {
	case !s.sieve.Suits(q.run, s.agent):
		return obstacle{reason: offers.UnfulfilledConstraint}
	case len(held.volumes(q.run)) < len(q.run.Volumes):
		return obstacle{reason: offers.NoCorrespondingReservationFound}
	case s.declined(true):
		return s.marking()
	}
	return obstacle{reason: held.shortage(q, reserved)}
}

// volumes returns those of the run's volumes that the reservation has, in the run's order.
func (held *reservation) volumes(run *spec.Run) []launch.Share {
	var shares []launch.Share
	for _, v := range run.Volumes {
		i := slices.IndexFunc(held.pieces, func(p piece) bool {
			return p.Kind == offers.Volume && p.Resource.Disk.GetVolume().GetContainerPath() == v.Name
		})
		if i >= 0 {
			shares = append(shares, launch.Share{Resource: held.pieces[i].Resource, Kind: offers.Volume, Amount: held.pieces[i].Amount})
		}
	}
	return shares
}

// Await records in a tally that the round's offers to a role lacked the reservation that an instance needs.
func (r *Round) Await(role string, tally *Tally) {
	r.awaited = true
	if r.servings == nil {
		r.servings = map[string]int{}
		for _, s := range r.bundles {
			r.servings[s.marks.Role]++
		}
	}
	tally.unused(&Counts{offers.NoCorrespondingReservationFound: r.servings[role] + r.servings[""]}, r.config.Now)
}

// Release destroys the instance's volumes, with their data, and unreserves its resources,
// as far as they are on offer and have not been reused. It reports whether there were any.
func (r *Round) Release(instanceID string) bool { return r.ReleaseOn(instanceID, "") }

// ReleaseOn is Release for one agent, or for all if agentID is empty.
func (r *Round) ReleaseOn(instanceID, agentID string) (released bool) {
	for _, held := range r.byInstance[instanceID] {
		if held.spent || agentID != "" && agentID != held.bundle.agent.ID {
			continue
		}
		held.spent, released = true, true
		for _, p := range held.pieces {
			held.bundle.released = append(held.bundle.released, *p.Resource)
		}
	}
	return released
}
