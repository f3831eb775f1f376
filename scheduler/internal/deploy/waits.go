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
	"github.com/ekiden-mesos/ekiden/scheduler/internal/rollout"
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
	Waiting  *queue.Waiting
	Offers   string
	Refused  subscription.Refusals
	Defaults spec.Defaults
	Vault    instances.Vault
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
	target := at.Defaults.Apply(view.RunAt(s.ID, s.Target))
	for token := range view.Tokens() {
		if token.RunID == s.ID || token.RunID == "" && !token.Stop && token.Shard == state.ShardOf(s.ID) && target != nil && probing.Probed(target) {
			add(news.WaitToken, token.Member, token.Issued, fmt.Sprintf("member %s has not claimed its token for shard %d", token.Member, token.Shard))
		}
	}
	var failure string
	if s.Trial != nil || target != nil && target.Ext.Canary != (spec.Canary{}) {
		failure = failureOf(view, s, at.AtCanary, at.Now)
	}
	if failure != "" && !at.AtCanary {
		add(news.WaitFailure, targetFailure(view, s).Host, s.Since, failure)
	}
	if !at.AtCanary {
		waits = append(waits, resizeWaits(view, s, target)...)
	}
	// A canary can be up while instances of the stable version wait to be launched.
	harmless := 0
	if why := secretWait(view, s, target, at); why != "" {
		add(news.WaitSecret, "", s.Since, why)
	} else if at.Waiting != nil {
		if waits = append(waits, launchWait(view, s, target, at)); at.Waiting.StandIns {
			harmless = 1
		}
	} else if target != nil && target.Ext.Daemon && target.Instances > 0 && at.Refused.Of(target.Role) != "" {
		add(news.WaitOffer, "", s.Since, at.Refused.Of(target.Role))
	}
	waits = append(waits, instanceWaits(view, s, target, at.Now)...)
	if wait := JobWait(view, s.ID); wait.Kind == news.WaitFailure || wait.Kind != "" && s.Action != state.NoAction {
		waits = append(waits, wait)
	}
	if s.Trial != nil && s.Action != state.NoAction && target != nil && view.Progress(s.ID, target.ConfigVersion).Ready > 0 {
		add(news.WaitProof, "", s.Since, fmt.Sprintf("the new version is up, and has to stay so for %s", target.Ext.MinHealthy))
	}
	if text := "the canary is up"; at.AtCanary && len(waits) == harmless {
		if failure != "" {
			text += " again (" + failure + ")"
		}
		add(news.WaitCanary, "", s.Since, text+", and holds until it is promoted or rolled back")
	}
	return waits
}

// secretWait says why the version that is to be launched next cannot have its secrets, or is empty.
func secretWait(view *state.View, s *state.Service, target *spec.Run, at Situation) (why string) {
	if target != nil && target.Instances > 0 {
		why, _ = at.Vault.Obstacle(view, target)
	}
	if why == "" && at.Waiting != nil && at.Waiting.StandIns {
		why, _ = at.Vault.Obstacle(view, view.Fallback(s))
	}
	return why
}

// JobWait says how a job holds up what depends on it. It is zero if it does not.
func JobWait(view *state.View, id string) news.Wait {
	standing := view.Standing(id)
	if standing == state.Clear {
		return news.Wait{}
	}
	wait := news.Wait{Kind: news.WaitJob, RunID: id, Since: max(view.Service(id).Since, state.Time(view.Run(id).Version))}
	if standing != state.Pending {
		wait.Kind = news.WaitFailure
	}
	text, failure := view.Obstacle(id)
	if wait.Text = text; failure != nil {
		wait.Host = failure.Host
	}
	return wait
}

// canaryDoubt is how long a failure is held against a canary that is up again.
const canaryDoubt = time.Minute

