package instances

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file decides when a service may evict, and sees its evictions through. victims.go chooses whom.
//
// A service evicts for one batch of its instances at a time. It books the room, and
// if it does not get all of that, it pauses for twice as long as the last time.

const (
	// usualWait is how long a launch may wait before anybody looks into it.
	usualWait = 2 * time.Second
	// silenceTakes is how long an agent must go unoffered before it is taken to be full.
	silenceTakes = 15 * time.Second
	// lookEvery is how often those look again for whom no eviction would do. They do so together, on the same offers.
	lookEvery = time.Minute
	// steadyAfter is how long an instance must run, and a service be without failures, not to suggest a crash loop.
	steadyAfter = 30 * time.Second
	// longestEvictionDrain keeps a victim from holding its room by a long drain, and clearingTakes by not ending.
	longestEvictionDrain = 5 * time.Minute
	clearingTakes        = 2 * longestEvictionDrain
	// instancesPerTick bounds the search for victims.
	instancesPerTick = 100_000
	evictionsKept    = 20
)

// Evict goes through the services that wait for offers, each with the time since when.
func (f *Fleet) Evict(waiting iter.Seq2[*Service, state.Time]) {
	for _, s := range matching(f.booked, func(s *Service) bool { return len(s.Evictions.Clearing()) > 0 }) {
		f.watchClearing(s)
	}
	lowest := slices.IndexFunc(f.priorities[:], func(n int) bool { return n > 0 })
	outranked := lowest >= 0 && slices.ContainsFunc(f.priorities[min(lowest+spec.PriorityGap, len(f.priorities)):], func(n int) bool { return n > 0 })
	if !outranked || f.config.EvictionsPerMinute == 0 || f.step.State.Framework().Takeover {
		return
	}
	var ready []*Service
	for s, since := range waiting {
		if spec.Outranks(s.priority, lowest) && f.hasWaitedInVain(s, since) {
			ready = append(ready, s)
		}
	}
	slices.SortStableFunc(ready, func(a, b *Service) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.Searched, b.Searched))
	})
	for _, s := range ready[:min(len(ready), max(1, instancesPerTick/max(1, len(f.instances))))] {
		if f.affordsEvictions(1) {
			f.evictFor(s)
		}
	}
}

// hasWaitedInVain reports whether the service may evict, and all agents have had time to offer it room.
func (f *Fleet) hasWaitedInVain(s *Service, since state.Time) bool {
	now, period := f.step.Now, state.Time(lookEvery.Milliseconds())
	resting := s.Searched > max(since, f.Reranked) && s.Searched/period == now/period
	if resting || now < max(since.Add(usualWait), s.SearchAt) || s.Rebalance.InProgress() {
		return false
	}
	run, n := f.evictsFor(s)
	if n == 0 {
		s.Scouting = 0
		return false
	}
	return now >= f.scout(s, run.Role, since)
}

// nextLaunches returns the version that the service is to launch first on new room, and how many of it.
func (f *Fleet) nextLaunches(s *Service) (*spec.Run, int) {
	d := f.Demand(s)
	switch traits := s.mode.traits(); {
	case traits.perAgent:
		return s.TargetRun, max(1, f.quotaLeft(s)) * count(!traits.inPlace && s.switchedOn() && !s.rolling())
	case traits.inPlace:
		d = s.fresh(d)
	}
	if d.standIns() > 0 {
		return s.Orders.Stable, d.standIns()
	}
	return s.TargetRun, d.Total()
}

// quotaLeft returns on how many more agents a daemon may start.
func (f *Fleet) quotaLeft(s *Service) int {
	room, _ := f.step.State.Room(s.TargetRun)
	return max(room, count(len(s.byIndex) == 0))
}

// evictsFor returns for how many instances of which version the service may evict now. That
// is at most as many as it has running well, so that one which cannot run costs a single eviction.
func (f *Fleet) evictsFor(s *Service) (*spec.Run, int) {
	run, n := f.nextLaunches(s)
	now := f.step.Now
	if n == 0 || len(s.Evictions.Clearing()) > 0 || now < s.Evictions.PausedUntil() || now < s.HoldOut.Add(scoutingTakes) ||
		s.total.dying > 0 || s.retiring > 0 || !f.mayLaunch(s, run) {
		return run, 0
	}
	good, all := int(s.total.goodStaying), int(s.total.staying)
	switch {
	case s.mode.traits().finite:
		good, all = f.step.State.Counts(s.ID).Running, s.alive
	case run != s.TargetRun:
		good, all = int(s.total.good), all+int(s.total.leaving)
	case s.Trial != nil && (s.Failing() || all > 0):
		return run, 0
	}
	if f.crashes(s, run) {
		s.SearchAt = now.Add(scoutingTakes)
		return run, 0
	}
	return run, max(0, min(n, max(1, good)-(all-good)))
}

// mayLaunch reports whether nothing but a fitting offer is missing.
func (f *Fleet) mayLaunch(s *Service, run *spec.Run) bool {
	return !f.Holds(s) && !f.Survey.Waiting[s.ID] && !f.delayed(s, run) && f.Sieve.PendingVersions(s.ID) == 0 &&
		f.mesos.Has(run.Role) && f.mesos.Refused.Of(run.Role) == ""
}

// crashes reports whether the run has failed lately, and fewer than half of the slots have an instance that has lasted.
func (f *Fleet) crashes(s *Service, run *spec.Run) bool {
	failed, before := s.DelayedUntil, f.step.Now.Add(-steadyAfter)
	if run != s.TargetRun {
		failed = s.StandInsUntil
	} else if s.LastFailure != nil {
		failed = max(failed, s.LastFailure.At)
	}
	if failed <= before {
		return false
	}
	lasting := 0
	for i := range f.step.State.Instances(s.ID) {
		lasting += count(i.Good() && i.Since <= before)
	}
	return 2*lasting < max(1, len(s.byIndex))
}

