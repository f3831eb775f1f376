package spec

// Pod is Marathon's pod definition: containers launched as one task group.
type Pod struct {
	ID                  string              `json:"id"`
	Labels              map[string]string   `json:"labels,omitempty"`
	Version             Version             `json:"version,omitzero"`
	User                string              `json:"user,omitempty" schema:"nonempty"`
	Environment         map[string]EnvValue `json:"environment,omitempty"`
	Containers          []PodContainer      `json:"containers" schema:"required nonempty"`
	Secrets             map[string]Secret   `json:"secrets,omitempty"`
	Volumes             []PodVolume         `json:"volumes,omitempty"`
	Networks            []Network           `json:"networks"`
	Scaling             Scaling             `json:"scaling"`
	Scheduling          Scheduling          `json:"scheduling"`
	ExecutorResources   ExecutorResources   `json:"executorResources"`
	Role                string              `json:"role,omitempty" schema:"nonempty"`
	LinuxInfo           *LinuxInfo          `json:"linuxInfo,omitempty"`
	LegacySharedCgroups bool                `json:"legacySharedCgroups,omitempty"`
}

// Scaling holds a pod's instance count.
type Scaling struct {
	Kind      string `json:"kind" schema:"default=fixed enum=fixed"`
	Instances int    `json:"instances" schema:"default=1 max=1000000"`
}

// Scheduling holds the settings that an app has at its top level.
type Scheduling struct {
	Backoff             PodBackoff           `json:"backoff"`
	Upgrade             *Upgrade             `json:"upgrade,omitempty"`
	Placement           PodPlacement         `json:"placement"`
	KillSelection       string               `json:"killSelection" schema:"default=YOUNGEST_FIRST enum=YOUNGEST_FIRST|OLDEST_FIRST"`
	UnreachableStrategy *UnreachableStrategy `json:"unreachableStrategy,omitempty"`
}

// PodBackoff is a pod's launch backoff, in seconds.
type PodBackoff struct {
	Backoff        float64 `json:"backoff" schema:"default=1"`
	BackoffFactor  float64 `json:"backoffFactor" schema:"default=1.15"`
	MaxLaunchDelay float64 `json:"maxLaunchDelay" schema:"default=300"`
}

// PodPlacement says which offers a pod may use.
type PodPlacement struct {
	Constraints           []PodConstraint `json:"constraints,omitempty"`
	AcceptedResourceRoles []string        `json:"acceptedResourceRoles,omitempty" schema:"unique"`
}

// PodConstraint is a constraint as pods spell it.
type PodConstraint struct {
	FieldName string `json:"fieldName" schema:"required"`
	Operator  string `json:"operator" schema:"required enum=UNIQUE|CLUSTER|GROUP_BY|LIKE|UNLIKE|MAX_PER|IS"`
	Value     string `json:"value,omitempty"`
}

// PodVolume is a volume that containers mount by name. At most one of Host,
// Persistent and Secret is set; with none it is a directory in the sandbox.
type PodVolume struct {
	Name       string      `json:"name" schema:"required nonempty"`
	Host       string      `json:"host,omitempty" schema:"nonempty"`
	Persistent *Persistent `json:"persistent,omitempty"`
	Secret     string      `json:"secret,omitempty" schema:"nonempty"`
}

// PodContainer is one task of a pod.
type PodContainer struct {
	Name           string              `json:"name" schema:"required pattern=name"`
	Exec           *Exec               `json:"exec,omitempty"`
	Resources      ContainerResources  `json:"resources" schema:"required"`
	ResourceLimits *ResourceLimits     `json:"resourceLimits,omitempty"`
	Endpoints      []Endpoint          `json:"endpoints,omitempty"`
	LinuxInfo      *LinuxInfo          `json:"linuxInfo,omitempty"`
	Image          *Image              `json:"image,omitempty"`
	Environment    map[string]EnvValue `json:"environment,omitempty"`
	User           string              `json:"user,omitempty"`
	HealthCheck    *PodHealthCheck     `json:"healthCheck,omitempty"`
	Check          *Check              `json:"check,omitempty"`
	VolumeMounts   []VolumeMount       `json:"volumeMounts,omitempty"`
	Artifacts      []Artifact          `json:"artifacts,omitempty"`
	Labels         map[string]string   `json:"labels,omitempty"`
	Lifecycle      *Lifecycle          `json:"lifecycle,omitempty"`
	TTY            bool                `json:"tty,omitempty"`
}

// Exec is what a pod's container runs.
type Exec struct {
	Command            MesosCommand `json:"command" schema:"required"`
	OverrideEntrypoint bool         `json:"overrideEntrypoint,omitempty"`
}

// ContainerResources is what a pod's container needs.
type ContainerResources struct {
	CPUs float64 `json:"cpus" schema:"default=1 min=0.001"`
	Mem  float64 `json:"mem" schema:"default=128 min=0.001"`
	Disk float64 `json:"disk"`
	GPUs int     `json:"gpus"`
}

// Endpoint is a port of a pod's container. A nil HostPort takes no host port,
// and 0 takes any. ContainerPort is 0 in host mode.
type Endpoint struct {
	Name          string            `json:"name" schema:"required pattern=name"`
	ContainerPort int               `json:"containerPort,omitempty" schema:"min=1 max=65535"`
	HostPort      *int              `json:"hostPort,omitempty" schema:"max=65535"`
	Protocol      []string          `json:"protocol,omitempty" schema:"pattern=name"`
	Labels        map[string]string `json:"labels,omitempty"`
	NetworkNames  []string          `json:"networkNames,omitempty" schema:"pattern=network"`
}

// Image is the image of a pod's container.
type Image struct {
	Kind       string            `json:"kind" schema:"required enum=DOCKER"`
	ID         string            `json:"id" schema:"required pattern=text"`
	PullConfig *PullConfig       `json:"pullConfig,omitempty"`
	ForcePull  bool              `json:"forcePull,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
}

// VolumeMount puts one of the pod's volumes into a container.
type VolumeMount struct {
	Name      string `json:"name" schema:"required pattern=name"`
	MountPath string `json:"mountPath" schema:"required pattern=text"`
	ReadOnly  bool   `json:"readOnly,omitempty"`
}

// Lifecycle holds the time between SIGTERM and SIGKILL.
type Lifecycle struct {
	KillGracePeriodSeconds *float64 `json:"killGracePeriodSeconds,omitempty"`
}