// targetFailure returns the latest failure of the target's configuration that is on record, or nil.
func targetFailure(view *state.View, s *state.Service) *state.Failure {
	if s.Trial != nil && s.Trial.Last != nil {
		return s.Trial.Last
	}
	if f, target := s.LastFailure, view.RunAt(s.ID, s.Target); f != nil && target != nil {
		if run := view.RunAt(s.ID, f.Version); run != nil && run.ConfigVersion == target.ConfigVersion {
			return f
		}
	}
	return nil
}

// failureOf says how the configuration of a trial or a rollout has failed, or is empty.
func failureOf(view *state.View, s *state.Service, atCanary bool, now state.Time) string {
	switch f := targetFailure(view, s); {
	case f == nil:
	case s.Trial != nil && s.Trial.Last != nil:
		return s.Trial.Sentence()
	case s.Action == state.Restart && f.At >= s.Since && (!atCanary || now < f.At.Add(canaryDoubt)):
		return "the new version has failed: " + f.String()
	}
	return ""
}

// launchWait says why the launches that are wanted have not been made.
func launchWait(view *state.View, s *state.Service, target *spec.Run, at Situation) news.Wait {
	wait, until := news.Wait{Kind: news.WaitOffer, RunID: s.ID, Since: at.Waiting.Since}, s.DelayedUntil
	if at.Waiting.StandIns {
		until = s.StandInsUntil
	}
	if at.Now < until {
		wait.Kind, wait.Text = news.WaitBackoff, fmt.Sprintf("backing off for another %s", until.Sub(at.Now).Round(time.Second/10))
		if f := s.LastFailure; f != nil {
			wait.Host, wait.Text = f.Host, wait.Text+" after "+f.String()
		}
	} else if wait.Text = at.Refused.Of(at.Waiting.Role, at.Waiting.FormerRole); wait.Text == "" {
		wait.Text = at.Offers + obstacle(view, s, target, at)
	}
	return wait
}

// obstacle names the setting that keeps a rollout from killing old instances to make room, once offers have had their time.
func obstacle(view *state.View, s *state.Service, target *spec.Run, at Situation) string {
	switch {
	case s.Action != state.Restart || at.Waiting.StandIns || !at.Waiting.Tally.LacksRoom() || at.Now < max(at.Waiting.Since, s.DelayedUntil).Add(instances.SuccessorPatience):
	case s.Trial != nil && s.Trial.Room != 0:
		return "; ekiden.min_healthy lets only one old instance go before the new version has proven itself"
	case at.Waiting.Successors && (target.Ext.Daemon && target.Upgrade.MinimumHealthCapacity == 1 ||
		!target.Ext.Daemon && view.Counts(s.ID).Running <= rollout.Capacity(target, target.Instances).Floor):
		return fmt.Sprintf("; minimumHealthCapacity %g keeps old instances from making room", target.Upgrade.MinimumHealthCapacity)
	}
	return ""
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
				Text: fmt.Sprintf("%s on %s %s", i.Tasks[0].ID, i.Host, Trouble(i, kind, now)),
			})
		}
	}
	return waits
}

func waitFor(i *state.Instance, s *state.Service, target *spec.Run) news.WaitKind {
	switch presence := instances.PresenceOf(i); {
	case presence == instances.Dying:
		return news.WaitKill
	case presence != instances.Active || target == nil || i.Part == nil && instances.Outdated(i, instances.RollingTo(s, target)):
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

// Trouble completes a sentence about an instance that is waited for.
func Trouble(i *state.Instance, kind news.WaitKind, now state.Time) string {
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
		if at := slices.IndexFunc(i.Probes, func(h state.Health) bool { return !h.Known() && h.Cause != "" }); at >= 0 {
			return "has not passed a health check yet: " + i.Probes[at].Cause
		}
		return "has not passed a health check yet"
	}
	for _, health := range i.Probes {
		if health.Failures > 0 {
			return "is unhealthy: " + health.Cause
		}
	}
	return "is unhealthy"
}
