package launch

import (
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// firstGeneratedPort is the first number given to a port that has neither a host port nor a number.
const firstGeneratedPort = 1025

// Site is where an instance is to run, and on which resources.
type Site struct {
	Agent *offers.Agent
	// Ports has the host port of each of the run's ports, or 0 where it takes none.
	Ports []int
	// Shares add up to the run's Need and its host ports.
	Shares []Share
	// Volumes has a share for each of the run's persistent volumes, in their order.
	Volumes []Share
	// Reserve says that the shares are not yet reserved and the volumes not yet created.
	Reserve bool
}

// Share is a part of an offered resource.
type Share struct {
	Resource *mesos.Resource
	Kind     offers.Kind
	// Amount is in thousandths. A share of kind Ports is one port, and Amount is its number.
	Amount int64
}

// instance is the launch being written.
type instance struct {
	Identity
	Site
	run        *spec.Run
	executorID string
	// inner has, for each port, the number that it has inside the container's network.
	inner []int
	// unspent is what is left of Shares for the tasks still to be written.
	unspent []Share

	lastContainer, lastTaskID string
}

func (in *instance) reset(run *spec.Run, id Identity, site Site) {
	*in = instance{Identity: id, Site: site, run: run, inner: in.inner[:0], unspent: append(in.unspent[:0], site.Shares...)}
	for i := range run.Ports {
		port := run.Ports[i].ContainerPort
		if port == 0 {
			port = site.Ports[i]
		}
		in.inner = append(in.inner, port)
	}
	if slices.Contains(in.inner, 0) {
		in.generatePorts()
	}
}

func (in *instance) generatePorts() {
	used := map[int]bool{}
	for i, port := range in.inner {
		used[port], used[in.Ports[i]] = true, true
	}
	next := firstGeneratedPort
	for i, port := range in.inner {
		if port != 0 {
			continue
		}
		for used[next] {
			next++
		}
		in.inner[i], used[next] = next, true
	}
}

func (in *instance) innerPort(i int) int { return in.inner[i] }

// effectivePort is the number by which others reach a port: on the host if it is there.
func (in *instance) effectivePort(i int) int {
	if in.Ports[i] != 0 {
		return in.Ports[i]
	}
	return in.inner[i]
}

func (in *instance) taskID(container string) string {
	if container != in.lastContainer {
		in.lastContainer, in.lastTaskID = container, spec.TaskID(in.InstanceID, container, in.Incarnation)
	}
	return in.lastTaskID
}
