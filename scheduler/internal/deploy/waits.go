package deploy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/probing"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/queue"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/subscription"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// maxWaits bounds the instances listed for one kind of wait of one app. Those that have waited longest are listed.
const maxWaits = 100

// Situation is what the leader knows of a service besides the records.
type Situation struct {
	Now, SubscribedAt          state.Time
	Master                     string
	Subscribed, Held, AtCanary bool
	// Waiting is nil unless there are launches to make. Offers then says why none has fitted.
	Waiting *queue.Waiting
	Offers  string
	Refused subscription.Refusals
}

// Waits lists what keeps a service from running as its target says.
func Waits(view *state.View, s *state.Service, at Situation) (waits []news.Wait) {
	add := func(kind news.WaitKind, host string, since state.Time, text string) {
		waits = append(waits, news.Wait{Kind: kind, RunID: s.ID, Host: host, Since: since, Text: text})
	}
	if !at.Subscribed {
		add(news.WaitSafeMode, at.Master, s.Since, "not subscribed to Mesos")
	} else if at.Held {
		add(news.WaitSafeMode, at.Master, at.SubscribedAt, "safe mode: Mesos has not answered for all of its tasks yet")
	}
	target := view.RunAt(s.ID, s.Target)
	for token := range view.Tokens() {
		if token.RunID == s.ID || token.RunID == "" && !token.Stop && token.Shard == state.ShardOf(s.ID) && target != nil && probing.Probed(target) {
			add(news.WaitToken, token.Member, token.Issued, fmt.Sprintf("member %s has not claimed its token for shard %d", token.Member, token.Shard))
		}
	}
	// A canary can be up while instances of the stable version wait to be launched.
	harmless := 0
	if at.Waiting != nil && at.Waiting.StandIns {
		harmless = 1
	}
	if at.Waiting != nil && at.Now < s.DelayedUntil {
		text, host := fmt.Sprintf("backing off for another %s", s.DelayedUntil.Sub(at.Now).Round(time.Second/10)), ""
		if f := s.LastFailure; f != nil {
			text, host = fmt.Sprintf("%s after %s on %s: %s", text, f.State, f.Host, f.Message), f.Host
		}
		add(news.WaitBackoff, host, at.Waiting.Since, text)
	} else if at.Waiting != nil {
		add(news.WaitOffer, "", at.Waiting.Since, cmp.Or(at.Refused.Of(at.Waiting.Role, at.Waiting.FormerRole), at.Offers))
	} else if target != nil && target.Ext.Daemon && target.Instances > 0 && at.Refused.Of(target.Role) != "" {
		add(news.WaitOffer, "", s.Since, at.Refused.Of(target.Role))
	}
	waits = append(waits, instanceWaits(view, s, target, at.Now)...)
	if at.AtCanary && len(waits) == harmless {
		add(news.WaitCanary, "", s.Since, "the canary is up, and holds until it is promoted or rolled back")
	}
	return waits
}

func instanceWaits(view *state.View, s *state.Service, target *spec.Run, now state.Time) (waits []news.Wait) {
	stalled := map[news.WaitKind][]*state.Instance{}
	for instance := range view.Unsettled(s.ID) {
		if kind := waitFor(instance, s, target); kind != "" {
			stalled[kind] = append(stalled[kind], instance)
		}
	}
	for _, kind := range [...]news.WaitKind{news.WaitKill, news.WaitLaunch, news.WaitHealth, news.WaitReadiness} {
		instances := stalled[kind]
		slices.SortStableFunc(instances, func(a, b *state.Instance) int { return cmp.Compare(waitingSince(a), waitingSince(b)) })
		for _, i := range instances[:min(len(instances), maxWaits)] {
			waits = append(waits, news.Wait{
				Kind: kind, RunID: s.ID, Subject: i.ID, Host: i.Host, Since: waitingSince(i),
				Text: fmt.Sprintf("%s on %s %s", i.Tasks[0].ID, i.Host, trouble(i, kind, now)),
			})
		}
	}
	return waits
}

func waitFor(i *state.Instance, s *state.Service, target *spec.Run) news.WaitKind {
	switch presence := instances.PresenceOf(i); {
	case presence == instances.Dying:
		return news.WaitKill
	case presence != instances.Active || target == nil || instances.Outdated(i, instances.RollingTo(s, target)):
		return ""
	case !i.Serving():
		return news.WaitLaunch
	case i.Verdict() > state.Healthy:
		return news.WaitHealth
	case i.Unready() && s.Action != state.NoAction:
		return news.WaitReadiness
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

func trouble(i *state.Instance, kind news.WaitKind, now state.Time) string {
	switch {
	case i.Condition() == mesos.TASK_UNREACHABLE:
		return "is unreachable"
	case kind == news.WaitKill && i.Kill != nil && now < i.Kill.Signal:
		return "is draining"
	case kind == news.WaitKill:
		return "has not ended since it was killed"
	case kind == news.WaitLaunch:
		return "is still " + i.Condition().String()
	case kind == news.WaitReadiness:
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
