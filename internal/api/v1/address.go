package v1

import (
	"cmp"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// ownAddress returns where an instance on a container network listens, and nothing for any other.
func ownAddress(launched *spec.Run, i *state.Instance) (address string, ports []int) {
	if launched.HostNetwork() || launched.Networks()[0].Mode != spec.ContainerMode {
		return "", nil
	}
	for p := range min(len(launched.Ports), len(i.Ports)) {
		ports = append(ports, cmp.Or(launched.Ports[p].ContainerPort, i.Ports[p]))
	}
	for _, task := range i.Tasks {
		if len(task.IPs) > 0 {
			return task.IPs[0], ports
		}
	}
	return "", ports
}
