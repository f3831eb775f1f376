package sim

import (
	"fmt"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// crowd is more instances than one RECONCILE call may name.
	crowd = maxAsks + 10
	// flood is enough deployments to push the earlier ones, and the versions that they name, off the record.
	flood = 200
)

// user sends random commands, worked out from the durable records as the API would.
type user struct {
	w          *world
	blueprints []*blueprint
}

func newUser(w *world) *user {
	u := &user{w: w}
	for _, n := range w.Perm(len(catalogue))[:pick(w.dice, 1, 1, 2, 2, 3, 4)] {
		b := new(catalogue[n])
		b.redesign(w)
		u.blueprints = append(u.blueprints, b)
	}
	return u
}

var wishes = []func(*user) scheduler.Command{
	revise((*blueprint).release), revise((*blueprint).release), revise((*blueprint).release),
	revise((*blueprint).resize), revise((*blueprint).resize),
	revise((*blueprint).redesign), revise((*blueprint).relabel),
	(*user).putAll, (*user).scale, (*user).goBack, (*user).restart, (*user).remove, (*user).kill, (*user).kill,
	(*user).steer, (*user).steer, (*user).steer, (*user).override,
	(*user).omit, (*user).destroyVolumes, (*user).rebalance,
}

func (u *user) begin() {
	u.send(u.putAll())
	if u.w.weather.crowded {
		body := fmt.Sprintf(`{"cmd":%q,"instances":%d,"cpus":0.001,"mem":1,"portDefinitions":[]}`, works, crowd)
		if run, _, err := marathon.ParseApp([]byte(body), "/crowd", nil, u.options()); u.w.noError(err) {
			u.send(scheduler.Deploy{Put: []*spec.Run{run}})
		}
	}
}

func (u *user) act() {
	if u.w.chance(0.003) {
		u.w.note("flood of deployments", "")
		for n := range flood {
			u.send(scheduler.Deploy{PutGroups: []state.Group{{ID: "/flood", EnforceRole: n%2 == 0}}})
		}
	}
	u.send(pick(u.w.dice, wishes...)(u))
}

func (u *user) send(command scheduler.Command) {
	if t := u.w.leader(); t != nil && command != nil {
		t.after(u.w.upTo(u.w.weather.mesosLatency), func() { t.submit(command) })
	}
}

func (u *user) options() marathon.Options { return marathon.Options{MesosRole: u.w.config.Role} }

func (u *user) put(blueprints ...*blueprint) scheduler.Deploy {
	w := u.w
	d := scheduler.Deploy{Force: w.chance(0.6), DryRun: w.chance(0.03), Intent: pick(w.dice, "", scheduler.ToApply)}
	for _, b := range blueprints {
		run, err := b.parse(u.options())
		if !w.noError(err) {
			break
		}
		d.Put, d.Expect = append(d.Put, run), append(d.Expect, scheduler.Expectation{ID: b.id})
		if current := w.ledger.state.Run(b.id); current != nil {
			d.Expect[len(d.Expect)-1].Version = current.Version
		}
	}
	return d
}

func revise(change func(*blueprint, *world)) func(*user) scheduler.Command {
	return func(u *user) scheduler.Command {
		b := pick(u.w.dice, u.blueprints...)
		change(b, u.w)
		return u.put(b)
	}
}

// putAll deploys everything at once, sometimes in place of a whole group.
func (u *user) putAll() scheduler.Command {
	w := u.w
	for _, b := range u.blueprints {
		if w.chance(0.5) {
			b.release(w)
		}
	}
	d := u.put(u.blueprints...)
	if w.chance(0.5) {
		d.PutGroups = []state.Group{{ID: "/shop", Dependencies: pick(w.dice, nil, []string{"/data"})}}
	}
	if w.chance(0.2) && w.ledger.state.Group("/shop") != nil {
		d.RemoveGroups = []string{"/shop"}
	}
	return d
}

func (u *user) anyID() string { return pick(u.w.dice, u.blueprints...).id }

func (u *user) scale() scheduler.Command {
	w, b := u.w, pick(u.w.dice, u.blueprints...)
	run := w.ledger.state.Run(b.id)
	if run == nil {
		return nil
	}
	b.resize(w)
	if len(run.Constraints) > 0 {
		b.instances = min(b.instances, 3)
	}
	return scheduler.Deploy{
		Expect: []scheduler.Expectation{{ID: b.id, Version: run.Version}}, Put: []*spec.Run{run.Scaled(b.instances)}, Intent: scheduler.ToScale,
	}
}

