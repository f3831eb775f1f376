package deploy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// draft is a Request being worked out. Nothing changes until all of it has been checked.
type draft struct {
	*Deployer
	Request
	// reverts is the deployment that this one undoes, or nil.
	reverts *deployment
	version spec.Version
	// runs and groups hold what changes, by id; nil is a removal.
	runs   map[string]*spec.Run
	groups map[string]*state.Group
	// scaled has the runs of which only the count changes, and named those that are deleted by their own id.
	scaled, named map[string]bool
	// put has the jobs that the request itself names.
	put map[string]bool
	// rescaled has those whose stable version is from before their latest scaling, which a rollback must not undo.
	rescaled map[string]bool
	// superseded are the deployments that it ends, by id. Their unfinished work is in runs, at its present version.
	superseded []*deployment
	lockedBy   []string
	// paused says that some of that work was paused.
	paused bool
}

// Deploy starts a deployment, or changes nothing and says why not.
func (p *Deployer) Deploy(request Request) (Result, error) { return p.deploy(request, nil) }

func (p *Deployer) deploy(request Request, reverts *deployment) (Result, error) {
	d := &draft{
		Deployer: p, Request: request, reverts: reverts,
		version: max(spec.Version(p.step.Now), p.step.State.Group(spec.Root).Version+1),
		runs:    map[string]*spec.Run{}, groups: map[string]*state.Group{}, scaled: map[string]bool{}, named: map[string]bool{}, rescaled: map[string]bool{},
		put: map[string]bool{},
	}
	for _, stage := range []func() error{d.checkExpectations, d.gatherRemovals, d.gatherPuts, d.checkNames, d.checkZones, d.checkVictims, d.checkVolumes, d.stampRuns, d.checkLocks, d.checkQuotas, d.carryOver} {
		if err := stage(); err != nil {
			return Result{}, err
		}
	}
	record, err := d.plan()
	if err != nil {
		return Result{}, err
	}
	result := Result{Deployment: record, Stakes: d.stakes(), LockedBy: d.lockedBy}
	for _, run := range request.Put {
		result.Runs = append(result.Runs, d.config.Defaults.Apply(d.run(run.ID)))
	}
	if request.DryRun {
		return result, nil
	}
	d.storeZones()
	if record.ID = uuid.UUID(p.step.NewUUID()).String(); d.changesNothing() {
		d.dismiss(record)
	} else {
		d.commit(record)
	}
	return result, nil
}

// run and group give the tree as it will be.
func (d *draft) run(id string) *spec.Run {
	if run, changed := d.runs[id]; changed {
		return run
	}
	return d.step.State.Run(id)
}

func (d *draft) group(id string) *state.Group {
	if group, changed := d.groups[id]; changed {
		return group
	}
	return d.step.State.Group(id)
}

func (d *draft) checkExpectations() error {
	for _, expected := range d.Expect {
		var version spec.Version
		if group := d.step.State.Group(expected.ID); expected.Group && group != nil {
			version = group.Version
		} else if s := d.fleet.Service(expected.ID); !expected.Group && s != nil {
			version = s.Spec
		}
		if version != expected.Version {
			return fmt.Errorf("'%s' has %w", expected.ID, ErrStale)
		}
	}
	return nil
}

func (d *draft) gatherRemovals() error {
	for _, id := range d.RemoveGroups {
		if d.step.State.Group(id) == nil {
			return NotFound("group", id)
		}
		d.groups[id] = nil
		for group := range d.step.State.Groups(id) {
			d.groups[group.ID] = nil
		}
		for run := range d.step.State.Runs(id) {
			d.runs[run.ID] = nil
		}
	}
	for _, id := range slices.Concat(d.Remove, d.Omit) {
		if d.step.State.Run(id) == nil {
			return NotFound("app", id)
		}
		d.runs[id] = nil
	}
	for _, id := range d.Remove {
		d.named[id] = true
	}
	return nil
}

func (d *draft) gatherPuts() error {
	for _, group := range d.PutGroups {
		d.groups[group.ID] = &group
	}
	for _, group := range d.PutGroups {
		d.ensureGroup(spec.Parent(group.ID))
	}
	d.ensureGroup(spec.Root)

	runs := slices.Clone(d.Put)
	for i, run := range runs {
		runs[i] = run.KeepServicePorts(d.step.State.Run(run.ID))
	}
	if err := d.ports.assign(runs, d.config.MaxServicePort); err != nil {
		return err
	}
	for _, run := range runs {
		if d.runs[run.ID] != nil {
			return spec.Invalid("/id", "'%s' is defined twice.", run.ID)
		}
		if d.runs[run.ID] = run; run.Ext.IsJob {
			d.put[run.ID] = true
		}
		d.ensureGroup(spec.Parent(run.ID))
	}
	for _, id := range d.Restart {
		if d.runs[id] = d.run(id); d.runs[id] == nil {
			return NotFound("app", id)
		}
	}
	return nil
}

// ensureGroup creates a group and its ancestors, as far as they are missing.
func (d *draft) ensureGroup(id string) {
	for ; d.group(id) == nil; id = spec.Parent(id) {
		d.groups[id] = &state.Group{ID: id, EnforceRole: d.config.EnforceNewGroups && id != spec.Root && spec.Parent(id) == spec.Root}
	}
}

// checkNames holds apps, pods and groups to one namespace.
func (d *draft) checkNames() error {
	for _, id := range slices.Concat(sortedKeys(d.runs), sortedKeys(d.groups)) {
		run, old := d.run(id), d.step.State.Run(id)
		if run != nil && (d.group(id) != nil || old != nil && (old.Pod == nil) != (run.Pod == nil)) {
			return fmt.Errorf("the id '%s' %w", id, ErrConflict)
		}
	}
	return nil
}

func sortedKeys[V any](table map[string]V) []string { return slices.Sorted(maps.Keys(table)) }
