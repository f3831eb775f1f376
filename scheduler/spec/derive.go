package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// NewRun derives a Run from an app or a pod that is already in normal form, and
// takes ownership of it. The other argument is nil. It applies no defaults and
// checks no rules: definitions from users go through internal/marathon.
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
	r.Ext = ParseExtensions(r.Labels, func(string, error) {})
	return r, nil
}

var appContainers = []string{AppContainer}

func (r *Run) deriveApp() (err error) {
	app := r.App
	r.ID, r.Version = app.ID, app.Version
	r.ConfigVersion, r.ScaledVersion = app.VersionInfo.LastConfigChangeAt, app.VersionInfo.LastScalingAt
	r.Instances, r.Role, r.AcceptedRoles = app.Instances, app.Role, app.AcceptedResourceRoles
	r.Labels, r.Dependencies = app.Labels, app.Dependencies
	r.Containers, r.Ports = appContainers, app.Ports()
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
	for _, volume := range app.Volumes() {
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
		c, err := ParseConstraint(parts)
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

// PortMappings returns those of the app's container, if it has one.
func (a *App) PortMappings() []PortMapping {
	if a.Container == nil {
		return nil
	}
	return a.Container.PortMappings
}

// Ports returns the port definitions and then the port mappings, in one form.
func (a *App) Ports() []Port {
	var ports []Port
	for _, d := range a.PortDefinitions {
		port := Port{Name: d.Name, Protocols: protocols(d.Protocol), WantsHostPort: true, ServicePort: d.Port, Labels: d.Labels}
		if a.RequirePorts {
			port.HostPort = d.Port
		}
		ports = append(ports, port)
	}
	for _, m := range a.PortMappings() {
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
