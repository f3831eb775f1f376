package sim

import (
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// killing is a decision to kill, with what is needed to judge it.
type killing struct {
	*judge
	// victim is the record from before the decision.
	victim  *state.Instance
	service *state.Service
	// target is nil if the service should not run.
	target *spec.Run
}

// objections has, for each reason that a kill can give, why that reason does not hold, or "".
var objections = map[state.KillReason]func(killing) string{
	state.Requested:      killing.unrequested,
	state.Deleted:        killing.undeleted,
	state.ScaledDown:     killing.needed,
	state.Upgraded:       killing.premature,
	state.FailedHealth:   killing.healthy,
	state.Evacuated:      killing.unmoved,
	state.Surplus:        killing.irreplaceable,
	state.LaunchTimedOut: killing.timely,
	state.SiblingEnded:   killing.whole,
	state.Evicted:        killing.undeserved,
	state.Rebalanced:     killing.unbalanced,
}

func (j *judge) killed(old, next *state.Instance) {
	service, reason := j.records.Service(old.RunID), next.Kill.Reason
	k := killing{j, old, service, j.run(service, service.Target)}
	j.w.tally["kill: "+reason.String()]++
	if k.partKilled(reason) {
		return
	}
	if objection := objections[reason](k); objection != "" {
		j.w.fail(Kills, "%s was killed as %q, but %s", old.ID, reason, objection)
		return
	}
	if k.target != nil && old.Serving() && (next.Kill.Signal < j.now.Add(k.target.Ext.Drain) ||
		(reason == state.Upgraded || reason == state.ScaledDown || reason == state.Evacuated || reason == state.Evicted || reason == state.Rebalanced) &&
			next.Kill.Signal < j.now.Add(k.target.Ext.PlannedDrain)) {
		j.w.fail(Kills, "%s was given no time to drain", old.ID)
	}
	switch reason {
	case state.Requested, state.Deleted, state.SiblingEnded:
	case state.LaunchTimedOut:
		if j.unconfirmed(old) {
			j.w.fail(Silence, "%s timed out before Mesos had answered for it", old.ID)
		}
	default:
		if !k.requested() && j.count(old.RunID, j.unconfirmed) > 0 {
			j.w.fail(Silence, "%s was killed as %q in safe mode", old.ID, reason)
		}
	}
	if (reason == state.Upgraded || reason == state.Evacuated || reason == state.Rebalanced) && takenForGood(old) {
		k.keepFloor()
	}
	if reason == state.Upgraded {
		k.keepUntilProven()
	}
	if reason == state.FailedHealth && !rolling(service) && !old.Evacuating && !k.hasSuccessor() {
		k.keepBudget()
	}
}

// requested reports whether the user asked for this instance, or one that shares its index.
func (k killing) requested() bool {
	kill, _ := k.cause.(scheduler.Kill)
	deploy, _ := k.cause.(scheduler.Deploy)
	return slices.Contains(kill.Instances, k.victim.ID) || slices.ContainsFunc(deploy.Victims, func(id string) bool {
		named := k.records.Instance(id)
		return named == nil || named.RunID == k.victim.RunID && named.Index == k.victim.Index
	})
}

func unless(holds bool, objection string) string {
	if holds {
		return ""
	}
	return objection
}

func (k killing) unrequested() string { return unless(k.requested(), "nobody asked for that") }

func (k killing) undeleted() string { return unless(k.service.Spec == 0, "its app exists") }

func (k killing) needed() string {
	run := k.target
	if k.requested() {
		run = k.records.Run(k.victim.RunID)
	}
	others := k.filledSlots(run.ID, func(i *state.Instance) bool { return i.Index != k.victim.Index })
	return unless(others >= run.Instances, "its app has no instance too many")
}

func (k killing) premature() string {
	d := k.records.Deployment(k.service.Deployment)
	switch shard := k.records.Shard(state.ShardOf(k.victim.RunID)); {
	case !rolling(k.service) || k.victim.Config == k.target.ConfigVersion:
		return "no rollout is replacing it"
	case !takenForGood(k.victim):
		return ""
	case d == nil || d.Paused || k.service.Interrupted:
		return "the rollout is paused"
	case shard != nil && !shard.Claimed && (len(k.target.Probes) > 0 || k.target.Readiness != nil):
		return "nobody has claimed its shard"
	}
	return ""
}

func (k killing) healthy() string {
	return unless(slices.ContainsFunc(k.victim.Tasks, func(task state.Task) bool {
		truth := k.w.mesos.truth(task.ID)
		return truth.failed || truth.blamed != 0 && k.w.unconfirmableAt >= truth.blamed
	}), "it has never failed a check that could be trusted")
}

func (k killing) unmoved() string {
	if !k.w.mesos.host(k.victim.Host).planned {
		return "its agent never had a maintenance window"
	}
	return k.unreplaced()
}

// unreplaced holds a move to its successor, where the upgrade strategy has room for one.
func (k killing) unreplaced() string {
	n := k.size(k.target)
	spare := int(float64(n)*k.target.Upgrade.MaximumOverCapacity) > 0
	return unless(!spare || rolling(k.service) || k.hasSuccessor(), "its successor is not good yet")
}

// hasSuccessor reports whether the victim's index has another instance that may be good.
func (k killing) hasSuccessor() bool {
	return k.count(k.victim.RunID, func(i *state.Instance) bool { return i.Index == k.victim.Index && k.mayBeGood(i) }) > 0
}

func (k killing) irreplaceable() string {
	if k.target.Ext.Daemon {
		shared := k.count(k.victim.RunID, func(i *state.Instance) bool {
			return !i.Retired && i.ID != k.victim.ID && (i.Host == k.victim.Host || i.Index == k.victim.Index)
		})
		displaced := k.victim.Config != k.target.ConfigVersion && dependsOnOthers(k.target) && k.count(k.victim.RunID, k.mayBeGood) > 0
		return unless(shared > 0 || displaced || !suits(k.target, k.w.mesos.host(k.victim.Host)), "it is the daemon's one instance on an agent that matches")
	}
	others := k.count(k.victim.RunID, func(i *state.Instance) bool { return i.Index == k.victim.Index && i.Kill == nil && present(i) })
	return unless(others > 0 && (k.hasSuccessor() || !takenForGood(k.victim)), "nothing as good has taken its place")
}

func (k killing) timely() string {
	starting := slices.ContainsFunc(k.victim.Tasks, func(task state.Task) bool { return !k.told[task.ID].ran })
	return unless(starting && k.w.lasted(k.w.clocks.began[k.victim.Tasks[0].ID], k.config.LaunchTimeout), "it is not late")
}

func (k killing) whole() string {
	return unless(slices.ContainsFunc(k.victim.Tasks, func(task state.Task) bool { return !k.w.mesos.lives(task.ID) }), "none of its tasks has ended")
}

func (k killing) keepFloor() {
	floor, _ := bounds(k.target, k.size(k.target))
	good := k.count(k.victim.RunID, k.mayBeGood)
	// Outside a rollout, a good successor is enough even where the app was short before.
	if good < floor && (rolling(k.service) || !k.hasSuccessor()) {
		k.w.fail(Capacity, "killing %s leaves %d good instances, and the floor is %d", k.victim.ID, good, floor)
	}
}

// keepBudget holds health kills to one a minute, which is the budget of an app
// this small. Any 60 seconds can span two of the scheduler's minutes.
func (k killing) keepBudget() {
	key := configuration{k.target.ID, k.target.ConfigVersion}
	k.culls[key] = append(k.culls[key], k.now)
	if times := k.culls[key]; len(times) > 2 && k.now.Sub(times[len(times)-3]) < time.Minute {
		k.w.fail(Capacity, "%s is the third instance in a minute to be killed as unhealthy with no successor", k.victim.ID)
	}
}

// gaveUp judges the decision to replace an instance that has not ended.
func (j *judge) gaveUp(i *state.Instance) {
	strategy := j.records.RunAt(i.RunID, i.Version).Unreachable
	if target := j.records.RunAt(i.RunID, j.records.Service(i.RunID).Target); target != nil && target.ConfigVersion == i.Config {
		strategy = target.Unreachable
	}
	due := slices.ContainsFunc(i.Tasks, func(task state.Task) bool {
		truth := j.w.mesos.truth(task.ID)
		return truth.unreachable && (i.Kill != nil || !strategy.Disabled && j.w.lasted(truth.unreachableAt, strategy.InactiveAfter))
	})
	if j.w.tally["given up as unreachable"]++; !due {
		j.w.fail(Silence, "%s was given up on before its unreachable strategy allows", i.ID)
	} else if i.Kill == nil && j.unconfirmed(i) {
		j.w.fail(Silence, "%s was given up on before Mesos had answered for it", i.ID)
	}
}
