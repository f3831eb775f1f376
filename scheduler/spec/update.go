package spec

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// CheckUpdate refuses a change that existing instances cannot follow, and an
// instance count that the definition rules out, so call it for scaling too.
// force permits a resident run's role to change. Assign service ports first.
// Errors are *Error.
func CheckUpdate(old, next *Run, force bool) error {
	refusal := &Error{Status: http.StatusUnprocessableEntity, Message: NotValid}
	for _, fault := range next.InstanceCountFaults() {
		refusal.Add("/instances", fault)
	}
	switch {
	case (old.App == nil) != (next.App == nil):
		refusal.Add("/id", "an app and a pod cannot replace one another; delete the old one first")
	case old.Resident() || next.Resident():
		checkResidentUpdate(refusal, old, next)
		if old.Role != next.Role && !force {
			refusal.Add("/role", fmt.Sprintf("existing reservations would stay with role %s, and only new instances get %s; use force=true to go ahead", old.Role, next.Role))
		}
	}
	if refusal.Details == nil {
		return nil
	}
	return refusal
}

// SingleInstanceLabel, set to "true", limits an app to one instance at any moment.
const SingleInstanceLabel = "MARATHON_SINGLE_INSTANCE_APP"

// InstanceCountFaults says why the rest of the definition rules out its instance
// count, if it does.
func (r *Run) InstanceCountFaults() (faults []string) {
	if r.Instances < 0 || r.Instances > MaxInstances {
		faults = append(faults, fmt.Sprintf("must be from 0 to %d", MaxInstances))
	}
	if r.App == nil || r.Instances <= 1 && !r.Ext.Daemon {
		return faults
	}
	if r.Labels[SingleInstanceLabel] == "true" {
		faults = append(faults, "must be at most 1, and not a daemon, under "+SingleInstanceLabel)
	}
	if r.App.UsesDVDI() || r.ExclusiveVolumes() != nil {
		faults = append(faults, "must be at most 1, and not a daemon, with an external volume that one task holds")
	}
	return faults
}

// SameReservation reports whether next can be launched on a reservation that was made for old, once that is resized.
func SameReservation(old, next *Run) bool {
	var refusal Error
	checkResidentUpdate(&refusal, old, next)
	return refusal.Details == nil && (old.App == nil) == (next.App == nil)
}

// SameSize reports whether both need the same cpus and memory, which are all that a reservation can change in.
func SameSize(a, b *Run) bool { return a.Need.CPUs == b.Need.CPUs && a.Need.Mem == b.Need.Mem }

// checkResidentUpdate holds still whatever the reservations were made for.
func checkResidentUpdate(refusal *Error, old, next *Run) {
	const frozen = "cannot change for a service with persistent volumes; create a new one"
	require := func(kept bool, path, text string) {
		if !kept {
			refusal.Add(path, text)
		}
	}
	require(sameSet(old.volumeKeys(), next.volumeKeys()), "/", "persistent volumes cannot be added, changed or removed; create a new service")
	require(old.Need.Disk == next.Need.Disk, "/disk", frozen)
	require(old.Need.GPUs == next.Need.GPUs, "/gpus", frozen)
	require(old.App == nil || old.App.RequirePorts == next.App.RequirePorts, "/requirePorts", frozen)
	require(sameSet(old.hostPorts(), next.hostPorts()), "/", "host ports "+frozen)
}

// volumeKeys returns the persistent volumes with their constraints in one order.
func (r *Run) volumeKeys() []PersistentVolume {
	volumes := slices.Clone(r.Volumes)
	for i, v := range volumes {
		volumes[i].Constraints = slices.SortedFunc(slices.Values(v.Constraints), func(a, b Constraint) int {
			return strings.Compare(a.String(), b.String())
		})
	}
	return volumes
}

func (r *Run) hostPorts() []int {
	var ports []int
	for _, p := range r.Ports {
		if p.WantsHostPort {
			ports = append(ports, p.HostPort)
		}
	}
	return ports
}
