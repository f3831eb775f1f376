package scheduler

import (
	"errors"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/deploy"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/maintenance"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/probing"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/queue"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/reconcile"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/subscription"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// ErrNoFrameworkID is the refusal to start with tasks on record and no framework
// id: subscribing would get a new one, and every task would be launched twice.
var ErrNoFrameworkID = errors.New("the store has instances but no framework id")

// Core is the scheduler. It belongs to one goroutine.
type Core struct {
	config Config

	// Each part calls only those listed before it.
	step        *step.Context
	mesos       *subscription.Subscription
	probing     *probing.Assignments
	fleet       *instances.Fleet
	queue       *queue.Queue
	maintenance *maintenance.Schedule
	reconciler  *reconcile.Reconciler
	deployer    *deploy.Deployer

	// offered is for explanations only, and no decision reads it.
	offered btree.Map[string, leftover]
	// constraints is nil unless the master is to filter offers.
	constraints func() []byte
	// frame has what the present step yields besides its effects.
	frame Frame
}

// New returns a core that continues from st, of which it takes ownership.
func New(config Config, st *state.State) (*Core, error) { return NewStandby(st).Lead(config) }

// Standby keeps records together with most of a core's indexes, so that
// little is left to do when a term begins. It belongs to one goroutine.
type Standby struct {
	records *state.State
	fleet   *instances.Standby
}

// NewStandby takes ownership of st, which the caller may still read and freeze.
func NewStandby(st *state.State) *Standby { return &Standby{st, instances.NewStandby(st)} }

// Apply makes the changes of one journal entry.
func (s *Standby) Apply(changes ...state.Change) {
	s.records.Apply(changes...)
	s.fleet.Follow(changes)
}

// Lead returns the core that New would for the same records. The standby is of no use afterwards.
func (s *Standby) Lead(config Config) (*Core, error) {
	st := s.records
	if st.Framework().ID == "" {
		for instance := range st.AllInstances() {
			if !instance.Idle() {
				return nil, ErrNoFrameworkID
			}
		}
	}
	c := &Core{config: config, step: step.New(st, config.Seed)}
	c.mesos = subscription.New(config.subscription(), c.step)
	c.probing = probing.New(config.probing(), c.step)
	var err error
	if c.fleet, err = s.fleet.Lead(config.instances(), c.step, c.mesos, c.probing); err != nil {
		return nil, err
	}
	c.queue = queue.New(c.step, c.mesos, c.fleet)
	c.maintenance = maintenance.New(config.maintenance(), c.step, c.fleet)
	c.reconciler = reconcile.New(config.reconcile(), c.step, c.mesos, c.fleet)
	if c.deployer, err = deploy.New(config.deploy(), c.step, c.mesos, c.fleet, c.queue); err != nil {
		return nil, err
	}
	if config.OfferConstraints {
		c.constraints = func() []byte { return c.queue.OfferConstraints(config.OperatorAttributes) }
	}
	return c, nil
}

// Step handles one input.
func (c *Core) Step(in Input) Frame {
	c.step.Now = max(c.step.Now, in.At)
	c.fleet.Sieve.BeginStep()
	c.inheritTimers()
	in.Message.handle(c)
	for s := c.fleet.NextTouched(); s != nil; s = c.fleet.NextTouched() {
		c.settle(s)
	}
	c.fleet.FlushAsks()
	c.mesos.Steer(c.constraints)

	frame, effects := c.frame, c.step.Finish()
	frame.Changes, frame.Calls, frame.Events, frame.Notices = effects.Changes, effects.Calls, effects.Events, effects.Notices
	c.frame = Frame{}
	return frame
}

// settle kills what a service has too much of, moves its deployment on, and says what it lacks.
func (c *Core) settle(s *instances.Service) {
	c.reconciler.Review(s)
	alarm := c.fleet.Settle(s)
	alarm = state.Earliest(alarm, c.deployer.Progress(s))
	alarm = state.Earliest(alarm, c.queue.Review(s))
	c.fleet.SetAlarm(s, alarm)
	c.fleet.ShedTemplates(s)
	if c.fleet.DropIfUnused(s) {
		c.deployer.PruneVersions(s.ID)
	}
}

// View returns the records as they are now. It takes constant time, but the next
// writes copy what they touch, so ask once for a batch of steps.
func (c *Core) View() *state.View { return c.step.State.Freeze() }

func (c *Core) reply(reply Reply) { c.frame.Reply = &reply }
