package offers

import (
	"errors"
	"fmt"
	"math"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// ErrShort marks a valid Need that the pieces cannot meet.
var ErrShort = errors.New("the offer has too little")

// Need is what one task or executor asks for. Any field may be zero.
type Need struct {
	// CPUs is in cores, and Mem and Disk are in MiB. Each is rounded to thousandths, as Mesos does.
	CPUs, Mem, Disk float64
	GPUs            int
	// Ports has an entry for each host port: its number, or 0 for any.
	Ports []int
	// From chooses the pieces that may be used. If it is nil, that is all but the
	// reservations with labels, which were set aside for some particular task.
	From func(*Piece) bool
}

// Taken is a Need that was met.
type Taken struct {
	// Resources are for a TaskInfo or an ExecutorInfo. They share their reservation
	// and allocation with the offer, so those must not be changed in place.
	Resources []mesos.Resource
	// Ports follows Need.Ports, with a number for each 0.
	Ports []int
	// Rest is what is left for the next Take from the same offer.
	Rest []Piece
}

// Take turns pieces of one offer into the resources of a launch. It joins several
// pieces where one is too small, uses reserved ones first, and leaves pieces unchanged.
// The error wraps ErrShort if the need does not fit; any other means that it is invalid.
func Take(pieces []Piece, need Need) (Taken, error) {
	amounts, err := need.amounts()
	if err != nil {
		return Taken{}, err
	}
	taken := Taken{Rest: slices.Clone(pieces)}
	usable := need.usable(taken.Rest)
	for kind, amount := range amounts {
		if !taken.takeScalar(usable, Kind(kind), amount) {
			return Taken{}, fmt.Errorf("%w %s", ErrShort, scalarNames[kind])
		}
	}
	if err := taken.takePorts(usable, need.Ports); err != nil {
		return Taken{}, err
	}
	return taken, nil
}

var scalarNames = [...]string{CPUs: "cpus", Mem: "mem", Disk: "disk", GPUs: "gpus"}

// amounts checks the need, and returns its scalars in thousandths by kind.
func (n *Need) amounts() (amounts [len(scalarNames)]int64, err error) {
	for kind, value := range [...]float64{CPUs: n.CPUs, Mem: n.Mem, Disk: n.Disk, GPUs: float64(n.GPUs)} {
		// Written this way round, the test also refuses NaN.
		if valid := value == 0 || value >= 0.001 && value <= maxScalar; !valid {
			return amounts, fmt.Errorf("%s must be 0 or from 0.001 to %d, and is %v", scalarNames[kind], int64(maxScalar), value)
		}
		amounts[kind] = int64(math.Round(value * 1000))
	}
	named := map[int]bool{}
	for _, port := range n.Ports {
		if port < 0 || port > maxPort {
			return amounts, fmt.Errorf("a port must be from 0 to %d, and is %d", maxPort, port)
		}
		if named[port] {
			return amounts, fmt.Errorf("port %d is asked for twice", port)
		}
		named[port] = port != 0
	}
	return amounts, nil
}

// usable puts reserved pieces first, which leaves the unreserved to other roles.
func (n *Need) usable(pieces []Piece) []*Piece {
	var reserved, unreserved []*Piece
	for i := range pieces {
		switch piece := &pieces[i]; {
		case n.From != nil && !n.From(piece):
		case n.From == nil && len(reservation(piece.Resource).GetLabels().GetLabels()) > 0:
		case piece.Role == Unreserved:
			unreserved = append(unreserved, piece)
		default:
			reserved = append(reserved, piece)
		}
	}
	return append(reserved, unreserved...)
}

func (t *Taken) takeScalar(usable []*Piece, kind Kind, amount int64) (met bool) {
	for _, piece := range usable {
		if part := min(amount, piece.Amount); piece.Kind == kind && part > 0 {
			resource := *piece.Resource
			resource.Scalar = &mesos.Value_Scalar{Value: float64(part) / 1000}
			t.Resources = append(t.Resources, resource)
			piece.Amount, amount = piece.Amount-part, amount-part
		}
	}
	return amount == 0
}

// takePorts serves the named ports first, so that none of them is given out as any port.
func (t *Taken) takePorts(usable []*Piece, wanted []int) error {
	if len(wanted) == 0 {
		return nil
	}
	t.Ports = slices.Clone(wanted)
	usable = slices.DeleteFunc(usable, func(piece *Piece) bool { return piece.Kind != Ports })
	used := make([][]int, len(usable))
	named := map[int]bool{}
	for _, port := range wanted {
		if port == 0 {
			continue
		}
		i := slices.IndexFunc(usable, func(piece *Piece) bool { return holdsPort(piece.Ranges, port) })
		if i < 0 {
			return fmt.Errorf("%w: it lacks port %d", ErrShort, port)
		}
		used[i], named[port] = append(used[i], port), true
	}
	open := t.Ports
	for i, piece := range usable {
		for _, r := range piece.Ranges {
			for port := r.Begin; port <= r.End; port++ {
				if open = fromFirstZero(open); len(open) == 0 {
					break
				}
				if !named[port] {
					used[i], open[0] = append(used[i], port), port
				}
			}
		}
		t.cutPorts(piece, used[i])
	}
	if slices.Contains(open, 0) {
		return fmt.Errorf("%w: it has too few ports", ErrShort)
	}
	return nil
}

func fromFirstZero(ports []int) []int {
	for len(ports) > 0 && ports[0] != 0 {
		ports = ports[1:]
	}
	return ports
}

func holdsPort(ranges []Range, port int) bool {
	i, _ := slices.BinarySearchFunc(ranges, port, func(r Range, port int) int { return r.End - port })
	return i < len(ranges) && ranges[i].Begin <= port
}

// cutPorts moves ports, all of which the piece holds, from the piece to the resources.
func (t *Taken) cutPorts(piece *Piece, ports []int) {
	if len(ports) == 0 {
		return
	}
	slices.Sort(ports)
	piece.Amount -= int64(len(ports))
	var cut []mesos.Value_Range
	var left []Range
	for _, r := range piece.Ranges {
		for ; len(ports) > 0 && ports[0] <= r.End; ports = ports[1:] {
			port := ports[0]
			if port > r.Begin {
				left = append(left, Range{Begin: r.Begin, End: port - 1})
			}
			r.Begin = port + 1
			if last := len(cut) - 1; last >= 0 && cut[last].End+1 == uint64(port) {
				cut[last].End++
			} else {
				cut = append(cut, mesos.Value_Range{Begin: uint64(port), End: uint64(port)})
			}
		}
		if r.Begin <= r.End {
			left = append(left, r)
		}
	}
	resource := *piece.Resource
	resource.Ranges = &mesos.Value_Ranges{Range: cut}
	t.Resources, piece.Ranges = append(t.Resources, resource), left
}
