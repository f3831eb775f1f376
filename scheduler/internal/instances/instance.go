package instances

import (
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Instance is an Instance record with its place in the indexes.
type Instance struct {
	*state.Instance
	InstanceMemory
	service *Service
	// run is the definition of Version.
	run   *spec.Run
	agent *agent
	// due is when to attend to it, or 0. watchPos is its position in Fleet.watched plus 1.
	due                state.Time
	agentPos, watchPos int32
}

// Presence is how an instance counts in its slot.
type Presence uint8

// The presences, from most to least.
const (
	Active Presence = iota
	Dying           // it still takes up room
	Lost            // unreachable, and given up on
	Idle
)

// PresenceOf judges by the record alone.
func PresenceOf(i *state.Instance) Presence {
	switch condition := i.Condition(); {
	case state.Terminal(condition):
		return Idle
	case i.Inactive:
		return Lost
	case i.Kill != nil || condition == mesos.TASK_KILLING:
		return Dying
	default:
		return Active
	}
}

// Placed reports whether constraints count an instance. A kept volume holds its place.
func Placed(i *state.Instance) bool {
	if i.Reserved() {
		return i.Reservation.Confirmed || !i.Retired
	}
	return PresenceOf(i) <= Dying
}

// Outdated reports whether a restart toward the ConfigVersion from RollingTo replaces the instance.
func Outdated(i *state.Instance, rollingTo spec.Version) bool {
	return rollingTo != 0 && i.Config != rollingTo
}

func (i *Instance) presence() Presence { return PresenceOf(i.Instance) }
func (i *Instance) placed() bool       { return Placed(i.Instance) }

// rank orders instances from least to most worth keeping.
type rank uint8

const (
	notRunning rank = iota
	failing
	undecided
	evacuating
	sound
)

func (r rank) good() bool { return r >= evacuating }

func (i *Instance) rank() rank {
	switch verdict := i.Verdict(); {
	case !i.Serving():
		return notRunning
	case verdict == state.Unhealthy:
		return failing
	case verdict == state.Undecided || i.Unready():
		return undecided
	case i.Evacuating:
		return evacuating
	default:
		return sound
	}
}

func (i *Instance) unreachable() bool { return i.Condition() == mesos.TASK_UNREACHABLE }
func (i *Instance) releasing() bool   { return i.Reservation != nil && i.Reservation.Release }

func byID(a, b *Instance) int { return strings.Compare(a.ID, b.ID) }

// policy returns the latest definition of the instance's configuration, for the settings that change without a restart.
func (i *Instance) policy() *spec.Run {
	if target := i.service.TargetRun; target != nil && target.ConfigVersion == i.Config {
		return target
	}
	return i.run
}
