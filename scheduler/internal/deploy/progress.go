package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// deadlineGrace is how long verdicts have to come in after safe mode, before a deadline can be missed.
const deadlineGrace = 30 * time.Second

// Timers is what the deployer knows of a service's action besides the records.
type Timers struct {
	// Held is since when safe mode has held the action up, or 0, and Released when that last ended.
	Held, Released state.Time `json:",omitempty"`
	// DeadlineFrom is when the deadline starts counting. It moves later by any time spent in safe mode.
	DeadlineFrom state.Time `json:"Excused,omitempty"`
	// Reported is when notices last said what the action waits for.
	Reported state.Time `json:",omitempty"`
}

// Save returns the timers by service.
func (p *Deployer) Save() map[string]Timers { return maps.Clone(p.timers) }

// Restore gives a new deployer the timers of another.
func (p *Deployer) Restore(timers map[string]Timers) { maps.Copy(p.timers, timers) }

// Progress finishes the service's action if it is done, and otherwise returns when to look again, or 0.
func (p *Deployer) Progress(s *instances.Service) state.Time {
	p.reviewGates(s)
	if p.progressScaling(s); s.Action == state.NoAction {
		return 0
	}
	d := p.deployments[s.Deployment]
	done, ripens := p.fleet.Done(s)
	if done {
		p.finish(s, d)
		return 0
	}
	now, timers := p.step.Now, p.timers[s.ID]
	started := max(s.Since, d.Resumed)
	timers.hold(p.fleet.Stalled(s), started, now)
	p.setTimers(s, timers)
	if p.noteCanary(s); d.Paused || s.AtCanary() {
		p.noteDeadline(s, 0)
		return 0
	}
	if d.Guarded && s.Orders.Prove && s.Failing() && !p.fleet.Stalled(s) {
		d.why, d.failure = s.ID+": "+s.Trial.Sentence(), s.Trial.Last
		p.giveUp(d, failedTrial, news.DeploymentGivenUp)
		return 0
	}
	if s.Orders.Completes && p.failForJob(d, s) {
		return 0
	}
	deadline := p.deadline(s, max(started, timers.DeadlineFrom), timers.Released)
	if p.noteDeadline(s, deadline); deadline != 0 && now >= deadline {
		p.missDeadline(s, d)
		return 0
	}
	if now >= max(started, timers.Reported).Add(p.config.StallAfter) {
		p.reportStall(s)
		timers.Reported = now
		p.setTimers(s, timers)
	}
	return state.Earliest(max(started, timers.Reported).Add(p.config.StallAfter), state.Earliest(ripens, deadline))
}

func (p *Deployer) setTimers(s *instances.Service, timers Timers) {
	if timers != (Timers{}) {
		p.timers[s.ID] = timers
	}
}

// hold moves the deadline by the time for which safe mode has held the action up.
func (t *Timers) hold(held bool, started, now state.Time) {
	switch from := max(started, t.DeadlineFrom); {
	case held:
		t.Held = cmp.Or(t.Held, now)
	case t.Held != 0:
		t.DeadlineFrom, t.Released, t.Held = from.Add(now.Sub(max(from, t.Held))), now, 0
	}
}

func (p *Deployer) noteCanary(s *instances.Service) {
	if at := s.AtCanary(); at && !p.atCanary.Contains(s.ID) {
		p.atCanary.Insert(s.ID)
	} else if !at && p.atCanary.Contains(s.ID) {
		p.atCanary.Delete(s.ID)
	}
}

// AtCanary returns the ids of the services whose canaries are up. The result is immutable.
func (p *Deployer) AtCanary() *btree.Set[string] { return p.atCanary.Copy() }

func (p *Deployer) noteDeadline(s *instances.Service, deadline state.Time) {
	switch noted, _ := p.deadlines.Get(s.ID); deadline {
	case noted:
	case 0:
		p.deadlines.Delete(s.ID)
	default:
		p.deadlines.Set(s.ID, deadline)
	}
}

// Deadlines returns those that are counting down, by service. The result is immutable.
func (p *Deployer) Deadlines() *btree.Map[string, state.Time] { return p.deadlines.Copy() }

