package deploy

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// deployment is a Deployment record that is in progress.
type deployment struct {
	*state.Deployment
	// lastSteps has the step of each service's last action, and restarts those that it restarts.
	lastSteps map[string]int
	restarts  map[string]bool
	// release says that it does more than scale, relabel and delete.
	release bool
	// pending counts the services whose action in this step is not done.
	pending int
	// why is the reason to give if it is aborted in this step, and failure the task to blame or nil.
	why     string
	failure *state.Failure
	// cancelled says that the deployment which reverts it takes back only what waits for a job.
	cancelled bool
}

// undone returns its outcome if it is reverted.
func (d *deployment) undone() state.Outcome {
	if d.cancelled {
		return state.Cancelled
	}
	return state.RolledBack
}

func newDeployment(record *state.Deployment) *deployment {
	d := &deployment{Deployment: record, lastSteps: make(map[string]int, len(record.Runs)), restarts: map[string]bool{}}
	for n, actions := range record.Steps {
		for _, action := range actions {
			if d.lastSteps[action.RunID] = n; action.Kind == state.Restart {
				d.restarts[action.RunID] = true
			}
		}
	}
	d.release = len(d.restarts) > 0 || slices.ContainsFunc(record.Runs, func(c state.RunChange) bool { return c.Prove || c.Completes })
	return d
}

// promoted reports whether a service that it has locked is past any canary.
func (d *deployment) promoted(s *state.Service) bool {
	return d.Promoted && s.Action != state.NoAction || d.Returns || d.Reverts != "" || d.Change(s.ID).Promoted
}

func (p *Deployer) editDeployment(d *deployment, change func(*state.Deployment)) {
	d.Deployment = new(*d.Deployment)
	change(d.Deployment)
	p.step.Put(d.Deployment)
}

// advance starts a step, or ends the deployment after the last one.
func (p *Deployer) advance(d *deployment, next int) {
	for ; next < len(d.Steps); next++ {
		p.step.Emit(news.Event{Kind: news.StepStarted, Deployment: d.Deployment, Index: next})
		// Start only makes an app known, which storing it has done.
		if d.Steps[next][0].Kind != state.Start {
			p.enterStep(d, next)
		}
		if d.pending > 0 || d.Awaits != "" {
			return
		}
		p.step.Emit(news.Event{Kind: news.StepSucceeded, Deployment: d.Deployment, Index: next})
	}
	p.end(d, state.Succeeded, nil)
	p.step.Emit(news.Event{Kind: news.DeploymentSucceeded, Deployment: d.Deployment})
}

func (p *Deployer) enterStep(d *deployment, n int) {
	if p.step.State.Deployment(d.ID) == nil {
		p.editDeployment(d, func(record *state.Deployment) { record.Step = n })
	} else {
		p.step.Put(&state.Stage{Deployment: d.ID, Step: n})
		d.Deployment = p.step.State.Deployment(d.ID)
	}
	if !p.gate(d) {
		p.beginStep(d)
	}
}

func (p *Deployer) beginStep(d *deployment) {
	for _, action := range d.Steps[d.Step] {
		switch s, change := p.fleet.Service(action.RunID), d.Change(action.RunID); {
		case !change.Beside:
			p.begin(s, action.Kind, change)
		case s != nil && s.Spec == change.After:
			p.edit(s, func(record *state.Service) { record.ScaledBy = d.ID })
		}
	}
}

func (p *Deployer) begin(s *instances.Service, action state.ActionKind, change *state.RunChange) {
	// A slot that an interrupted trial has emptied serves for the next one too.
	room := 0
	if s.Interrupted && s.Trial != nil {
		room = s.Trial.Room
	}
	p.retarget(s, func(record *state.Service) {
		// A trial that goes on from an interrupted rollout keeps what it has found. Any other starts afresh.
		if change.Prove && (record.Trial == nil || !record.Interrupted) {
			record.Trial = &state.Trial{Room: room}
			record.DelayMillis, record.DelayedUntil = 0, 0
		}
		record.Action, record.Since, record.Interrupted = action, p.step.Now, false
	})
	if change.Completes && change.Reruns {
		p.fleet.ForgetTry(s)
	}
}

// finish ends a service's action, and the step if it was the last.
func (p *Deployer) finish(s *instances.Service, d *deployment) {
	if deleted := s.Orders.Before; s.Action == state.Stop && deleted != nil {
		p.step.Emit(news.Event{Kind: news.RunTerminated, Run: deleted})
	}
	p.fleet.WaiveReadiness(s)
	p.edit(s, func(record *state.Service) { record.Action, record.Since = state.NoAction, 0 })
	p.finishStep(d)
}

func (p *Deployer) finishStep(d *deployment) {
	if d.pending == 0 {
		p.step.Emit(news.Event{Kind: news.StepSucceeded, Deployment: d.Deployment, Index: d.Step})
		p.advance(d, d.Step+1)
	}
}

// abort ends a deployment early. Its successor may be nil.
func (p *Deployer) abort(d *deployment, outcome state.Outcome, successor *state.Deployment) {
	p.end(d, outcome, successor)
	p.step.Emit(news.Event{Kind: news.StepFailed, Deployment: d.Deployment, Index: d.Step})
	p.step.Emit(news.Event{Kind: news.DeploymentFailed, Deployment: d.Deployment})
}

// end unlocks the deployment's services. Those that the successor does not take
// over are left with their latest definition in force, for new launches.
func (p *Deployer) end(d *deployment, outcome state.Outcome, successor *state.Deployment) {
	for _, change := range d.Runs {
		switch s := p.fleet.Service(change.ID); {
		case change.Beside:
			if s != nil && s.ScaledBy == d.ID {
				p.edit(s, func(record *state.Service) { record.ScaledBy = "" })
			}
		// A deletion stands even if the id is used again at once.
		case successor != nil && successor.Change(s.ID) != nil && s.Spec != 0:
			p.edit(s, func(record *state.Service) {
				record.Interrupted = record.Interrupted || record.Action == state.Restart
				record.Rescaled = record.Rescaled && d.unfinished(record)
				record.Deployment, record.Action, record.Since = "", state.NoAction, 0
			})
		default:
			p.retarget(s, func(record *state.Service) {
				record.Deployment, record.Action, record.Since, record.Interrupted, record.Rescaled = "", state.NoAction, 0, false, false
			})
		}
	}
	p.countAwaited(d.Awaits, -1)
	if stage := p.step.State.Stage(d.ID); stage != nil {
		p.step.Remove(stage)
	}
	p.editDeployment(d, func(record *state.Deployment) {
		record.Outcome, record.Ended, record.Awaits = outcome, p.step.Now, ""
		if outcome != state.Succeeded {
			record.Reason, record.Failure = d.why, d.failure
		}
		if successor != nil {
			record.Successor = successor.ID
		}
	})
	delete(p.deployments, d.ID)
	p.step.Notice(news.DeploymentEnded, d.ID, "", outcome.String())
	p.remember(d.Deployment)
}
