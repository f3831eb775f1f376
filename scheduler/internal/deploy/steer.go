package deploy

import (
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

// Promote lets a deployment go past the canaries of its present step.
func (p *Deployer) Promote(id string) (*state.Deployment, error) { return p.steer(id, false, true) }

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
	p.abort(d, state.Cancelled, nil)
	return d.Deployment, nil
}

// RollBack undoes a deployment by a new one, which it returns.
func (p *Deployer) RollBack(id string) (*state.Deployment, error) {
	d, err := p.find(id)
	if err != nil {
		return nil, err
	}
	d.why = "an operator rolled it back"
	result, err := p.rollBack(d, true)
	return result.Deployment, err
}

// rollBack deploys what was there before d. Instances that still run it are left
// alone. Unless an operator asked, a new resident app is scaled to 0 rather than
// deleted, so that its volumes are kept without limit.
func (p *Deployer) rollBack(d *deployment, asked bool) (Result, error) {
	var request Request
	gone := map[string]bool{}
	for _, change := range d.Runs {
		switch run := p.step.State.Run(change.ID); {
		case change.Stable != 0:
			request.Put = append(request.Put, p.step.State.RunAt(change.ID, change.Stable))
		case run != nil && run.Resident() && !asked:
			request.Put = append(request.Put, run.Scaled(0))
		case run != nil:
			request.Omit, gone[change.ID] = append(request.Omit, change.ID), true
		}
	}
	for _, change := range d.Groups {
		switch group := p.step.State.Group(change.ID); {
		case group != nil && group.Version != d.Version:
			// Another deployment has been there since.
		case change.Before != nil:
			request.PutGroups = append(request.PutGroups, *change.Before)
		case group != nil && p.onlyHolds(change.ID, gone):
			request.RemoveGroups = append(request.RemoveGroups, change.ID)
		}
	}
	return p.deploy(request, d)
}

func (p *Deployer) onlyHolds(groupID string, runIDs map[string]bool) bool {
	for run := range p.step.State.Runs(groupID) {
		if !runIDs[run.ID] {
			return false
		}
	}
	return true
}
