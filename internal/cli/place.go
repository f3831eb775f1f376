package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

// placeOf gives an instance on a container network its own address and ports, with the agent's in brackets.
func placeOf(i wire.Instance) (host, ports string) {
	if host = i.Host; i.Address != "" {
		host = fmt.Sprintf("%s (%s)", i.Address, i.Host)
	}
	list := make([]string, len(i.Ports))
	for p, hostPort := range i.Ports {
		switch {
		case p >= len(i.ContainerPorts):
			list[p] = strconv.Itoa(hostPort)
		case hostPort == 0:
			list[p] = strconv.Itoa(i.ContainerPorts[p])
		default:
			list[p] = fmt.Sprintf("%d (%d)", i.ContainerPorts[p], hostPort)
		}
	}
	return host, strings.Join(list, ",")
}
