package spec

import (
	"math"
	"slices"
	"time"
)

// Run is an app or a pod at one version. It is immutable.
type Run struct {
	ID      string
	Version Version
	// ConfigVersion is the last change that needs a restart: instances launched
	// before it are old. ScaledVersion is Marathon's lastScalingAt.
	ConfigVersion, ScaledVersion Version
	// Exactly one of App and Pod is set. Every field below is derived from it.
	App *App
	Pod *Pod

	Instances int
	Role      string
	// AcceptedRoles is nil unless the definition names some; see Accepts.
	AcceptedRoles []string
	Labels        map[string]string
	// Dependencies are absolute ids of apps, pods or groups.
	Dependencies []string
	// Need covers a whole instance with its executor, but not its persistent volumes.
	Need Resources
	// Containers are the names in task ids: AppContainer, or a pod's containers.
	Containers []string
	// Ports are in declaration order.
	Ports []Port
	// Volumes is not empty exactly if the run is resident.
	Volumes     []PersistentVolume
	Constraints []Constraint
	Backoff     Backoff
	Upgrade     Upgrade
	Unreachable Unreachable
	OldestFirst bool
	// Probes are the health checks that the scheduler runs, with an interval and
	// a timeout of at least a second.
	Probes []HealthCheck
	// MesosChecked says for each of Containers whether Mesos runs a health check.
	MesosChecked []bool
	// MesosMaxFailures is that check's maxConsecutiveFailures, for each of
	// Containers. 0 never kills.
	MesosMaxFailures []int
	Readiness        *ReadinessCheck
	Ext              Extensions
}

// MaxInstances bounds a run's instance count.
const MaxInstances = 1_000_000

// Resources are in thousandths of a cpu, a MiB and a GPU.
type Resources struct {
	CPUs, Mem, Disk, GPUs int64
}

func (r *Resources) add(cpus, mem, disk float64, gpus int) {
	r.CPUs += Thousandths(cpus)
	r.Mem += Thousandths(mem)
	r.Disk += Thousandths(disk)
	r.GPUs += Thousandths(float64(gpus))
}

// Thousandths rounds a scalar as Mesos does.
func Thousandths(value float64) int64 { return int64(math.Round(value * 1000)) }

// Port is a port definition, a port mapping or a pod's endpoint.
type Port struct {
	Name string
	// Protocols is never empty.
	Protocols []string
	// Container is an index into Run.Containers.
	Container int
	// ContainerPort is 0 in host mode, and where it follows the host port.
	ContainerPort int
	// WantsHostPort says that the port takes one from the offer: HostPort, or any if that is 0.
	WantsHostPort bool
	HostPort      int
	// ServicePort is 0 for pods, and for apps until one is assigned.
	ServicePort  int
	Labels       map[string]string
	NetworkNames []string
}

// PersistentVolume is a local volume that each instance gets its own copy of.
type PersistentVolume struct {
	// Name is an app volume's containerPath or a pod volume's name. It goes into
	// the persistence id, and is the volume's path in the executor's sandbox.
	Name string
	// Type is RootDisk, PathDisk or MountDisk.
	Type string
	// MaxSizeMiB is 0 when there is no bound on the mount disk to take.
	SizeMiB, MaxSizeMiB int64
	ProfileName         string
	// Constraints apply to the path of the disk.
	Constraints []Constraint
}

// Backoff delays launches after failures. Factor is at least 1.
type Backoff struct {
	Initial, Max time.Duration
	Factor       float64
}

// Unreachable says when an unreachable instance is replaced, and when forgotten.
type Unreachable struct {
	Disabled                    bool
	InactiveAfter, ExpungeAfter time.Duration
}

// Resident reports whether instances keep persistent volumes.
func (r *Run) Resident() bool { return len(r.Volumes) > 0 }

// Replicated reports whether it keeps a number of instances running, which may be anywhere.
func (r *Run) Replicated() bool { return !r.Resident() && !r.Ext.Daemon && !r.Ext.IsJob }

// HealthChecked reports whether the scheduler or Mesos runs any health check.
func (r *Run) HealthChecked() bool {
	return len(r.Probes) > 0 || slices.Contains(r.MesosChecked, true)
}

// Networks returns the app's or pod's networks.
func (r *Run) Networks() []Network {
	if r.App != nil {
		return r.App.Networks
	}
	return r.Pod.Networks
}

// HostNetwork reports whether instances share their agent's network.
func (r *Run) HostNetwork() bool { return OnHostNetwork(r.Networks()) }

// OnHostNetwork reports whether these networks mean the agent's own.
func OnHostNetwork(networks []Network) bool {
	return len(networks) == 0 || networks[0].Mode == HostMode
}

// PortIndex returns the index in Ports of the port with this name, or -1.
func (r *Run) PortIndex(name string) int {
	return slices.IndexFunc(r.Ports, func(p Port) bool { return p.Name == name })
}

// AcceptPolicy is which resources a run may use when it names no
// acceptedResourceRoles: --accepted_resource_roles_default_behavior.
type AcceptPolicy uint8

// The accept policies.
const (
	AcceptAny AcceptPolicy = iota
	AcceptUnreserved
	AcceptReserved
)

// Unreserved is the role of resources that nobody has reserved.
const Unreserved = "*"

// Accepts reports whether the run may use resources reserved for role, which is
// Unreserved for the rest. The policy is applied here rather than stored in the
// definition, so changing the flag restarts nothing.
func (r *Run) Accepts(role string, policy AcceptPolicy) bool {
	switch {
	case len(r.AcceptedRoles) > 0:
		return slices.Contains(r.AcceptedRoles, role)
	case policy == AcceptUnreserved:
		return role == Unreserved
	case policy == AcceptReserved:
		return role == r.Role
	default:
		return role == Unreserved || role == r.Role
	}
}
