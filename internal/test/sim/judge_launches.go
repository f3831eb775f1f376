package sim

import (
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// launched judges a new life of an instance. Its former record may be nil.
func (j *judge) launched(former, i *state.Instance) {
	service, run := j.records.Service(i.RunID), j.records.RunAt(i.RunID, i.Version)
	d := j.records.Deployment(service.Deployment)
	target, stable := j.run(service, service.Target), j.run(service, change(d, i.RunID).Stable)
	j.expectNews(i)
	j.w.contest.launched(i.RunID)
	// An instance whose reservation has yet to grow goes on as it was.
	asItWas := former != nil && former.Reservation != nil && former.Reservation.Growing && former.Version == i.Version
	if target == nil || run.Version != target.Version && (stable == nil || run.Version != stable.Version) && !asItWas {
		j.w.fail(Deployments, "%s was launched at %s, which is not in force", i.ID, i.Version)
		return
	}
	reused := former != nil && former.Reservation != nil
	if reused && (former.Host != i.Host || !slices.Equal(former.Reservation.Volumes, i.Reservation.Volumes)) {
		j.w.fail(Volumes, "%s was relaunched away from its volumes", i.ID)
	}
	if j.records.Drain(i.Host) != nil && !reused && !run.Ext.Daemon {
		j.w.fail(Constraints, "%s was launched on a drained host", i.ID)
	}
	if former != nil && former.Wiped {
		j.w.fail(TaskIDs, "%s was wiped, and its id was used again", i.ID)
	}
	if j.count(i.RunID, func(other *state.Instance) bool {
		return other.Index == i.Index && present(other) && other.Kill != nil && other.Kill.Reason == state.Requested && !other.Retired && !other.Wiped
	}) > 0 && j.count(i.RunID, func(other *state.Instance) bool {
		return other.Index == i.Index && other.Evacuating && other.Kill == nil // the launch is this one's successor
	}) == 0 {
		j.w.fail(Capacity, "%s started before the task that a user had killed in its place had ended", i.ID)
	}
	if !suits(run, j.w.mesos.host(i.Host)) {
		j.w.fail(Constraints, "%s was placed on %s, which does not match", i.ID, i.Host)
	}
	if reused {
		j.w.tally["relaunch on a volume"]++
		j.w.tally["resized"] += one(j.records.RunAt(i.RunID, former.Version).Need != run.Need)
	} else {
		j.keepSpread(j.run(service, i.Version), i)
		j.keepRetained(target, i)
	}
	if i.Part != nil {
		return
	}
	if target.Ext.Daemon {
		j.w.tally["daemon launch"]++
		return
	}
	j.keepCeiling(service, target, stable, d != nil && d.Paused)
	if run.Version == target.Version && rolling(service) && stable != nil && stable.ConfigVersion != target.ConfigVersion {
		j.keepHold(d, target, i)
	}
}

func (j *judge) keepCeiling(service *state.Service, target, stable *spec.Run, paused bool) {
	n := target.Instances
	if paused && stable != nil && service.Action != state.NoAction {
		n = max(n, stable.Instances)
	}
	// What a scale-down is killing counts only in a rollout, or for an app that must never overlap.
	strict := rolling(service) || target.Upgrade.MaximumOverCapacity == 0
	alive := j.count(target.ID, func(i *state.Instance) bool { return present(i) && (strict || !i.Retired) })
	if _, ceiling := bounds(target, n); alive > ceiling {
		j.w.fail(Capacity, "%s has %d instances alive, and the ceiling is %d", target.ID, alive, ceiling)
	}
	if places := j.filledSlots(target.ID, func(i *state.Instance) bool { return present(i) && !dying(i) }); places > n {
		j.w.fail(Capacity, "%s fills %d places, and has only %d", target.ID, places, n)
	}
}

// keepHold judges a launch of the new version while there is an old one to fall back on.
func (j *judge) keepHold(d *state.Deployment, target *spec.Run, launched *state.Instance) {
	if d.Paused || j.records.Service(target.ID).Interrupted {
		j.w.fail(Deployments, "%s was launched by a paused rollout", launched.ID)
	}
	limit := target.Ext.Canary.Of(target.Instances)
	if limit == 0 || limit == target.Instances || d.Promoted || d.Reverts != "" || d.Returns || change(d, target.ID).Promoted {
		return
	}
	j.w.tally["canary launch"]++
	if n := j.filledSlots(target.ID, func(i *state.Instance) bool {
		return i.Config == target.ConfigVersion && present(i) && !dying(i) && i.Condemned == 0 && !i.Evacuating
	}); n > limit {
		j.w.fail(Deployments, "%s has %d canaries, and may have %d", target.ID, n, limit)
	}
}

func dying(i *state.Instance) bool { return i.Kill != nil || i.Condition() == mesos.TASK_KILLING }

// suits judges the constraints that do not count instances. The workload's patterns are plain words.
func suits(run *spec.Run, h *host) bool {
	return !slices.ContainsFunc(run.Constraints, func(c spec.Constraint) bool {
		return c.Operator == spec.Is && h.rack != c.Value || c.Operator == spec.Unlike && h.rack == c.Value
	})
}

// dependsOnOthers reports whether instances on other hosts can keep the run off a host.
func dependsOnOthers(run *spec.Run) bool {
	return slices.ContainsFunc(run.Constraints, func(c spec.Constraint) bool {
		return c.Operator == spec.MaxPer || c.Operator == spec.GroupBy || c.Operator == spec.Cluster
	})
}

// keepSpread judges the constraints that count the other instances of the same configuration.
func (j *judge) keepSpread(run *spec.Run, placed *state.Instance) {
	if len(run.Constraints) == 0 && !run.Ext.Daemon {
		return
	}
	rack := j.w.mesos.host(placed.Host).rack
	var onAgent, onHost, inRack, elsewhere int
	for i := range j.records.Instances(run.ID) {
		keepsPlace := present(i)
		if i.Reserved() {
			keepsPlace = i.Reservation.Confirmed || !i.Retired
		}
		if i.ID == placed.ID || i.Config != placed.Config || !keepsPlace {
			continue
		}
		onAgent += one(i.AgentID == placed.AgentID)
		onHost += one(i.Host == placed.Host)
		inRack += one(j.w.mesos.host(i.Host).rack == rack)
		elsewhere += one(j.w.mesos.host(i.Host).rack != rack)
	}
	if run.Ext.Daemon && onAgent > 0 {
		j.w.fail(Constraints, "%s is the daemon's second instance on %s", placed.ID, placed.Host)
	}
	for _, c := range run.Constraints {
		if c.Operator == spec.Unique && onHost > 0 || c.Operator == spec.MaxPer && inRack >= c.N ||
			c.Operator == spec.GroupBy && inRack > elsewhere && (run.Ext.Daemon || inRack >= (run.Instances+1)/2) || c.Operator == spec.Cluster && inRack == 0 && elsewhere > 0 {
			j.w.fail(Constraints, "%s on %s breaks %s: %d others are on its host, %d in its rack and %d elsewhere",
				placed.ID, placed.Host, c.Operator, onHost, inRack, elsewhere)
		}
	}
}

func one(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
