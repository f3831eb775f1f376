package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// sighting is an instance as Marathon or Mesos shows it, before it is matched with a definition.
type sighting struct {
	// id is the instance's, or the task's if that cannot be parsed.
	id, runID, role string
	// version and config are 0 where they are not shown.
	version, config spec.Version
	incarnation     int
	agent           state.Agent
	stagedAt        state.Time
	// tasks and hostPorts are by container. Host ports are in declaration order, unless namedPorts has them.
	tasks      map[string]state.Task
	hostPorts  map[string][]int
	namedPorts map[string]int
	// verdicts are those of an app's checks, in no known order.
	verdicts []state.Health
	// volumes are persistence ids by name.
	volumes map[string]string
}

func (t *task) sighting() sighting {
	ref, _ := spec.ParseTaskID(t.ID)
	record := state.Task{ID: t.ID, State: taskState(t.State), StartedAt: t.StartedAt}
	switch {
	case t.Version == 0 && t.StagedAt == 0 && record.State == mesos.TASK_STAGING:
		// Marathon says STAGING for any condition that Mesos has no word for, such as a bare reservation.
		record.State = mesos.TASK_KILLED
	case t.State == "" && t.StartedAt != 0:
		record.State = mesos.TASK_RUNNING
	}
	for _, address := range t.IPAddresses {
		record.IPs = append(record.IPs, address.IPAddress)
	}
	s := sighting{
		id: cmp.Or(ref.Instance, t.ID), runID: t.AppID, role: t.Role, version: t.Version, incarnation: ref.Incarnation,
		agent:    state.Agent{ID: t.SlaveID, Hostname: t.Host, Region: t.Region, Zone: t.Zone},
		stagedAt: t.StagedAt, volumes: volumesByName(t.LocalVolumes),
		tasks: map[string]state.Task{spec.AppContainer: record}, hostPorts: map[string][]int{spec.AppContainer: t.Ports},
	}
	for _, result := range t.HealthCheckResults {
		s.verdicts = append(s.verdicts, result.verdict(t.StartedAt))
	}
	return s
}

// verdict counts at most one failure, so that no task is killed on Marathon's count.
func (h health) verdict(started state.Time) state.Health {
	verdict := state.Health{FirstSuccess: h.FirstSuccess, LastSuccess: h.LastSuccess, LastFailure: h.LastFailure, Cause: h.LastFailureCause}
	if h.Alive {
		verdict.LastSuccess = cmp.Or(h.LastSuccess, h.FirstSuccess, started)
	} else if h.LastFailure != 0 || h.LastSuccess != 0 {
		verdict.Failures = 1
	}
	return verdict
}

func (p *podInstance) sighting(podID string) sighting {
	s := sighting{
		id: p.ID, runID: podID, role: p.Role, volumes: volumesByName(p.LocalVolumes),
		agent: state.Agent{ID: p.AgentID, Hostname: p.AgentHostname, Region: p.AgentRegion, Zone: p.AgentZone},
		tasks: map[string]state.Task{}, namedPorts: map[string]int{},
	}
	_, version, _ := strings.Cut(p.SpecReference, "::versions/")
	s.version, _ = parseOffsetTime(version) // without one it counts as the present version
	var ips []string
	for _, network := range p.Networks {
		ips = append(ips, network.Addresses...)
	}
	for _, c := range p.Containers {
		s.stagedAt = min(cmp.Or(s.stagedAt, c.StatusSince), c.StatusSince)
		record := state.Task{ID: c.ContainerID, State: taskState(c.Status), IPs: ips, Health: c.verdict()}
		if ref, ok := spec.ParseTaskID(c.ContainerID); ok {
			s.incarnation = ref.Incarnation
		} else if !state.Terminal(record.State) {
			record.State = mesos.TASK_KILLED
		}
		if record.State != mesos.TASK_STAGING && record.State != mesos.TASK_STARTING {
			record.StartedAt = c.StatusSince
		}
		s.tasks[c.Name] = record
		for _, endpoint := range c.Endpoints {
			s.namedPorts[endpoint.Name] = endpoint.AllocatedHostPort
		}
	}
	return s
}

func (c *container) verdict() *state.Health {
	for _, condition := range c.Conditions {
		if condition.Name == "healthy" && condition.Reason != "health-unreported-by-mesos" {
			return verdictAt(c.StatusSince, condition.Value == "true")
		}
	}
	return nil
}

func verdictAt(at state.Time, healthy bool) *state.Health {
	if healthy {
		return &state.Health{FirstSuccess: at, LastSuccess: at}
	}
	return &state.Health{Failures: 1, LastFailure: at}
}

