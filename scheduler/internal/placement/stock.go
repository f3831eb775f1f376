package placement

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// amounts is indexed by the interchangeable kinds of piece.
type amounts [offers.Ports + 1]int64

var shortOf = [len(amounts{})]offers.Reason{
	offers.CPUs: offers.InsufficientCpus, offers.Mem: offers.InsufficientMemory, offers.Disk: offers.InsufficientDisk,
	offers.GPUs: offers.InsufficientGpus, offers.Ports: offers.InsufficientPorts,
}

// shortage names the first kind of which there is too little.
func (a *amounts) shortage(need *amounts) offers.Reason {
	for kind := range a {
		if a[kind] < need[kind] {
			return shortOf[kind]
		}
	}
	return offers.None
}

// access is a set of classes of resources.
type access uint8

const (
	unreserved access = 1 << iota
	reserved          // for the role, and for no instance in particular
	both       = unreserved | reserved
)

// A piece is what is left of an offered one.
type piece struct {
	offers.Piece
	class access // one class, or none if no run may take it
	owned bool   // Ranges is no longer the offer's
}

// A stock is resources on one agent, from which instances are served.
type stock struct {
	sieve   *Sieve // for the paths of disks
	pieces  []piece
	free    [both + 1]amounts // by access
	classes access            // of all pieces it has had
}

// add merges a piece with one that differs only in amount, if asked to look for one:
// a volume needs its disk in one piece, even if that came in several offers.
func (s *stock) add(offered offers.Piece, class access, merge bool) {
	s.classes |= class
	s.count(class, offered.Kind, offered.Amount)
	if merge && (offered.Kind == offers.Disk || offered.Kind == offers.SourceDisk && !isMount(&offered)) {
		for i := range s.pieces {
			if p := &s.pieces[i]; p.Kind == offered.Kind && sameDisk(&p.Piece, &offered) {
				p.Amount += offered.Amount
				return
			}
		}
	}
	s.pieces = append(s.pieces, piece{Piece: offered, class: class})
}

func sameDisk(a, b *offers.Piece) bool {
	resized := *a.Resource
	resized.Scalar = b.Resource.Scalar
	return resized.Equal(b.Resource)
}

func (s *stock) count(class access, kind offers.Kind, amount int64) {
	if class != 0 && kind <= offers.Ports {
		s.free[class][kind] += amount
		s.free[both][kind] += amount
	}
}

// shortage names one thing that keeps an instance from fitting.
func (s *stock) shortage(q *requirement, a access) offers.Reason {
	switch reason := s.free[a].shortage(&q.shape.need); {
	case reason != offers.None || q.shape.special == "":
		return reason
	case !s.hasDisks(q):
		return offers.InsufficientDisk
	case !s.hasPorts(q.fixedPorts, a):
		return offers.InsufficientPorts
	}
	return offers.None
}

func (s *stock) hasPorts(ports []int, a access) bool {
	return !slices.ContainsFunc(ports, func(port int) bool { return s.holderOf(port, a) == nil })
}

func (s *stock) holderOf(port int, a access) *piece {
	for i := range s.pieces {
		if p := &s.pieces[i]; p.Kind == offers.Ports && p.class&a != 0 && p.rangeOf(port) >= 0 {
			return p
		}
	}
	return nil
}

// first returns a piece of this kind with something left. Reserved pieces go
// first, since the unreserved ones are of use to other roles too.
func (s *stock) first(kind offers.Kind, a access) *piece {
	var found *piece
	for i := range s.pieces {
		if p := &s.pieces[i]; p.Kind == kind && p.class&a != 0 && p.Amount > 0 {
			if p.class == reserved {
				return p
			}
			if found == nil {
				found = p
			}
		}
	}
	return found
}

func (s *stock) consume(p *piece, amount int64) launch.Share {
	p.Amount -= amount
	s.count(p.class, p.Kind, -amount)
	return launch.Share{Resource: p.Resource, Kind: p.Kind, Amount: amount}
}

// takeScalars appends the shares of an instance that is known to fit.
func (s *stock) takeScalars(shares []launch.Share, q *requirement, a access) []launch.Share {
	need := q.shape.need
	need[offers.Disk] = q.run.Need.Disk
	return s.takeAmounts(shares, need, a)
}

// takeAmounts leaves out ports.
func (s *stock) takeAmounts(shares []launch.Share, need amounts, a access) []launch.Share {
	for kind, missing := range need[:offers.Ports] {
		for missing > 0 {
			p := s.first(offers.Kind(kind), a)
			share := s.consume(p, min(missing, p.Amount))
			shares, missing = append(shares, share), missing-share.Amount
		}
	}
	return shares
}
