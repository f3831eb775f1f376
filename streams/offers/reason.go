package offers

import (
	"fmt"
	"slices"
	"strconv"
)

// Reason says why an offer was not used. The names are Marathon's, in the order of
// its reject summary; NoDemand is an addition.
type Reason uint8

// The reasons. None is the absence of one.
const (
	None Reason = iota
	UnfulfilledRole
	UnfulfilledConstraint
	NoCorrespondingReservationFound
	AgentMaintenance
	InsufficientCpus
	InsufficientMemory
	InsufficientDisk
	InsufficientGpus
	InsufficientPorts
	DeclinedScarceResources
	NoDemand // nothing was waiting to be launched

	// NumReasons is the length of an array indexed by Reason.
	NumReasons = int(NoDemand) + 1
)

// OperatorFailed is the OwnReason of an offer on which an operator panicked or broke the
// rules. Its agent may lack attributes that the operator would have set.
const OperatorFailed = "OperatorFailed"

// Drained is the OwnReason of an offer from a host that an operator has drained. It
// does not hold against what belongs to the host: a daemon, or a reservation that is there.
const Drained = "Drained"

var reasonNames = [NumReasons]string{
	"None", "UnfulfilledRole", "UnfulfilledConstraint", "NoCorrespondingReservationFound",
	"AgentMaintenance", "InsufficientCpus", "InsufficientMemory", "InsufficientDisk",
	"InsufficientGpus", "InsufficientPorts", "DeclinedScarceResources", "NoDemand",
}

func (r Reason) String() string {
	if int(r) >= NumReasons {
		return "Reason(" + strconv.Itoa(int(r)) + ")"
	}
	return reasonNames[r]
}

// Or returns an operator's own name for the reason if there is one, and otherwise the reason's.
func (r Reason) Or(own string) string {
	if own != "" {
		return own
	}
	return r.String()
}

// MarshalText gives the reason's name.
func (r Reason) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads a reason's name.
func (r *Reason) UnmarshalText(text []byte) error {
	i := slices.Index(reasonNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("unknown reason %q for declining an offer", text)
	}
	*r = Reason(i)
	return nil
}
