package instances

import (
	"maps"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file asks Mesos about single instances, and holds their services until it has answered.

const (
	// The master queues its answers without bound, so questions are paced.
	asksPerCall = 1000
	asksPerTick = 5000

	firstAskRetry = 3 * time.Second
	lastAskRetry  = 30 * time.Second
)

type ask = mesosapi.Call_Reconcile_Task

// askAt starts asking about the instance at that time, or stops if it is 0.
func (f *Fleet) askAt(i *Instance, at state.Time) {
	f.call(i.service)
	i.AskAt, i.Asks = at, 0
	f.rewatch(i)
}

// heardOf ends the questions about an instance. The caller must rewatch it.
func (f *Fleet) heardOf(i *Instance) {
	f.setUnconfirmed(i, false)
	i.AskAt, i.Asks = 0, 0
}

// ask names the agent, without which the master takes an unreachable task for an unknown one.
func (f *Fleet) ask(i *Instance) {
	if i.Idle() && !f.followedUp(i) {
		i.AskAt, i.Asks = 0, 0
		return
	}
	for t := range i.Tasks {
		if task := &i.Tasks[t]; !state.Terminal(task.State) || t == 0 && i.Idle() {
			f.asks = append(f.asks, ask{TaskID: mesos.TaskID{Value: task.ID}, AgentID: &mesos.AgentID{Value: i.LastAgent()}})
		}
	}
	i.AskAt = f.step.Now.Add(doubled(firstAskRetry, i.Asks, lastAskRetry))
	i.Asks = min(i.Asks+1, 100)
}

// followedUp reports whether Mesos is asked about the instance although it has ended. For a
// daemon or a resident instance, the answer says whether the agent was removed meanwhile. After a
// release, it marks the point from which offers show what became of the reservation.
func (f *Fleet) followedUp(i *Instance) bool {
	return i.vacated() || f.awaitsVolumes(i) || i.Idle() && i.releasing() && i.Reservation.ReleaseSent
}

func (f *Fleet) onFollowUp(i *Instance, status *mesos.TaskStatus) {
	switch {
	case i.vacated() && (agentGone(status) || status.GetState() == mesos.TASK_UNREACHABLE):
		f.drop(i)
	case f.awaitsVolumes(i) && status.GetState() == mesos.TASK_GONE_BY_OPERATOR && status.AgentID.GetValue() == i.LastAgent():
		f.askAt(i, 0)
		f.maroon(i)
	case i.Asks > 0:
		f.askAt(i, 0)
	}
}

// FlushAsks sends the questions that have gathered in this step.
func (f *Fleet) FlushAsks() {
	if len(f.asks) == 0 {
		return
	}
	for batch := range slices.Chunk(f.asks, asksPerCall) {
		f.mesos.Reconcile(batch)
	}
	f.asks = nil
}

func (f *Fleet) setUnconfirmed(i *Instance, unconfirmed bool) {
	if i.Unconfirmed != unconfirmed {
		i.Unconfirmed = unconfirmed
		f.countUnconfirmed(i.service, 2*count(unconfirmed)-1)
	}
}

func (f *Fleet) countUnconfirmed(s *Service, n int) {
	wasHeld := s.unconfirmed > 0
	f.unconfirmed, s.unconfirmed = f.unconfirmed+n, s.unconfirmed+n
	switch held := s.unconfirmed > 0; {
	case held == wasHeld:
	case held:
		f.held[s.ID], f.heldCopy = true, nil
	default:
		delete(f.held, s.ID)
		f.heldCopy = nil
		f.Touch(s)
	}
}

// Holds reports whether safe mode is on for the service.
func (f *Fleet) Holds(s *Service) bool {
	return !f.mesos.Subscribed || s.unconfirmed > 0 || f.AwaitingAdoption() || f.outgrown(s)
}

// Unconfirmed counts the instances that Mesos has not spoken of in this subscription.
func (f *Fleet) Unconfirmed() int { return f.unconfirmed }

// Held returns the ids of the services with such instances. The result is immutable.
func (f *Fleet) Held() map[string]bool {
	if f.heldCopy == nil {
		f.heldCopy = maps.Clone(f.held)
	}
	return f.heldCopy
}

// StopHolding ends safe mode. The silent instances still count as alive, and are still asked about.
func (f *Fleet) StopHolding() {
	f.callUntil(never)
	for _, i := range f.watchedWhere(func(i *Instance) bool { return i.Unconfirmed }) {
		f.setUnconfirmed(i, false)
		f.rewatch(i)
	}
	f.endAdoption()
}
