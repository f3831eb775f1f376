package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// draft is a Deploy being worked out. Nothing changes until all of it has been checked.
type draft struct {
	*Core
	Deploy
	// reverts is the deployment that this one undoes, or nil.
	reverts *deployment
	version spec.Version
	// runs and groups hold what changes, by id; nil is a removal.
	runs   map[string]*spec.Run
	groups map[string]*state.Group
}

func (d Deploy) handle(c *Core) {
	reply, err := c.deploy(d, nil)
	reply.Err = err
	c.reply(reply)
}

func (c *Core) deploy(command Deploy, reverts *deployment) (Reply, error) {
	d := &draft{
		Core: c, Deploy: command, reverts: reverts,
		version: max(spec.Version(c.mem.Now), c.state.Group(spec.Root).Version+1),
		runs:    map[string]*spec.Run{}, groups: map[string]*state.Group{},
	}
	for _, stage := range []func() error{d.checkExpectations, d.gatherRemovals, d.gatherPuts, d.checkNames, d.checkVolumes, d.stampRuns, d.checkLocks} {
		if err := stage(); err != nil {
			return Reply{}, err
		}
	}
	record, err := d.plan()
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{Deployment: record}
	for _, run := range command.Put {
		reply.Runs = append(reply.Runs, d.run(run.ID))
	}
	if !command.DryRun {
		record.ID = uuid.UUID(c.newUUID()).String()
		d.commit(record)
	}
	return reply, nil
}

// run and group give the tree as it will be.
func (d *draft) run(id string) *spec.Run {
	if run, changed := d.runs[id]; changed {
		return run
	}
	return d.state.Run(id)
}

func (d *draft) group(id string) *state.Group {
	if group, changed := d.groups[id]; changed {
		return group
	}
	return d.state.Group(id)
}

func (d *draft) checkExpectations() error {
	for _, expected := range d.Expect {
		var version spec.Version
		if group := d.state.Group(expected.ID); expected.Group && group != nil {
			version = group.Version
		} else if s := d.services[expected.ID]; !expected.Group && s != nil {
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
		if d.state.Group(id) == nil {
			return notFound("group", id)
		}
		d.groups[id] = nil
		for group := range d.state.Groups(id) {
			d.groups[group.ID] = nil
		}
		for run := range d.state.Runs(id) {
			d.runs[run.ID] = nil
		}
	}
	for _, id := range d.Remove {
		if d.state.Run(id) == nil {
			return notFound("app", id)
		}
		d.runs[id] = nil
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
		runs[i] = run.KeepServicePorts(d.state.Run(run.ID))
	}
	if err := d.ports.assign(runs, d.config.MaxServicePort); err != nil {
		return err
	}
	for _, run := range runs {
		if d.runs[run.ID] != nil {
			return spec.Invalid("/id", "'%s' is defined twice.", run.ID)
		}
		d.runs[run.ID] = run
		d.ensureGroup(spec.Parent(run.ID))
	}
	for _, id := range d.Restart {
		if d.runs[id] = d.run(id); d.runs[id] == nil {
			return notFound("app", id)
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
		run, old := d.run(id), d.state.Run(id)
		if run != nil && (d.group(id) != nil || old != nil && (old.Pod == nil) != (run.Pod == nil)) {
			return fmt.Errorf("the id '%s' %w", id, ErrConflict)
		}
	}
	return nil
}

// checkVolumes keeps two apps from mounting an external volume that cannot be shared.
func (d *draft) checkVolumes() error {
	claimed := map[string]string{}
	for _, id := range sortedKeys(d.runs) {
		if d.runs[id] == nil {
			continue
		}
		for _, volume := range d.runs[id].ExclusiveVolumes() {
			other := claimed[volume]
			for _, user := range sortedKeys(d.volumes[volume]) {
				if _, changed := d.runs[user]; !changed {
					other = user
				}
			}
			if other != "" && other != id {
				return spec.Invalid("/container/volumes", "The external volume '%s' is already used by '%s'.", volume, other)
			}
			claimed[volume] = id
		}
	}
	return nil
}

// stampRuns gives each changed run its versions, and drops those that do not change.
func (d *draft) stampRuns() error {
	restart := map[string]bool{}
	for _, id := range d.Restart {
		restart[id] = true
	}
	for _, id := range sortedKeys(d.runs) {
		run, old := d.runs[id], d.state.Run(id)
		if run == nil {
			continue
		}
		if old != nil && d.reverts == nil {
			if err := spec.CheckUpdate(old, run, d.Force); err != nil {
				return err
			}
		}
		config, scaled := d.version, d.version
		switch {
		case d.reverts != nil:
			config = run.ConfigVersion
		case old == nil || restart[id]:
		default:
			switch spec.Compare(old, run) {
			case spec.Same:
				delete(d.runs, id)
				continue
			case spec.Cosmetic:
				config, scaled = old.ConfigVersion, old.ScaledVersion
			case spec.Scale:
				config = old.ConfigVersion
			case spec.Restart:
				config = cmp.Or(d.runningConfig(run), d.version)
			}
		}
		d.runs[id] = run.At(d.version, config, scaled)
	}
	return nil
}

// runningConfig returns the ConfigVersion of instances that already run this
// configuration, or 0. Going back to one in the middle of a rollout leaves them alone.
func (d *draft) runningConfig(run *spec.Run) (config spec.Version) {
	seen := map[spec.Version]bool{}
	for _, m := range d.membersOf(d.services[run.ID]) {
		if m.presence() == active && !seen[m.Config] {
			if seen[m.Config] = true; spec.Compare(m.run, run) != spec.Restart {
				config = max(config, m.Config)
			}
		}
	}
	return config
}

// lockers returns the deployments that hold what the draft changes.
func (d *draft) lockers() []string {
	ids := map[string]bool{}
	for id := range d.runs {
		if s := d.services[id]; s != nil && s.deployment != nil {
			ids[s.Deployment] = true
		}
	}
	return sortedKeys(ids)
}

func (d *draft) checkLocks() error {
	if d.DryRun || d.reverts != nil {
		return nil
	}
	lockers := d.lockers()
	if len(lockers) > 0 && !d.Force {
		return &LockedError{lockers}
	}
	if limit := d.config.MaxDeployments; limit > 0 && len(d.deployments)-len(lockers) >= limit {
		return fmt.Errorf("%w: the limit is %d", ErrTooManyDeployments, limit)
	}
	return nil
}

func (e EnforceRole) handle(c *Core) {
	old := c.state.Group(e.GroupID)
	if old == nil {
		c.reply(Reply{Err: notFound("group", e.GroupID)})
		return
	}
	group := *old
	group.EnforceRole = e.Enforce
	c.put(&group)
	// A rollback restores groups, and must not take this back with them.
	for _, id := range sortedKeys(c.deployments) {
		d := c.deployments[id]
		if at := slices.IndexFunc(d.Groups, func(g state.GroupChange) bool { return g.ID == e.GroupID && g.Before != nil }); at >= 0 {
			before := *d.Groups[at].Before
			before.EnforceRole = e.Enforce
			c.editDeployment(d, func(record *state.Deployment) {
				record.Groups = slices.Clone(record.Groups)
				record.Groups[at].Before = &before
			})
		}
	}
	for record := range c.state.Services(e.GroupID) {
		c.services[record.ID].templates = nil
	}
	c.reply(Reply{})
}
