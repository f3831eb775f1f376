package instances

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file spreads a service again, in batches. Each waits for all agents to be offered, books
// room on better ones, and only then marks the instances that are to move. moves.go chooses them.

// batchTakes is how long a batch may take, besides its drain.
const batchTakes = 15 * time.Minute

// ErrCannotRebalance is wrapped by the refusals of Rebalance.
var ErrCannotRebalance = errors.New("cannot be rebalanced")

// Rebalance starts to spread the instances of a service that no deployment has locked. One that is in progress goes on.
func (f *Fleet) Rebalance(s *Service) error {
	var why string
	switch traits := s.mode.traits(); {
	case s.Rebalance.InProgress():
		return nil
	case traits.perAgent:
		why = "a daemon has one instance on each agent"
	case traits.inPlace:
		why = "its instances stay with their volumes"
	case !s.TargetRun.Replicated():
		why = "it does not keep instances running"
	case !s.whole():
		why = "not all of its instances are running and healthy"
	case f.step.State.Progress(s.ID, s.TargetRun.ConfigVersion).Old > 0:
		why = "some of its instances run another version; apply it or roll it back first"
	default:
		s.Scouting = 0
		f.Edit(s, func(record *state.Service) { record.Rebalance = &state.Rebalance{Began: f.step.Now, Since: f.step.Now} })
		return nil
	}
	return fmt.Errorf("'%s' %w: %s", s.ID, ErrCannotRebalance, why)
}

// whole reports whether each slot has one good instance, and no other.
func (s *Service) whole() bool {
	return int(s.total.served) >= s.size() && s.total.leaving+s.total.dying == 0 && int(s.total.staying) == s.size()
}

func (f *Fleet) editRebalance(s *Service, change func(*state.Rebalance)) {
	f.Edit(s, func(record *state.Service) {
		record.Rebalance = new(*record.Rebalance)
		change(record.Rebalance)
	})
}

// rebalance takes the next step of one that is in progress, and returns when to look again, or 0.
func (f *Fleet) rebalance(s *Service) state.Time {
	now, r := f.step.Now, s.Rebalance
	if why := f.upset(s); why != "" {
		f.endRebalance(s, why)
		return 0
	}
	if f.Holds(s) {
		s.Scouting, s.BookingDue = 0, 0
		return 0
	}
	giveUp := max(r.Since, f.mesos.SubscribedAt).Add(batchTakes + s.TargetRun.Ext.PlannedDrain)
	lapses := f.bookingLapses(s, len(r.Agents) > 0 && s.total.dying == 0)
	switch {
	case lapses != 0 && now >= lapses:
		f.endRebalance(s, "the room that an instance was to move to was not offered again")
	case now >= giveUp:
		f.endRebalance(s, "its instances have not all become healthy")
	case len(r.Agents) > 0 || !s.whole():
		s.Scouting = 0
		return state.Earliest(lapses, giveUp)
	case now < f.scout(s, s.TargetRun.Role, 0):
		return s.Scouting.Add(scoutingTakes)
	default:
		return f.startBatch(s)
	}
	return 0
}

// upset says why the rebalance cannot go on, or is empty.
func (f *Fleet) upset(s *Service) string {
	r := s.Rebalance
	switch {
	case s.Deployment != "" || s.TargetRun == nil:
		return "a deployment has changed it"
	case s.LastFailure != nil && s.LastFailure.At > r.Began:
		// The task's own message may quote values that not every reader may see.
		return "an instance has failed on " + s.LastFailure.Host
	case s.DelayedUntil > r.Began:
		return "an instance has exited"
	case f.mesos.Refused.Of(s.TargetRun.Role) != "":
		return f.mesos.Refused.Of(s.TargetRun.Role)
	case f.waitsForSecret(s, s.TargetRun):
		return "it cannot be given one of its secrets"
	case len(r.Agents) > 0:
		return ""
	}
	for sl := range s.each(&s.unreplaced) {
		if sl.find((*Instance).balancing) != nil {
			return "a replacement has not stayed up"
		}
	}
	return ""
}

func (i *Instance) balancing() bool {
	return i.Evacuating && i.Move == state.ForBalance && i.Kill == nil
}

// startBatch ends the rebalance if no move is left that would help.
func (f *Fleet) startBatch(s *Service) state.Time {
	moves, sifted := f.chooseMoves(s)
	if s.Scouting = 0; !sifted {
		return f.step.Now.Add(time.Second)
	}
	if len(moves) == 0 {
		f.endRebalance(s, "")
		return 0
	}
	agents := make([]string, len(moves))
	for n, m := range moves {
		agents[n] = m.to.ID
	}
	f.editRebalance(s, func(r *state.Rebalance) { r.Since, r.Agents = f.step.Now, agents })
	for _, m := range moves {
		f.startMove(m.instance, state.ForBalance, "it moves to "+m.to.Hostname+" for a better spread")
	}
	return 0
}

// endRebalance lets the instances stay that have not been killed yet.
func (f *Fleet) endRebalance(s *Service, failure string) {
	s.Scouting, s.BookingDue = 0, 0
	f.editRebalance(s, func(r *state.Rebalance) { r.Ended, r.Agents, r.Failure = f.step.Now, nil, failure })
	for _, i := range f.instancesOf(s) {
		if i.balancing() {
			f.stopMove(i)
		}
	}
	kind := news.RebalanceEnded
	if failure != "" {
		kind = news.RebalanceFailed
	}
	f.step.Notice(kind, s.ID, "", cmp.Or(failure, fmt.Sprint(s.Rebalance.Moved, " moved")))
}

// placeMoves uses only the room that the batch has booked.
func (r *Round) placeMoves(s *Service, run *spec.Run, spread *placement.Spread, n int) (placed []placement.Placement) {
	left := s.Rebalance.Agents
	for _, id := range s.Rebalance.Agents {
		if len(placed) == n || !r.round.Offers(id) {
			continue
		}
		if found := r.round.Place(run, spread, 1, map[string]bool{id: true}, r.tally); len(found) > 0 {
			placed, left = slices.Concat(placed, found), withoutOne(left, id)
		}
	}
	if len(placed) > 0 {
		r.fleet.editRebalance(s, func(record *state.Rebalance) { record.Agents = left })
	}
	return placed
}
