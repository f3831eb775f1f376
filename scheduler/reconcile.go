package scheduler

import (
	"fmt"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// The master queues its answers without bound, so questions are paced.
	asksPerCall = 1000
	asksPerTick = 5000

	firstAskRetry = 3 * time.Second
	lastAskRetry  = 30 * time.Second
	// surveyDelay is how long implicit reconciliation waits for the explicit answers.
	surveyDelay = 5 * time.Second
)

type ask = mesosapi.Call_Reconcile_Task

// enterSafeMode holds every service until Mesos has answered for its tasks.
func (c *Core) enterSafeMode() {
	clear(c.mem.Unknown)
	c.mem.Surveyed, c.mem.UnknownHeld = 0, false
	c.reconcile(true)
	c.mem.ToConfirm = c.unconfirmed
	if c.unconfirmed == 0 {
		c.survey()
	}
}

// reconcile asks about every task that has not ended, and schedules the survey and the next time.
func (c *Core) reconcile(doubt bool) {
	at, asked := c.mem.Now, 0
	for instance := range c.state.AllInstances() {
		m := c.members[instance.ID]
		if !m.Idle() || m.vacatedDaemon() {
			at = c.mem.Now.Add(time.Duration(asked/asksPerTick) * TickInterval)
			asked += len(m.Tasks)
			m.AskAt, m.Asks = at, 0
		}
		if doubt {
			// A master that has just started forgets a KILL for an agent that is not back yet.
			m.SignalAt, m.Signals = 0, 0
			c.setUnconfirmed(m, m.presence() <= dying)
		}
		if c.tombstones[m.ID] != nil {
			// Only an offer can show that the reservation is gone, and a filter may be keeping that back.
			c.revive(m.Role)
		}
		c.rewatch(m)
	}
	c.mem.SurveyAt, c.mem.ReconcileAt = at.Add(surveyDelay), at.Add(c.config.ReconcileInterval)
	c.attendAll()
}

func (c *Core) reconcilePeriodically() {
	if c.mem.SurveyAt != 0 && c.mem.Now >= c.mem.SurveyAt {
		c.survey()
	}
	if c.mem.Now >= c.mem.ReconcileAt {
		c.reconcile(false)
	}
}

// survey reconciles implicitly, which brings up the tasks that we do not know of.
func (c *Core) survey() {
	c.flushAsks()
	c.sendReconcile(nil)
	c.mem.SurveyAt, c.mem.Surveyed = 0, c.mem.Now
	c.expectUnknownAgain()
}

// ask names the agent, without which the master takes an unreachable task for an unknown one.
func (c *Core) ask(m *member) {
	if m.Idle() && !m.followedUp() {
		m.AskAt, m.Asks = 0, 0
		return
	}
	for i := range m.Tasks {
		if task := &m.Tasks[i]; !state.Terminal(task.State) || i == 0 && m.Idle() {
			c.asks = append(c.asks, ask{TaskID: mesos.TaskID{Value: task.ID}, AgentID: &mesos.AgentID{Value: m.AgentID}})
		}
	}
	m.AskAt = c.mem.Now.Add(doubled(firstAskRetry, m.Asks, lastAskRetry))
	m.Asks = min(m.Asks+1, 100)
}

// followedUp reports whether Mesos is asked about the member although it has ended. For a
// daemon, the answer says whether the agent was removed while we were not listening. After a
// release, it marks the point from which offers show what became of the reservation.
func (m *member) followedUp() bool {
	return m.vacatedDaemon() || m.Idle() && m.releasing() && m.Reservation.ReleaseSent
}

func (c *Core) onFollowUp(m *member, status *mesos.TaskStatus) {
	switch {
	case m.vacatedDaemon() && (agentGone(status) || status.GetState() == mesos.TASK_UNREACHABLE):
		c.drop(m)
	case m.Asks > 0:
		m.AskAt, m.Asks = 0, 0
		c.rewatch(m)
		if m.releasing() {
			c.revive(m.Role)
		}
	}
}

func (c *Core) flushAsks() {
	if len(c.asks) == 0 {
		return
	}
	for batch := range slices.Chunk(c.asks, asksPerCall) {
		c.sendReconcile(batch)
	}
	c.asks = nil
}

func (c *Core) sendReconcile(tasks []ask) {
	c.send(mesosclient.Call{Message: &mesosapi.Call{Type: mesosapi.Call_RECONCILE, Reconcile: &mesosapi.Call_Reconcile{Tasks: tasks}}})
}

func (c *Core) setUnconfirmed(m *member, unconfirmed bool) {
	if m.Unconfirmed == unconfirmed {
		return
	}
	m.Unconfirmed = unconfirmed
	s, n := m.service, 2*count(unconfirmed)-1
	c.unconfirmed += n
	if s.unconfirmed += n; s.unconfirmed == count(unconfirmed) {
		if c.outlook.heldChanged = true; unconfirmed {
			c.held[s.ID] = true
		} else {
			delete(c.held, s.ID)
			c.touch(s)
		}
	}
}

func (c *Core) safeModeDeadline() state.Time { return c.mem.SubscribedAt.Add(c.config.SafeModeTimeout) }

func (c *Core) watchSafeMode() {
	if c.mem.Now >= c.safeModeDeadline() && (c.unconfirmed > 0 || c.awaitingAdoption()) {
		c.notice(SafeModeTimedOut, "", "", fmt.Sprintf("Mesos has not answered for %d instances", c.unconfirmed))
		c.exitSafeMode()
	}
	if c.mem.ToConfirm > 0 && c.unconfirmed == 0 {
		c.notice(SafeModeEnded, "", "", fmt.Sprintf("%d instances", c.mem.ToConfirm))
		c.mem.ToConfirm = 0
		c.survey()
	}
}

// exitSafeMode stops waiting. The silent instances still count as alive, and are still asked about.
func (c *Core) exitSafeMode() {
	for _, m := range slices.SortedFunc(slices.Values(c.watched), byID) {
		c.setUnconfirmed(m, false)
		c.rewatch(m)
	}
	c.endAdoption()
}

func (ExitSafeMode) handle(c *Core) {
	if !c.mem.Subscribed {
		c.reply(Reply{Err: ErrNotSubscribed})
		return
	}
	c.exitSafeMode()
	c.reply(Reply{})
}