// deadline returns when the service's action is to be rolled back, or 0.
func (p *Deployer) deadline(s *instances.Service, from, released state.Time) state.Time {
	if !s.AtRisk() || s.TargetRun.Ext.Deadline == 0 || s.Orders.Reverting || p.fleet.Stalled(s) || p.fleet.Doubts(s) {
		return 0
	}
	limit := s.TargetRun.Ext.Deadline
	var proof time.Duration
	if s.Proving() {
		proof = s.TargetRun.Ext.MinHealthy
	}
	return max(from.Add(limit+proof), max(p.mesos.SubscribedAt, released).Add(min(limit, deadlineGrace)+proof))
}

func (p *Deployer) missDeadline(s *instances.Service, d *deployment) {
	d.why = fmt.Sprintf("%s missed its deadline of %s", s.ID, s.TargetRun.Ext.Deadline)
	repeats := func(wait news.Wait) bool { return wait.Kind == news.WaitBackoff || wait.Kind == news.WaitFailure }
	if waits := slices.DeleteFunc(p.waitsOf(s), repeats); len(waits) > 0 {
		d.why += ": " + waits[0].Text
	}
	if d.failure = targetFailure(&p.step.State.View, s.Service); d.failure != nil {
		d.why += "; last failure: " + d.failure.String()
	}
	p.giveUp(d, missedDeadline, news.DeadlineMissed)
}

// waitsOf is for the core's own decisions, which must not depend on the offers that only readers are given.
func (p *Deployer) waitsOf(s *instances.Service) []news.Wait {
	at := Situation{
		Now: p.step.Now, Subscribed: p.mesos.Subscribed, SubscribedAt: p.mesos.SubscribedAt, Master: p.mesos.Master,
		Held: p.fleet.Holds(s), AtCanary: s.AtCanary(), Waiting: p.queue.Waiting(s.ID), Defaults: p.config.Defaults, Vault: p.fleet.Vault(),
	}
	if at.Refused = p.mesos.Refused; at.Waiting != nil {
		at.Offers = at.Waiting.Tally.Sentence()
	}
	return Waits(&p.step.State.View, s.Service, at)
}

var stallNotices = map[news.WaitKind]news.NoticeKind{
	news.WaitOffer: news.NoFittingOffer, news.WaitKill: news.KillIgnored,
	news.WaitBackoff: news.InstanceStalled, news.WaitLaunch: news.InstanceStalled, news.WaitHealth: news.InstanceStalled, news.WaitReadiness: news.InstanceStalled,
}

// stalls returns the longest wait of each kind, if it has lasted half of the patience.
func stalls(view *state.View, waits []news.Wait, now state.Time, patience time.Duration) (stalls []news.Wait) {
	var last news.WaitKind
	for _, wait := range waits {
		since := wait.Since
		if i := view.Instance(wait.Subject); i != nil && i.Kill != nil {
			since = i.Kill.Signal // draining is no stall
		}
		if _, ok := stallNotices[wait.Kind]; ok && wait.Kind != last && now >= since.Add(patience/2) {
			stalls, last = append(stalls, wait), wait.Kind
		}
	}
	return stalls
}

// Stall returns what the deployment's action on a service has stalled on, or nil. waits is called only if it may have.
func Stall(view *state.View, d *state.Deployment, s *state.Service, atCanary bool, waits func() []news.Wait, now state.Time, patience time.Duration) *news.Wait {
	if s.Action == state.NoAction || d.Paused || atCanary || now < max(s.Since, d.Resumed).Add(patience) {
		return nil
	}
	if found := stalls(view, waits(), now, patience); len(found) > 0 {
		return &found[0]
	}
	return nil
}

func (p *Deployer) reportStall(s *instances.Service) {
	for _, wait := range stalls(&p.step.State.View, p.waitsOf(s), p.step.Now, p.config.StallAfter) {
		p.step.Notice(stallNotices[wait.Kind], cmp.Or(wait.Subject, s.ID), wait.Host, wait.Text)
	}
}
