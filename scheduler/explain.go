package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Explanation says why an app or pod is not running as defined, or that it is.
type Explanation struct {
	Sentence string
	// Offers is set if launches are waiting.
	Offers OfferExplanation
}

// Explain judges the last offer of each agent, so its cost follows the number of agents.
func (o *Outlook) Explain(view *state.View, runID string, now state.Time) Explanation {
	s := view.Service(runID)
	if s == nil {
		return Explanation{Sentence: "it does not exist"}
	}
	e := Explanation{Offers: o.explainOffers(view, s, now)}
	switch waits := o.waitsOf(view, s, now, e.Offers.Sentence); {
	case len(waits) > 0:
		e.Sentence = waits[0].Text
	case s.Target != s.Spec:
		e.Sentence = "waiting for an earlier step of deployment " + s.Deployment
	default:
		e.Sentence = fmt.Sprintf("%d running, and nothing is waiting", view.Counts(runID).Running)
	}
	return e
}

// Wait is one thing that a deployment is waiting for.
type Wait struct {
	Kind  WaitKind
	RunID string
	// Subject is an instance id, if the wait concerns one.
	Subject string
	// Host is the machine to look at: an agent's hostname or a member's host:port.
	Host  string
	Since state.Time
	Text  string
}

// WaitKind says what a Wait is for.
type WaitKind string

// The wait kinds. Waits are listed in this order.
const (
	WaitPaused    WaitKind = "paused"
	WaitSafeMode  WaitKind = "safeMode"
	WaitToken     WaitKind = "token"
	WaitBackoff   WaitKind = "backoff"
	WaitOffer     WaitKind = "offer"
	WaitKill      WaitKind = "kill"
	WaitLaunch    WaitKind = "launch"
	WaitHealth    WaitKind = "health"
	WaitReadiness WaitKind = "readiness"
	WaitCanary    WaitKind = "canary"
)

// maxWaits bounds the instances listed for one kind of wait of one app. Those that have waited longest are listed.
const maxWaits = 100

// Waits lists what a deployment's present step is waiting for.
func (o *Outlook) Waits(view *state.View, d *state.Deployment, now state.Time) (waits []Wait) {
	if d.Outcome != state.InProgress {
		return nil
	}
	if d.Paused {
		waits = append(waits, Wait{Kind: WaitPaused, Since: d.Resumed, Text: "paused until an operator resumes it"})
	}
	explained := 0
	for _, action := range d.Steps[d.Step] {
		if s := view.Service(action.RunID); s != nil && s.Action != state.NoAction {
			sentence := "no offer has fitted yet"
			if o.Waiting(s.ID) != nil && explained < maxExplained {
				sentence, explained = o.explainOffers(view, s, now).Sentence, explained+1
			}
			waits = append(waits, o.waitsOf(view, s, now, sentence)...)
		}
	}
	return waits
}

// maxExplained bounds the apps of one deployment whose offers are judged for its waits.
const maxExplained = 20

func (o *Outlook) waitsOf(view *state.View, s *state.Service, now state.Time, offerSentence string) (waits []Wait) {
	add := func(kind WaitKind, host string, since state.Time, text string) {
		waits = append(waits, Wait{Kind: kind, RunID: s.ID, Host: host, Since: since, Text: text})
	}
	if !o.Status.Subscribed {
		add(WaitSafeMode, o.Status.Master, s.Since, "not subscribed to Mesos")
	} else if o.Holds(s.ID) {
		add(WaitSafeMode, o.Status.Master, o.Status.SafeModeDeadline.Add(-o.config.SafeModeTimeout), "safe mode: Mesos has not answered for all of its tasks yet")
	}
	target := view.RunAt(s.ID, s.Target)
	for token := range view.Tokens() {
		if token.RunID == s.ID || token.RunID == "" && !token.Stop && token.Shard == state.ShardOf(s.ID) && target != nil && probed(target) {
			add(WaitToken, token.Member, token.Issued, fmt.Sprintf("member %s has not claimed its token for shard %d", token.Member, token.Shard))
		}
	}
	if waiting := o.Waiting(s.ID); waiting != nil && now < s.DelayedUntil {
		text, host := fmt.Sprintf("backing off for another %s", s.DelayedUntil.Sub(now).Round(time.Second/10)), ""
		if f := s.LastFailure; f != nil {
			text, host = fmt.Sprintf("%s after %s on %s: %s", text, f.State, f.Host, f.Message), f.Host
		}
		add(WaitBackoff, host, waiting.Since, text)
	} else if waiting != nil {
		add(WaitOffer, "", waiting.Since, offerSentence)
	}
	waits = append(waits, instanceWaits(view, s, target, now)...)
	// A canary can be up while instances of the stable version wait to be launched.
	waiting := o.Waiting(s.ID)
	if d := view.Deployment(s.Deployment); len(waits) == count(waiting != nil && waiting.standIns && d != nil && !d.Paused) && s.Action == state.Restart && target.Ext.Canary != (spec.Canary{}) && !d.Promoted && d.Reverts == "" {
		add(WaitCanary, "", s.Since, "the canary is up, and holds until it is promoted or rolled back")
	}
	return waits
}

