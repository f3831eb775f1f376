package marathon

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Normal form has one spelling for each meaning, because any difference between
// two definitions restarts tasks.

const (
	defaultPortName     = "default"
	defaultDelaySeconds = 15
)

func (o Options) normalizeApp(at *site, app, base *spec.App) {
	app.Networks = o.normalizeNetworks(app.Networks)
	if spec.OnHostNetwork(app.Networks) {
		if len(app.PortMappings()) > 0 && spec.OnHostNetwork(base.Networks) {
			at.field("container").field("portMappings").ignore("host networking uses portDefinitions")
		}
		useHostPorts(app)
	} else {
		useMappedPorts(app)
	}
	if app.Container != nil {
		normalizeContainer(app.Container)
	}
	app.Labels = orEmptyMap(app.Labels)
	app.ResourceLimits = orNil(app.ResourceLimits)
	app.Constraints = normalizeConstraints(app.Constraints)
	for i := range app.HealthChecks {
		normalizeHealthCheck(&app.HealthChecks[i])
	}
	app.HealthChecks = withoutRepeats(app.HealthChecks)
	for i := range app.ReadinessChecks {
		if check := &app.ReadinessChecks[i]; check.HTTPStatusCodesForReady == nil {
			check.HTTPStatusCodesForReady = []int{200}
		}
	}
	if app.Check != nil {
		if target := checkTarget(app.Check.HTTP, app.Check.TCP); target != nil {
			target.Port, target.PortIndex = portOrIndex(target.Port, target.PortIndex)
		}
	}

	resident := app.Resident()
	external := slices.ContainsFunc(app.Volumes(), func(v spec.Volume) bool { return v.External != nil })
	app.UpgradeStrategy = cmp.Or(app.UpgradeStrategy, defaultUpgrade(resident || external))
	app.UnreachableStrategy = defaultUnreachable(app.UnreachableStrategy, resident, app.Labels, base.Labels)
	app.Residency = cmp.Or(app.Residency, &spec.Residency{RelaunchEscalationTimeoutSeconds: 3600, TaskLostBehavior: "WAIT_FOREVER"})
	if !resident {
		app.Residency = nil
	}
}

func defaultUpgrade(holdsVolumes bool) *spec.Upgrade {
	if holdsVolumes {
		return &spec.Upgrade{MinimumHealthCapacity: 0.5}
	}
	return &spec.Upgrade{MinimumHealthCapacity: 1, MaximumOverCapacity: 1}
}

func (o Options) normalizeNetworks(networks []spec.Network) []spec.Network {
	if len(networks) == 0 {
		return []spec.Network{{Mode: spec.HostMode}}
	}
	for i := range networks {
		if n := &networks[i]; n.Mode == spec.ContainerMode && n.Name == "" {
			n.Name = o.DefaultNetwork
		}
	}
	return networks
}

func useHostPorts(a *spec.App) {
	if a.Container != nil {
		a.Container.PortMappings = nil
	}
	if a.PortDefinitions == nil {
		a.PortDefinitions = []spec.PortDefinition{{Name: defaultPortName, Protocol: "tcp"}}
	}
	for i := range a.PortDefinitions {
		normalizeProtocol(&a.PortDefinitions[i].Protocol)
	}
}

// useMappedPorts leaves at least as many mappings as there were port definitions.
func useMappedPorts(a *spec.App) {
	a.Container = cmp.Or(a.Container, &spec.Container{Type: spec.MesosEngine})
	mappings := a.Container.PortMappings
	if mappings == nil {
		mappings = []spec.PortMapping{{Name: defaultPortName, Protocol: "tcp"}}
	}
	for len(mappings) < len(a.PortDefinitions) {
		mappings = append(mappings, spec.PortMapping{Protocol: "tcp"})
	}
	for i := range mappings {
		m := &mappings[i]
		m.Labels = orEmptyMap(m.Labels)
		normalizeProtocol(&m.Protocol)
		if m.HostPort == nil && a.Networks[0].Mode == spec.BridgeMode {
			m.HostPort = new(0)
		}
	}
	a.Container.PortMappings, a.PortDefinitions, a.RequirePorts = mappings, nil, false
}

func normalizeProtocol(protocol *string) {
	if *protocol == "tcp,udp" {
		*protocol = "udp,tcp"
	}
}

func normalizeContainer(c *spec.Container) {
	c.Volumes, c.LinuxInfo = List(c.Volumes), orNil(c.LinuxInfo)
	if c.Docker != nil {
		c.Docker.Parameters = List(c.Docker.Parameters)
	}
	for i := range c.Volumes {
		v := &c.Volumes[i]
		normalizePersistent(v.Persistent)
		if v.Secret != "" {
			v.Mode = ""
		}
	}
}