// parseOffsetTime also reads Java's form of a time on the full minute, which has no seconds.
func parseOffsetTime(text string) (spec.Version, error) {
	if len(text) == len("2020-01-01T00:00Z") {
		text = strings.TrimSuffix(text, "Z") + ":00Z"
	}
	return spec.ParseVersion(text)
}

// taskState takes a state that it does not know for STAGING, which reconciliation then corrects.
func taskState(name string) state.TaskState {
	if value, ok := mesos.TaskState_value[name]; ok {
		return state.TaskState(value)
	}
	return mesos.TASK_STAGING
}

func volumesByName(volumes []volume) map[string]string {
	ids := map[string]string{}
	for _, v := range volumes {
		ids[v.ContainerPath] = v.PersistenceID
	}
	return ids
}

func (s *sighting) liveTasks() (ids []string) {
	for _, task := range s.tasks {
		if !state.Terminal(task.State) {
			ids = append(ids, task.ID)
		}
	}
	return ids
}

// instance returns the record, without an index, for a sighting that was launched from run.
func (s *sighting) instance(run *spec.Run) (*state.Instance, error) {
	if runID, _ := spec.ParseInstanceID(s.id); runID != run.ID {
		return nil, errors.New("its id is in no form that Marathon has used for " + run.ID)
	}
	if s.agent.ID == "" || s.agent.Hostname == "" {
		return nil, errors.New("its agent is not known")
	}
	for _, name := range slices.Sorted(maps.Keys(s.tasks)) {
		if !slices.Contains(run.Containers, name) {
			return nil, fmt.Errorf("its container %q is not in the definition", name)
		}
	}
	instance := &state.Instance{
		ID: s.id, RunID: run.ID, Version: run.Version, Config: cmp.Or(s.config, run.ConfigVersion), Incarnation: s.incarnation,
		AgentID: s.agent.ID, Host: s.agent.Hostname, Role: cmp.Or(s.role, run.Role), StagedAt: s.stagedAt,
		Tasks: make([]state.Task, len(run.Containers)), Probes: make([]state.Health, len(run.Probes)),
	}
	instance.Ports, _ = s.ports(run)
	for i, name := range run.Containers {
		instance.Tasks[i] = s.task(name, run.MesosChecked[i])
	}
	s.judge(instance)
	if run.Resident() {
		instance.Reservation = &state.Reservation{Confirmed: true}
		for _, v := range run.Volumes {
			instance.Reservation.Volumes = append(instance.Reservation.Volumes, s.volumes[v.Name])
		}
	}
	return instance, nil
}

// task takes a container that is not shown to have finished.
func (s *sighting) task(container string, checked bool) state.Task {
	task, shown := s.tasks[container]
	if !shown {
		task.State = mesos.TASK_FINISHED
	}
	task.ID = cmp.Or(task.ID, spec.TaskID(s.id, container, s.incarnation))
	if !checked {
		task.Health = nil
	} else if task.Health == nil {
		task.Health = new(state.Health)
	}
	return task
}

// ports follows the run's, and reports whether the sighting has a host port for just those that want one.
func (s *sighting) ports(run *spec.Run) (ports []int, matched bool) {
	ports, matched = make([]int, len(run.Ports)), true
	left := maps.Clone(s.hostPorts)
	for i, port := range run.Ports {
		container := run.Containers[port.Container]
		switch task, shown := s.tasks[container]; {
		case !port.WantsHostPort || !shown || state.Terminal(task.State):
		case s.namedPorts[port.Name] != 0:
			ports[i] = s.namedPorts[port.Name]
		case len(left[container]) > 0:
			ports[i], left[container] = left[container][0], left[container][1:]
		default:
			matched = false
		}
	}
	for _, unused := range left {
		matched = matched && len(unused) == 0
	}
	return ports, matched
}

// judge gives each check a verdict. Marathon does not say which verdict is whose,
// so they are taken only if there is one for each check and they agree.
func (s *sighting) judge(instance *state.Instance) {
	var checks []*state.Health
	for i := range instance.Probes {
		checks = append(checks, &instance.Probes[i])
	}
	if mesosRun := instance.Tasks[0].Health; mesosRun != nil {
		checks = append(checks, mesosRun)
	}
	disagrees := func(h state.Health) bool { return h.Alive() != s.verdicts[0].Alive() }
	if len(s.verdicts) == len(checks) && !slices.ContainsFunc(s.verdicts, disagrees) {
		for i, check := range checks {
			*check = s.verdicts[i]
		}
	}
}
