package v1

import (
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// ownAddress returns where an instance on a container network listens, and nothing for any other.
func ownAddress(launched *spec.Run, i *state.Instance) (address string, ports []int) {
	addresses, ports, _ := i.OwnAddresses(launched)
	if len(addresses) > 0 {
		address = addresses[0]
	}
	return address, ports
}