// affordsEvictions allows a minute's worth at once, or any number when none is owed for.
func (f *Fleet) affordsEvictions(n int) bool {
	return f.EvictionsPaid <= f.step.Now || f.EvictionsPaid.Add(f.evictionsTake(n)) <= f.step.Now.Add(time.Minute)
}

func (f *Fleet) evictionsTake(n int) time.Duration {
	return time.Duration(n) * max(time.Millisecond, time.Minute/time.Duration(f.config.EvictionsPerMinute))
}

// evictFor clears room for one batch, or else says when to look again.
func (f *Fleet) evictFor(s *Service) {
	now := f.step.Now
	run, n := f.evictsFor(s)
	search := f.searchVictims(s, run)
	defer search.close()
	var booked []string
	for range min(n, maxBatch) {
		c := search.cheapest()
		if c == nil {
			break
		}
		if silent := s.Scouting.Add(silenceTakes); c.silent && now < silent {
			s.SearchAt = silent
			break
		}
		if !f.affordsEvictions(len(c.victims)) {
			s.SearchAt = f.EvictionsPaid
			break
		}
		for _, i := range c.victims {
			f.evict(i, s)
		}
		// Room that is free or about to be needs no booking, unless this batch has freed it.
		if len(c.victims) > 0 || slices.Contains(booked, c.agent.ID) {
			booked = append(booked, c.agent.ID)
		}
		search.take(c)
	}
	switch {
	case booked != nil:
		s.Scouting, s.SearchAt, s.BookingDue = 0, 0, 0
		f.editEvictions(s, func(e *state.Evictions) {
			if now >= e.Since.Add(2*state.LongestEvictionPause) {
				e.Misses = 0
			}
			e.Agents, e.Since = booked, now
		})
	case s.SearchAt <= now:
		s.Scouting, s.Searched = 0, now
	}
}

func (f *Fleet) evict(i *Instance, beneficiary *Service) {
	now := f.step.Now
	f.EvictionsPaid = max(f.EvictionsPaid, now).Add(f.evictionsTake(1))
	eviction := state.Eviction{At: now, Victim: i.RunID, For: beneficiary.ID, Index: i.Index, Host: i.Host}
	for _, s := range [...]*Service{beneficiary, i.service} {
		f.editEvictions(s, func(e *state.Evictions) {
			e.Recent = slices.Concat(e.Recent[max(0, len(e.Recent)-evictionsKept+1):], []state.Eviction{eviction})
		})
	}
	f.step.Notice(news.Evicted, i.ID, i.Host, fmt.Sprintf("its priority is %d, and %s waits with %d", i.service.priority, beneficiary.ID, beneficiary.priority))
	f.kill(i, state.Evicted)
}

func (f *Fleet) editEvictions(s *Service, change func(*state.Evictions)) {
	f.Edit(s, func(record *state.Service) {
		record.Evictions = new(*cmp.Or(record.Evictions, &state.Evictions{}))
		change(record.Evictions)
	})
}

// arrive follows a launch by a service that has had to do with evictions.
func (f *Fleet) arrive(s *Service, agentID string) {
	if slices.Contains(s.Evictions.Agents, agentID) {
		f.editEvictions(s, func(e *state.Evictions) {
			if e.Agents = withoutOne(e.Agents, agentID); len(e.Agents) == 0 {
				e.Misses = 0
			}
		})
	}
}

// watchClearing gives up booked room that is no longer needed, or has not come.
func (f *Fleet) watchClearing(s *Service) {
	if f.Holds(s) {
		s.BookingDue = 0
		return
	}
	now, run, n := f.step.Now, s.TargetRun, 0
	if run != nil {
		run, n = f.nextLaunches(s)
	}
	if n == 0 {
		f.editEvictions(s, func(e *state.Evictions) { e.Agents = nil })
		return
	}
	clearing := slices.ContainsFunc(s.Evictions.Agents, func(id string) bool {
		a := f.agents[id]
		return a != nil && slices.ContainsFunc(a.instances, func(i *Instance) bool {
			return i.Kill != nil && i.Kill.Reason == state.Evicted && i.presence() == Dying
		})
	})
	lapses := f.bookingLapses(s, !clearing && f.mayLaunch(s, run))
	if now < state.Earliest(lapses, max(s.Evictions.Since, f.mesos.SubscribedAt).Add(clearingTakes)) {
		return
	}
	f.editEvictions(s, func(e *state.Evictions) { e.Agents, e.Since, e.Misses = nil, now, e.Misses+1 })
	f.step.Notice(news.EvictionMissed, s.ID, "", fmt.Sprintf("the room that it evicted for was not offered to it; it evicts nothing for %s", s.Evictions.PausedUntil().Sub(now)))
}

// ResumeEvictions ends the pause after a miss.
func (f *Fleet) ResumeEvictions(s *Service) {
	if s.Searched = 0; s.Evictions != nil && s.Evictions.Misses > 0 {
		f.editEvictions(s, func(e *state.Evictions) { e.Misses = 0 })
	}
}

// retime moves the stored times that evictions and a rebalance count from.
func (f *Fleet) retime(s *Service, move func(state.Time) state.Time) {
	if e := s.Evictions; e != nil && (e.Misses > 0 || len(e.Agents) > 0) && move(e.Since) != e.Since {
		f.editEvictions(s, func(e *state.Evictions) { e.Since = move(e.Since) })
	}
	if r := s.Rebalance; r.InProgress() && move(r.Since) != r.Since {
		f.editRebalance(s, func(r *state.Rebalance) { r.Since = move(r.Since) })
	}
}
