package marathon

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// AppRequest is an app as a request may spell it, which includes the ways that
// Marathon's older releases had. They are rewritten before a spec.App is made of it.
type AppRequest struct {
	spec.App
	Container *containerRequest `json:"container,omitempty"`
	IPAddress *ipAddress        `json:"ipAddress,omitempty"`
	Ports     []int             `json:"ports,omitzero" schema:"max=65535"`
	URIs      []string          `json:"uris,omitempty" schema:"pattern=text"`
}

type containerRequest struct {
	spec.Container
	Docker *dockerRequest `json:"docker,omitempty"`
}

type dockerRequest struct {
	Credential *dockerCredential `json:"credential,omitempty"`
	spec.Docker
	Network      string             `json:"network,omitempty" schema:"enum=BRIDGE|HOST|NONE|USER"`
	PortMappings []spec.PortMapping `json:"portMappings,omitzero"`
}

// dockerCredential is what pullConfig replaced. It is read only to be refused.
type dockerCredential struct {
	Principal string `json:"principal" schema:"required"`
	Secret    string `json:"secret,omitempty"`
}

// ipAddress is the old spelling of a container network.
type ipAddress struct {
	Discovery   *ipDiscovery      `json:"discovery,omitempty"`
	Groups      []string          `json:"groups,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	NetworkName string            `json:"networkName,omitempty" schema:"nonempty"`
}

// ipDiscovery is the old spelling of port mappings without host ports.
type ipDiscovery struct {
	Ports []ipDiscoveryPort `json:"ports,omitempty"`
}

// ipDiscoveryPort is one port of an [ipDiscovery].
type ipDiscoveryPort struct {
	Number   int               `json:"number" schema:"max=65535"`
	Name     string            `json:"name" schema:"required pattern=port"`
	Protocol string            `json:"protocol" schema:"default=tcp enum=tcp|udp|udp,tcp"`
	Labels   map[string]string `json:"labels,omitempty"`
}

// requestFor returns a request that would define the app, and shares nothing with it.
func requestFor(app *spec.App) *AppRequest {
	request := new(AppRequest)
	if err := json.Unmarshal(AppendJSON(nil, withoutBulk(app)), request); err != nil {
		panic(fmt.Sprintf("marathon: a definition does not survive marshalling: %v", err))
	}
	request.Env, request.Labels = maps.Clone(app.Env), maps.Clone(app.Labels)
	return request
}

// withoutBulk leaves out the variables and labels, which are most of a large app and slow to marshal.
func withoutBulk(app *spec.App) *spec.App {
	rest := *app
	rest.Env, rest.Labels = nil, nil
	return &rest
}

// withoutOldSpellings copies the rest, so that a stored app does not keep alive
// the other apps of a group's request.
func (a *AppRequest) withoutOldSpellings() *spec.App {
	app := new(a.App)
	if c := a.Container; c != nil {
		app.Container = new(c.Container)
		if c.Docker != nil {
			app.Container.Docker = new(c.Docker.Docker)
		}
	}
	return app
}
