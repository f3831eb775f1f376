package spec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// Run is an app or a pod at one version. It is immutable.
type Run struct {
	ID      string
	Version Version
	// ConfigVersion is the last change that needs a restart: instances launched
	// before it are old. ScaledVersion is the last change of any kind to the count.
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

// NewRun derives a Run from an app or a pod that is already in normal form, and
// takes ownership of it. The other argument is nil. It applies no defaults and
// checks no rules: definitions from users go through [ParseApp] and [ParsePod].
func NewRun(app *App, pod *Pod) (*Run, error) {
	r := &Run{App: app, Pod: pod}
	var err error
	switch {
	case (app == nil) == (pod == nil):
		return nil, errors.New("a run is either an app or a pod")
	case app != nil:
		err = r.deriveApp()
	default:
		err = r.derivePod()
	}
	if err != nil {
		return nil, fmt.Errorf("definition of %s: %w", r.ID, err)
	}
	// A label that a later release wrote must not stop this one from loading.
	r.Ext = parseExtensions(r.Labels, func(string, error) {})
	return r, nil
}

var appContainers = []string{AppContainer}

func (r *Run) deriveApp() (err error) {
	app := r.App
	r.ID, r.Version = app.ID, app.Version
	r.ConfigVersion, r.ScaledVersion = app.VersionInfo.LastConfigChangeAt, app.VersionInfo.LastScalingAt
	r.Instances, r.Role, r.AcceptedRoles = app.Instances, app.Role, app.AcceptedResourceRoles
	r.Labels, r.Dependencies = app.Labels, app.Dependencies
	r.Containers, r.Ports = appContainers, app.ports()
	r.Backoff = Backoff{seconds(float64(app.BackoffSeconds)), seconds(float64(app.MaxLaunchDelaySeconds)), max(1, app.BackoffFactor)}
	r.setStrategies(app.UpgradeStrategy, app.UnreachableStrategy, app.KillSelection)

	r.Need.add(app.CPUs, app.Mem, app.Disk, app.GPUs)
	if e := app.ExecutorResources; e != nil && app.CustomExecutor() {
		r.Need.add(e.CPUs, e.Mem, e.Disk, 0)
	}
	r.MesosChecked, r.MesosMaxFailures = []bool{false}, []int{0}
	if check := app.MesosHealthCheck(); check != nil {
		r.MesosChecked[0], r.MesosMaxFailures[0] = true, check.MaxConsecutiveFailures
	}
	for _, check := range app.HealthChecks {
		if !check.MesosRun() {
			check.IntervalSeconds, check.TimeoutSeconds = max(1, check.IntervalSeconds), max(1, check.TimeoutSeconds)
			r.Probes = append(r.Probes, check)
		}
	}
	if len(app.ReadinessChecks) > 0 {
		r.Readiness = &app.ReadinessChecks[0]
	}
	for _, volume := range app.volumes() {
		if err := r.addVolume(volume.ContainerPath, volume.Persistent); err != nil {
			return err
		}
	}
	r.Constraints, err = listConstraints(app.Constraints)
	return err
}

func (r *Run) derivePod() error {
	pod, scheduling := r.Pod, &r.Pod.Scheduling
	r.ID, r.Version, r.ConfigVersion, r.ScaledVersion = pod.ID, pod.Version, pod.Version, pod.Version
	r.Instances, r.Role, r.AcceptedRoles = pod.Scaling.Instances, pod.Role, scheduling.Placement.AcceptedResourceRoles
	r.Labels = pod.Labels
	r.Backoff = Backoff{seconds(scheduling.Backoff.Backoff), seconds(scheduling.Backoff.MaxLaunchDelay), max(1, scheduling.Backoff.BackoffFactor)}
	r.setStrategies(scheduling.Upgrade, scheduling.UnreachableStrategy, scheduling.KillSelection)

	r.Need.add(pod.ExecutorResources.CPUs, pod.ExecutorResources.Mem, pod.ExecutorResources.Disk, 0)
	for i, c := range pod.Containers {
		r.Need.add(c.Resources.CPUs, c.Resources.Mem, c.Resources.Disk, c.Resources.GPUs)
		r.Containers = append(r.Containers, c.Name)
		r.MesosChecked = append(r.MesosChecked, c.HealthCheck != nil)
		r.MesosMaxFailures = append(r.MesosMaxFailures, cmp.Or(c.HealthCheck, &PodHealthCheck{}).MaxConsecutiveFailures)
		for _, e := range c.Endpoints {
			port := Port{Name: e.Name, Protocols: e.Protocol, Container: i, ContainerPort: e.ContainerPort, Labels: e.Labels, NetworkNames: e.NetworkNames}
			if len(port.Protocols) == 0 {
				port.Protocols = tcpOnly
			}
			r.Ports = append(r.Ports, port.withHostPort(e.HostPort))
		}
	}
	for _, volume := range pod.Volumes {
		if err := r.addVolume(volume.Name, volume.Persistent); err != nil {
			return err
		}
	}
	for _, c := range scheduling.Placement.Constraints {
		constraint, err := NewConstraint(c.FieldName, Operator(c.Operator), c.Value)
		if err != nil {
			return err
		}
		r.Constraints = append(r.Constraints, constraint)
	}
	return nil
}

func (r *Run) setStrategies(upgrade *Upgrade, unreachable *UnreachableStrategy, killSelection string) {
	if upgrade != nil {
		r.Upgrade = *upgrade
	}
	if u := unreachable; u != nil {
		r.Unreachable = Unreachable{u.Disabled, seconds(float64(u.InactiveAfterSeconds)), seconds(float64(u.ExpungeAfterSeconds))}
	}
	r.OldestFirst = killSelection == OldestFirst
}

func (r *Run) addVolume(name string, p *Persistent) error {
	if p == nil {
		return nil
	}
	constraints, err := listConstraints(p.Constraints)
	r.Volumes = append(r.Volumes, PersistentVolume{name, p.Type, p.Size, p.MaxSize, p.ProfileName, constraints})
	return err
}

func listConstraints(lists [][]string) ([]Constraint, error) {
	var constraints []Constraint
	for _, parts := range lists {
		c, err := listConstraint(parts)
		if err != nil {
			return nil, err
		}
		constraints = append(constraints, c)
	}
	return constraints, nil
}

// seconds saturates at a century, so that adding the result to a time is safe.
func seconds(s float64) time.Duration {
	const century = 100 * 365 * 24 * 3600
	return time.Duration(min(s, century) * float64(time.Second))
}

// CustomExecutor reports whether the app brings its own executor. Only then do
// its executorResources count.
func (a *App) CustomExecutor() bool { return a.Executor != "" && a.Executor != "//cmd" }

// MesosHealthCheck returns the check that goes into the task, or nil. Mesos
// takes only one, so it is the first that Mesos can run.
func (a *App) MesosHealthCheck() *HealthCheck {
	if i := slices.IndexFunc(a.HealthChecks, HealthCheck.MesosRun); i >= 0 {
		return &a.HealthChecks[i]
	}
	return nil
}

func (a *App) volumes() []Volume {
	if a.Container == nil {
		return nil
	}
	return a.Container.Volumes
}

func (a *App) portMappings() []PortMapping {
	if a.Container == nil {
		return nil
	}
	return a.Container.PortMappings
}

func (a *App) ports() []Port {
	var ports []Port
	for _, d := range a.PortDefinitions {
		port := Port{Name: d.Name, Protocols: protocols(d.Protocol), WantsHostPort: true, ServicePort: d.Port, Labels: d.Labels}
		if a.RequirePorts {
			port.HostPort = d.Port
		}
		ports = append(ports, port)
	}
	for _, m := range a.portMappings() {
		port := Port{
			Name: m.Name, Protocols: protocols(m.Protocol), ContainerPort: m.ContainerPort,
			ServicePort: m.ServicePort, Labels: m.Labels, NetworkNames: m.NetworkNames,
		}
		ports = append(ports, port.withHostPort(m.HostPort))
	}
	return ports
}

func (p Port) withHostPort(hostPort *int) Port {
	if hostPort != nil {
		p.WantsHostPort, p.HostPort = true, *hostPort
	}
	return p
}

var tcpOnly = []string{"tcp"}

func protocols(list string) []string {
	if list == "tcp" {
		return tcpOnly
	}
	return strings.Split(list, ",")
}

// Resident reports whether instances keep persistent volumes.
func (r *Run) Resident() bool { return len(r.Volumes) > 0 }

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
func (r *Run) HostNetwork() bool { return hostMode(r.Networks()) }

func hostMode(networks []Network) bool { return len(networks) == 0 || networks[0].Mode == HostMode }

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
