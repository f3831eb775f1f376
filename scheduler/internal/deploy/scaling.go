package deploy

import (
	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// A scaling during a release is a deployment beside it. It takes no lock, and is done when the count is reached.

// rescale puts a new count in force at once, for whichever configuration is.
func (p *Deployer) rescale(s *instances.Service, version spec.Version) {
	begun := s.Target == s.Spec
	p.edit(s, func(record *state.Service) {
		if record.Spec, record.Rescaled, record.Count = version, true, p.step.State.RunAt(s.ID, version).Instances; begun {
			record.Target = version
		}
	})
}

// progressScaling ends the wait for a service's count, if that is reached.
func (p *Deployer) progressScaling(s *instances.Service) {
	d := p.deployments[s.ScaledBy]
	if d == nil {
		return
	}
	change := d.Change(s.ID)
	if p.fleet.Scaled(s, p.step.State.RunAt(s.ID, change.After).Instances > p.step.State.RunAt(s.ID, change.Before).Instances) {
		p.finishScaling(s, d)
	}
}

func (p *Deployer) finishScaling(s *instances.Service, d *deployment) {
	p.edit(s, func(record *state.Service) { record.ScaledBy = "" })
	p.finishStep(d)
}

// overtakeScaling ends the wait for a count that another deployment is about to change.
func (p *Deployer) overtakeScaling(id string, successor *state.Deployment) {
	s := p.fleet.Service(id)
	if s == nil || s.ScaledBy == "" || successor.Change(id).After == s.Spec {
		return
	}
	if d := p.deployments[s.ScaledBy]; len(d.Runs) > 1 {
		p.finishScaling(s, d)
	} else {
		d.why = "another change came before the count was reached"
		p.abort(d, state.Superseded, successor)
	}
}
