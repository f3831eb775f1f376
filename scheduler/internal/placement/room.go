package placement

import (
	"iter"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// This file lets a caller judge agents between rounds, by what their last offers left.

// Size is an amount of each kind of resource up to offers.Ports.
type Size = amounts

// SizeOf returns what an instance takes, apart from persistent volumes.
func SizeOf(run *spec.Run) Size {
	size, _ := sizeAndPorts(run)
	return size
}

func sizeAndPorts(run *spec.Run) (size Size, fixed []int) {
	size = Size{offers.CPUs: run.Need.CPUs, offers.Mem: run.Need.Mem, offers.Disk: run.Need.Disk, offers.GPUs: run.Need.GPUs}
	for i := range run.Ports {
		if port := &run.Ports[i]; port.WantsHostPort && port.HostPort == 0 {
			size[offers.Ports]++
		} else if port.WantsHostPort {
			fixed = append(fixed, port.HostPort)
		}
	}
	if fixed != nil {
		slices.Sort(fixed)
		fixed = slices.Compact(fixed)
		size[offers.Ports] += int64(len(fixed))
	}
	return size, fixed
}

// Add adds n times another size.
func (a *amounts) Add(other *Size, n int64) {
	for kind := range a {
		a[kind] += n * other[kind]
	}
}

// Covers reports whether it has at least as much of each kind.
func (a *amounts) Covers(other *Size) bool { return a.shortage(other) == offers.None }

// Raise makes it cover another size.
func (a *amounts) Raise(other *Size) {
	for kind := range a {
		a[kind] = max(a[kind], other[kind])
	}
}

// None reports whether no kind is above 0.
func (a *amounts) None() bool { return new(Size).Covers(a) }

// Marks are what the operators have made of an offer.
type Marks struct {
	Declined, Remote, Scarce bool `json:",omitempty"`
}

// MarksOf returns an offer's.
func MarksOf(offer *offers.Offer) Marks {
	return Marks{offer.Decline != offers.None, offer.Remote, offer.Scarce}
}

// Room is what a round has left of an agent's offers to one role.
type Room struct {
	Role string
	Marks
	Unreserved, Reserved Free `json:",omitzero"`
}

// Free is resources of one class.
type Free struct {
	Size  Size
	Ports []offers.Range `json:",omitempty"`
}

// Rooms yields what is left, with the agent's id.
func (r *Round) Rooms() iter.Seq2[string, Room] {
	return func(yield func(string, Room) bool) {
		for _, b := range r.bundles {
			if !yield(b.agent.ID, Room{b.marks.Role, MarksOf(&b.marks), b.left(unreserved), b.left(reserved)}) {
				return
			}
		}
	}
}

func (s *stock) left(class access) Free {
	free := Free{Size: s.free[class]}
	for i := range s.pieces {
		if p := &s.pieces[i]; p.Kind == offers.Ports && p.class == class {
			free.Ports = append(free.Ports, p.Ranges...)
		}
	}
	return free
}

// Want is what one more instance of a run asks of an agent, apart from constraints.
type Want struct {
	q      *requirement
	key    baseKey
	policy spec.AcceptPolicy
}

// Want returns that of the spread's run.
func (s *Spread) Want(policy spec.AcceptPolicy) Want {
	return Want{s.requirement, s.requirement.baseKey(policy), policy}
}

// Size includes volumes on the root disk.
func (w Want) Size() *Size { return &w.q.shape.need }

// FixedPorts are the host ports that it cannot do without.
func (w Want) FixedPorts() []int { return w.q.fixedPorts }

// NeedsOwnDisk reports whether it has a volume on a PATH or MOUNT disk, which a Room says nothing about.
func (w Want) NeedsOwnDisk() bool {
	return slices.ContainsFunc(w.q.run.Volumes, func(v spec.PersistentVolume) bool { return !isRoot(&v) })
}

// Accepts reports whether it may take an offer with these marks.
func (w Want) Accepts(m Marks) bool {
	return !m.Declined && (!m.Remote || w.key.remote) && (!m.Scarce || w.key.scarcity == avoidNothing)
}

// Lack returns what a room is short of, which is negative for what it has to spare, and
// the fixed ports that it lacks. It reports whether the room is of use even so.
func (w Want) Lack(room *Room) (lack Size, ports []int, usable bool) {
	lack, ports = w.q.shape.need, slices.Clone(w.q.fixedPorts)
	use := func(class access, free *Free) {
		if w.key.access&class == 0 {
			return
		}
		lack.Add(&free.Size, -1)
		ports = slices.DeleteFunc(ports, func(port int) bool {
			return slices.ContainsFunc(free.Ports, func(r offers.Range) bool { return r.Begin <= port && port <= r.End })
		})
	}
	use(unreserved, &room.Unreserved)
	use(reserved, &room.Reserved)
	hasGPUs := room.Unreserved.Size[offers.GPUs]+room.Reserved.Size[offers.GPUs] > 0
	return lack, ports, w.Accepts(room.Marks) && !(hasGPUs && w.key.scarcity == avoidGPUs)
}

// Inherits reports whether it could surely take all that an instance of another run frees.
// onUnreserved says that this is known to use nothing that is reserved.
func (w Want) Inherits(run *spec.Run, onUnreserved bool) bool {
	used := unreserved
	if !onUnreserved {
		used = accessOf(run, w.policy)
	}
	// GPUs that come free would make the whole offer a scarce one.
	return used&^w.key.access == 0 && (used&reserved == 0 || run.Role == w.key.role) && (run.Need.GPUs == 0 || w.key.scarcity == avoidNothing)
}

// WantKey is equal for wants that accept the same offers and have the same constraints.
type WantKey struct {
	base  baseKey
	rules string
}

// Key returns the want's.
func (w Want) Key() WantKey { return WantKey{w.key, w.q.hard.key} }
