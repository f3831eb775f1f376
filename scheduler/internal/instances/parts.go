package instances

import (
	"maps"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file follows the instances of a run, and decides which are launched again.

// keptTasks is how many of its latest tasks a run names.
const keptTasks = 16

// parts indexes the instances that one run counts on.
type parts struct {
	// live counts those that it waits for, and lost has those of them that are given up on, by id.
	live int
	lost map[string]*Instance
	// again has those whose index is to be launched again.
	again map[string]*Instance
}

// tallyPart is tally for an instance of a job.
func (s *Service) tallyPart(i *Instance, n int) {
	s.retiring += n * count(i.Kill != nil && i.presence() <= Dying)
	if i.Part.Run == 0 {
		return
	}
	p := s.parts[i.Part.Run]
	switch {
	case i.Part.Again:
		include(&p.again, i, n > 0)
	case i.presence() == Lost:
		include(&p.lost, i, n > 0)
		p.live += n
	case !i.Idle():
		p.live += n
	}
	if s.parts == nil {
		s.parts = map[int]parts{}
	}
	if s.parts[i.Part.Run] = p; p.live+len(p.again) == 0 {
		delete(s.parts, i.Part.Run)
	}
}

// awaitsRetry reports whether the record of an instance that has ended still marks a launch to make.
func (i *Instance) awaitsRetry() bool { return i.Part != nil && i.Part.Again }

func (f *Fleet) setPart(i *Instance, part state.Part) {
	f.update(i, func(next *state.Instance) { next.Part = &part })
}

// discharge takes an instance out of its run.
func (f *Fleet) discharge(i *Instance) {
	if i.Idle() {
		f.drop(i)
	} else {
		f.setPart(i, state.Part{})
	}
}

// partEnded takes an instance's end into its run. Was is its record from before the end.
func (f *Fleet) partEnded(i *Instance, was *state.Instance, status *mesos.TaskStatus) {
	part, policy := *i.Part, i.policy()
	f.editRun(f.runOf(i), func(run *state.JobRun) {
		run.Tasks = withEnds(run.Tasks, i)
		// After a guess at its end the task may still be running, which only the job's own strategy accepts.
		guessed := slices.ContainsFunc(i.Tasks, func(t state.Task) bool { return t.State == mesos.TASK_LOST || t.State == mesos.TASK_UNKNOWN })
		switch {
		case f.completed(i, was):
			run.Finished, part.Again = run.Finished+1, false
		case part.Again || run.Outcome != state.RunUndecided:
		case was.Kill != nil && was.Kill.Reason == state.Requested:
			failKilled(run)
		case guessed && policy.Unreachable.Disabled:
			f.blame(run, i, was, status)
			run.Outcome = state.RunFailed
		case guessed || displaced(was, status) || neverStarted(was, status):
			part.Again = true
		case part.Failures < policy.Ext.Job.Retries:
			f.blame(run, i, was, status)
			run.Reason, part.Again, part.Failures = "", true, part.Failures+1
		default:
			f.blame(run, i, was, status)
			run.Outcome = state.RunFailed
		}
	})
	if part != *i.Part {
		f.setPart(i, part)
	}
}

func failKilled(run *state.JobRun) {
	run.Outcome, run.Reason, run.Failure = state.RunFailed, "a user killed one of its tasks", nil
}

func (f *Fleet) runOf(i *Instance) *state.JobRun {
	for run := range f.step.State.OpenRuns(i.RunID) {
		if run.Number == i.Part.Run {
			return run
		}
	}
	return nil
}

// completed reports whether all of an instance's tasks have exited with 0, and not because they were told to stop.
// Mesos's own executors call a task that they have signalled killed, whatever its code. Another executor may not.
func (f *Fleet) completed(i *Instance, was *state.Instance) bool {
	signalled := was.Kill != nil && f.step.Now >= was.Kill.Signal && i.run.App != nil && i.run.App.CustomExecutor()
	return i.Condition() == mesos.TASK_FINISHED && was.Condition() != mesos.TASK_KILLING && !signalled
}

// displaced reports whether an instance was ended to make room or to empty its agent.
func displaced(was *state.Instance, status *mesos.TaskStatus) bool {
	if was.Kill != nil {
		return was.Kill.Reason != state.SiblingEnded && was.Kill.Reason != state.LaunchTimedOut
	}
	return reason(status) == mesos.REASON_AGENT_DRAINING
}

// neverStarted reports whether a launch did not reach an agent. The master keeps a task until its end is
// acknowledged, so one that it does not know, and that was never heard of, was lost on its way there.
func neverStarted(was *state.Instance, status *mesos.TaskStatus) bool {
	unknown := status.GetState() == mesos.TASK_GONE && reason(status) == mesos.REASON_RECONCILIATION
	return was.Condition() == mesos.TASK_STAGING && (unknown || status.GetState() == mesos.TASK_DROPPED)
}

func (f *Fleet) blame(run *state.JobRun, i *Instance, was *state.Instance, status *mesos.TaskStatus) {
	_, last := f.task(status.TaskID.Value)
	if run.Failure = f.causeOfEnd(i, i.Instance, last, status); run.Failure.State == mesos.TASK_FINISHED {
		run.Failure = f.causeOfEnd(i, i.Instance, slices.IndexFunc(i.Tasks, func(t state.Task) bool { return t.State == i.Condition() }), status)
	}
	if run.Reason = run.Failure.String(); was.Kill != nil && was.Kill.Reason == state.LaunchTimedOut {
		run.Reason = "a task on " + i.Host + " was not running after " + f.config.LaunchTimeout.String()
	}
}

// giveUpLost deals with a run's instances on unreachable agents. One that was evicted there is lost at once,
// but is still waited for, unless the job's strategy allows a second one.
func (f *Fleet) giveUpLost(s *Service, run *state.JobRun) *state.JobRun {
	for _, i := range matching(s.parts[run.Number].lost, func(*Instance) bool { return true }) {
		switch {
		case stopping(run):
			f.discharge(i)
		case i.Kill != nil && i.Kill.Reason == state.Requested:
			f.discharge(i)
			run = f.editRun(run, failKilled)
		case !i.policy().Unreachable.Disabled:
			f.setPart(i, state.Part{Run: run.Number, Failures: i.Part.Failures, Again: true})
			f.kill(i, state.Surplus)
		}
	}
	return run
}

// enrolAdopted makes a run of the job's instances that a takeover has put into slots.
// Nothing says how they came about, so that run launches nothing.
func (f *Fleet) enrolAdopted(s *Service) {
	var adopted []*Instance
	for _, index := range slices.Sorted(maps.Keys(s.byIndex)) {
		for _, i := range s.byIndex[index].instances {
			if i.run.Ext.IsJob && !i.Idle() {
				adopted = append(adopted, i)
			}
		}
	}
	if len(adopted) == 0 {
		return
	}
	run := state.JobRun{Cause: state.ByAdoption, Doubted: true, Instances: len(adopted), Launched: len(adopted), Tasks: withTasks(nil, adopted)}
	other := func(i *Instance) bool { return i.Config != s.TargetRun.ConfigVersion }
	if len(adopted) == s.TargetRun.Instances && !slices.ContainsFunc(adopted, other) {
		run.Config = s.TargetRun.ConfigVersion
	}
	number := f.openRun(s, run).Number
	for _, i := range adopted {
		f.update(i, func(next *state.Instance) { next.Retired, next.Part = true, &state.Part{Run: number} })
	}
}

// withTasks returns a copy of a run's tasks, with those of new instances.
func withTasks(tasks []state.RunTask, started []*Instance) []state.RunTask {
	tasks = slices.Clone(tasks)
	for _, i := range started[max(0, len(started)-keptTasks):] {
		for t := range i.Tasks {
			tasks = append(tasks, state.RunTask{ID: i.Tasks[t].ID, Host: i.Host, AgentURL: i.agent.URL, Index: i.Index})
		}
	}
	return tasks[max(0, len(tasks)-keptTasks):]
}

// withEnds returns a copy of a run's tasks that shows how those of an instance have ended.
func withEnds(tasks []state.RunTask, i *Instance) []state.RunTask {
	tasks = slices.Clone(tasks)
	for _, task := range i.Tasks {
		if at := slices.IndexFunc(tasks, func(t state.RunTask) bool { return t.ID == task.ID }); at >= 0 {
			tasks[at].Ended, tasks[at].State, tasks[at].Message = true, task.State, task.Message
		}
	}
	return tasks
}
