package state

import (
	"iter"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Stage moves a deployment in progress on to a step. It spares the journal a copy of the whole plan for each one.
type Stage struct {
	Deployment string
	Step       int
}

func (r *Stage) apply(s *State, remove bool) {
	store(s.plans.stages, r.Deployment, r, remove)
	if d := s.Deployment(r.Deployment); d != nil && d.Step != r.Step && !remove {
		moved := *d
		moved.Step, moved.Promoted = r.Step, false
		moved.apply(s, false)
	}
}

// deploymentIndex has the deployments by id and by version, and those in progress by version.
type deploymentIndex struct {
	byID              *btree.Map[string, *Deployment]
	byVersion, active *btree.Map[spec.Version, *Deployment]
	stages            *btree.Map[string, *Stage]
}

func newDeploymentIndex() deploymentIndex {
	return deploymentIndex{
		btree.NewMap[string, *Deployment](degree), btree.NewMap[spec.Version, *Deployment](degree),
		btree.NewMap[spec.Version, *Deployment](degree), btree.NewMap[string, *Stage](degree),
	}
}

func (x *deploymentIndex) copy() deploymentIndex {
	return deploymentIndex{x.byID.Copy(), x.byVersion.Copy(), x.active.Copy(), x.stages.Copy()}
}

func (d *Deployment) apply(s *State, remove bool) {
	if old := store(s.plans.byID, d.ID, d, remove); old != nil {
		s.plans.byVersion.Delete(old.Version)
		s.plans.active.Delete(old.Version)
	}
	if !remove {
		s.plans.byVersion.Set(d.Version, d)
		store(s.plans.active, d.Version, d, d.Outcome != InProgress)
	}
}

// Deployment returns a deployment that is in progress or still in the history.
func (v *View) Deployment(id string) *Deployment { return v.ShowDeployment(lookup(v.plans.byID, id)) }

// Deployments returns those in progress and those in the history.
func (v *View) Deployments() iter.Seq[*Deployment] {
	return every(v, all(v.plans.byID), (*View).ShowDeployment)
}

// Stage returns the record that last moved a deployment on, or nil.
func (v *View) Stage(deploymentID string) *Stage { return lookup(v.plans.stages, deploymentID) }

// NewestDeployments is Deployments with the newest first.
func (v *View) NewestDeployments() iter.Seq[*Deployment] {
	return every(v, newestFirst(v.plans.byVersion), (*View).ShowDeployment)
}

// ActiveDeployments returns those in progress, the newest first.
func (v *View) ActiveDeployments() iter.Seq[*Deployment] {
	return every(v, newestFirst(v.plans.active), (*View).ShowDeployment)
}

func newestFirst(table *btree.Map[spec.Version, *Deployment]) iter.Seq[*Deployment] {
	return func(yield func(*Deployment) bool) {
		table.Reverse(func(_ spec.Version, d *Deployment) bool { return yield(d) })
	}
}
