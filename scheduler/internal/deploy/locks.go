package deploy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file decides what becomes of the deployments that hold what a draft changes.

// locker returns the deployment that has a service locked, or nil.
func (d *draft) locker(id string) *deployment {
	if s := d.fleet.Service(id); s != nil {
		return d.deployments[s.Deployment]
	}
	return nil
}

// beside reports whether the draft scales a service and leaves its release as it is. It comes after checkLocks.
func (d *draft) beside(id string) bool {
	locker := d.locker(id)
	if locker == nil || locker == d.reverts {
		return false
	}
	_, ends := slices.BinarySearchFunc(d.superseded, locker.ID, func(other *deployment, id string) int { return strings.Compare(other.ID, id) })
	return !ends
}

func (d *draft) checkLocks() error {
	// inTheWay has every locker, and says whether it has to end.
	inTheWay := map[string]bool{}
	for id := range d.runs {
		if locker := d.locker(id); locker != nil && locker != d.reverts {
			inTheWay[locker.ID] = inTheWay[locker.ID] || !d.scaled[id] || !locker.release
		}
	}
	for _, id := range sortedKeys(inTheWay) {
		locker := d.deployments[id]
		foreign := inTheWay[id] && !d.covers(locker)
		if foreign && (d.Force || d.reverts != nil) {
			return fmt.Errorf("deployment %s is in the way, and %w", id, ErrOutOfScope)
		}
		if inTheWay[id] && !foreign {
			d.superseded = append(d.superseded, locker)
		}
		if d.Intent == "" || foreign || inTheWay[id] && !d.inTrouble(locker) {
			d.lockedBy = append(d.lockedBy, id)
		}
	}
	if d.DryRun || d.reverts != nil {
		return nil
	}
	if slices.ContainsFunc(d.lockedBy, d.yieldsTo) {
		return &LockedError{d.lockedBy}
	}
	if limit := d.config.MaxDeployments; limit > 0 && len(d.deployments)-len(d.superseded) >= limit {
		return fmt.Errorf("%w: the limit is %d", ErrTooManyDeployments, limit)
	}
	return nil
}

// yieldsTo reports whether the draft has no leave to supersede a deployment.
func (d *draft) yieldsTo(id string) bool {
	return !d.Force || len(d.Supersede) > 0 && !slices.Contains(d.Supersede, id)
}

// covers reports whether the draft's scope has all of a deployment, whose work it would take over.
func (d *draft) covers(locker *deployment) bool {
	return len(d.Scope) == 0 || !slices.ContainsFunc(locker.Runs, func(c state.RunChange) bool { return !d.Scope.May(permit.Deploy, c.ID) })
}

// inTrouble reports whether a deployment is failing or has stalled.
func (p *Deployer) inTrouble(d *deployment) bool {
	return p.step.State.StuckJob(d.Deployment) != "" || slices.ContainsFunc(d.Steps[d.Step], func(action state.Action) bool {
		s := p.fleet.Service(action.RunID)
		if s == nil || s.Deployment != d.ID || s.Action == state.NoAction {
			return false
		}
		waits := func() []news.Wait { return p.waitsOf(s) }
		return s.Failing() || Stall(&p.step.State.View, d.Deployment, s.Service, s.AtCanary(), waits, p.step.Now, p.config.StallAfter) != nil
	})
}

// carryOver adds to the draft what the superseded deployments have yet to do.
func (d *draft) carryOver() error {
	for _, locker := range d.superseded {
		for _, change := range locker.Runs {
			s := d.fleet.Service(change.ID)
			if _, named := d.runs[change.ID]; !named && !change.Beside && s.Spec != 0 && locker.unfinished(s.Service) {
				d.runs[s.ID] = d.step.State.Run(s.ID)
				d.paused = d.paused || locker.Paused
			}
		}
	}
	return nil
}

// unfinished reports whether the deployment, which has the service locked, has yet to finish with it.
func (d *deployment) unfinished(s *state.Service) bool {
	return s.Action != state.NoAction || d.lastSteps[s.ID] > d.Step || d.Awaits != "" && d.lastSteps[s.ID] == d.Step
}
