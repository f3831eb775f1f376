package scheduler

import (
	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// TickInterval is how often the core expects a [Tick].
const TickInterval = step.TickInterval

// Input is one thing that happened. At should come from a [TermClock]; whatever it says, the core's time never runs backwards.
type Input struct {
	At      state.Time
	Message Message
}

// Message is Tick, ClockLag, Subscribing, Mesos, Rejected, Disconnected, Members, Report or a [Command].
type Message interface {
	handle(*Core)
}

// Tick lets time pass.
type Tick struct{}

func (Tick) handle(c *Core) {
	c.probing.Tick()
	c.fleet.FollowProbing()
	c.fleet.Tick()
	c.deployer.Tick()
	if c.mesos.Subscribed {
		c.mesos.Tick()
		c.reconciler.Tick()
		c.maintenance.Tick()
		c.queue.Tick()
	}
}

// Subscribing asks for the SUBSCRIBE call, which comes back in the frame's reply.
type Subscribing struct{}

// Mesos is an event of the subscription, after the offer operators.
type Mesos struct {
	Event *offers.Event
}

// Disconnected says that the subscription has ended.
type Disconnected struct{}
