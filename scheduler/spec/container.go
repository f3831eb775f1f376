package spec

// Container engines.
const (
	DockerEngine = "DOCKER"
	MesosEngine  = "MESOS"
)

// Container says how an app's task is isolated.
type Container struct {
	Type         string        `json:"type" schema:"default=DOCKER enum=DOCKER|MESOS"`
	Docker       *Docker       `json:"docker,omitempty"`
	LinuxInfo    *LinuxInfo    `json:"linuxInfo,omitempty"`
	Volumes      []Volume      `json:"volumes"`
	PortMappings []PortMapping `json:"portMappings,omitzero"`
}

// Docker names an image, for either engine.
type Docker struct {
	PullConfig     *PullConfig       `json:"pullConfig,omitempty"`
	ForcePullImage bool              `json:"forcePullImage"`
	Image          string            `json:"image" schema:"required nonempty"`
	Parameters     []DockerParameter `json:"parameters"`
	Privileged     bool              `json:"privileged"`
}

// PullConfig names the entry of `secrets` that holds a Docker config.json.
type PullConfig struct {
	Secret string `json:"secret" schema:"required nonempty"`
}

// DockerParameter is an option for `docker run`.
type DockerParameter struct {
	Key   string `json:"key" schema:"required nonempty"`
	Value string `json:"value" schema:"required"`
}

// PortMapping is a port outside host mode. A nil HostPort takes no host port,
// and 0 takes any. A ContainerPort of 0 becomes the host port.
type PortMapping struct {
	ContainerPort int               `json:"containerPort" schema:"max=65535"`
	HostPort      *int              `json:"hostPort,omitempty" schema:"max=65535"`
	Labels        map[string]string `json:"labels"`
	Name          string            `json:"name,omitempty" schema:"pattern=port"`
	Protocol      string            `json:"protocol" schema:"default=tcp enum=tcp|udp|udp,tcp|tcp,udp"`
	ServicePort   int               `json:"servicePort" schema:"max=65535"`
	NetworkNames  []string          `json:"networkNames,omitempty" schema:"pattern=network"`
}

// LinuxInfo holds settings of the Mesos containerizer.
type LinuxInfo struct {
	Seccomp *Seccomp `json:"seccomp,omitempty"`
	IPCInfo *IPCInfo `json:"ipcInfo,omitempty"`
}

// Seccomp selects a system call filter, or none.
type Seccomp struct {
	ProfileName string `json:"profileName,omitempty"`
	Unconfined  bool   `json:"unconfined"`
}

// IPCInfo sets the IPC namespace, and the size of /dev/shm in MiB.
type IPCInfo struct {
	Mode    string `json:"mode" schema:"required enum=PRIVATE|SHARE_PARENT"`
	ShmSize *int   `json:"shmSize,omitempty"`
}

// Volume modes.
const (
	ReadOnly  = "RO"
	ReadWrite = "RW"
)

// Volume is an app's volume. Exactly one of HostPath, Persistent, External and
// Secret is set; a secret volume has no Mode.
type Volume struct {
	ContainerPath string      `json:"containerPath" schema:"required nonempty"`
	HostPath      string      `json:"hostPath,omitempty" schema:"nonempty"`
	Persistent    *Persistent `json:"persistent,omitempty"`
	External      *External   `json:"external,omitempty"`
	Secret        string      `json:"secret,omitempty" schema:"nonempty"`
	Mode          string      `json:"mode,omitempty" schema:"enum=RO|RW"`
}

// Kinds of disk for a persistent volume.
const (
	RootDisk  = "root"
	PathDisk  = "path"
	MountDisk = "mount"
)

// Persistent describes a local persistent volume. Sizes are in MiB.
type Persistent struct {
	Type        string     `json:"type" schema:"enum=root|path|mount"`
	Size        int64      `json:"size" schema:"required max=1e9"`
	MaxSize     int64      `json:"maxSize,omitempty" schema:"max=1e9"`
	ProfileName string     `json:"profileName,omitempty"`
	Constraints [][]string `json:"constraints"`
}

// Providers of external volumes.
const (
	DVDIProvider = "dvdi"
	CSIProvider  = "csi"
)

// External describes a volume from a storage provider. Size is in GiB.
type External struct {
	Size     int64           `json:"size,omitempty"`
	Name     string          `json:"name"`
	Provider string          `json:"provider"`
	Options  ExternalOptions `json:"options,omitzero"`
	Shared   bool            `json:"shared,omitempty"`
}

// CSIOptions are the options of a CSI volume. The secret maps go from a key of
// the plugin's to a reference into the secret store.
type CSIOptions struct {
	PluginName        string            `json:"pluginName" schema:"required nonempty"`
	Capability        CSICapability     `json:"capability" schema:"required"`
	NodeStageSecret   map[string]string `json:"nodeStageSecret,omitempty"`
	NodePublishSecret map[string]string `json:"nodePublishSecret,omitempty"`
	VolumeContext     map[string]string `json:"volumeContext,omitempty"`
}

// CSICapability says how a CSI volume is attached.
type CSICapability struct {
	AccessMode string   `json:"accessMode" schema:"required enum=SINGLE_NODE_WRITER|SINGLE_NODE_READER_ONLY|MULTI_NODE_READER_ONLY|MULTI_NODE_SINGLE_WRITER|MULTI_NODE_MULTI_WRITER"`
	AccessType string   `json:"accessType" schema:"required enum=block|mount"`
	FSType     string   `json:"fsType,omitempty"`
	MountFlags []string `json:"mountFlags,omitempty"`
}
