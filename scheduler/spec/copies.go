package spec

import (
	"maps"
	"slices"
)

// fork copies the run and the top level of its definition. All else is shared.
func (r *Run) fork() *Run {
	c := *r
	if r.App != nil {
		c.App = new(*r.App)
	} else {
		c.Pod = new(*r.Pod)
	}
	return &c
}

// At returns a copy with these versions, which its App or Pod also shows.
func (r *Run) At(version, config, scaled Version) *Run {
	c := r.fork()
	c.setVersions(version, config, scaled)
	return c
}

func (r *Run) setVersions(version, config, scaled Version) {
	r.Version, r.ConfigVersion, r.ScaledVersion = version, config, scaled
	if r.App != nil {
		r.App.Version, r.App.VersionInfo = version, VersionInfo{LastScalingAt: scaled, LastConfigChangeAt: config}
	} else {
		r.Pod.Version = version
	}
}

// Sharing returns an equal run that shares with an earlier version, which may be nil, the variables
// and labels that have not changed. A history then takes little more memory than one version.
func (r *Run) Sharing(earlier *Run) *Run {
	if r.App == nil || earlier == nil || earlier.App == nil || len(r.App.Env)+len(r.Labels) == 0 {
		return r
	}
	c := r.fork()
	c.App.Env, c.App.Labels = shared(r.App.Env, earlier.App.Env), shared(r.App.Labels, earlier.App.Labels)
	c.Labels = c.App.Labels
	return c
}

// shared returns entries, or an equal map that has earlier's strings where it can.
func shared[V comparable](entries, earlier map[string]V) map[string]V {
	switch {
	case len(entries) == 0:
		return entries
	case maps.Equal(entries, earlier):
		return earlier
	}
	mixed := make(map[string]V, len(entries))
	for key, value := range earlier {
		if now, has := entries[key]; has && now == value {
			mixed[key] = value
		}
	}
	maps.Copy(mixed, without(entries, mixed))
	return mixed
}

// Scaled returns a copy with n instances and the same versions.
func (r *Run) Scaled(n int) *Run {
	c := r.fork()
	c.Instances = n
	if c.App != nil {
		c.App.Instances = n
	} else {
		c.Pod.Scaling.Instances = n
	}
	return c
}

// ServicePorts returns one service port for each of an app's Ports, 0 where
// none is assigned yet. Pods have none.
func (r *Run) ServicePorts() []int {
	if r.App == nil {
		return nil
	}
	ports := make([]int, len(r.Ports))
	for i, port := range r.Ports {
		ports[i] = port.ServicePort
	}
	return ports
}

// WithServicePorts returns a copy with these service ports, which must be as
// many as ServicePorts returns.
func (r *Run) WithServicePorts(ports []int) *Run {
	if slices.Equal(ports, r.ServicePorts()) {
		return r
	}
	c := r.fork()
	app := c.App
	app.PortDefinitions = slices.Clone(app.PortDefinitions)
	for i := range app.PortDefinitions {
		app.PortDefinitions[i].Port = ports[i]
	}
	if app.Container != nil {
		app.Container = new(*app.Container)
		app.Container.PortMappings = slices.Clone(app.Container.PortMappings)
		for i := range app.Container.PortMappings {
			app.Container.PortMappings[i].ServicePort = ports[len(app.PortDefinitions)+i]
		}
	}
	c.Ports = app.Ports()
	return c
}

// KeepServicePorts returns a copy whose unassigned service ports are filled
// from those that old had and r does not name: by port name first, then in
// order. Ports that remain 0 need a new number. old may be nil.
func (r *Run) KeepServicePorts(old *Run) *Run {
	ports := r.ServicePorts()
	if old == nil || !slices.Contains(ports, 0) {
		return r
	}
	taken := map[int]bool{0: true}
	for _, port := range ports {
		taken[port] = true
	}
	named := map[string]int{}
	for _, port := range old.Ports {
		if port.Name != "" {
			named[port.Name] = port.ServicePort
		}
	}
	for i := range ports {
		if port := named[r.Ports[i].Name]; ports[i] == 0 && !taken[port] {
			ports[i], taken[port] = port, true
		}
	}
	spare := slices.DeleteFunc(old.ServicePorts(), func(port int) bool { return taken[port] })
	for i := range ports {
		if ports[i] == 0 && len(spare) > 0 {
			ports[i], spare = spare[0], spare[1:]
		}
	}
	return r.WithServicePorts(ports)
}
