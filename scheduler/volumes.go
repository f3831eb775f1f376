package scheduler

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/deploy"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
)

type (
	// Stake is an instance whose volumes a Deploy concerns.
	Stake = instances.Stake
	// Fate is what a Deploy does to the volumes of an instance.
	Fate = instances.Fate
	// Stray is a reservation of this framework with volumes and no record.
	Stray = instances.Stray
)

// The fates.
const (
	Destroyed = instances.Destroyed
	Retained  = instances.Retained
	Reclaimed = instances.Reclaimed
	Unfit     = instances.Unfit
)

// ErrInUse is the refusal to destroy the volumes of an instance that has a slot.
var ErrInUse = errors.New("is in use; to destroy its volumes, kill it with wipe=true")

// DestroyVolumes releases the reservations of instances that are retained, suspended
// or strays. Unlike a Kill with Wipe, it is safe against a service that returns meanwhile.
type DestroyVolumes struct {
	Instances []string
}

func (DestroyVolumes) command() {}

func (d DestroyVolumes) handle(c *Core) {
	for _, id := range d.Instances {
		_, stray := c.fleet.Strays[id]
		switch i := c.fleet.Instance(id); {
		case stray:
		case i == nil || i.Reservation == nil:
			c.reply(Reply{Err: deploy.NotFound("reservation", id)})
			return
		case !i.Retired:
			c.reply(Reply{Err: fmt.Errorf("instance '%s' %w", id, ErrInUse)})
			return
		}
	}
	for _, id := range d.Instances {
		if i := c.fleet.Instance(id); i != nil {
			c.fleet.KillAsked(i, true)
		} else {
			c.fleet.DoomStray(id)
		}
	}
	c.reply(Reply{})
}

// Strays returns those that this leader has been offered, by the id of their instance.
func (o *Outlook) Strays() iter.Seq2[string, Stray] {
	return func(yield func(string, Stray) bool) {
		for _, id := range slices.Sorted(maps.Keys(o.strays)) {
			if !yield(id, o.strays[id]) {
				return
			}
		}
	}
}
