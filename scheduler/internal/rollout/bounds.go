// Package rollout holds the arithmetic of deployments: the order of a plan's
// steps, and the bounds that a rolling upgrade keeps. Both are pure functions.
package rollout

import (
	"math"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Bounds limit a rolling replacement: no healthy instance is killed unless more
// than Floor are healthy, and none is launched unless fewer than Ceiling are alive.
type Bounds struct {
	Floor, Ceiling int
}

// Capacity returns the bounds exactly as a definition states them for n instances.
func Capacity(run *spec.Run, n int) Bounds {
	// The allowance keeps 100 x 0.07 from counting as more than 7.
	const allowance = 1e-9
	return Bounds{
		Floor:   int(math.Ceil(float64(n)*run.Upgrade.MinimumHealthCapacity - allowance)),
		Ceiling: n + int(float64(n)*run.Upgrade.MaximumOverCapacity+allowance),
	}
}

// Rolling is Capacity with room to replace at least one instance. Where the
// definition leaves none, one more may run. Where an instance and its successor
// cannot overlap, one more may be down instead.
func Rolling(run *spec.Run, n int, overlap bool) Bounds {
	b := Capacity(run, n)
	switch {
	case n == 0:
	case !overlap:
		b.Floor, b.Ceiling = min(b.Floor, n-1), n
	case b.Floor == b.Ceiling:
		b.Ceiling++
	}
	return b
}
