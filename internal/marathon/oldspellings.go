package marathon

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// yieldToOldSpellings clears the fields of a stored app that an update sets
// under their old names, so that the two are not taken for a mixture.
func (a *AppRequest) yieldToOldSpellings(update object) {
	if uris, _ := update["uris"].([]any); len(uris) > 0 {
		a.Fetch = nil
	}
	if has(update, "ports") || has(update, "ipAddress") {
		a.PortDefinitions = nil
	}
	container, _ := update["container"].(object)
	if docker, _ := container["docker"].(object); has(docker, "network") || has(update, "ipAddress") {
		a.Networks = nil
	}
	if ip, _ := update["ipAddress"].(object); has(ip, "discovery") && a.Container != nil {
		a.Container.PortMappings = nil
	}
}

// rewriteOldSpellings returns the app that a request means. The request is used up.
func (o Options) rewriteOldSpellings(at *site, app *AppRequest) *spec.App {
	rewriteURIs(at, app)
	if o.update && len(app.PortDefinitions) > 0 {
		app.Ports = nil
	}
	rewritePorts(at, app)
	if c := app.Container; c != nil && c.Docker != nil {
		at.field("container").field("docker").field("credential").require(c.Docker.Credential == nil, "is not supported; use pullConfig")
		o.rewriteDockerPorts(at.field("container"), c)
	}
	o.rewriteNetwork(at, app)
	rewriteDiscovery(at, app)
	return app.withoutOldSpellings()
}

var archiveSuffixes = []string{".gz", ".tar", ".tar.bz2", ".tar.xz", ".tbz2", ".tgz", ".txz", ".zip"}

func rewriteURIs(at *site, app *AppRequest) {
	at.field("uris").require(len(app.URIs) == 0 || len(app.Fetch) == 0, "cannot be combined with fetch")
	for _, uri := range app.URIs {
		path, _ := spec.CutQuery(uri)
		archive := slices.ContainsFunc(archiveSuffixes, func(suffix string) bool { return strings.HasSuffix(path, suffix) })
		app.Fetch = append(app.Fetch, spec.Artifact{URI: uri, Extract: archive})
	}
}

func rewritePorts(at *site, app *AppRequest) {
	at.require(app.IPAddress == nil || len(app.Ports)+len(app.PortDefinitions) == 0, "ipAddress cannot be combined with ports or portDefinitions")
	switch {
	case app.Ports == nil:
	case len(app.PortDefinitions) == 0:
		app.PortDefinitions = make([]spec.PortDefinition, len(app.Ports))
		for i, port := range app.Ports {
			app.PortDefinitions[i] = spec.PortDefinition{Port: port, Protocol: "tcp"}
		}
	case len(app.Ports) > 0:
		agree := slices.EqualFunc(app.Ports, app.PortDefinitions, func(port int, d spec.PortDefinition) bool { return port == d.Port })
		at.require(agree, "ports and portDefinitions disagree; give only one of them")
	}
}

func (o Options) rewriteDockerPorts(at *site, c *containerRequest) {
	docker := c.Docker
	if c.Type == spec.MesosEngine && !o.update {
		at.field("docker").field("network").require(docker.Network == "", "is only for type DOCKER; use networks")
		at.field("docker").field("portMappings").require(len(docker.PortMappings) == 0, "is only for type DOCKER; use container.portMappings")
	}
	at.require(c.PortMappings == nil || len(docker.PortMappings) == 0, "portMappings cannot be combined with docker.portMappings")
	if c.PortMappings == nil {
		c.PortMappings = docker.PortMappings
	}
}

func (o Options) rewriteNetwork(at *site, app *AppRequest) {
	var mode string
	if c := app.Container; c != nil && c.Docker != nil {
		mode = c.Docker.Network
	}
	if mode == "" && app.IPAddress == nil {
		return
	}
	at.require(len(app.Networks) == 0, "networks cannot be combined with ipAddress or container.docker.network")
	ip := cmp.Or(app.IPAddress, &ipAddress{})
	switch {
	case mode == "NONE":
		at.field("container").field("docker").field("network").fail("NONE is not supported")
	case mode == "HOST":
		app.Networks = []spec.Network{{Mode: spec.HostMode}}
	case mode == "BRIDGE", mode == "" && ip.NetworkName == cmp.Or(o.BridgeName, "mesos-bridge"):
		app.Networks = []spec.Network{{Mode: spec.BridgeMode, Labels: ip.Labels}}
	default:
		if ip.NetworkName != "" {
			checkString(at.field("ipAddress").field("networkName"), ip.NetworkName, &rules{pattern: stringPatterns["network"]})
		}
		app.Networks = []spec.Network{{Mode: spec.ContainerMode, Name: ip.NetworkName, Labels: ip.Labels}}
	}
}

func rewriteDiscovery(at *site, app *AppRequest) {
	if app.IPAddress == nil || app.IPAddress.Discovery == nil || len(app.IPAddress.Discovery.Ports) == 0 {
		return
	}
	app.Container = cmp.Or(app.Container, &containerRequest{Container: spec.Container{Type: spec.MesosEngine}})
	at = at.field("ipAddress")
	at.require(app.Container.Type == spec.MesosEngine, "discovery is not for containers of type DOCKER")
	at.require(app.Container.PortMappings == nil, "discovery.ports cannot be combined with container.portMappings")
	for _, p := range app.IPAddress.Discovery.Ports {
		mapping := spec.PortMapping{ContainerPort: p.Number, Name: p.Name, Protocol: p.Protocol, Labels: p.Labels}
		app.Container.PortMappings = append(app.Container.PortMappings, mapping)
	}
}
