package instances

import (
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// The target and the stable version each have a backoff, so that a bad release does not delay repairs.

// backOff delays launches if the instance ended through a fault of its own.
func (f *Fleet) backOff(i *Instance, next *state.Instance, status *mesos.TaskStatus) {
	s := i.service
	if reason(status) == mesos.REASON_AGENT_DRAINING {
		f.ResetDelay(s)
		return
	}
	blameless := reason(status) == mesos.REASON_INVALID_OFFERS || reason(status) == mesos.REASON_RECONCILIATION ||
		s.mode.traits().finite && next.Condition() == mesos.TASK_FINISHED
	counts := slices.Contains([]state.TaskState{
		mesos.TASK_FAILED, mesos.TASK_ERROR, mesos.TASK_FINISHED, mesos.TASK_DROPPED, mesos.TASK_GONE,
	}, next.Condition())
	switch {
	case s.TargetRun == nil || !i.unasked() || blameless || !counts:
	case i.Config == s.TargetRun.ConfigVersion:
		f.Edit(s, func(record *state.Service) { f.delay(s.TargetRun.Backoff, &record.DelayMillis, &record.DelayedUntil) })
	case s.holding():
		f.Edit(s, func(record *state.Service) { f.delay(i.run.Backoff, &record.StandInDelayMillis, &record.StandInsUntil) })
	case s.outgrows(i):
		// It may be relaunched as it is, in the target's place.
		f.Edit(s, func(record *state.Service) { f.delay(s.TargetRun.Backoff, &record.DelayMillis, &record.DelayedUntil) })
	}
}

func (f *Fleet) delay(policy spec.Backoff, nextMillis *int64, until *state.Time) {
	now, delay := f.step.Now, time.Duration(*nextMillis)*time.Millisecond
	if delay == 0 || now >= until.Add(policy.Max) {
		delay = min(policy.Initial, policy.Max)
	}
	*until = now.Add(delay)
	*nextMillis = int64(min(float64(delay.Milliseconds())*policy.Factor, float64(policy.Max.Milliseconds())))
}

// delayed reports whether a backoff, or the lack of a secret, keeps a run from being launched.
func (f *Fleet) delayed(s *Service, run *spec.Run) bool {
	if f.waitsForSecret(s, run) {
		return true
	}
	if run.ConfigVersion == s.TargetRun.ConfigVersion {
		return f.step.Now < s.DelayedUntil
	}
	return f.step.Now < s.StandInsUntil
}

// ResetDelay forgets the service's backoff.
func (f *Fleet) ResetDelay(s *Service) {
	if s.DelayedUntil != 0 || s.StandInsUntil != 0 {
		f.Edit(s, forgetBackoff)
	}
}

func forgetBackoff(s *state.Service) {
	s.DelayMillis, s.DelayedUntil, s.StandInDelayMillis, s.StandInsUntil = 0, 0, 0, 0
}
