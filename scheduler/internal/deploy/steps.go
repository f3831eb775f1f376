package deploy

import (
	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// deployment is a Deployment record that is in progress.
type deployment struct {
	*state.Deployment
	changes map[string]state.RunChange
	// pending counts the services whose action in this step is not done.
	pending int
	// why is the reason to give if it is aborted in this step.
	why string
}

func newDeployment(record *state.Deployment) *deployment {
	d := &deployment{Deployment: record, changes: make(map[string]state.RunChange, len(record.Runs))}
	for _, change := range record.Runs {
		d.changes[change.ID] = change
	}
	return d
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
			p.editDeployment(d, func(record *state.Deployment) { record.Step, record.Promoted = next, false })
			for _, action := range d.Steps[next] {
				p.begin(p.fleet.Service(action.RunID), action.Kind)
			}
			return
		}
		p.step.Emit(news.Event{Kind: news.StepSucceeded, Deployment: d.Deployment, Index: next})
	}
	p.end(d, state.Succeeded, nil)
	p.step.Emit(news.Event{Kind: news.DeploymentSucceeded, Deployment: d.Deployment})
}

func (p *Deployer) begin(s *instances.Service, action state.ActionKind) {
	p.retarget(s, func(record *state.Service) { record.Action, record.Since = action, p.step.Now })
}

// finish ends a service's action, and the step if it was the last.
func (p *Deployer) finish(s *instances.Service, d *deployment) {
	if deleted := s.Orders.Before; s.Action == state.Stop && deleted != nil {
		p.step.Emit(news.Event{Kind: news.RunTerminated, Run: deleted})
	}
	p.fleet.WaiveReadiness(s)
	p.edit(s, func(record *state.Service) { record.Action, record.Since = state.NoAction, 0 })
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
	taken := map[string]bool{}
	if successor != nil {
		for _, change := range successor.Runs {
			taken[change.ID] = true
		}
	}
	unlock := func(record *state.Service) { record.Deployment, record.Action, record.Since = "", state.NoAction, 0 }
	for _, change := range d.Runs {
		s := p.fleet.Service(change.ID)
		// A deletion stands even if the id is used again at once.
		if taken[s.ID] && s.Spec != 0 {
			p.edit(s, unlock)
		} else {
			p.retarget(s, unlock)
		}
	}
	p.editDeployment(d, func(record *state.Deployment) {
		record.Outcome, record.Ended = outcome, p.step.Now
		if outcome != state.Succeeded {
			record.Reason = d.why
		}
		if successor != nil {
			record.Successor = successor.ID
		}
	})
	delete(p.deployments, d.ID)
	p.step.Notice(news.DeploymentEnded, d.ID, "", outcome.String())
	p.remember(d.Deployment)
}