func (u *user) goBack() scheduler.Command {
	run := u.w.ledger.state.Run(u.anyID())
	if run == nil {
		return nil
	}
	previous, err := u.w.ledger.state.Previous(run)
	if err != nil {
		return nil
	}
	return scheduler.Deploy{Expect: []scheduler.Expectation{{ID: run.ID, Version: run.Version}}, Put: []*spec.Run{previous}, Intent: scheduler.ToReturn}
}

func (u *user) restart() scheduler.Command {
	return scheduler.Deploy{Restart: []string{u.anyID()}, Force: u.w.chance(0.6)}
}

func (u *user) rebalance() scheduler.Command { return scheduler.Rebalance{RunID: u.anyID()} }

func (u *user) remove() scheduler.Command {
	if u.w.chance(0.3) {
		return scheduler.Deploy{RemoveGroups: []string{pick(u.w.dice, "/shop", "/data")}, Force: u.w.chance(0.6)}
	}
	return scheduler.Deploy{Remove: []string{u.anyID()}, Force: u.w.chance(0.6)}
}

func (u *user) kill() scheduler.Command {
	w, id := u.w, u.anyID()
	run := w.ledger.state.Run(id)
	listed := slices.DeleteFunc(slices.Collect(w.ledger.state.Instances(id)), func(i *state.Instance) bool { return !i.Listed() })
	if run == nil || len(listed) == 0 {
		return nil
	}
	victims := []string{pick(w.dice, listed...).ID}
	if run.Instances > 0 && w.chance(0.3) {
		return scheduler.Deploy{
			Expect: []scheduler.Expectation{{ID: id, Version: run.Version}},
			Put:    []*spec.Run{run.Scaled(run.Instances - 1)}, Victims: victims, Force: w.chance(0.6),
		}
	}
	return scheduler.Kill{Instances: victims, Wipe: w.chance(0.3)}
}

func (u *user) unfinished() []*state.Deployment {
	return slices.DeleteFunc(slices.Collect(u.w.ledger.state.Deployments()), func(d *state.Deployment) bool { return d.Outcome != state.InProgress })
}

func (u *user) steer() scheduler.Command {
	unfinished := u.unfinished()
	if len(unfinished) == 0 {
		return nil
	}
	move := pick(u.w.dice, scheduler.Pause, scheduler.Pause, scheduler.Resume, scheduler.Promote, scheduler.RollBack, scheduler.RollBack, scheduler.Cancel)
	return scheduler.Steer{ID: pick(u.w.dice, unfinished...).ID, Move: move, Force: u.w.chance(0.5)}
}

func (u *user) override() scheduler.Command {
	return pick[scheduler.Command](u.w.dice, scheduler.ExitSafeMode{}, scheduler.KillUnknown{}, scheduler.ResetDelay{RunID: u.anyID()})
}

// operate does what the scheduler rightly waits for an operator to do.
func (u *user) operate() {
	for drain := range u.w.ledger.state.Drains() {
		u.send(scheduler.Undrain{Host: drain.Host})
	}
	w, t := u.w, u.w.leader()
	if t == nil {
		return
	}
	outlook, view := t.core.Outlook(), t.core.View()
	for _, d := range u.unfinished() {
		if d.Paused {
			u.send(scheduler.Steer{ID: d.ID, Move: scheduler.Resume})
		} else if d := view.Deployment(d.ID); d != nil && d.Outcome == state.InProgress && !d.Promoted && u.holdsAtCanary(outlook, view, d) {
			u.send(scheduler.Steer{ID: d.ID, Move: scheduler.Promote, Force: true})
		}
	}
	for waiting := range outlook.Queue() {
		if outlook.Explain(view, waiting.RunID, w.now).Sentence == "" {
			w.fail(Soundness, "%s waits with no explanation", waiting.RunID)
		}
	}
	if outlook.Status.UnknownHeld {
		u.send(scheduler.KillUnknown{})
	}
	for i := range w.ledger.state.AllInstances() {
		// A machine that was marked gone under a later id than its volumes were seen on is not known to be gone.
		if h := w.mesos.host(i.Host); i.Reservation != nil && !i.Reservation.Release && h.lost && (i.Retired || i.LastAgent() != h.agent) {
			u.send(scheduler.Kill{Instances: []string{i.ID}, Wipe: true})
		}
	}
}

// holdsAtCanary is also true of a daemon that waits for offers: it may match fewer agents than it has canaries.
func (u *user) holdsAtCanary(outlook *scheduler.Outlook, view *state.View, d *state.Deployment) bool {
	return slices.ContainsFunc(outlook.Waits(view, d, u.w.now), func(wait news.Wait) bool {
		run := view.Run(wait.RunID)
		return wait.Kind == news.WaitCanary || wait.Kind == news.WaitOffer && run != nil && run.Ext.Daemon && len(run.Constraints) > 0
	})
}
