package instances

import (
	"cmp"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file decides whether a new configuration has proven itself, or is failing.

const (
	failuresToFail = 3
	// stall is the longest gap between two looks at a trial that does not suggest unread updates.
	stall = time.Second
)

// onTrial reports whether the service's action waits for its configuration to prove itself.
func (s *Service) onTrial() bool { return s.Orders.Prove && s.Trial != nil && s.size() > 0 }

// Proving reports whether new instances are up, so that time may be passing only for their proof.
func (s *Service) Proving() bool { return s.Orders.Prove && s.total.goodStaying > 0 }

func (a aim) guardedIf(s *Service) aim {
	if a.rollingTo != 0 && s.Trial != nil && s.canFallBack() && !s.Orders.Unproven && s.TargetRun.Upgrade.MinimumHealthCapacity > 0 {
		a.guarded, a.room = true, s.Trial.Room
	}
	return a
}

func (i *Instance) onTrial() bool {
	s := i.service
	return s.Trial != nil && s.TargetRun != nil && i.Config == s.TargetRun.ConfigVersion
}

func (f *Fleet) editTrial(s *Service, change func(*state.Trial)) {
	f.Edit(s, func(record *state.Service) {
		record.Trial = new(*record.Trial)
		change(record.Trial)
	})
}

// stampGood notes in next, the instance's coming record, since when it has been good.
func (f *Fleet) stampGood(i *Instance, next *state.Instance) {
	if i.onTrial() && next.Good() && !i.Good() {
		next.GoodSince = f.step.Now
	}
}

// countFailure holds a failure against the instance's configuration, if that is on trial.
func (f *Fleet) countFailure(i *Instance, failure *state.Failure) {
	if i.onTrial() {
		f.editTrial(i.service, func(t *state.Trial) { t.Failures, t.Last, t.LastLaunched = t.Failures+1, failure, i.StagedAt })
	}
}

// judgeTrial ends the trial or marks it as failing, and returns when to look again, or 0.
// It goes through the instances at most once a tick, and only when the counts allow a verdict.
func (f *Fleet) judgeTrial(s *Service) state.Time {
	if s.Trial != nil && s.TargetRun.Ext.MinHealthy == 0 {
		f.Edit(s, func(record *state.Service) { record.Trial = nil })
	}
	if s.Trial == nil {
		s.trialMemory = trialMemory{}
		return 0
	}
	now, t := f.step.Now, s.Trial
	progress, demand := f.step.State.Progress(s.ID, s.TargetRun.ConfigVersion), f.Demand(s)
	// Those that have failed and are not back yet count as long as the backoff may be the reason.
	missing := min(t.Failures, demand.Target+demand.Successors)
	mayFail := !t.Failing && t.Failures >= failuresToFail && t.Failures != s.Judged && 2*t.Failures >= progress.Updated+missing
	mayPass := 2*progress.Ready > progress.Updated && f.trusted(s)
	switch {
	case !mayFail && !mayPass:
		s.LookAt, s.Postponed = 0, false
	case now < s.LookAt:
	case s.LookAt != 0 && now > s.LookAt.Add(stall) && !s.Postponed:
		s.LookAt, s.Postponed = now.Add(stall), true
	default:
		s.LookAt, s.Postponed, s.Judged = now.Add(step.TickInterval), false, t.Failures
		if mayPass && f.passes(s, progress.Updated, missing) {
			f.Edit(s, func(record *state.Service) { record.Trial = nil })
		} else if mayFail && f.fails(s, progress.Updated, missing) {
			f.editTrial(s, func(t *state.Trial) { t.Failing = true })
			f.step.Notice(news.ReleaseFailing, s.ID, t.Last.Host, t.Sentence())
		}
	}
	return s.LookAt
}

// passes reports whether most of the instances have been good for long enough. A new
// subscription starts the time again, because nothing was heard of them in between.
func (f *Fleet) passes(s *Service, live, missing int) bool {
	before, lasting := f.step.Now.Add(-s.TargetRun.Ext.MinHealthy), 0
	if max(s.Since, f.mesos.SubscribedAt) > before {
		return false
	}
	if max(s.DelayedUntil, cmp.Or(s.Trial.Last, &state.Failure{}).At) < before {
		missing = 0
	}
	for i := range f.step.State.Instances(s.ID) {
		lasting += count(i.Config == s.TargetRun.ConfigVersion && i.Good() && max(i.GoodSince, i.Since) <= before)
	}
	return 2*lasting > live+missing
}

// fails reports whether at least half of the instances are not staying up. One
// that has outlived the latest to fail is, so a few bad hosts cannot outweigh the rest.
func (f *Fleet) fails(s *Service, live, missing int) bool {
	down := missing
	for _, i := range f.instancesOf(s) {
		down += count(i.onTrial() && i.presence() == Active && (i.Condemned != 0 || i.StagedAt > s.Trial.LastLaunched))
	}
	return 2*min(down, s.Trial.Failures) >= live+missing
}
