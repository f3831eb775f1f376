package instances

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file starts the runs of jobs, and ends them.

// mostOpenRuns bounds the runs of a job that are in progress at once, and the one-offs of an app.
const mostOpenRuns = 100

// ErrCannotRun is the refusal to start a run as things stand.
var ErrCannotRun = errors.New("cannot run now")

func (f *Fleet) openRuns(s *Service) []*state.JobRun {
	return slices.Collect(f.step.State.OpenRuns(s.ID))
}

// launchingRuns returns the runs that may launch. They wait for any that they replace.
func (f *Fleet) launchingRuns(s *Service) (runs []*state.JobRun) {
	for run := range f.step.State.OpenRuns(s.ID) {
		if run.Outcome == state.RunReplaced {
			return runs
		}
		if run.Outcome == state.RunUndecided && !run.Doubted && !s.outlives(run) {
			runs = append(runs, run)
		}
	}
	return runs
}

// outlives reports whether the run was to prove a configuration that is no longer in force.
// Its instances are left to end. A scheduled job's run goes on with the latest definition instead.
func (s *Service) outlives(run *state.JobRun) bool {
	return s.TargetRun.Released() && run.Config != s.TargetRun.ConfigVersion
}

// lacks counts the launches that a run has yet to make.
func (s *Service) lacks(run *state.JobRun) int {
	return run.Instances - run.Launched + len(s.parts[run.Number].again)
}

func (f *Fleet) editRun(run *state.JobRun, change func(*state.JobRun)) *state.JobRun {
	next := *run
	change(&next)
	f.step.Put(&next)
	f.Touch(f.services[run.Service()])
	return &next
}

// openRun completes and stores a run of the service's target.
func (f *Fleet) openRun(s *Service, run state.JobRun) *state.JobRun {
	run.ID, run.Started, run.Version = spec.Owner(s.ID), f.step.Now, s.Target
	if run.Cause != state.ByAdoption {
		run.Config, run.Instances = s.TargetRun.ConfigVersion, s.TargetRun.Instances
	}
	f.editJob(run.ID, func(job *state.Job) {
		job.Runs++
		run.Number, job.Due = job.Runs, max(job.Due, run.Due)
		if run.OneOff == "" && (run.Cause == state.ByRelease || run.Cause == state.ByHand) {
			job.Tried, job.Doubtful = run.Config, 0
		}
	})
	f.step.Put(&run)
	f.Touch(s)
	if run.Outcome == state.RunUndecided {
		f.ResetDelay(s)
	}
	return &run
}

// makeWay applies ekiden.overlap for a run that is about to start, and says what keeps it from starting.
func (f *Fleet) makeWay(s *Service) (obstacle string) {
	switch open, overlap := f.openRuns(s), s.TargetRun.Ext.Job.Overlap; {
	case len(open) >= mostOpenRuns:
		return fmt.Sprintf("%d runs are in progress", len(open))
	case overlap == spec.ReplaceOverlap:
		for _, run := range open {
			if run = f.stopRun(run, state.RunReplaced, "a later run took its place"); s.parts[run.Number].live == 0 {
				f.closeRun(s, run)
			}
		}
	case overlap == spec.SkipOverlap && len(open) > 0:
		return fmt.Sprintf("run %d is in progress", open[0].Number)
	case len(open) > 0:
		return f.overQuota(s.TargetRun)
	}
	return ""
}

// overQuota says which quota has no room for one more run of a definition, or is empty.
func (f *Fleet) overQuota(run *spec.Run) string {
	if room, quota := f.step.State.Room(run); quota != nil && room < run.Instances {
		return "the quota of " + quota.ID + " has no room for it"
	}
	return ""
}

// runForRelease starts the run that the service's deployment waits for, once nothing is in its way.
func (f *Fleet) runForRelease(s *Service) {
	config, records := s.TargetRun.ConfigVersion, f.step.State
	if !s.Orders.Completes || s.Orders.Paused || s.retiring > 0 || records.Job(s.ID).Tried == config ||
		records.Standing(s.ID) == state.Clear || records.Running(s.ID, config) || f.makeWay(s) != "" {
		return
	}
	// A store that was put back does not show whether a run that was asked for before then has been made since.
	f.openRun(s, state.JobRun{Cause: state.ByRelease, Doubted: max(config, s.Orders.RunAsked) <= records.Framework().Doubted})
}

// ForgetTry has a job that has failed run again for the release that is beginning.
func (f *Fleet) ForgetTry(s *Service) {
	if !f.step.State.Running(s.ID, s.TargetRun.ConfigVersion) {
		f.editJob(s.ID, func(job *state.Job) { job.Tried = 0 })
	}
}

