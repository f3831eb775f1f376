package deploy

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/rollout"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// plan returns the deployment's record, without an id.
func (d *draft) plan() (*state.Deployment, error) {
	regrouped := d.stampGroups()
	record := &state.Deployment{Version: d.version, Parent: d.step.State.Group(spec.Root).Version}
	record.Guarded, record.Returns = d.Intent != "", d.Intent == Return
	record.Author, record.Message = d.Origin.Caller, d.Origin.Message
	if d.paused {
		record.Paused, record.Resumed = true, d.step.Now
	}
	if d.reverts != nil {
		record.Reverts = d.reverts.ID
	}
	for _, id := range sortedKeys(d.groups) {
		record.Groups = append(record.Groups, state.GroupChange{ID: id, Before: d.step.State.Group(id)})
	}
	var actions []state.Action
	ids := sortedKeys(d.runs)
	for _, id := range ids {
		change, kinds := d.runChange(id)
		record.Runs = append(record.Runs, change)
		for _, kind := range kinds {
			actions = append(actions, state.Action{Kind: kind, RunID: id, Pod: cmp.Or(d.runs[id], d.step.State.Run(id)).Pod != nil})
		}
	}
	var err error
	record.Steps, err = rollout.Plan(&drafted{d, ids}, actions, regrouped)
	return record, err
}

// drafted is a draft as a rollout.Tree. ids has those of its runs, in order.
type drafted struct {
	draft *draft
	ids   []string
}

func (t *drafted) Run(id string) *spec.Run      { return t.draft.run(id) }
func (t *drafted) Group(id string) *state.Group { return t.draft.group(id) }

func (t *drafted) Runs(groupID string) iter.Seq[*spec.Run] {
	var ids []string
	for run := range t.draft.step.State.Runs(groupID) {
		ids = append(ids, run.ID)
	}
	prefix := strings.TrimSuffix(groupID, "/") + "/"
	for at, _ := slices.BinarySearch(t.ids, prefix); at < len(t.ids) && strings.HasPrefix(t.ids[at], prefix); at++ {
		ids = append(ids, t.ids[at])
	}
	slices.Sort(ids)
	var runs []*spec.Run
	for _, id := range slices.Compact(ids) {
		if run := t.Run(id); run != nil {
			runs = append(runs, run)
		}
	}
	return slices.Values(runs)
}

// runChange is the one place that decides whether a change restarts a service.
func (d *draft) runChange(id string) (state.RunChange, []state.ActionKind) {
	run, s := d.runs[id], cmp.Or(d.fleet.Service(id), &instances.Service{Service: &state.Service{}})
	change := state.RunChange{ID: id, Before: s.Spec, Stable: s.Spec, Scaled: d.scaled[id], Beside: d.beside(id)}
	if run == nil {
		change.Omitted = !d.named[id]
		d.chooseStable(&change, s, false)
		return change, []state.ActionKind{state.Stop}
	}
	if change.After = run.Version; change.Beside {
		return change, []state.ActionKind{state.Scale}
	}
	run = d.config.Defaults.Apply(run)
	kinds := []state.ActionKind{state.Scale}
	switch {
	case s.TargetRun == nil:
		kinds = []state.ActionKind{state.Start, state.Scale}
	case s.TargetRun.ConfigVersion != run.ConfigVersion || d.wasRolling(s) || d.converges(run):
		kinds = []state.ActionKind{state.Restart}
	}
	d.chooseStable(&change, s, kinds[0] == state.Restart)
	change.Prove = d.mustProve(&change, s, run, kinds[0])
	d.planJob(&change, run)
	if locker := d.locker(id); locker != nil && locker != d.reverts && !d.redefines(id) {
		change.Promoted = locker.promoted(s.Service)
	}
	return change, kinds
}

// wasRolling reports whether a deployment that ends with this draft had a rollout left to do for the service.
func (d *draft) wasRolling(s *instances.Service) bool {
	locker := d.locker(s.ID)
	return locker != nil && locker.unfinished(s.Service) && (s.Interrupted || locker.restarts[s.ID])
}

// chooseStable says what a rollback returns to: what was in service before the unfinished work on it began.
func (d *draft) chooseStable(change *state.RunChange, s *instances.Service, restarts bool) {
	switch locker := d.locker(change.ID); {
	case s.Spec == 0:
	case locker != nil && locker.unfinished(s.Service):
		earlier := locker.Change(s.ID)
		change.Stable, change.Unproven = earlier.Stable, earlier.Unproven
		// A definition that has only ever waited for a job is nothing to return to.
		if change.Stable == 0 && d.redefines(s.ID) && (s.TargetRun != nil || d.blockers(locker)(s.ID) == "") {
			// The app is new, but this change did not create it, so undoing the change does not delete it.
			change.Stable, change.Unproven = s.Spec, s.TargetRun == nil || s.Trial != nil && s.Trial.Failures > 0
		}
	case restarts:
		stable := d.fleet.Prevailing(s)
		d.rescaled[s.ID] = stable.Instances != s.TargetRun.Instances
		change.Stable, change.Unproven = stable.Version, stable.Version == s.Target && s.Trial != nil && s.Trial.Failures > 0
	default:
		change.Unproven = s.Failing()
	}
}

// mustProve reports whether the action waits for the run's configuration to pass a trial.
func (d *draft) mustProve(change *state.RunChange, s *instances.Service, run *spec.Run, kind state.ActionKind) bool {
	inForce := s.TargetRun != nil && s.TargetRun.ConfigVersion == run.ConfigVersion
	if locker := d.locker(run.ID); locker != nil && locker != d.reverts && !d.redefines(run.ID) {
		return locker.Change(run.ID).Prove && (s.Trial != nil || !inForce)
	}
	stable := d.step.State.RunAt(run.ID, change.Stable)
	switch {
	case run.Ext.MinHealthy == 0 || d.reverts != nil || kind != state.Restart && !d.applies():
		return false
	case inForce:
		return s.Trial != nil && kind == state.Restart || d.retries(s)
	default:
		return stable == nil || change.Unproven || stable.ConfigVersion != run.ConfigVersion
	}
}
