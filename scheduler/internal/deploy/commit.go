package deploy

import (
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// dismiss ends a deployment that changes nothing. It is not stored, but has its events, which scripts wait for.
func (d *draft) dismiss(record *state.Deployment) {
	record.Outcome, record.Ended = state.Succeeded, d.step.Now
	d.step.Emit(news.Event{Kind: news.GroupChanged, Deployment: record, Detail: &news.EventDetail{GroupID: record.CommonGroup()}})
	d.step.Emit(news.Event{Kind: news.DeploymentSucceeded, Deployment: record})
}

// commit stores the draft and starts its deployment.
func (d *draft) commit(record *state.Deployment) {
	// Ending another deployment can push an old one off the record, with versions that this one names.
	d.history.begin(record)
	if d.reverts != nil {
		d.abort(d.reverts, d.reverts.undone(), record)
	}
	for _, locker := range d.superseded {
		if locker.why = "a forced deployment took its place"; !d.Force {
			locker.why = "it was failing or had stalled, and another deployment took its place"
		}
		d.abort(locker, state.Superseded, record)
	}
	for _, change := range record.Runs {
		d.overtakeScaling(change.ID, record)
	}
	for _, change := range record.Groups {
		d.step.Apply(d.groupChange(change.ID))
	}
	dep := newDeployment(record)
	d.deployments[record.ID] = dep
	for _, change := range record.Runs {
		d.commitRun(record, change)
	}
	d.step.Emit(news.Event{Kind: news.GroupChanged, Deployment: record, Detail: &news.EventDetail{GroupID: record.CommonGroup()}})
	clear(d.clean)
	d.retireVictims()
	d.advance(dep, 0)
}

func (d *draft) commitRun(record *state.Deployment, change state.RunChange) {
	s, run := d.fleet.Ensure(change.ID), d.runs[change.ID]
	event := news.Event{Kind: news.RunDeleted, Run: d.step.State.Run(change.ID), Detail: &news.EventDetail{Origin: d.Origin}}
	if run != nil && run.Ext.IsJob {
		d.fleet.ExpectJob(s.ID)
	}
	if run != nil && d.redefines(s.ID) {
		d.step.Put(d.versionRecord(run))
		if event.Kind, event.Run = news.RunUpdated, run; change.Before == 0 {
			event.Kind = news.RunCreated
		}
	}
	if change.Beside {
		d.rescale(s, change.After)
	} else {
		d.edit(s, func(edited *state.Service) {
			if d.rescaled[s.ID] {
				edited.Rescaled, edited.Count = true, s.TargetRun.Instances
			}
			edited.Spec, edited.Deployment, edited.RetainVolumes = change.After, record.ID, d.retains(s.ID)
		})
	}
	if d.redefines(s.ID) {
		d.step.Emit(event)
		d.PruneVersions(s.ID)
	}
}

// checkVictims refuses to lower a daemon's count, which can only switch it off everywhere.
func (d *draft) checkVictims() error {
	for _, id := range d.Victims {
		if i := d.fleet.Instance(id); i != nil && d.runs[i.RunID] != nil && d.runs[i.RunID].Ext.Daemon {
			return spec.Invalid("/scale", "'%s' is a daemon, which has no count to lower. Kill the task without scale, or rule its agent out with a constraint.", i.RunID)
		}
	}
	return nil
}

// retireVictims takes the named instances, as far as their services shrink.
func (d *draft) retireVictims() {
	for _, id := range d.Victims {
		if i := d.fleet.Instance(id); i != nil && !i.Retired && d.runs[i.RunID] != nil {
			d.fleet.Sacrifice(i, d.runs[i.RunID].Instances)
		}
	}
}
