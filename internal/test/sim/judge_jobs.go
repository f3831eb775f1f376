package sim

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// partKilled judges the kill of an instance of a run, and reports whether it has. Some reasons are the same as for any instance.
func (k killing) partKilled(reason state.KillReason) bool {
	if k.victim.Part == nil {
		return false
	}
	run, stop := k.records.JobRun(spec.Owner(k.victim.RunID), k.victim.Part.Run), scheduler.StopRun{}
	if asked, ok := k.cause.(scheduler.StopRun); ok {
		stop = asked
	}
	var holds bool
	switch owner := k.records.Service(spec.Owner(k.victim.RunID)); reason {
	case state.Requested:
		holds = k.requested() || stop.ID == run.ID && stop.Number == run.Number || owner.Target == 0 || k.target.Instances == 0
	case state.TimedOut:
		holds = k.w.lasted(k.w.clocks.began[timerOf(run)], jobTimeout)
	case state.Overlapped:
		holds = k.target.Ext.Job.Overlap == spec.ReplaceOverlap
	case state.Surplus:
		holds = k.victim.Inactive && !k.records.RunAt(k.victim.RunID, k.victim.Version).Unreachable.Disabled
	case state.Upgraded, state.ScaledDown, state.Evacuated, state.FailedHealth:
	default:
		return false
	}
	if !holds {
		k.w.fail(Kills, "%s is part of a run, and was killed as %q without cause", k.victim.ID, reason)
	}
	return true
}

// failedForJob reports whether a job that has not succeeded may be why the deployment was given up.
func (j *judge) failedForJob(d *state.Deployment) bool {
	job := j.records.Run(migration)
	concerned := slices.ContainsFunc(d.Runs, func(c state.RunChange) bool { return c.ID == migration || c.ID == dependent })
	return d.Guarded && !d.Paused && concerned && job != nil && !j.records.Passed(migration, job.ConfigVersion)
}

// judgeRerun is for a launch on a store that was put back. It notes one that repeats what had been done.
func (r *rewind) judgeRerun(taskID string) {
	i := r.records.Instance(instanceOf(taskID))
	if i == nil || i.Part == nil || r.repeated != "" {
		return
	}
	run := r.records.JobRun(spec.Owner(i.RunID), i.Part.Run)
	r.repeated = r.w.runs.repeats(run, commandOf(r.records.RunAt(i.RunID, i.Version)), r.began)
}

// keepRunsDone holds that nothing ran again, if the scheduler was told or has found out that its store is a copy.
func (r *rewind) keepRunsDone() {
	known := r.records.Framework().Restores > r.copy.Framework().Restores
	if r.w.tally["jobs on a store that was put back"] += one(known && r.w.batch != nil); known && r.repeated != "" {
		r.w.fail(Rewind, "%s ran again on a store that was put back", r.repeated)
	}
}
