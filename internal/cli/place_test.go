package cli

import (
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

func TestAnInstanceOnAContainerNetworkShowsItsOwnAddress(t *testing.T) {
	host, ports := placeOf(wire.Instance{Host: "a1", Ports: []int{0, 31000}, Address: "127.0.0.9", ContainerPorts: []int{80, 443}})
	if host != "127.0.0.9 (a1)" || ports != "80,443 (31000)" {
		t.Errorf("host %q, ports %q", host, ports)
	}
}
