package probe

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

var errNoIP = errors.New("the task has no IP address")

// target is all that one probe needs.
type target struct {
	protocol, address, path string
	// err says why there is no address. Every probe then fails with it.
	err       error
	timeout   time.Duration
	ignore1xx bool
	// ready is nil unless this is a readiness check.
	ready *spec.ReadinessCheck
}

func (t *target) url() string {
	return strings.ToLower(t.protocol) + "://" + t.address + "/" + strings.ReplaceAll(strings.TrimPrefix(t.path, "/"), " ", "%20")
}

func (t *target) accepts(status int) bool {
	if t.ready != nil {
		return slices.Contains(t.ready.HTTPStatusCodesForReady, status)
	}
	return status >= 200 && status < 400
}

func (t *target) keepsResponse() bool { return t.ready != nil && t.ready.PreserveLastResponse }

func healthTarget(run *spec.Run, i *state.Instance, check *spec.HealthCheck) target {
	t := target{protocol: check.Protocol, path: check.Path, timeout: seconds(check.TimeoutSeconds), ignore1xx: check.IgnoreHTTP1xx}
	if check.Port != nil {
		t.address, t.err = ownAddress(run, i, *check.Port)
		return t
	}
	index := *cmp.Or(check.PortIndex, new(0))
	t.address, t.err = portAddress(run, i, index)
	// Marathon probes a container's own address at the host port, which works
	// if both ports are the same, even on a network that maps no ports.
	if t.err == nil && i.Ports[index] != 0 && i.Ports[index] == cmp.Or(run.Ports[index].ContainerPort, i.Ports[index]) {
		if address, err := ownAddress(run, i, i.Ports[index]); err == nil {
			t.address = address
		}
	}
	return t
}

func readinessTarget(run *spec.Run, i *state.Instance) target {
	check := run.Readiness
	t := target{protocol: check.Protocol, path: check.Path, timeout: seconds(check.TimeoutSeconds), ready: check}
	t.address, t.err = portAddress(run, i, run.PortIndex(check.PortName))
	return t
}

// portAddress is where a declared port is served: on the agent if it has a host port.
func portAddress(run *spec.Run, i *state.Instance, index int) (string, error) {
	if index < 0 || index >= min(len(run.Ports), len(i.Ports)) {
		return "", fmt.Errorf("the task has no port with index %d", index)
	}
	if port := i.Ports[index]; port != 0 {
		return net.JoinHostPort(i.Host, strconv.Itoa(port)), nil
	}
	return ownAddress(run, i, run.Ports[index].ContainerPort)
}

// ownAddress is a port at the task's IP address on a container network, and otherwise on its agent.
func ownAddress(run *spec.Run, i *state.Instance, port int) (string, error) {
	host := i.Host
	if networks := run.Networks(); len(networks) > 0 && networks[0].Mode == spec.ContainerMode {
		if len(i.Tasks[0].IPs) == 0 {
			return "", errNoIP
		}
		host = i.Tasks[0].IPs[0]
	}
	return net.JoinHostPort(host, strconv.Itoa(port)), nil
}
