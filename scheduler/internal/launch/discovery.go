package launch

import (
	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// discovery is a task's DiscoveryInfo, which Mesos-DNS and load balancers read.
type discovery struct {
	fixed []byte
	ports []advertised
}

// advertised is one protocol of one port, on the host or on one network.
type advertised struct {
	fixed []byte
	port  int // index into the run's ports
}

func (d *discovery) write(w *writer, in *instance) {
	defer w.close(w.open(taskDiscovery))
	w.raw(d.fixed)
	defer w.close(w.open(discoveryPorts))
	for _, a := range d.ports {
		start := w.open(portsPorts)
		w.number(portNumber, in.effectivePort(a.port))
		w.raw(a.fixed)
		w.close(start)
	}
}

func (t *Template) discovery(container int) discovery {
	d := discovery{fixed: marshal(&mesos.DiscoveryInfo{Visibility: mesos.FRAMEWORK, Name: new(hostname(t.run.ID))})}
	for i, port := range t.run.Ports {
		if port.Container != container {
			continue
		}
		for _, protocol := range port.Protocols {
			for _, labels := range t.scopes(port) {
				var w writer
				if port.Name != "" {
					w.text(portName, port.Name)
				}
				w.text(portProtocol, protocol)
				w.labels(portLabels, labels)
				d.ports = append(d.ports, advertised{fixed: w.buf, port: i})
			}
		}
	}
	return d
}

// scopes returns the port's labels for each place where it can be reached.
func (t *Template) scopes(port spec.Port) []map[string]string {
	switch {
	case t.run.HostNetwork():
		return []map[string]string{port.Labels}
	case port.WantsHostPort:
		return []map[string]string{merged(port.Labels, map[string]string{"network-scope": "host"})}
	}
	var scopes []map[string]string
	for _, network := range t.run.Networks() {
		if network.Mode == spec.ContainerMode && joins(port, network) {
			scopes = append(scopes, merged(port.Labels, map[string]string{"network-scope": "container", "network-name": network.Name}))
		}
	}
	return scopes
}
