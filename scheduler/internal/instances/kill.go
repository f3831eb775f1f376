package instances

import (
	"cmp"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const firstKillRetry = 5 * time.Second

// KillAsked ends an instance's tasks at a user's wish. Wipe also hides it and destroys its volumes.
func (f *Fleet) KillAsked(i *Instance, wipe bool) {
	if wipe && f.config.KeepInstances && !i.Wiped {
		f.update(i, func(next *state.Instance) { next.Wiped = true })
	}
	if wipe && i.Reservation != nil {
		f.retire(i, state.Requested, true)
	} else {
		f.kill(i, state.Requested)
	}
}

// Sacrifice takes an instance as part of a scale-down to that count, or kills it if no slot is too many.
func (f *Fleet) Sacrifice(i *Instance, count int) {
	if s := i.service; len(s.byIndex) > count {
		f.retireSlot(s.byIndex[i.Index], state.ScaledDown)
	} else {
		f.kill(i, state.Requested)
	}
}

// kill ends an instance's tasks. Unless it is retired, its slot is then filled again.
func (f *Fleet) kill(i *Instance, reason state.KillReason) {
	if i.Kill == nil && !i.Idle() {
		f.storeKill(i, i.Clone(), reason)
	}
}

func (f *Fleet) retireSlot(sl *slot, reason state.KillReason) {
	for _, i := range slices.Clone(sl.instances) {
		f.retire(i, reason, false)
	}
}

// retire kills an instance for good. Its volumes are kept unless release is set.
func (f *Fleet) retire(i *Instance, reason state.KillReason, release bool) {
	if i.Idle() && i.Reservation == nil {
		f.drop(i)
		return
	}
	next := i.Clone()
	next.Retired = true
	switch {
	case i.Reservation == nil:
	case release:
		reservation := editReservation(next)
		reservation.Release, reservation.RetainedUntil, next.Since = true, 0, f.step.Now
	case !i.Retired && f.config.VolumeRetention > 0:
		editReservation(next).Suspended = f.step.Now
	}
	f.storeKill(i, next, reason)
}

// storeKill stores next, a changed copy of the instance's record, with the decision to kill it.
func (f *Fleet) storeKill(i *Instance, next *state.Instance, reason state.KillReason) {
	if now := f.step.Now; next.Kill == nil && !next.Idle() {
		next.Kill = &state.Kill{Reason: reason, Decided: now, Signal: now}
		next.Kill.Awaited = f.config.KeepInstances && (reason == state.Requested || reason == state.SiblingEnded)
		if i.Serving() {
			next.Kill.Signal = now.Add(f.drain(i, reason))
		}
	}
	giveUpIfUnreachable(next)
	f.replace(i, next, "")
	f.attendSoon(i)
}

// giveUpIfUnreachable stops anything from waiting for a kill that cannot be
// delivered. The record stays, so the kill is sent if the agent comes back.
func giveUpIfUnreachable(i *state.Instance) {
	if i.Kill != nil && i.Condition() == mesos.TASK_UNREACHABLE && (i.Reservation == nil || i.Retired) {
		i.Inactive, i.Expunged = true, true
	}
}

// drain returns how long an instance stays out of the load balancers before it is signalled.
func (f *Fleet) drain(i *Instance, reason state.KillReason) time.Duration {
	latest := cmp.Or(i.service.TargetRun, i.service.Orders.Before)
	if latest == nil {
		latest = f.config.Defaults.Apply(i.run)
	}
	if reason == state.Evicted {
		return min(latest.Ext.PlannedDrain, longestEvictionDrain)
	}
	if reason.Planned() {
		return latest.Ext.PlannedDrain
	}
	return latest.Ext.Drain
}

// signalDue returns when to send KILL next, or 0. Mesos forgets one for an unreachable task.
func (i *Instance) signalDue() state.Time {
	if i.Kill == nil || i.Idle() || i.unreachable() {
		return 0
	}
	return max(i.Kill.Signal, i.SignalAt)
}

// stoppingUntil returns how long to leave a task alone that has its SIGTERM, or 0. The
// Docker executor sends another for each KILL, where Mesos's other executors send one in all.
func (f *Fleet) stoppingUntil(i *Instance) state.Time {
	app := i.run.App
	if f.config.StopMargin == 0 || i.Condition() != mesos.TASK_KILLING || app == nil || app.Container == nil || app.Container.Type != spec.DockerEngine {
		return 0
	}
	grace := time.Duration(*cmp.Or(app.TaskKillGracePeriodSeconds, new(0))) * time.Second
	return i.Since.Add(grace + f.config.StopMargin)
}

func (f *Fleet) signal(i *Instance) {
	if until := f.stoppingUntil(i); f.step.Now < until {
		i.SignalAt = until
		return
	}
	for t := range i.Tasks {
		if task := &i.Tasks[t]; !state.Terminal(task.State) {
			f.mesos.Kill(task.ID, i.AgentID)
		}
	}
	i.SignalAt = f.step.Now.Add(doubled(firstKillRetry, i.Signals, f.config.KillRetry))
	i.Signals++
}

// doubled returns first doubled n times, up to limit.
func doubled(first time.Duration, n uint8, limit time.Duration) time.Duration {
	return min(first<<min(n, 20), limit)
}
