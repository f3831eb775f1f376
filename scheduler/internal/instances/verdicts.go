package instances

import (
	"cmp"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file takes in what members report of the checks that they run.

// Serving returns the instance if it serves in that incarnation, and otherwise nil.
func (f *Fleet) Serving(id string, incarnation int) *Instance {
	if i := f.instances[id]; i != nil && i.Incarnation == incarnation && i.Serving() {
		return i
	}
	return nil
}

// TakeVerdict stores a member's verdict on one of an instance's probes, if the member is the one to ask.
func (f *Fleet) TakeVerdict(member string, i *Instance, probe int, health state.Health) {
	if !f.probing.Owns(member, i.RunID) || probe < 0 || probe >= len(i.Probes) {
		return
	}
	old := i.Probes[probe]
	health.Cause, health.FirstSuccess = clip(health.Cause), cmp.Or(old.FirstSuccess, health.FirstSuccess)
	health.LastSuccess = cmp.Or(health.LastSuccess, old.LastSuccess)
	// A failure in the grace period is no verdict, and only its cause is kept.
	explains := !health.Known() && !old.Known() && health.Cause != old.Cause
	if !health.Known() && !explains || health.Failures < 0 || old.Known() && old.Failures == health.Failures {
		return
	}
	f.update(i, func(next *state.Instance) {
		next.Probes = slices.Clone(next.Probes)
		next.Probes[probe] = health
		acquitIfRecovered(next)
		if health.Failures > 0 && next.Condemned == 0 && next.Confirmer == "" {
			i.PassedLately = health.LastSuccess != old.LastSuccess
			f.seekOpinion(i, next)
		}
	})
	if health.Failures > 0 {
		f.step.Emit(news.Event{Kind: news.ProbeFailed, Run: i.run, Instance: i.Instance, Index: probe})
	}
}

// TakeReadiness is TakeVerdict for the readiness check.
func (f *Fleet) TakeReadiness(member string, i *Instance, readiness state.Readiness) {
	if f.probing.Owns(member, i.RunID) && i.Unready() && *i.Readiness != readiness {
		readiness.Body, readiness.ContentType = clip(readiness.Body), clip(readiness.ContentType)
		f.update(i, func(next *state.Instance) { next.Readiness = &readiness })
	}
}

// TakeOpinion confirms or overrules an instance's failing probes, if the member was asked to.
func (f *Fleet) TakeOpinion(member string, i *Instance, alive bool) {
	if i.Confirmer != member {
		return
	}
	now, blameless := f.step.Now, alive && i.PassedLately
	f.update(i, func(next *state.Instance) {
		if next.Confirmer = ""; !alive {
			f.condemnAtLimit(i, next)
			return
		}
		editFailingProbes(next, func(h *state.Health) {
			h.Failures, h.LastSuccess, h.FirstSuccess = 0, now, cmp.Or(h.FirstSuccess, now)
		})
		acquitIfRecovered(next)
	})
	if !blameless {
		f.probing.Judge(i.RunID, alive)
		f.FollowProbing()
	}
}

func editFailingProbes(next *state.Instance, change func(*state.Health)) {
	next.Probes = slices.Clone(next.Probes)
	for p := range next.Probes {
		if h := &next.Probes[p]; h.Failures > 0 {
			change(h)
		}
	}
}

// seekOpinion names the next member to check failing probes. With no second member, the verdict stands.
func (f *Fleet) seekOpinion(i *Instance, next *state.Instance) {
	confirmer, patience := f.probing.NextConfirmer(i.run, i.Confirmer)
	next.Confirmer, i.OpinionBy = confirmer, f.step.Now.Add(patience)
	if next.Confirmer == "" {
		f.condemnAtLimit(i, next)
	}
}

func (i *Instance) opinionDue() state.Time {
	if i.Confirmer == "" || i.Kill != nil {
		return 0
	}
	// A new leader has no deadline yet, and asks again.
	return max(i.OpinionBy, 1)
}

func (f *Fleet) condemnAtLimit(i *Instance, next *state.Instance) {
	for p, check := range i.run.Probes {
		if check.MaxConsecutiveFailures > 0 && next.Probes[p].Failures >= check.MaxConsecutiveFailures {
			next.Condemned = cmp.Or(next.Condemned, f.step.Now)
		}
	}
}

// FollowProbing acts on changes to the members' duties.
func (f *Fleet) FollowProbing() {
	changes := f.probing.TakeChanges()
	for _, id := range changes.Runs {
		if s := f.services[id]; s != nil {
			f.Touch(s)
		}
	}
	if changes.Moved != nil {
		f.forgetDoubts(changes.Moved)
	}
}

// forgetDoubts withdraws the failing verdicts that still wait for a second opinion,
// in shards that have a new owner. Otherwise the old owner could confirm its own.
func (f *Fleet) forgetDoubts(moved *[state.NumShards]bool) {
	for _, i := range f.watchedWhere(func(i *Instance) bool { return i.Confirmer != "" && moved[state.ShardOf(i.RunID)] }) {
		f.update(i, func(next *state.Instance) {
			next.Confirmer = ""
			editFailingProbes(next, func(h *state.Health) { h.Failures, h.LastSuccess = 0, 0 })
		})
	}
}
