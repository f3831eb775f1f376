package deploy

import (
	"cmp"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file gives definitions their versions, stores them, and removes those that are no longer needed.

// stampRuns gives each changed run its versions, and drops those for which there is nothing to do.
func (d *draft) stampRuns() error {
	restart := map[string]bool{}
	for _, id := range d.Restart {
		// A secret's new value is no reason to run a job again.
		restart[id] = d.Secret == nil || !d.runs[id].Released()
	}
	for _, id := range sortedKeys(d.runs) {
		run, old := d.runs[id], d.step.State.Run(id)
		if run == nil {
			continue
		}
		if old != nil && d.reverts == nil {
			if err := spec.CheckUpdate(old, run, d.Force); err != nil {
				return err
			}
			if old.Resident() && !d.fleet.Fair() && !spec.SameSize(old, run) {
				return spec.Invalid("/", "cpus and mem cannot change for a service with persistent volumes.")
			}
		}
		switch {
		case d.reverts != nil:
			d.runs[id] = run.At(d.version, run.ConfigVersion, d.version)
			d.scaled[id] = old != nil && old.ConfigVersion == run.ConfigVersion && spec.OnlyScales(old, run)
		case restart[id]:
			d.runs[id] = run.At(d.version, d.version, d.version)
		case old == nil:
			d.runs[id] = run.At(d.version, cmp.Or(d.passedConfig(run), d.version), d.version)
		default:
			d.stampUpdate(old, run)
		}
	}
	return nil
}

func (d *draft) stampUpdate(old, run *spec.Run) {
	config, scaled, effective := old.ConfigVersion, d.version, d.config.Defaults.Apply(run)
	switch spec.Compare(old, effective) {
	case spec.Same:
		s := d.fleet.Service(run.ID)
		if d.runs[run.ID] = old; d.resumesJob(s) {
			return
		}
		if s.Deployment != "" || !d.converges(effective.At(old.Version, config, 0)) && (!d.applies() || !d.retries(s) || old.Instances == 0) {
			delete(d.runs, run.ID)
		}
		return
	case spec.Cosmetic:
		scaled = old.ScaledVersion
	case spec.Scale:
		d.scaled[run.ID] = spec.OnlyScales(old, run)
	case spec.Restart:
		config = cmp.Or(d.passedConfig(effective), d.fleet.RunningConfig(effective), d.version)
	}
	d.runs[run.ID] = run.At(d.version, config, scaled)
}

func (d *draft) applies() bool { return d.Intent == Apply || d.Intent == Return }

// converges reports whether the draft is to replace instances that an earlier rollout has left behind.
func (d *draft) converges(run *spec.Run) bool { return d.applies() && d.step.State.Stale(run) > 0 }

// retries reports whether an unproven target can be tried again without a rollout, because its instances are all there are.
func (d *draft) retries(s *instances.Service) bool {
	return s.Trial != nil && d.step.State.Progress(s.ID, s.TargetRun.ConfigVersion).Old == 0
}

// redefines reports whether the draft deletes the service or gives it a new version.
func (d *draft) redefines(id string) bool {
	return d.runs[id] == nil || d.runs[id].Version == d.version
}

// versionRecord returns what is stored for a new version. A scaling has no copy of the configuration.
func (d *draft) versionRecord(run *spec.Run) state.Record {
	if !d.scaled[run.ID] {
		return (*state.Definition)(run)
	}
	base := d.step.State.Run(run.ID).Version
	if earlier := d.step.State.Scaling(run.ID, base); earlier != nil {
		base = earlier.Base
	}
	return &state.Scaling{ID: run.ID, Version: run.Version, Base: base, Instances: run.Instances}
}

// PruneVersions removes the versions beyond the limit that nothing names. Scalings have a limit
// of their own. A deleted service keeps only what its instances name, unless it may yet be brought back.
func (p *Deployer) PruneVersions(id string) {
	records := p.step.State
	s := cmp.Or(records.Service(id), &state.Service{})
	restorable := s.Spec != 0 || p.history.active[id] > 0 || p.step.Now < p.history.restorable[id]
	left := map[bool]int{}
	if s.Spec != 0 {
		left[true], left[false] = max(1, p.config.MaxVersions), max(1, p.config.MaxVersions)
	}
	var launched map[spec.Version]bool
	bases := map[spec.Version]bool{}
	for _, run := range slices.Backward(slices.Collect(records.Versions(id))) {
		scaling := records.Scaling(id, run.Version)
		left[scaling != nil]--
		keep := left[scaling != nil] >= 0 || bases[run.Version] || run.Version == s.Target || restorable && p.history.pins[pin{id, run.Version}] > 0
		if !keep && launched == nil {
			launched = map[spec.Version]bool{}
			for instance := range records.Instances(id) {
				launched[instance.Version] = true
			}
		}
		switch keep = keep || launched[run.Version]; {
		case keep && scaling != nil:
			bases[scaling.Base] = true
		case keep:
		case scaling != nil:
			p.step.Remove(scaling)
		default:
			p.step.Remove((*state.Definition)(run))
		}
	}
	p.fleet.ForgetJob(spec.Owner(id))
}
