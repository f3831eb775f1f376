package deploy

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/rollout"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file keeps a new configuration from coming into force before the jobs that it depends on have
// succeeded, whichever deployment runs them. A step that has to wait for one has begun none of its actions.

// blockers returns a function that names a job which keeps one of the deployment's services from its latest definition, or "".
func (p *Deployer) blockers(d *deployment) func(id string) string {
	records := &p.step.State.View
	if !records.HasJobs() {
		return func(string) string { return "" }
	}
	worst := rollout.WorstDependency(records, p.clean, func(id string) int { return int(records.Standing(id)) })
	return func(id string) string {
		s, change, next := p.fleet.Service(id), d.Change(id), records.Run(id)
		if next == nil || change.Beside || s.TargetRun != nil && s.TargetRun.ConfigVersion == next.ConfigVersion {
			return ""
		}
		// A return to what has run before waits for nothing.
		neverRan := s.TargetRun == nil && change.Before != 0
		if job := worst(id); job != "" && (neverRan || d.Reverts == "" && !d.Returns) && (s.TargetRun == nil || spec.Compare(s.TargetRun, next) == spec.Restart) {
			return job
		}
		return ""
	}
}

// gate notes the job that the deployment's step has to wait for, and reports whether there is one.
func (p *Deployer) gate(d *deployment) bool {
	blocker, job := p.blockers(d), ""
	for _, action := range d.Steps[d.Step] {
		if found := blocker(action.RunID); found != "" && (job == "" || p.step.State.Standing(found) > p.step.State.Standing(job)) {
			job = found
		}
	}
	p.await(d, job)
	return job != ""
}

func (p *Deployer) await(d *deployment, job string) {
	if job == d.Awaits {
		return
	}
	p.countAwaited(d.Awaits, -1)
	p.countAwaited(job, 1)
	p.editDeployment(d, func(record *state.Deployment) { record.Awaits = job })
	if job != "" {
		p.fleet.Touch(p.fleet.Service(job))
	}
}

func (p *Deployer) countAwaited(job string, n int) {
	if p.awaited[job] += n; p.awaited[job] == 0 || job == "" {
		delete(p.awaited, job)
	}
}

// reviewGates moves on, or fails, the deployments that wait for the service as a job.
func (p *Deployer) reviewGates(s *instances.Service) {
	if p.awaited[s.ID] == 0 || p.step.State.Standing(s.ID) == state.Pending {
		return
	}
	for _, d := range p.inProgress() {
		switch {
		case d.Awaits != s.ID || d.Outcome != state.InProgress:
		case !p.gate(d):
			p.beginStep(d)
			p.finishStep(d)
		case d.Awaits == s.ID:
			p.failForJob(d, s)
		}
	}
}

// failForJob rolls back a deployment of Ekiden's own commands whose job has failed, and reports whether it tried to.
// One through Marathon's API stays in progress, because scripts take a deployment that is gone for a success.
func (p *Deployer) failForJob(d *deployment, job *instances.Service) bool {
	if !d.Guarded || d.Paused || p.fleet.Holds(job) || p.step.State.Standing(job.ID) != state.Blocked {
		return false
	}
	d.why, d.failure = p.step.State.Obstacle(job.ID)
	p.giveUp(d, failedTrial, news.DeploymentGivenUp)
	return true
}

// heldBack returns the ids of the services that would get past a job if the deployment just ended.
func (p *Deployer) heldBack(d *deployment) (ids []string) {
	blocker := p.blockers(d)
	for _, change := range d.Runs {
		if !change.Beside && blocker(change.ID) != "" {
			ids = append(ids, change.ID)
		}
	}
	return ids
}

// cancel stops a deployment where it stands. What still waits for a job gets its earlier definition back.
func (p *Deployer) cancel(d *deployment) error {
	held := p.heldBack(d)
	if len(held) == 0 {
		p.abort(d, state.Cancelled, nil)
		return nil
	}
	free := func(id string) bool {
		_, found := slices.BinarySearch(held, id)
		return !found
	}
	all := p.undoing(d, missedDeadline)
	d.cancelled = true
	_, err := p.deploy(Request{
		Put: slices.DeleteFunc(all.Put, func(run *spec.Run) bool { return free(run.ID) }), Omit: slices.DeleteFunc(all.Omit, free), unasked: true,
	}, d)
	d.cancelled = false
	return err
}
