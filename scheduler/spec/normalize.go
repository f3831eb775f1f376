package spec

import (
	"cmp"
	"slices"
	"strings"
)

// Normal form has one spelling for each meaning, because any difference between
// two definitions restarts tasks.

const (
	defaultPortName     = "default"
	defaultDelaySeconds = 15
)

func (a *App) resident() bool {
	return slices.ContainsFunc(a.volumes(), func(v Volume) bool { return v.Persistent != nil })
}

func (p *Pod) resident() bool {
	return slices.ContainsFunc(p.Volumes, func(v PodVolume) bool { return v.Persistent != nil })
}

func (o Options) normalizeApp(at *site, app, base *App) {
	app.Networks = o.normalizeNetworks(app.Networks)
	if hostMode(app.Networks) {
		if len(app.portMappings()) > 0 && hostMode(base.Networks) {
			at.field("container").field("portMappings").ignore("host networking uses portDefinitions")
		}
		app.useHostPorts()
	} else {
		app.useMappedPorts()
	}
	if app.Container != nil {
		app.Container.normalize()
	}
	app.Labels = orEmptyMap(app.Labels)
	app.ResourceLimits = orNil(app.ResourceLimits)
	app.Constraints = normalizeConstraints(app.Constraints)
	for i := range app.HealthChecks {
		app.HealthChecks[i].normalize()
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

	resident := app.resident()
	external := slices.ContainsFunc(app.volumes(), func(v Volume) bool { return v.External != nil })
	app.UpgradeStrategy = cmp.Or(app.UpgradeStrategy, defaultUpgrade(resident || external))
	app.UnreachableStrategy = cmp.Or(app.UnreachableStrategy, &UnreachableStrategy{Disabled: resident})
	app.Residency = cmp.Or(app.Residency, &Residency{RelaunchEscalationTimeoutSeconds: 3600, TaskLostBehavior: "WAIT_FOREVER"})
	if !resident {
		app.Residency = nil
	}
}

func defaultUpgrade(holdsVolumes bool) *Upgrade {
	if holdsVolumes {
		return &Upgrade{MinimumHealthCapacity: 0.5}
	}
	return &Upgrade{MinimumHealthCapacity: 1, MaximumOverCapacity: 1}
}

func (o Options) normalizeNetworks(networks []Network) []Network {
	if len(networks) == 0 {
		return []Network{{Mode: HostMode}}
	}
	for i := range networks {
		if n := &networks[i]; n.Mode == ContainerMode && n.Name == "" {
			n.Name = o.DefaultNetwork
		}
	}
	return networks
}

func (a *App) useHostPorts() {
	if a.Container != nil {
		a.Container.PortMappings = nil
	}
	if a.PortDefinitions == nil {
		a.PortDefinitions = []PortDefinition{{Name: defaultPortName, Protocol: "tcp"}}
	}
	for i := range a.PortDefinitions {
		normalizeProtocol(&a.PortDefinitions[i].Protocol)
	}
}

// useMappedPorts leaves at least as many mappings as there were port definitions.
func (a *App) useMappedPorts() {
	a.Container = cmp.Or(a.Container, &Container{Type: MesosEngine})
	mappings := a.Container.PortMappings
	if mappings == nil {
		mappings = []PortMapping{{Name: defaultPortName, Protocol: "tcp"}}
	}
	for len(mappings) < len(a.PortDefinitions) {
		mappings = append(mappings, PortMapping{Protocol: "tcp"})
	}
	for i := range mappings {
		m := &mappings[i]
		m.Labels = orEmptyMap(m.Labels)
		normalizeProtocol(&m.Protocol)
		if m.HostPort == nil && a.Networks[0].Mode == BridgeMode {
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

func (c *Container) normalize() {
	c.Volumes, c.LinuxInfo = orEmpty(c.Volumes), orNil(c.LinuxInfo)
	if c.Docker != nil {
		c.Docker.Parameters = orEmpty(c.Docker.Parameters)
	}
	for i := range c.Volumes {
		v := &c.Volumes[i]
		v.Persistent.normalize()
		if v.Secret != "" {
			v.Mode = ""
		}
	}
}

func (p *Persistent) normalize() {
	if p == nil {
		return
	}
	if p.Type == "" && p.ProfileName != "" {
		p.Type = MountDisk
	}
	p.Type, p.Constraints = cmp.Or(p.Type, RootDisk), orEmpty(normalizeConstraints(p.Constraints))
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

// normalize clears the fields that the check's protocol does not use.
func (h *HealthCheck) normalize() {
	h.Port, h.PortIndex = portOrIndex(h.Port, h.PortIndex)
	switch h.Protocol {
	case Command:
		h.Port, h.PortIndex, h.Path = nil, nil, ""
	case TCP, MesosTCP:
		h.Path = ""
	}
	if !h.MesosRun() {
		h.DelaySeconds = defaultDelaySeconds
	}
	h.IgnoreHTTP1xx = h.IgnoreHTTP1xx && (h.Protocol == HTTP || h.Protocol == HTTPS)
}

// portOrIndex leaves exactly one set. A port wins, as it does in Marathon.
func portOrIndex(port, index *int) (*int, *int) {
	if port != nil && *port != 0 {
		return port, nil
	}
	return nil, cmp.Or(index, new(0))
}

// checkTarget returns the port that a check connects to, or nil for a command.
func checkTarget(http *HTTPCheck, tcp *TCPCheck) *TCPCheck {
	if http != nil {
		return &http.TCPCheck
	}
	return tcp
}

func (o Options) normalizePod(at *site, pod *Pod) {
	unsaid := len(pod.Networks) == 0
	pod.Networks, pod.LinuxInfo = o.normalizeNetworks(pod.Networks), orNil(pod.LinuxInfo)
	for i := range pod.Containers {
		c := &pod.Containers[i]
		c.ResourceLimits, c.LinuxInfo, c.Lifecycle = orNil(c.ResourceLimits), orNil(c.LinuxInfo), orNil(c.Lifecycle)
		for j := range c.Endpoints {
			e := &c.Endpoints[j]
			if e.HostPort == nil && pod.Networks[0].Mode != ContainerMode {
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
		v.Persistent.normalize()
	}
	s, resident := &pod.Scheduling, pod.resident()
	s.Upgrade = cmp.Or(s.Upgrade, defaultUpgrade(resident))
	s.UnreachableStrategy = cmp.Or(s.UnreachableStrategy, &UnreachableStrategy{Disabled: resident})
	s.Placement = PodPlacement{nilIfEmpty(withoutRepeats(s.Placement.Constraints)), nilIfEmpty(s.Placement.AcceptedResourceRoles)}
}

// withoutRepeats treats a list as a set, and keeps its order.
func withoutRepeats[T any](items []T) []T {
	if len(items) < 2 {
		return items
	}
	seen := make(map[string]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		key := string(marshal(item))
		repeat := seen[key]
		seen[key] = true
		return repeat
	})
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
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
