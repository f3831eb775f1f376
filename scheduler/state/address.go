package state

import (
	"cmp"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// OwnAddresses returns where the instance listens, if the version that it was launched from is on a container network.
func (i *Instance) OwnAddresses(launched *spec.Run) (addresses []string, ports []int, own bool) {
	if launched.HostNetwork() || launched.Networks()[0].Mode != spec.ContainerMode {
		return nil, nil, false
	}
	for p := range min(len(launched.Ports), len(i.Ports)) {
		ports = append(ports, cmp.Or(launched.Ports[p].ContainerPort, i.Ports[p]))
	}
	for _, task := range i.Tasks {
		if len(task.IPs) > 0 {
			return task.IPs, ports, true
		}
	}
	return nil, ports, true
}
