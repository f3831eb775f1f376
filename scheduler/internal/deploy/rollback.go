package deploy

import (
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// cause is why a deployment is rolled back.
type cause uint8

const (
	operator cause = iota
	missedDeadline
	failedTrial
)

// giveUp rolls a deployment back unasked, for the reason in its why.
func (p *Deployer) giveUp(d *deployment, why cause, notice news.NoticeKind) {
	p.step.Notice(notice, d.ID, "", d.why)
	request := p.undoing(d, why)
	request.unasked = true
	if why == failedTrial && len(request.Put)+len(request.Omit) == 0 {
		p.abort(d, state.Failed, nil)
	} else if _, err := p.deploy(request, d); err != nil && len(p.heldBack(d)) == 0 {
		d.why += "; it could not be rolled back: " + err.Error()
		p.abort(d, state.Cancelled, nil)
	}
}

// undoing returns the request for what was there before d. Instances that still run it are left alone.
// After a failed trial, what has started and has nothing better to go back to stays. After a missed deadline,
// a new resident app is scaled to 0 rather than deleted, so that its volumes are kept without limit.
func (p *Deployer) undoing(d *deployment, why cause) (request Request) {
	gone, blocker := map[string]bool{}, p.blockers(d)
	for _, change := range d.Runs {
		s, run, stable := p.fleet.Service(change.ID), p.step.State.Run(change.ID), p.step.State.RunAt(change.ID, change.Stable)
		switch {
		case change.Beside && (s == nil || s.Spec != change.After):
		case change.Beside:
			request.Put = append(request.Put, stable)
		case why != operator && run.Released() && s.Target == s.Spec && !p.step.State.Passed(s.ID, run.ConfigVersion):
			// It goes on holding up what depends on it.
		case run != nil && s.TargetRun == nil && change.Unproven && blocker(change.ID) != "":
			// Its earlier definition has only ever waited for a job too.
			request.Omit, gone[change.ID] = append(request.Omit, change.ID), true
		case run != nil && change.Unproven && blocker(change.ID) != "":
			// The same may be true here, but it has a definition in force to stay with.
			request.Put = append(request.Put, p.fleet.Rescale(s, p.step.State.RunAt(s.ID, s.Target)))
		case why == failedTrial && run != nil && s.Target == s.Spec && (stable == nil || change.Unproven):
		case stable != nil:
			request.Put = append(request.Put, p.fleet.Rescale(s, stable))
		case run != nil && run.Resident() && why != operator:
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
	return request
}

func (p *Deployer) onlyHolds(groupID string, runIDs map[string]bool) bool {
	for run := range p.step.State.Runs(groupID) {
		if !runIDs[run.ID] {
			return false
		}
	}
	return true
}
