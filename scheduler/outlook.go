package scheduler

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/queue"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/reconcile"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/subscription"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Outlook is what only the leader knows. It is immutable, and goes with the view taken at the same step.
type Outlook struct {
	Status Status
	// Now is the time of the term, which follows no jump of the wall clock.
	Now state.Time

	config       Config
	subscribedAt state.Time
	queue        *btree.Map[string, *Waiting]
	offered      *btree.Map[string, leftover]
	sieve        *placement.SieveSnapshot
	atCanary     *btree.Set[string]
	deadlines    *btree.Map[string, state.Time]
	held         map[string]bool
	refused      subscription.Refusals
	unknown      map[string]reconcile.UnknownTask
	strays       map[string]Stray
	vault        instances.Vault
	roleQuotas   []mesosclient.RoleQuota
}

// Status sums up the leader's dealings with Mesos.
type Status struct {
	Subscribed bool
	Master     string
	// SafeMode is on for at least one app, or there is no subscription.
	SafeMode         bool
	SafeModeDeadline state.Time
	// Mesos has answered for Confirmed of the ToConfirm instances that safe mode began with.
	Confirmed, ToConfirm int
	HeldServices         int
	AwaitingAdoption     bool
	// UnknownHeld means that unknown tasks wait for an operator.
	UnknownHeld bool
	// Waiting counts the launches that wait for offers or for a backoff.
	Waiting int
	// Suppressed means that no role is getting offers.
	Suppressed bool
}

// Waiting is an app or pod with launches to make. Its backoff is in its state.Service.
type Waiting = queue.Waiting

// UnknownTask runs under our framework id and has no record.
type UnknownTask struct {
	TaskID, AgentID string
	Since           state.Time
}

// leftover is what an agent last offered to a role and we did not take.
type leftover struct {
	offer *offers.Offer
	at    state.Time
}

func leftoverKey(agentID, role string) string { return agentID + " " + role }

// Outlook returns the present outlook. Its cost follows what has changed since the last one.
func (c *Core) Outlook() *Outlook {
	o := &Outlook{
		Status: c.status(), Now: c.step.Now, config: c.config, subscribedAt: c.mesos.SubscribedAt, sieve: c.fleet.Sieve.Snapshot(),
		offered: c.offered.Copy(), atCanary: c.deployer.AtCanary(), held: c.fleet.Held(), unknown: c.reconciler.ListUnknown(),
		strays: c.fleet.ListStrays(), vault: c.fleet.Vault(), deadlines: c.deployer.Deadlines(),
	}
	o.refused = c.mesos.Refusals()
	o.queue, o.Status.Waiting = c.queue.List()
	return o
}

func (c *Core) status() Status {
	unconfirmed, adopting := c.fleet.Unconfirmed(), c.fleet.AwaitingAdoption()
	status := Status{
		Subscribed: c.mesos.Subscribed, Master: c.mesos.Master, Suppressed: c.mesos.Suppressed(),
		SafeMode:  !c.mesos.Subscribed || unconfirmed > 0 || adopting,
		ToConfirm: max(c.reconciler.ToConfirm, unconfirmed), HeldServices: len(c.fleet.Held()),
		AwaitingAdoption: adopting, UnknownHeld: c.reconciler.UnknownHeld,
	}
	status.Confirmed = status.ToConfirm - unconfirmed
	if status.SafeMode && c.mesos.Subscribed {
		status.SafeModeDeadline = c.reconciler.SafeModeDeadline()
	}
	return status
}

// Holds reports whether safe mode is on for an app or pod.
func (o *Outlook) Holds(runID string) bool {
	return !o.Status.Subscribed || o.Status.AwaitingAdoption || o.held[runID]
}

// Deadline returns when a deployment is rolled back unless it gets on, or 0 while no deadline counts down.
func (o *Outlook) Deadline(view *state.View, d *state.Deployment) (earliest state.Time) {
	for _, change := range d.Runs {
		if at, counting := o.deadlines.Get(change.ID); counting && view.Service(change.ID).Deployment == d.ID {
			earliest = state.Earliest(earliest, at)
		}
	}
	return earliest
}

// Queue returns the apps and pods with launches to make, by id.
func (o *Outlook) Queue() iter.Seq[*Waiting] {
	return func(yield func(*Waiting) bool) {
		o.queue.Scan(func(_ string, w *Waiting) bool { return yield(w) })
	}
}

// Waiting returns one entry of the Queue, or nil.
func (o *Outlook) Waiting(runID string) *Waiting {
	waiting, _ := o.queue.Get(runID)
	return waiting
}

// FirstOffers returns how many offers of a large event are worth deciding on before the
// others are decoded, or 0 to wait for all. Unless it ranks agents, a small launch
// takes the first offers that fit, so it loses nothing by going first.
func (o *Outlook) FirstOffers(view *state.View) int {
	const smallLaunch, enough = 32, 128
	if o.Status.Waiting == 0 || o.Status.Waiting > smallLaunch {
		return 0
	}
	for waiting := range o.Queue() {
		run := o.config.Defaults.Apply(view.RunAt(waiting.RunID, waiting.Version))
		if run == nil || run.Ext.Placement != spec.DefaultPlacement || len(run.Ext.Prefer) > 0 ||
			slices.ContainsFunc(run.Constraints, func(c spec.Constraint) bool { return c.Operator == spec.GroupBy }) {
			return 0
		}
	}
	return enough
}

// UnknownTasks returns them by id.
func (o *Outlook) UnknownTasks() iter.Seq[UnknownTask] {
	tasks := make([]UnknownTask, 0, len(o.unknown))
	for id, task := range o.unknown {
		tasks = append(tasks, UnknownTask{id, task.AgentID, task.Since})
	}
	slices.SortFunc(tasks, func(a, b UnknownTask) int { return cmp.Compare(a.TaskID, b.TaskID) })
	return slices.Values(tasks)
}
