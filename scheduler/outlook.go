package scheduler

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Outlook is what only the leader knows. It is immutable, and goes with the view taken at the same step.
type Outlook struct {
	Status Status

	config  Config
	queue   *btree.Map[string, *Waiting]
	offered *btree.Map[string, leftover]
	held    map[string]bool
	unknown map[string]unknownTask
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
type Waiting struct {
	RunID   string
	Version spec.Version
	Count   int
	Since   state.Time
	Tally   placement.Tally
	// standIns says that all of them are of the stable version, where a canary or a pause keeps the new one out.
	standIns bool
}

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

// outlookSource is the core's side of the outlook. It is brought up to date only when one is asked for.
type outlookSource struct {
	queue   btree.Map[string, *Waiting]
	offered btree.Map[string, leftover]
	waiting int
	touched map[*service]bool
	held    map[string]bool
	unknown map[string]unknownTask

	heldChanged, unknownChanged bool
}

func (o *outlookSource) touch(s *service) {
	if o.touched == nil {
		o.touched = map[*service]bool{}
	}
	o.touched[s] = true
}

func (o *outlookSource) keep(leftovers []*offers.Offer, now state.Time) {
	for _, offer := range leftovers {
		o.offered.Set(offer.Agent.ID+" "+offer.Role, leftover{offer, now})
	}
}

func (o *outlookSource) forgetAgent(id string, roles []role) {
	for _, r := range roles {
		o.offered.Delete(id + " " + r.Name)
	}
}

// Outlook returns the present outlook. Its cost follows what has changed since the last one.
func (c *Core) Outlook() *Outlook {
	o := &c.outlook
	for touched := range o.touched {
		if old, ok := o.queue.Delete(touched.ID); ok {
			o.waiting -= old.Count
		}
		if s := c.services[touched.ID]; s != nil && s.Count > 0 {
			o.queue.Set(s.ID, &Waiting{s.ID, s.Target, s.Count, s.Waiting, s.Tally, s.Kinds == [3]bool{1: true}})
			o.waiting += s.Count
		}
	}
	o.touched = nil
	if o.unknownChanged || len(o.unknown) != len(c.mem.Unknown) {
		o.unknown, o.unknownChanged = maps.Clone(c.mem.Unknown), false
	}
	if o.heldChanged {
		o.held, o.heldChanged = maps.Clone(c.held), false
	}
	return &Outlook{c.status(), c.config, o.queue.Copy(), o.offered.Copy(), o.held, o.unknown}
}

func (c *Core) status() Status {
	status := Status{
		Subscribed: c.mem.Subscribed, Master: c.mem.Master,
		SafeMode:  !c.mem.Subscribed || c.unconfirmed > 0 || c.awaitingAdoption(),
		ToConfirm: max(c.mem.ToConfirm, c.unconfirmed), HeldServices: len(c.held),
		AwaitingAdoption: c.awaitingAdoption(), UnknownHeld: c.mem.UnknownHeld, Waiting: c.outlook.waiting,
		Suppressed: len(c.suppressedRoles()) == len(c.mem.Roles),
	}
	status.Confirmed = status.ToConfirm - c.unconfirmed
	if status.SafeMode && c.mem.Subscribed {
		status.SafeModeDeadline = c.safeModeDeadline()
	}
	return status
}

// Holds reports whether safe mode is on for an app or pod.
func (o *Outlook) Holds(runID string) bool {
	return !o.Status.Subscribed || o.Status.AwaitingAdoption || o.held[runID]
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

// Glance returns how many offers of a large event are worth deciding on before the
// others are decoded, or 0 to wait for all. Unless it ranks agents, a small launch
// takes the first offers that fit, so it loses nothing by going first.
func (o *Outlook) Glance(view *state.View) int {
	const smallLaunch, glance = 32, 128
	if o.Status.Waiting == 0 || o.Status.Waiting > smallLaunch {
		return 0
	}
	for waiting := range o.Queue() {
		run := view.RunAt(waiting.RunID, waiting.Version)
		if run == nil || run.Ext.Placement != spec.DefaultPlacement || len(run.Ext.Prefer) > 0 ||
			slices.ContainsFunc(run.Constraints, func(c spec.Constraint) bool { return c.Operator == spec.GroupBy }) {
			return 0
		}
	}
	return glance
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
