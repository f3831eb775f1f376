package scheduler

import (
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// An expunged instance is remembered this long, so that it is recognised if it comes back.
	rememberExpunged = 24 * time.Hour
	// A reservation is waited for this long after its release was ordered.
	rememberReleased = 30 * 24 * time.Hour
)

// memberMemory is zero unless the member has a due time.
type memberMemory struct {
	// AskAt is when to reconcile, and Asks how often that has gone unanswered.
	AskAt state.Time `json:",omitempty"`
	// SignalAt is when to repeat KILL, and Signals how often it has been sent.
	SignalAt state.Time `json:",omitempty"`
	// OpinionBy is when to stop waiting for the Confirmer.
	OpinionBy     state.Time `json:",omitempty"`
	Asks, Signals uint8      `json:",omitempty"`
	// Blip means that the owner had seen the failing probe pass since the stored
	// verdict. If it is overruled, the task may well have failed for a moment.
	Blip bool `json:",omitempty"`
	// Unconfirmed means that Mesos has not spoken of it in this subscription.
	Unconfirmed bool `json:",omitempty"`
}

// rewatch works out when the member next needs attention.
func (c *Core) rewatch(m *member) {
	if m.signalDue() == 0 {
		m.SignalAt, m.Signals = 0, 0
	}
	if m.Confirmer == "" {
		m.OpinionBy, m.Blip = 0, false
	}
	c.watch(m, earliest(earliest(m.AskAt, m.signalDue()), earliest(m.opinionDue(), c.timeout(m))))
}

func (c *Core) watch(m *member, at state.Time) {
	m.due = at
	switch {
	case at != 0 && m.watchPos == 0:
		c.watched = append(c.watched, m)
		m.watchPos = int32(len(c.watched))
	case at == 0 && m.watchPos != 0:
		last := c.watched[len(c.watched)-1]
		c.watched[m.watchPos-1], last.watchPos = last, m.watchPos
		c.watched, m.watchPos = slices.Delete(c.watched, len(c.watched)-1, len(c.watched)), 0
	}
}

// timeout returns when the member's present condition has lasted too long, or 0.
// Silence is not death, so there is none while it is unconfirmed.
func (c *Core) timeout(m *member) state.Time {
	strategy, heard := m.run.Unreachable, max(m.Since, c.mem.SubscribedAt)
	switch condition := m.Condition(); {
	case m.Unconfirmed:
	case condition == mesos.TASK_RUNNING:
	case m.releasing():
		return m.Since.Add(rememberReleased)
	case condition == mesos.TASK_STAGING || condition == mesos.TASK_STARTING:
		if m.Kill == nil {
			return heard.Add(c.config.LaunchTimeout)
		}
	case m.Reservation != nil:
		if state.Terminal(condition) && !m.Reservation.Confirmed && !m.Retired {
			return heard.Add(c.config.ReservationTimeout)
		}
	case condition != mesos.TASK_UNREACHABLE:
	case m.Expunged:
		return m.Since.Add(strategy.ExpungeAfter + rememberExpunged)
	case m.Inactive:
		return m.Since.Add(strategy.ExpungeAfter)
	case !strategy.Disabled:
		return m.Since.Add(strategy.InactiveAfter)
	}
	return 0
}

func (c *Core) attendAll() {
	var ready []*member
	for _, m := range c.watched {
		if m.due <= c.mem.Now {
			ready = append(ready, m)
		}
	}
	slices.SortFunc(ready, byID)
	for _, m := range ready {
		c.attend(m)
	}
}

// attend does whatever is due for a member.
func (c *Core) attend(m *member) {
	passed := func(at state.Time) bool { return at != 0 && at <= c.mem.Now }
	if !c.mem.Subscribed || !passed(m.due) {
		return
	}
	if passed(m.AskAt) {
		c.ask(m)
	}
	if passed(m.signalDue()) {
		c.signal(m)
	}
	// Until a new leader has the roster, it cannot tell whether there is a second member.
	if passed(m.opinionDue()) && c.mem.Peers != nil {
		c.update(m, func(i *state.Instance) { c.seekOpinion(m, i) })
	}
	c.rewatch(m)
	if passed(c.timeout(m)) {
		c.expire(m)
	}
}

// expire acts on a timeout.
func (c *Core) expire(m *member) {
	switch {
	case m.releasing() || m.Expunged:
		c.drop(m)
	case m.Idle():
		c.abandonReservation(m)
	case m.unreachable():
		c.update(m, func(i *state.Instance) { i.Inactive, i.Expunged = true, i.Inactive })
		c.attend(m)
	default:
		c.notice(LaunchTimedOut, m.ID, m.Host, "not running after "+c.config.LaunchTimeout.String())
		c.kill(m, state.LaunchTimedOut)
	}
}
