package deploy

import (
	"fmt"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func (p *Deployer) find(id string) (*deployment, error) {
	if d := p.deployments[id]; d != nil {
		return d, nil
	}
	return nil, NotFound("deployment", id)
}

// Pause holds a deployment where it is.
func (p *Deployer) Pause(id string) (*state.Deployment, error) { return p.steer(id, true, false) }

// Resume lets a paused deployment go on.
func (p *Deployer) Resume(id string) (*state.Deployment, error) { return p.steer(id, false, false) }

// Promote lets a deployment go past the canaries of its present step, if none of them is in doubt.
// Force does so regardless, and also takes the step's configurations for proven.
func (p *Deployer) Promote(id string, force bool) (*state.Deployment, error) {
	d, err := p.find(id)
	if err != nil {
		return nil, err
	}
	for _, action := range d.Steps[d.Step] {
		switch s := p.fleet.Service(action.RunID); {
		case s == nil || s.Deployment != id:
		case force && s.Trial != nil:
			p.edit(s, func(record *state.Service) { record.Trial = nil })
		case !force && s.HasCanary() && p.doubt(s) != "":
			return nil, fmt.Errorf("the canary of %s is failing, so %w: %s", s.ID, ErrCanaryFailing, p.doubt(s))
		}
	}
	if job := p.step.State.StuckJob(d.Deployment); force && job != "" && p.step.State.Standing(job) == state.Doubtful {
		p.fleet.Waive(job)
	}
	return p.steer(id, false, true)
}

// doubt says what speaks against a service's canary, or is empty.
func (p *Deployer) doubt(s *instances.Service) string {
	for i := range p.step.State.Unsettled(s.ID) {
		if i.Config == s.TargetRun.ConfigVersion && i.Serving() && i.Verdict() == state.Unhealthy {
			return fmt.Sprintf("%s on %s %s", i.Tasks[0].ID, i.Host, Trouble(i, news.WaitHealth, p.step.Now))
		}
	}
	return failureOf(&p.step.State.View, s.Service, s.AtCanary(), p.step.Now)
}

func (p *Deployer) steer(id string, pause, promote bool) (*state.Deployment, error) {
	d, err := p.find(id)
	if err != nil {
		return nil, err
	}
	p.editDeployment(d, func(record *state.Deployment) {
		record.Paused, record.Promoted, record.Resumed = pause, record.Promoted || promote, p.step.Now
	})
	p.touchStep(d)
	return d.Deployment, nil
}

// Cancel stops a deployment where it stands.
func (p *Deployer) Cancel(id string) (*state.Deployment, error) {
	d, err := p.find(id)
	if err != nil {
		return nil, err
	}
	d.why = "an operator cancelled it"
	if err := p.cancel(d); err != nil {
		return nil, err
	}
	return d.Deployment, nil
}

// CancelOutlived stops the rollouts of a restored store that would replace adopted
// instances of a later configuration. Those show that the rollout ended long ago.
func (p *Deployer) CancelOutlived(adopted []*state.Instance) {
	for _, i := range adopted {
		s := p.fleet.Service(i.RunID)
		if d := p.deployments[s.Deployment]; d != nil && s.Spec != 0 && i.Config > s.Spec && (d.restarts[s.ID] || s.Interrupted) {
			d.why = s.ID + " runs a later version than the store has"
			// If that fails, a job still holds the deployment up.
			_ = p.cancel(d)
		}
	}
}

// RollBack undoes a deployment by a new one, which it returns. That has this Origin and Scope.
func (p *Deployer) RollBack(id string, origin news.Origin, scope permit.Grants) (*state.Deployment, error) {
	d, err := p.find(id)
	if err != nil {
		return nil, err
	}
	d.why = "an operator rolled it back"
	request := p.undoing(d, operator)
	request.Origin, request.Scope = origin, scope
	result, err := p.deploy(request, d)
	return result.Deployment, err
}
