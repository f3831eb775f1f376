package deploy

import (
	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// externalVolumes has the apps that name each external volume that cannot be shared.
type externalVolumes map[string]map[string]bool

func (v externalVolumes) use(run *spec.Run, takes bool) {
	for _, volume := range run.ExclusiveVolumes() {
		if v[volume] == nil {
			v[volume] = map[string]bool{}
		}
		if takes {
			v[volume][run.ID] = true
		} else if delete(v[volume], run.ID); len(v[volume]) == 0 {
			delete(v, volume)
		}
	}
}

// checkVolumes keeps two apps from mounting an external volume that cannot be shared,
// and a resident instance from being stopped where it cannot start again.
func (d *draft) checkVolumes() error {
	claimed := map[string]string{}
	for _, id := range sortedKeys(d.runs) {
		if d.runs[id] == nil {
			continue
		}
		if i := d.fleet.Strands(d.runs[id]); i != nil && !d.Force && d.reverts == nil {
			return spec.Invalid("/constraints", "rule out %s, where an instance of '%s' has its volumes and would stay stopped; use force=true to go ahead", i.Host, id)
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

// retains reports whether the draft deletes a service and keeps its persistent volumes.
func (d *draft) retains(id string) bool {
	return d.runs[id] == nil && d.fleet.Retains(d.named[id])
}

func (d *draft) stakes() (stakes []instances.Stake) {
	for _, id := range sortedKeys(d.runs) {
		stakes = append(stakes, d.fleet.Stakes(id, d.runs[id], d.retains(id))...)
	}
	return stakes
}