func normalizePersistent(p *spec.Persistent) {
	if p == nil {
		return
	}
	if p.Type == "" && p.ProfileName != "" {
		p.Type = spec.MountDisk
	}
	p.Type, p.Constraints = cmp.Or(p.Type, spec.RootDisk), List(normalizeConstraints(p.Constraints))
}

func normalizeConstraints(constraints [][]string) [][]string {
	for i, parts := range constraints {
		if len(parts) > 1 {
			parts[1] = strings.ToUpper(parts[1])
		}
		if len(parts) == 3 && parts[2] == "" {
			constraints[i] = parts[:2]
		}
	}
	return withoutRepeats(constraints)
}

// normalizeHealthCheck clears the fields that the check's protocol does not use.
func normalizeHealthCheck(h *spec.HealthCheck) {
	h.Port, h.PortIndex = portOrIndex(h.Port, h.PortIndex)
	switch h.Protocol {
	case spec.Command:
		h.Port, h.PortIndex, h.Path = nil, nil, ""
	case spec.TCP, spec.MesosTCP:
		h.Path = ""
	}
	if !h.MesosRun() {
		h.DelaySeconds = defaultDelaySeconds
	}
	h.IgnoreHTTP1xx = h.IgnoreHTTP1xx && (h.Protocol == spec.HTTP || h.Protocol == spec.HTTPS)
}

// portOrIndex leaves exactly one set. A port wins, as it does in Marathon.
func portOrIndex(port, index *int) (*int, *int) {
	if port != nil && *port != 0 {
		return port, nil
	}
	return nil, cmp.Or(index, new(0))
}

// checkTarget returns the port that a check connects to, or nil for a command.
func checkTarget(http *spec.HTTPCheck, tcp *spec.TCPCheck) *spec.TCPCheck {
	if http != nil {
		return &http.TCPCheck
	}
	return tcp
}

func (o Options) normalizePod(at *site, pod *spec.Pod) {
	unsaid := len(pod.Networks) == 0
	pod.Networks, pod.LinuxInfo = o.normalizeNetworks(pod.Networks), orNil(pod.LinuxInfo)
	if unsaid && o.keepsContainerPorts(pod) {
		pod.Networks, unsaid = []spec.Network{}, false
	}
	for i := range pod.Containers {
		c := &pod.Containers[i]
		c.ResourceLimits, c.LinuxInfo, c.Lifecycle = orNil(c.ResourceLimits), orNil(c.LinuxInfo), orNil(c.Lifecycle)
		for j := range c.Endpoints {
			e := &c.Endpoints[j]
			if e.HostPort == nil && networkMode(pod) != spec.ContainerMode {
				e.HostPort = new(0)
			}
			// Marathon refuses a containerPort only where host mode is spelt out.
			if unsaid && e.ContainerPort != 0 {
				at.field("containers").item(i).field("endpoints").item(j).field("containerPort").ignore("host networking uses hostPort")
				e.ContainerPort = 0
			}
		}
	}
	for _, v := range pod.Volumes {
		normalizePersistent(v.Persistent)
	}
	s, resident := &pod.Scheduling, pod.Resident()
	s.Upgrade = cmp.Or(s.Upgrade, defaultUpgrade(resident))
	s.UnreachableStrategy = defaultUnreachable(s.UnreachableStrategy, resident, pod.Labels, nil)
	s.Placement = spec.PodPlacement{Constraints: nilIfEmpty(withoutRepeats(s.Placement.Constraints)), AcceptedResourceRoles: nilIfEmpty(s.Placement.AcceptedResourceRoles)}
}

// keepsContainerPorts reports whether a pod that names no network is one of Marathon's with a containerPort.
// Its task runs on the host's network, but is told that port and checked on it, so it stays without a network.
func (o Options) keepsContainerPorts(pod *spec.Pod) bool {
	old := o.stored(pod.ID)
	inherited := o.Imported || old != nil && old.Pod != nil && len(old.Pod.Networks) == 0
	return inherited && slices.ContainsFunc(pod.Containers, func(c spec.PodContainer) bool {
		return slices.ContainsFunc(c.Endpoints, func(e spec.Endpoint) bool { return e.ContainerPort != 0 })
	})
}

// networkMode is empty for a pod that keepsContainerPorts.
func networkMode(pod *spec.Pod) string {
	if len(pod.Networks) == 0 {
		return ""
	}
	return pod.Networks[0].Mode
}

// withoutRepeats treats a list as a set, and keeps its order.
func withoutRepeats[T any](items []T) []T {
	if len(items) < 2 {
		return items
	}
	seen := make(map[string]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		key := string(AppendJSON(nil, item))
		repeat := seen[key]
		seen[key] = true
		return repeat
	})
}

func nilIfEmpty[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}

func orEmptyMap(m map[string]string) map[string]string {
	if m == nil {
		return map[string]string{}
	}
	return m
}

// orNil drops an object that says nothing.
func orNil[T comparable](p *T) *T {
	var zero T
	if p != nil && *p == zero {
		return nil
	}
	return p
}
