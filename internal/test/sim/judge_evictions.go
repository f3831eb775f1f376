package sim

import (
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Evictions holds that each one is of use, that they are bounded, and that they come to rest.
const Evictions Rule = "evictions"

// evictionRate is what one term has evicted.
type evictionRate struct {
	// paid is when its rate will have caught up, and last the time of the latest.
	paid, last state.Time
}

// beneficiary returns the service that the victim is said to be evicted for, or nil.
func (k killing) beneficiary() *state.Service {
	history := k.service.Evictions.History()
	if len(history) == 0 {
		return nil
	}
	last := history[len(history)-1]
	if s := k.records.Service(last.For); s != nil && last.At == k.now && last.Index == k.victim.Index && slices.Contains(s.Evictions.History(), last) {
		return s
	}
	return nil
}

func (k killing) undeserved() string {
	s := k.beneficiary()
	if s == nil {
		return "the histories of both sides do not show that"
	}
	target := k.run(s, s.Target)
	switch {
	case k.victim.Reservation != nil:
		return "it is resident"
	case target.Ext.Priority() < k.target.Ext.Priority()+10:
		return s.ID + " does not outrank it"
	case !k.lacksInstance(s, target):
		return s.ID + " lacks nothing"
	case k.now < min(s.DelayedUntil, s.StandInsUntil) || !rolling(s) && k.now < s.DelayedUntil:
		return s.ID + " is backing off"
	case !k.couldFit(target, target) && (!rolling(s) || !k.couldFit(k.run(s, change(k.records.Deployment(s.Deployment), s.ID).Stable), target)):
		return s.ID + " could not run on its agent"
	}
	k.keepRate()
	k.w.contest.evicted(s.ID, k.now)
	return ""
}

func (k killing) lacksInstance(s *state.Service, target *spec.Run) bool {
	staying := k.filledSlots(s.ID, func(i *state.Instance) bool { return present(i) && !dying(i) && !i.Evacuating && i.Condemned == 0 })
	return target.Ext.Daemon || target.Ext.IsJob || rolling(s) || s.Action != state.NoAction || staying < target.Instances
}

// couldFit reports whether a run, which may be nil, suits the victim's agent and has room beside what the target cannot evict.
func (k killing) couldFit(run, target *spec.Run) bool {
	h := k.w.mesos.host(k.victim.Host)
	if run == nil || !suits(run, h) {
		return false
	}
	free := h.cpus * 1000
	for i := range k.records.AllInstances() {
		if i.AgentID != k.victim.AgentID || !present(i) || dying(i) || !k.w.mesos.lives(i.Tasks[0].ID) {
			continue
		}
		s := k.records.Service(i.RunID)
		if owner := k.run(s, s.Target); i.Reservation != nil || owner != nil && owner.Ext.Priority()+10 > target.Ext.Priority() {
			free -= k.records.RunAt(i.RunID, i.Version).Need.CPUs
		}
	}
	return free >= run.Need.CPUs
}

// keepRate allows a minute's worth ahead of the rate, at the start of any one step.
func (k killing) keepRate() {
	rate := &k.evictions
	if rate.last != k.now && rate.paid > k.now.Add(time.Minute) {
		k.w.fail(Evictions, "%s was evicted %s ahead of the rate", k.victim.ID, rate.paid.Sub(k.now))
	}
	rate.paid, rate.last = max(rate.paid, k.now).Add(time.Minute/time.Duration(k.config.EvictionsPerMinute)), k.now
}

func (k killing) unbalanced() string {
	if !k.service.Rebalance.InProgress() {
		return "nobody has asked for a rebalance"
	}
	return k.unreplaced()
}
