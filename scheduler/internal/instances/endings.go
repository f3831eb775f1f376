package instances

import (
	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// keepEnding adds to the history of the instance's service. A launch on offers that were void never began.
func (f *Fleet) keepEnding(i *Instance, next *state.Instance, index int, status *mesos.TaskStatus) {
	s := i.service
	if !f.config.KeepEndings || s.Spec == 0 || spec.IsOneOff(s.ID) || reason(status) == mesos.REASON_INVALID_OFFERS {
		return
	}
	number, tally := f.step.State.LastEnding(s.ID)
	ending := &state.Ending{
		ID: s.ID, Place: (number + 1) % state.KeptEndings, Number: number + 1, Index: i.Index, Launched: i.StagedAt,
		Task: *f.causeOfEnd(i, next, index, status), Kill: i.Kill, Failed: failed(i, next), Tally: tally,
	}
	if i.Kill != nil && i.Kill.Reason == state.FailedHealth {
		ending.Task.Message = i.sickness()
	}
	if ending.Failed {
		ending.Tally = tally.With(s.Service, i.Instance, f.step.Now)
	}
	f.step.Put(ending)
}

func failed(i *Instance, next *state.Instance) bool {
	if i.unasked() {
		return i.Part == nil || next.Condition() != mesos.TASK_FINISHED
	}
	return i.Kill.Reason == state.FailedHealth || i.Kill.Reason == state.LaunchTimedOut || i.Kill.Reason == state.TimedOut
}
