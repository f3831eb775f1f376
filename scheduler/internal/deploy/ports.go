package deploy

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// servicePorts knows which service ports are taken. Several apps may name the same one.
type servicePorts struct {
	users map[int]int
	// lowest is a bound below which no port can be assigned.
	lowest int
	// floor is the least port that may be assigned at all.
	floor int
}

func (p *servicePorts) use(run *spec.Run, n int) {
	for _, port := range run.ServicePorts() {
		if p.users[port] += n; p.users[port] == 0 {
			delete(p.users, port)
			p.lowest = max(p.floor, min(p.lowest, port))
		}
	}
}

// assign fills in the runs' missing service ports with the lowest free ones. It takes none.
func (p *servicePorts) assign(runs []*spec.Run, limit int) error {
	for p.users[p.lowest] > 0 {
		p.lowest++
	}
	named := map[int]bool{}
	for _, run := range runs {
		for _, port := range run.ServicePorts() {
			named[port] = true
		}
	}
	next := p.lowest
	for r, run := range runs {
		ports := run.ServicePorts()
		for i := slices.Index(ports, 0); i >= 0; i = slices.Index(ports, 0) {
			for p.users[next] > 0 || named[next] {
				next++
			}
			if next > limit {
				return spec.Invalid("/servicePorts", "All service ports from %d to %d are taken; raise --local_port_max.", p.floor, limit)
			}
			ports[i] = next
			next++
		}
		runs[r] = run.WithServicePorts(ports)
	}
	return nil
}