func instanceWaits(view *state.View, s *state.Service, target *spec.Run, now state.Time) (waits []Wait) {
	stalled := map[WaitKind][]*state.Instance{}
	for instance := range view.Unsettled(s.ID) {
		if kind := waitFor(instance, s, target); kind != "" {
			stalled[kind] = append(stalled[kind], instance)
		}
	}
	for _, kind := range [...]WaitKind{WaitKill, WaitLaunch, WaitHealth, WaitReadiness} {
		instances := stalled[kind]
		slices.SortStableFunc(instances, func(a, b *state.Instance) int { return cmp.Compare(waitingSince(a), waitingSince(b)) })
		for _, i := range instances[:min(len(instances), maxWaits)] {
			waits = append(waits, Wait{kind, s.ID, i.ID, i.Host, waitingSince(i), fmt.Sprintf("%s on %s %s", i.Tasks[0].ID, i.Host, trouble(i, kind, now))})
		}
	}
	return waits
}

func waitFor(instance *state.Instance, s *state.Service, target *spec.Run) WaitKind {
	m := member{Instance: instance}
	switch presence := m.presence(); {
	case presence == dying:
		return WaitKill
	case presence != active || target == nil || s.Action == state.Restart && m.Config != target.ConfigVersion:
		return ""
	case !m.Serving():
		return WaitLaunch
	case m.Verdict() > state.Healthy:
		return WaitHealth
	case m.Unready() && s.Action != state.NoAction:
		return WaitReadiness
	default:
		return ""
	}
}

func waitingSince(i *state.Instance) state.Time {
	if i.Kill != nil {
		return i.Kill.Decided
	}
	return i.Since
}

func trouble(i *state.Instance, kind WaitKind, now state.Time) string {
	switch {
	case i.Condition() == mesos.TASK_UNREACHABLE:
		return "is unreachable"
	case kind == WaitKill && i.Kill != nil && now < i.Kill.Signal:
		return "is draining"
	case kind == WaitKill:
		return "has not ended since it was killed"
	case kind == WaitLaunch:
		return "is still " + i.Condition().String()
	case kind == WaitReadiness:
		return "is not ready"
	case i.Verdict() == state.Undecided:
		return "has not passed a health check yet"
	}
	for _, health := range i.Probes {
		if health.Failures > 0 {
			return "is unhealthy: " + health.Cause
		}
	}
	return "is unhealthy"
}

// waitsOf is for the core's own decisions, which must not depend on the offers that only the outlook keeps.
func (c *Core) waitsOf(s *service) []Wait {
	return c.Outlook().waitsOf(&c.state.View, s.Service, c.mem.Now, tallySentence(&s.Tally))
}

var stallNotices = map[WaitKind]NoticeKind{
	WaitOffer: NoFittingOffer, WaitKill: KillIgnored,
	WaitBackoff: InstanceStalled, WaitLaunch: InstanceStalled, WaitHealth: InstanceStalled, WaitReadiness: InstanceStalled,
}

// reportStall names the longest wait of each kind, if it has lasted.
func (c *Core) reportStall(s *service) {
	var last WaitKind
	for _, wait := range c.waitsOf(s) {
		since := wait.Since
		if m := c.members[wait.Subject]; m != nil && m.Kill != nil {
			since = m.Kill.Signal // draining is no stall
		}
		if kind, ok := stallNotices[wait.Kind]; ok && wait.Kind != last && c.mem.Now >= since.Add(c.config.StallAfter/2) {
			c.notice(kind, cmp.Or(wait.Subject, s.ID), wait.Host, wait.Text)
			last = wait.Kind
		}
	}
}
