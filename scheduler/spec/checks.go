package spec

import "strings"

// Health check protocols. The scheduler runs the first three, Mesos the rest.
const (
	HTTP       = "HTTP"
	HTTPS      = "HTTPS"
	TCP        = "TCP"
	Command    = "COMMAND"
	MesosHTTP  = "MESOS_HTTP"
	MesosHTTPS = "MESOS_HTTPS"
	MesosTCP   = "MESOS_TCP"
)

// HealthCheck is an app's health check. Unless it is a COMMAND check, exactly
// one of Port and PortIndex is set. An empty Path means "/".
type HealthCheck struct {
	Command                *HealthCommand `json:"command,omitempty"`
	GracePeriodSeconds     int            `json:"gracePeriodSeconds" schema:"default=300"`
	IgnoreHTTP1xx          bool           `json:"ignoreHttp1xx,omitempty"`
	IntervalSeconds        int            `json:"intervalSeconds" schema:"default=60"`
	MaxConsecutiveFailures int            `json:"maxConsecutiveFailures" schema:"default=3"`
	Path                   string         `json:"path,omitempty"`
	Port                   *int           `json:"port,omitempty" schema:"max=65535"`
	PortIndex              *int           `json:"portIndex,omitempty" schema:"max=65535"`
	Protocol               string         `json:"protocol" schema:"default=HTTP enum=HTTP|HTTPS|TCP|COMMAND|MESOS_TCP|MESOS_HTTP|MESOS_HTTPS"`
	IPProtocol             string         `json:"ipProtocol" schema:"default=IPv4 enum=IPv4|IPv6"`
	TimeoutSeconds         int            `json:"timeoutSeconds" schema:"default=20"`
	DelaySeconds           int            `json:"delaySeconds" schema:"default=15"`
}

// MesosRun reports whether the agent runs the check rather than the scheduler.
func (h HealthCheck) MesosRun() bool {
	return h.Protocol == Command || strings.HasPrefix(h.Protocol, "MESOS_")
}

// HealthCommand is the shell command of a COMMAND health check.
type HealthCommand struct {
	Value string `json:"value" schema:"required"`
}

// ReadinessCheck holds a deployment back until a new task answers.
type ReadinessCheck struct {
	Name                    string `json:"name" schema:"default=readinessCheck nonempty"`
	Protocol                string `json:"protocol" schema:"default=HTTP enum=HTTP|HTTPS"`
	Path                    string `json:"path" schema:"default=/ pattern=text"`
	PortName                string `json:"portName" schema:"default=http-api pattern=port"`
	IntervalSeconds         int    `json:"intervalSeconds" schema:"default=30"`
	TimeoutSeconds          int    `json:"timeoutSeconds" schema:"default=10 min=1"`
	HTTPStatusCodesForReady []int  `json:"httpStatusCodesForReady" schema:"unique nonempty min=100 max=999"`
	PreserveLastResponse    bool   `json:"preserveLastResponse"`
}

// Check is a general check of an app or a pod's container: Mesos runs it and
// reports the result without judging it. Exactly one of HTTP, TCP and Exec is set.
type Check struct {
	HTTP            *HTTPCheck `json:"http,omitempty"`
	TCP             *TCPCheck  `json:"tcp,omitempty"`
	Exec            *ExecCheck `json:"exec,omitempty"`
	IntervalSeconds int        `json:"intervalSeconds" schema:"default=60"`
	TimeoutSeconds  int        `json:"timeoutSeconds" schema:"default=20"`
	DelaySeconds    int        `json:"delaySeconds" schema:"default=15"`
}

// PodHealthCheck is the health check of a pod's container, always run by Mesos.
// Exactly one of HTTP, TCP and Exec is set.
type PodHealthCheck struct {
	HTTP                   *HTTPCheck `json:"http,omitempty"`
	TCP                    *TCPCheck  `json:"tcp,omitempty"`
	Exec                   *ExecCheck `json:"exec,omitempty"`
	GracePeriodSeconds     int        `json:"gracePeriodSeconds" schema:"default=300"`
	IntervalSeconds        int        `json:"intervalSeconds" schema:"default=60"`
	MaxConsecutiveFailures int        `json:"maxConsecutiveFailures" schema:"default=3"`
	TimeoutSeconds         int        `json:"timeoutSeconds" schema:"default=20"`
	DelaySeconds           int        `json:"delaySeconds" schema:"default=15"`
}

// TCPCheck names the port to check: Endpoint in a pod, and exactly one of
// PortIndex and Port in an app.
type TCPCheck struct {
	Endpoint  string `json:"endpoint,omitempty" schema:"pattern=name"`
	PortIndex *int   `json:"portIndex,omitempty" schema:"max=65535"`
	Port      *int   `json:"port,omitempty" schema:"max=65535"`
}

// HTTPCheck is a GET on the port that its TCPCheck names.
type HTTPCheck struct {
	TCPCheck
	Path   string `json:"path,omitempty" schema:"pattern=text"`
	Scheme string `json:"scheme" schema:"default=HTTP enum=HTTP|HTTPS"`
}

// ExecCheck runs a command in the task's container.
type ExecCheck struct {
	Command MesosCommand `json:"command" schema:"required"`
}

// MesosCommand is a shell command or an argument vector, never both.
type MesosCommand struct {
	Shell string   `json:"shell,omitempty" schema:"nonempty"`
	Argv  []string `json:"argv,omitempty" schema:"nonempty"`
}
