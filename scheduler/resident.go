package scheduler

import (
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

const (
	// releasePatience is how long an agent's offers must lack a reservation before
	// it counts as gone without our having released it. Another framework may hold its offer.
	releasePatience = 10 * time.Minute
	// releaseSettles is how long the master is given to apply a release before it is followed up.
	releaseSettles = time.Second
)

// useReservations relaunches resident instances on their own reservations, and
// releases those that were given up. A volume without a record is never destroyed.
func (c *Core) useReservations(round *placement.Round, offered []*offers.Offer) {
	seen := map[string]bool{}
	for reservation := range round.Reserved() {
		id := reservation.InstanceID
		seen[id] = true
		switch m := c.members[id]; {
		case m != nil && m.Reservation != nil:
			c.useReservation(round, m, reservation.Agent)
		case c.state.Framework().Takeover:
		case !reservation.HasVolumes:
			round.ReleaseOn(id, reservation.Agent.ID)
		case !c.mem.StrayVolumes[id]:
			c.mem.StrayVolumes[id] = true
			c.notice(UnknownVolume, id, reservation.Agent.Hostname, "it has no record, and is left alone")
		}
	}
	if len(c.tombstones) > 0 {
		c.confirmReleases(offered, seen)
	}
}

func (c *Core) useReservation(round *placement.Round, m *member, on *offers.Agent) {
	s := m.service
	if m.unreachable() && on.ID != m.AgentID {
		c.writeOff(m)
	}
	switch {
	case !m.Idle():
		// The terminal update is on its way, and will ask for offers again.
		return
	case m.releasing():
		round.Release(m.ID)
		m.AskAt, m.Asks = c.mem.Now.Add(releaseSettles), 0
		c.rewatch(m)
		if !m.Reservation.ReleaseSent {
			c.update(m, func(i *state.Instance) {
				i.Reservation = new(*i.Reservation)
				i.Reservation.ReleaseSent = true
			})
		}
		return
	case !m.Reservation.Confirmed:
		c.update(m, confirmReservation)
		c.resume(s)
	}
	c.reclaimVolumes(m, on)
	d := c.demand(s)
	if m.Retired || s.Queued == 0 || d.total() == 0 {
		return
	}
	run := s.target
	if d.target == 0 {
		run = s.stable
	}
	if p, ok := round.Reuse(run, m.ID); ok {
		c.launch(round, p, s, run, launch.Identity{InstanceID: m.ID, Incarnation: m.Incarnation + 1, Index: m.Index}, false)
	}
}

// writeOff ends the tasks of an instance whose machine has come back as another
// agent. Mesos calls them unreachable for ever, but a new agent runs none of the old one's.
func (c *Core) writeOff(m *member) {
	for i := range m.Tasks {
		if !state.Terminal(m.Tasks[i].State) {
			c.observe(m, i, &mesos.TaskStatus{
				State: mesos.TASK_GONE.Enum(), Reason: mesos.REASON_RECONCILIATION.Enum(), Message: new("The agent is back under a new id"),
			})
		}
	}
}

// confirmReleases drops the records of reservations that their machines no longer offer.
// An offer from before the follow-up's answer proves nothing: the reservation may
// have been in the offer that the release used, and the release may yet fail.
func (c *Core) confirmReleases(offered []*offers.Offer, seen map[string]bool) {
	type place struct{ host, role string }
	places := map[place]bool{}
	for _, offer := range offered {
		places[place{offer.Agent.Hostname, offer.Role}] = true
	}
	for _, m := range due(c.tombstones, func(m *member) bool {
		return !seen[m.ID] && m.AskAt == 0 && places[place{m.Host, m.Role}] &&
			(m.Reservation.ReleaseSent || c.mem.Now >= max(m.Since, c.mem.SubscribedAt).Add(releasePatience))
	}) {
		c.drop(m)
	}
}

func confirmReservation(i *state.Instance) {
	i.Reservation = new(*i.Reservation)
	i.Reservation.Confirmed = true
}

// abandonReservation frees the slot of an instance whose reservation never showed.
// The record stays, so that if it does show, it is kept as after a scale-down.
func (c *Core) abandonReservation(m *member) {
	c.notice(ReservationMissing, m.ID, m.Host, "the first launch never got as far as reserving; trying elsewhere")
	c.retire(m, state.Surplus, false)
}
