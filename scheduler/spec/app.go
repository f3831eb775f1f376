package spec

// The `schema` tags give each field's default and bounds, as internal/marathon
// explains. A field that has a default is always written. With omitzero, nil is
// left out and an empty list is written, since the two mean different things.

// App is Marathon's app definition. It has no JSON methods, so a response type
// can embed it. In a [Run], its defaults are filled.
type App struct {
	ID                         string               `json:"id"`
	AcceptedResourceRoles      []string             `json:"acceptedResourceRoles,omitzero" schema:"unique nonempty"`
	Args                       []string             `json:"args,omitempty"`
	BackoffFactor              float64              `json:"backoffFactor" schema:"default=1.15 min=1"`
	BackoffSeconds             int                  `json:"backoffSeconds" schema:"default=1"`
	Cmd                        string               `json:"cmd,omitempty" schema:"nonempty"`
	Constraints                [][]string           `json:"constraints,omitempty"`
	Container                  *Container           `json:"container,omitempty"`
	CPUs                       float64              `json:"cpus" schema:"default=1 min=0.001"`
	Dependencies               []string             `json:"dependencies,omitempty"`
	Disk                       float64              `json:"disk"`
	Env                        map[string]EnvValue  `json:"env,omitempty"`
	Executor                   string               `json:"executor"`
	ExecutorResources          *ExecutorResources   `json:"executorResources,omitempty"`
	Fetch                      []Artifact           `json:"fetch,omitempty"`
	HealthChecks               []HealthCheck        `json:"healthChecks,omitempty"`
	Check                      *Check               `json:"check,omitempty"`
	Instances                  int                  `json:"instances" schema:"default=1 max=1000000"`
	Labels                     map[string]string    `json:"labels"`
	MaxLaunchDelaySeconds      int                  `json:"maxLaunchDelaySeconds" schema:"default=300"`
	Mem                        float64              `json:"mem" schema:"default=128"`
	GPUs                       int                  `json:"gpus"`
	Networks                   []Network            `json:"networks"`
	PortDefinitions            []PortDefinition     `json:"portDefinitions,omitzero"`
	ReadinessChecks            []ReadinessCheck     `json:"readinessChecks,omitempty"`
	Residency                  *Residency           `json:"residency,omitempty"`
	ResourceLimits             *ResourceLimits      `json:"resourceLimits,omitempty"`
	RequirePorts               bool                 `json:"requirePorts"`
	Secrets                    map[string]Secret    `json:"secrets,omitempty"`
	TaskKillGracePeriodSeconds *int                 `json:"taskKillGracePeriodSeconds,omitempty"`
	UpgradeStrategy            *Upgrade             `json:"upgradeStrategy,omitempty" schema:"complete"`
	User                       string               `json:"user,omitempty"`
	Version                    Version              `json:"version,omitzero"`
	VersionInfo                VersionInfo          `json:"versionInfo,omitzero"`
	KillSelection              string               `json:"killSelection" schema:"default=YOUNGEST_FIRST enum=YOUNGEST_FIRST|OLDEST_FIRST"`
	UnreachableStrategy        *UnreachableStrategy `json:"unreachableStrategy,omitempty"`
	TTY                        bool                 `json:"tty,omitempty"`
	Role                       string               `json:"role,omitempty" schema:"nonempty"`
}

// Values of killSelection.
const (
	YoungestFirst = "YOUNGEST_FIRST"
	OldestFirst   = "OLDEST_FIRST"
)

// VersionInfo says when an app was last scaled and last changed otherwise.
type VersionInfo struct {
	LastScalingAt      Version `json:"lastScalingAt"`
	LastConfigChangeAt Version `json:"lastConfigChangeAt"`
}

// Upgrade bounds a rolling upgrade, in fractions of the instance count.
type Upgrade struct {
	MaximumOverCapacity   float64 `json:"maximumOverCapacity" schema:"default=1 max=1"`
	MinimumHealthCapacity float64 `json:"minimumHealthCapacity" schema:"default=1 max=1"`
}

// Residency is reported for apps with persistent volumes and has no effect.
type Residency struct {
	RelaunchEscalationTimeoutSeconds int64  `json:"relaunchEscalationTimeoutSeconds" schema:"default=3600"`
	TaskLostBehavior                 string `json:"taskLostBehavior" schema:"default=WAIT_FOREVER enum=WAIT_FOREVER|RELAUNCH_AFTER_TIMEOUT"`
}

// ExecutorResources is what an instance needs for its executor.
type ExecutorResources struct {
	CPUs float64 `json:"cpus" schema:"default=0.1 min=0.1"`
	Mem  float64 `json:"mem" schema:"default=32 min=32"`
	Disk float64 `json:"disk" schema:"default=10 min=10"`
}

// ResourceLimits lets a task burst above its request.
type ResourceLimits struct {
	CPUs *Limit `json:"cpus,omitempty"`
	Mem  *Limit `json:"mem,omitempty"`
}

// Artifact is a URI that the agent fetches into the sandbox.
type Artifact struct {
	URI        string `json:"uri" schema:"required pattern=text"`
	Extract    bool   `json:"extract" schema:"default=true"`
	Executable bool   `json:"executable"`
	Cache      bool   `json:"cache"`
	DestPath   string `json:"destPath,omitempty" schema:"pattern=text"`
}

// Secret names an entry in the cluster's secret store.
type Secret struct {
	Source string `json:"source" schema:"required nonempty"`
}

// Network modes.
const (
	HostMode      = "host"
	BridgeMode    = "container/bridge"
	ContainerMode = "container"
)

// Network is a network that an instance joins.
type Network struct {
	Name   string            `json:"name,omitempty" schema:"pattern=network"`
	Mode   string            `json:"mode" schema:"default=container enum=container|container/bridge|host"`
	Labels map[string]string `json:"labels,omitempty"`
}

// PortDefinition is a port in host mode. Port is the service port, and also the
// host port under requirePorts.
type PortDefinition struct {
	Port     int               `json:"port" schema:"max=65535"`
	Labels   map[string]string `json:"labels,omitempty"`
	Name     string            `json:"name,omitempty" schema:"pattern=port"`
	Protocol string            `json:"protocol" schema:"default=tcp enum=tcp|udp|udp,tcp|tcp,udp"`
}