// RunNow starts a run of a job at a user's wish.
func (f *Fleet) RunNow(s *Service) (*state.JobRun, error) {
	var obstacle string
	switch run := f.step.State.Run(s.ID); {
	case !run.Ext.IsJob:
		return nil, spec.Invalid("/command", "is required, because '%s' is not a job", s.ID)
	case s.TargetRun == nil || s.TargetRun.ConfigVersion != run.ConfigVersion:
		obstacle = "it waits for an earlier step of deployment " + s.Deployment
	case s.TargetRun.Instances == 0:
		obstacle = "it is scaled to 0"
	case f.AwaitingAdoption():
		obstacle = "a takeover has yet to show whether it is running"
	case s.retiring > 0 && len(f.openRuns(s)) == 0 || len(s.byIndex) > 0:
		obstacle = "its earlier instances have yet to end"
	default:
		f.FollowJob(s.ID)
		obstacle = f.makeWay(s)
	}
	if obstacle != "" {
		return nil, fmt.Errorf("'%s' %w: %s", s.ID, ErrCannotRun, obstacle)
	}
	return f.openRun(s, state.JobRun{Cause: state.ByHand}), nil
}

// StopRun kills the instances of a run that is in progress, at a user's wish.
func (f *Fleet) StopRun(run *state.JobRun) *state.JobRun {
	return f.stopRun(run, state.RunStopped, "a user stopped it")
}

// stopRun decides a run's outcome, unless its instances are being killed already, and kills them.
func (f *Fleet) stopRun(run *state.JobRun, outcome state.RunOutcome, reason string) *state.JobRun {
	if stopping(run) {
		return run
	}
	s := f.services[run.Service()]
	for _, i := range f.instancesOf(s) {
		if i.Part != nil && i.Part.Run == run.Number {
			f.kill(i, killReasons[outcome])
		}
	}
	return f.editRun(run, func(next *state.JobRun) { next.Outcome, next.Reason = outcome, reason })
}

var killReasons = map[state.RunOutcome]state.KillReason{
	state.RunTimedOut: state.TimedOut, state.RunStopped: state.Requested, state.RunReplaced: state.Overlapped,
}

// stopping is false for a run that has failed. Its other instances are left to end, since one that is cut short may do harm.
func stopping(run *state.JobRun) bool {
	return run.Outcome != state.RunUndecided && run.Outcome != state.RunFailed
}

// advanceRun ends a run that has nothing left to wait for, and otherwise returns when it times out, or 0.
func (f *Fleet) advanceRun(s *Service, run *state.JobRun) (timeout state.Time) {
	run = f.giveUpLost(s, run)
	policy := s.TargetRun
	if run.Config != policy.ConfigVersion {
		policy = cmp.Or(f.Run(s.ID, run.Version), policy)
	}
	if limit := policy.Ext.Job.Timeout; limit > 0 && !stopping(run) {
		timeout = run.Started.Add(limit)
	}
	parts, undecided := s.parts[run.Number], run.Outcome == state.RunUndecided
	switch {
	case parts.live == 0 && (run.Finished == run.Instances || !undecided || run.Doubted || s.outlives(run)):
		f.closeRun(s, run)
	case s.TargetRun.Instances == 0 && !stopping(run):
		f.stopRun(run, state.RunStopped, "the job was scaled to 0")
	case timeout != 0 && f.step.Now >= timeout:
		f.stopRun(run, state.RunTimedOut, "it took more than "+timeout.Sub(run.Started).String())
	case undecided && run.Finished+parts.live+len(parts.again) < run.Launched:
		f.editRun(run, func(next *state.JobRun) {
			next.Outcome, next.Reason = state.RunFailed, "an instance is no longer on record"
		})
	default:
		return timeout
	}
	return 0
}

// closeRun ends a run. Only one whose instances have all exited with 0 succeeds.
func (f *Fleet) closeRun(s *Service, run *state.JobRun) {
	for _, i := range matching(s.parts[run.Number].again, func(*Instance) bool { return true }) {
		f.discharge(i)
	}
	run = f.editRun(run, func(next *state.JobRun) {
		switch next.Ended = f.step.Now; {
		case run.Finished == run.Instances && run.Outcome != state.RunSkipped:
			next.Outcome, next.Reason, next.Failure = state.RunSucceeded, "", nil
		case run.Doubted && !stopping(run):
			next.Outcome, next.Reason = state.RunInDoubt, "the store was put back, and does not show what became of it"
		case run.Outcome == state.RunUndecided:
			next.Outcome, next.Reason = state.RunReplaced, "the job has another configuration now"
		}
	})
	f.rememberRun(run)
	switch {
	case run.Outcome == state.RunSkipped:
		f.step.Notice(news.RunSkipped, run.ID, "", run.Sentence())
	case run.OneOff == "" && run.Outcome.Bad():
		f.step.Notice(news.RunFailed, run.ID, "", run.Sentence())
	}
}

// retargetRuns ends the runs of a job that is deleted or is one no longer, and the one-offs of an app that is deleted.
func (f *Fleet) retargetRuns(s *Service) {
	if f.step.State.Job(s.ID) == nil || s.TargetRun != nil && s.TargetRun.Ext.IsJob {
		return
	}
	for _, run := range f.openRuns(s) {
		f.closeRun(s, f.stopRun(run, state.RunStopped, "the job is gone"))
	}
	for _, i := range f.instancesOf(s) {
		if i.Part != nil && i.Part.Run != 0 {
			f.discharge(i)
		}
	}
	f.followSchedule(s.ID, "")
	for _, run := range f.oneOffs(s.ID) {
		if s.TargetRun == nil {
			f.stopRun(run, state.RunStopped, "the app was deleted")
		}
	}
}
