package instances

import (
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// An expunged instance is remembered this long, so that it is recognised if it comes back.
	rememberExpunged = 24 * time.Hour
	// A reservation is waited for this long after its release was ordered.
	rememberReleased = 30 * 24 * time.Hour
	// Each subscription gives both lastChance to turn up, however long nobody was listening.
	lastChance = time.Hour
)

// rewatch follows every change to an instance's record or memory.
func (f *Fleet) rewatch(i *Instance) {
	if i.signalDue() == 0 {
		i.SignalAt, i.Signals, i.RemindAt = 0, 0, 0
	}
	if i.Confirmer == "" {
		i.OpinionBy, i.PassedLately = 0, false
	}
	f.watch(i, f.nextDue(i))
	// With no question out, only an offer can move a release on, and a filter may be keeping that back.
	if i.releasing() && i.presence() >= Lost && i.AskAt == 0 {
		f.mesos.Revive(i.Role)
	}
}

// nextDue returns when the instance next needs attention, or 0.
func (f *Fleet) nextDue(i *Instance) state.Time {
	kill := state.Earliest(i.RemindAt, i.signalDue())
	return state.Earliest(state.Earliest(i.AskAt, kill), state.Earliest(i.opinionDue(), f.timeout(i)))
}

func (f *Fleet) watch(i *Instance, at state.Time) {
	i.due = at
	switch {
	case at != 0 && i.watchPos == 0:
		f.watched = append(f.watched, i)
		i.watchPos = int32(len(f.watched))
	case at == 0 && i.watchPos != 0:
		last := f.watched[len(f.watched)-1]
		f.watched[i.watchPos-1], last.watchPos = last, i.watchPos
		f.watched, i.watchPos = slices.Delete(f.watched, len(f.watched)-1, len(f.watched)), 0
	}
}

// timeout returns when the instance's present condition has lasted too long, or 0.
// Silence is not death, so there is none while it is unconfirmed.
func (f *Fleet) timeout(i *Instance) state.Time {
	strategy, heard := i.policy().Unreachable, max(i.Since, f.mesos.SubscribedAt)
	switch condition := i.Condition(); {
	case i.Unconfirmed:
	case condition == mesos.TASK_RUNNING:
	case i.releasing():
		return max(i.Since.Add(rememberReleased), f.mesos.SubscribedAt.Add(lastChance))
	case i.Retained():
		return f.retentionEnds(i)
	case condition == mesos.TASK_STAGING || condition == mesos.TASK_STARTING:
		if i.Kill == nil {
			return heard.Add(f.config.LaunchTimeout)
		}
	case i.Reservation != nil:
		if state.Terminal(condition) && !i.Reservation.Confirmed && !i.Retired || i.marooned() {
			return heard.Add(f.config.ReservationTimeout)
		}
	case condition != mesos.TASK_UNREACHABLE:
	case i.Expunged:
		return max(i.Since.Add(strategy.ExpungeAfter+rememberExpunged), f.mesos.SubscribedAt.Add(lastChance))
	case i.Inactive:
		return i.Since.Add(strategy.ExpungeAfter)
	case !strategy.Disabled:
		return i.Since.Add(strategy.InactiveAfter)
	}
	return 0
}

// watchedWhere returns the watched instances that pass the test, by id.
func (f *Fleet) watchedWhere(test func(*Instance) bool) (found []*Instance) {
	for _, i := range f.watched {
		if test(i) {
			found = append(found, i)
		}
	}
	slices.SortFunc(found, byID)
	return found
}

func (f *Fleet) attendAll() {
	if !f.mesos.Subscribed {
		return
	}
	f.callUntil(f.step.Now)
	for _, i := range f.watchedWhere(func(i *Instance) bool { return i.due <= f.step.Now }) {
		f.attend(i)
	}
}

// attendSoon has the instance attended to before any service is settled.
func (f *Fleet) attendSoon(i *Instance) {
	if i.due != 0 && i.due <= f.step.Now {
		f.urgent = append(f.urgent, i)
	}
}

// attend does whatever is due for an instance.
func (f *Fleet) attend(i *Instance) {
	passed := func(at state.Time) bool { return at != 0 && at <= f.step.Now }
	if !f.mesos.Subscribed || !passed(i.due) {
		return
	}
	if passed(i.AskAt) {
		f.ask(i)
	}
	if passed(i.RemindAt) {
		f.remind(i)
	}
	if passed(i.signalDue()) {
		f.signal(i)
	}
	// Until a new leader has the roster, it cannot tell whether there is a second member.
	if passed(i.opinionDue()) && f.probing.HasRoster() {
		f.update(i, func(next *state.Instance) { f.seekOpinion(i, next) })
	}
	f.rewatch(i)
	if passed(f.timeout(i)) {
		f.expire(i)
	}
}

// expire acts on a timeout.
func (f *Fleet) expire(i *Instance) {
	switch {
	case i.Retained():
		f.endRetention(i)
	case i.releasing() || i.Expunged:
		f.drop(i)
	case i.marooned():
		f.leaveAgent(i)
	case i.Idle():
		f.abandonReservation(i)
	case i.unreachable():
		f.update(i, func(next *state.Instance) { next.Inactive, next.Expunged = true, next.Inactive })
		f.attendSoon(i)
	default:
		text := "not running after " + f.config.LaunchTimeout.String()
		f.step.Notice(news.LaunchTimedOut, i.ID, i.Host, text)
		f.countFailure(i, f.failure(i, 0, i.Condition(), "is "+text))
		f.kill(i, state.LaunchTimedOut)
	}
}
