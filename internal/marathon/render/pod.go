package render

import (
	"cmp"
	"slices"
	"strconv"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// The states of a pod and of its instances.
const (
	staging  = "STAGING"
	stable   = "STABLE"
	degraded = "DEGRADED"
	terminal = "TERMINAL"
)

// PodStatus is a pod with its instances.
type PodStatus struct {
	ID   string    `json:"id"`
	Spec *spec.Pod `json:"spec"`
	Phase
	Instances          []InstanceStatus `json:"instances"`
	TerminationHistory []Termination    `json:"terminationHistory"`
}

// Phase is a status and when it was reached, which Marathon gives three times.
type Phase struct {
	Status      string     `json:"status"`
	StatusSince state.Time `json:"statusSince"`
	LastUpdated state.Time `json:"lastUpdated"`
	LastChanged state.Time `json:"lastChanged"`
	Message     string     `json:"message,omitempty"`
}

func phase(status string, since state.Time, message string) Phase {
	return Phase{status, since, since, since, message}
}

// InstanceStatus is one instance of a pod.
type InstanceStatus struct {
	ID string `json:"id"`
	Phase
	Conditions    []StatusCondition       `json:"conditions"`
	AgentHostname string                  `json:"agentHostname"`
	AgentID       string                  `json:"agentId"`
	AgentRegion   string                  `json:"agentRegion,omitempty"`
	AgentZone     string                  `json:"agentZone,omitempty"`
	Resources     spec.ContainerResources `json:"resources"`
	Networks      []NetworkStatus         `json:"networks"`
	Containers    []ContainerStatus       `json:"containers"`
	SpecReference string                  `json:"specReference"`
	LocalVolumes  []LocalVolume           `json:"localVolumes"`
	Role          string                  `json:"role"`
}

// NetworkStatus holds an instance's addresses. Name is set if it has one named network.
type NetworkStatus struct {
	Name      string   `json:"name,omitempty"`
	Addresses []string `json:"addresses"`
}

// ContainerStatus is one task of a pod's instance. ContainerID is the task's id.
type ContainerStatus struct {
	Name string `json:"name"`
	Phase
	Conditions  []StatusCondition       `json:"conditions"`
	ContainerID string                  `json:"containerId"`
	Endpoints   []EndpointStatus        `json:"endpoints"`
	Resources   spec.ContainerResources `json:"resources"`
	Termination *TerminationState       `json:"termination,omitempty"`
}

// StatusCondition gives a container's health.
type StatusCondition struct {
	Name        string     `json:"name"`
	Value       string     `json:"value"`
	Reason      string     `json:"reason"`
	LastChanged state.Time `json:"lastChanged"`
	LastUpdated state.Time `json:"lastUpdated"`
}

// EndpointStatus has Healthy set if the container's health check uses it.
type EndpointStatus struct {
	Name              string `json:"name"`
	AllocatedHostPort int    `json:"allocatedHostPort,omitempty"`
	Healthy           *bool  `json:"healthy,omitempty"`
}

// TerminationState is what Mesos said about the end of a container.
type TerminationState struct {
	Message string `json:"message"`
}

// Termination is a pod's last failure.
type Termination struct {
	InstanceID   string                 `json:"instanceID"`
	StartedAt    state.Time             `json:"startedAt"`
	TerminatedAt state.Time             `json:"terminatedAt"`
	Message      string                 `json:"message,omitempty"`
	Containers   []ContainerTermination `json:"containers"`
}

// ContainerTermination names the container that failed.
type ContainerTermination struct {
	ContainerID    string           `json:"containerId"`
	LastKnownState string           `json:"lastKnownState"`
	Termination    TerminationState `json:"termination"`
}

// StatusOf returns the status of a pod.
func StatusOf(view *state.View, run *spec.Run) PodStatus {
	status := PodStatus{ID: run.ID, Spec: run.Pod, Instances: []InstanceStatus{}, TerminationHistory: []Termination{}}
	good, since := 0, state.Time(run.Version)
	for instance := range view.Instances(run.ID) {
		launched := view.RunAt(run.ID, instance.Version)
		if !Routable(instance) || launched.Pod == nil {
			continue
		}
		s := instanceStatus(view, launched, instance)
		status.Instances = append(status.Instances, s)
		since = max(since, s.StatusSince)
		if s.Status == stable {
			good++
		}
	}
	wanted := run.Instances
	if run.Ext.Daemon || run.Ext.IsJob {
		wanted = len(status.Instances)
	}
	status.Phase = phase(degraded, since, "")
	if good >= wanted {
		status.Status = stable
	}
	if service := view.Service(run.ID); service != nil && service.LastFailure != nil {
		status.TerminationHistory = []Termination{termination(service.LastFailure)}
	}
	return status
}

// termination gives the time of the failure as the start too, which is not kept.
func termination(f *state.Failure) Termination {
	ref, _ := spec.ParseTaskID(f.TaskID)
	container := ContainerTermination{f.TaskID, f.State.String(), TerminationState{f.Message}}
	return Termination{ref.Instance, f.At, f.At, f.Message, []ContainerTermination{container}}
}

func instanceStatus(view *state.View, run *spec.Run, instance *state.Instance) InstanceStatus {
	need := run.Need
	status := InstanceStatus{
		ID: instance.ID, Phase: instancePhase(instance), Conditions: []StatusCondition{},
		AgentHostname: instance.Host, AgentID: instance.AgentID, Role: instance.Role,
		Resources: spec.ContainerResources{
			CPUs: float64(need.CPUs) / 1000, Mem: float64(need.Mem) / 1000, Disk: float64(need.Disk) / 1000, GPUs: int(need.GPUs / 1000),
		},
		Networks:      networkStatus(run, instance),
		SpecReference: "/v2/pods" + run.ID + "::versions/" + run.Version.String(),
		LocalVolumes:  marathon.List(localVolumes(instance)),
	}
	if agent := view.Agent(instance.AgentID); agent != nil {
		status.AgentRegion, status.AgentZone = agent.Region, agent.Zone
	}
	for i := range instance.Tasks {
		status.Containers = append(status.Containers, containerStatus(run, instance, i))
	}
	return status
}

func instancePhase(instance *state.Instance) Phase {
	switch shown := ShownState(instance); {
	case state.Terminal(shown) || shown == mesos.TASK_KILLING:
		return phase(terminal, instance.Since, "")
	case shown == mesos.TASK_UNREACHABLE:
		return phase(degraded, instance.Since, "its agent is unreachable")
	case shown != mesos.TASK_RUNNING:
		return phase(staging, instance.Since, "")
	case instance.Verdict() > state.Healthy:
		return phase(degraded, instance.Since, "a container is not healthy")
	default:
		return phase(stable, instance.Since, "")
	}
}

func networkStatus(run *spec.Run, instance *state.Instance) []NetworkStatus {
	var network NetworkStatus
	for _, task := range instance.Tasks {
		for _, ip := range task.IPs {
			if !slices.Contains(network.Addresses, ip) {
				network.Addresses = append(network.Addresses, ip)
			}
		}
	}
	if network.Addresses == nil {
		return []NetworkStatus{}
	}
	if networks := run.Networks(); len(networks) == 1 {
		network.Name = networks[0].Name
	}
	return []NetworkStatus{network}
}

func containerStatus(run *spec.Run, instance *state.Instance, index int) ContainerStatus {
	task, container := &instance.Tasks[index], &run.Pod.Containers[index]
	since := cmp.Or(task.StartedAt, instance.StagedAt)
	status := ContainerStatus{
		Name: container.Name, Phase: phase(instance.Shown(index).String(), since, ""), ContainerID: task.ID,
		Conditions: []StatusCondition{}, Endpoints: []EndpointStatus{}, Resources: container.Resources,
	}
	if state.Terminal(task.State) {
		status.Termination = &TerminationState{task.Message}
		return status
	}
	var alive *bool
	if health := task.Health; health != nil && task.StartedAt != 0 {
		reason := "health-unreported-by-mesos"
		if health.Known() && task.State != mesos.TASK_UNREACHABLE {
			alive, reason = new(health.Alive()), "health-reported-by-mesos"
		}
		changed := max(since, health.LastSuccess, health.LastFailure)
		status.Conditions = []StatusCondition{{"healthy", strconv.FormatBool(alive != nil && *alive), reason, changed, changed}}
	}
	for i, port := range run.Ports {
		if port.Container != index {
			continue
		}
		endpoint := EndpointStatus{Name: port.Name}
		if i < len(instance.Ports) { // an adopted instance may have fewer
			endpoint.AllocatedHostPort = instance.Ports[i]
		}
		if port.Name == checkedEndpoint(container.HealthCheck) {
			endpoint.Healthy = alive
		}
		status.Endpoints = append(status.Endpoints, endpoint)
	}
	return status
}

func checkedEndpoint(check *spec.PodHealthCheck) string {
	switch {
	case check != nil && check.HTTP != nil:
		return check.HTTP.Endpoint
	case check != nil && check.TCP != nil:
		return check.TCP.Endpoint
	default:
		return ""
	}
}

// KilledInstance is how the pod routes report an instance that they kill.
type KilledInstance struct {
	InstanceID string `json:"instanceId"`
	State      struct {
		Condition   string     `json:"condition"`
		Since       state.Time `json:"since"`
		ActiveSince state.Time `json:"activeSince,omitzero"`
		Healthy     *bool      `json:"healthy,omitempty"`
		Goal        string     `json:"goal"`
	} `json:"state"`
	AgentInfo struct {
		Host       string      `json:"host"`
		AgentID    string      `json:"agentId"`
		Region     string      `json:"region,omitempty"`
		Zone       string      `json:"zone,omitempty"`
		Attributes []Attribute `json:"attributes"`
	} `json:"agentInfo"`
	RunSpecVersion      spec.Version              `json:"runSpecVersion"`
	UnreachableStrategy *spec.UnreachableStrategy `json:"unreachableStrategy,omitempty"`
}

// Killed describes an instance of a pod as it was before its kill.
func Killed(view *state.View, pod *spec.Pod, instance *state.Instance) KilledInstance {
	killed := KilledInstance{InstanceID: instance.ID, RunSpecVersion: instance.Version, UnreachableStrategy: pod.Scheduling.UnreachableStrategy}
	s, info := &killed.State, &killed.AgentInfo
	s.Condition, s.Since, s.ActiveSince, s.Healthy = condition(instance), instance.Since, instance.Tasks[0].StartedAt, healthy(instance)
	s.Goal = "Running"
	if instance.Retired {
		s.Goal = "Decommissioned"
	}
	info.Host, info.AgentID, info.Attributes = instance.Host, instance.AgentID, []Attribute{}
	if agent := view.Agent(instance.AgentID); agent != nil {
		info.Region, info.Zone, info.Attributes = agent.Region, agent.Zone, attributes(agent)
	}
	return killed
}
