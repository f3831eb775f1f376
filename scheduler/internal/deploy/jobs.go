package deploy

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file decides which changes run a job. A job is done with a configuration once that has
// succeeded, so a change that must not run it again gives it that configuration's ConfigVersion.

// passedConfig returns the ConfigVersion under which a job that is being put has succeeded already, or 0.
// That holds for a stored version that is brought back, and for whatever the job last succeeded with.
func (d *draft) passedConfig(run *spec.Run) spec.Version {
	records := d.step.State
	job := records.Job(run.ID)
	if job == nil || len(job.Passed) == 0 || !run.Ext.IsJob {
		return 0
	}
	for stored := range records.Versions(run.ID) {
		returns := stored.ConfigVersion == run.ConfigVersion && slices.Contains(job.Passed, run.ConfigVersion)
		last := stored.ConfigVersion == job.Passed[len(job.Passed)-1] && records.Run(run.ID) != nil
		if (returns || last) && spec.Compare(stored, run) != spec.Restart {
			return stored.ConfigVersion
		}
	}
	return 0
}

// resumesJob reports whether the draft applies a job unchanged that has yet to succeed, and no deployment is seeing to that.
func (d *draft) resumesJob(s *instances.Service) bool {
	standing := d.step.State.Standing(s.ID)
	return d.applies() && (standing == state.Blocked || standing != state.Clear && s.Deployment == "")
}

// planJob says whether the change waits for a job to succeed, and whether one that has failed gets another run.
func (d *draft) planJob(change *state.RunChange, run *spec.Run) {
	records := d.step.State
	if stable := records.RunAt(run.ID, change.Stable); stable.Released() {
		change.Unproven = !records.Passed(run.ID, stable.ConfigVersion)
	}
	if !run.Ext.IsJob {
		return
	}
	change.Prove = false
	if !run.Released() || run.Instances == 0 || d.reverts != nil || records.Passed(run.ID, run.ConfigVersion) {
		return
	}
	old, locker := records.Run(run.ID), d.locker(run.ID)
	asked := d.applies() && d.put[run.ID]
	anew := !old.Released() || old.ConfigVersion != run.ConfigVersion || old.Instances == 0
	change.Completes = asked || anew || locker != nil && locker.Change(run.ID).Completes
	standing := records.Standing(run.ID)
	change.Reruns = old != nil && old.ConfigVersion != run.ConfigVersion || anew && standing != state.Doubtful || asked && standing == state.Blocked
}

// checkZones refuses a schedule whose time zone is neither stored nor part of the request.
func (d *draft) checkZones() error {
	for _, run := range d.Put {
		name := run.Ext.Job.Zone
		if name != "" && d.step.State.Zone(name) == nil && !slices.ContainsFunc(d.Zones, func(z spec.Zone) bool { return z.Name == name }) {
			return spec.Invalid("/labels/"+spec.ZoneLabel, "the rules of '%s' are not known", name)
		}
	}
	return nil
}

// storeZones keeps the latest rules, even where no definition changes.
func (d *draft) storeZones() {
	for _, zone := range d.Zones {
		if old := d.step.State.Zone(zone.Name); old == nil || !slices.Equal(old.Shifts, zone.Shifts) {
			d.step.Put((*state.Zone)(&zone))
			d.fleet.TouchJobs()
		}
	}
}
