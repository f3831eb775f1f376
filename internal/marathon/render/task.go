package render

import (
	"strconv"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Task is an app's task, as [TaskWriter] writes it.
type Task struct {
	ID           string       `json:"id"`
	AppID        string       `json:"appId"`
	Host         string       `json:"host"`
	SlaveID      string       `json:"slaveId"`
	State        string       `json:"state"`
	Role         string       `json:"role"`
	Ports        []int        `json:"ports"`
	ServicePorts []int        `json:"servicePorts,omitzero"`
	IPAddresses  []IPAddress  `json:"ipAddresses"`
	StagedAt     state.Time   `json:"stagedAt,omitzero"`
	StartedAt    state.Time   `json:"startedAt,omitzero"`
	Version      spec.Version `json:"version,omitzero"`
	// HealthCheckResults holds only the checks with a verdict.
	HealthCheckResults []HealthResult `json:"healthCheckResults"`
	CheckResult        *CheckResult   `json:"checkResult,omitempty"`
	LocalVolumes       []LocalVolume  `json:"localVolumes"`
	Region             string         `json:"region,omitempty"`
	Zone               string         `json:"zone,omitempty"`
}

// IPAddress is an address of a task's container.
type IPAddress struct {
	IPAddress string `json:"ipAddress"`
	Protocol  string `json:"protocol"`
}

// HealthResult is the verdict of one health check.
type HealthResult struct {
	Alive               bool       `json:"alive"`
	ConsecutiveFailures int        `json:"consecutiveFailures"`
	InstanceID          string     `json:"instanceId"`
	TaskID              string     `json:"taskId"`
	FirstSuccess        state.Time `json:"firstSuccess,omitzero"`
	LastSuccess         state.Time `json:"lastSuccess,omitzero"`
	LastFailure         state.Time `json:"lastFailure,omitzero"`
	LastFailureCause    string     `json:"lastFailureCause,omitempty"`
}

// CheckResult has one of its fields set.
type CheckResult struct {
	HTTP    *httpResult    `json:"http,omitempty"`
	TCP     *tcpResult     `json:"tcp,omitempty"`
	Command *commandResult `json:"command,omitempty"`
}

type httpResult struct {
	StatusCode int `json:"statusCode"`
}

type tcpResult struct {
	Succeeded bool `json:"succeeded"`
}

type commandResult struct {
	ExitCode int `json:"exitCode"`
}

// LocalVolume is a persistent volume of an instance.
type LocalVolume struct {
	RunSpecID     string `json:"runSpecId"`
	ContainerPath string `json:"containerPath"`
	UUID          string `json:"uuid"`
	PersistenceID string `json:"persistenceId"`
}

// TaskWriter writes tasks by hand, since load balancers ask for all of them after every event.
type TaskWriter struct {
	View *state.View
	// ServicePorts are added to each task unless they are nil.
	ServicePorts []int
	// Keep, unless nil, selects the instances for AppendAll.
	Keep func(*state.Instance) bool

	launched, versions, probed stamper
}

// AppendAll adds an app's listed tasks to the list that buf ends with.
func (w *TaskWriter) AppendAll(buf []byte, appID string) []byte {
	for instance := range w.View.Instances(appID) {
		buf = w.AppendKept(buf, instance)
	}
	return buf
}

// Routable reports whether Marathon's API shows an instance. Load balancers must not learn of a job's.
func Routable(instance *state.Instance) bool { return instance.Listed() && instance.Part == nil }

// AppendKept is AppendAll for one instance.
func (w *TaskWriter) AppendKept(buf []byte, instance *state.Instance) []byte {
	if Routable(instance) && (w.Keep == nil || w.Keep(instance)) {
		return w.Append(Comma(buf), instance)
	}
	return buf
}

// Append writes the [Task] of an app's instance.
func (w *TaskWriter) Append(buf []byte, instance *state.Instance) []byte {
	task := &instance.Tasks[0]
	buf = appendString(buf, `{"id":`, task.ID)
	buf = appendString(buf, `,"appId":`, instance.RunID)
	buf = appendString(buf, `,"host":`, instance.Host)
	buf = appendString(buf, `,"slaveId":`, instance.AgentID)
	buf = appendString(buf, `,"state":`, instance.Shown(0).String())
	buf = appendString(buf, `,"role":`, instance.Role)
	if instance.Idle() {
		// Only its volumes keep it listed. Clients that ignore the state must find nothing to route to.
		buf = append(buf, `,"ports":[],"ipAddresses":[],"healthCheckResults":[]`...)
	} else {
		buf = w.appendLife(buf, instance)
	}
	if w.ServicePorts != nil {
		buf = appendPorts(buf, `,"servicePorts":`, w.ServicePorts)
	}
	if volumes := localVolumes(instance); volumes != nil {
		buf = marathon.AppendJSON(append(buf, `,"localVolumes":`...), volumes)
	} else {
		buf = append(buf, `,"localVolumes":[]`...)
	}
	if agent := w.View.Agent(instance.AgentID); agent != nil {
		buf = appendOptional(buf, `,"region":`, agent.Region)
		buf = appendOptional(buf, `,"zone":`, agent.Zone)
	}
	return append(buf, '}')
}

// appendLife writes what a task has only until it ends.
func (w *TaskWriter) appendLife(buf []byte, instance *state.Instance) []byte {
	task := &instance.Tasks[0]
	buf = appendPorts(buf, `,"ports":`, instance.Ports)
	buf = appendAddresses(buf, task.IPs)
	buf = w.launched.append(buf, `,"stagedAt":`, int64(instance.StagedAt))
	buf = w.launched.append(buf, `,"startedAt":`, int64(task.StartedAt))
	buf = w.versions.append(buf, `,"version":`, int64(instance.Version))
	buf = append(buf, `,"healthCheckResults":[`...)
	for i := range instance.Probes {
		buf = w.appendHealth(buf, instance, &instance.Probes[i])
	}
	buf = append(w.appendHealth(buf, instance, task.Health), ']')
	if task.Check != nil {
		buf = marathon.AppendJSON(append(buf, `,"checkResult":`...), checkResult(task.Check))
	}
	return buf
}

func (w *TaskWriter) appendHealth(buf []byte, instance *state.Instance, health *state.Health) []byte {
	if health == nil || !health.Known() || health.Alive() && instance.Silent() {
		return buf
	}
	buf = strconv.AppendBool(append(Comma(buf), `{"alive":`...), health.Alive())
	buf = strconv.AppendInt(append(buf, `,"consecutiveFailures":`...), int64(health.Failures), 10)
	buf = appendString(buf, `,"instanceId":`, instance.ID)
	buf = appendString(buf, `,"taskId":`, instance.Tasks[0].ID)
	buf = w.probed.append(buf, `,"firstSuccess":`, int64(health.FirstSuccess))
	buf = w.probed.append(buf, `,"lastSuccess":`, int64(health.LastSuccess))
	buf = w.probed.append(buf, `,"lastFailure":`, int64(health.LastFailure))
	return append(appendOptional(buf, `,"lastFailureCause":`, health.Cause), '}')
}

func appendAddresses(buf []byte, ips []string) []byte {
	buf = append(buf, `,"ipAddresses":[`...)
	for _, ip := range ips {
		buf = appendString(Comma(buf), `{"ipAddress":`, ip)
		if strings.Contains(ip, ":") {
			buf = append(buf, `,"protocol":"IPv6"}`...)
		} else {
			buf = append(buf, `,"protocol":"IPv4"}`...)
		}
	}
	return append(buf, ']')
}

func checkResult(result *state.CheckResult) CheckResult {
	switch result.Type {
	case mesos.CheckInfo_HTTP:
		return CheckResult{HTTP: &httpResult{result.Value}}
	case mesos.CheckInfo_TCP:
		return CheckResult{TCP: &tcpResult{result.Value == 1}}
	default:
		return CheckResult{Command: &commandResult{result.Value}}
	}
}

// localVolumes takes persistence ids apart. They have the form safeID#path#UUID.
func localVolumes(instance *state.Instance) []LocalVolume {
	if instance.Reservation == nil {
		return nil
	}
	var volumes []LocalVolume
	for _, id := range instance.Reservation.Volumes {
		_, rest, _ := strings.Cut(id, "#")
		path, uuid, _ := strings.Cut(rest, "#")
		volumes = append(volumes, LocalVolume{instance.RunID, path, uuid, id})
	}
	return volumes
}

// ShownState is the instance's condition, in which a running one counts as
// KILLING from the moment its kill is decided.
func ShownState(instance *state.Instance) state.TaskState {
	if condition := instance.Condition(); condition != mesos.TASK_RUNNING || instance.Kill == nil {
		return condition
	}
	return mesos.TASK_KILLING
}

var conditions = map[state.TaskState]string{
	mesos.TASK_STAGING: "Staging", mesos.TASK_STARTING: "Starting", mesos.TASK_RUNNING: "Running",
	mesos.TASK_KILLING: "Killing", mesos.TASK_FINISHED: "Finished", mesos.TASK_FAILED: "Failed",
	mesos.TASK_KILLED: "Killed", mesos.TASK_ERROR: "Error", mesos.TASK_DROPPED: "Dropped",
	mesos.TASK_LOST: "Gone", mesos.TASK_GONE: "Gone", mesos.TASK_GONE_BY_OPERATOR: "Gone",
	mesos.TASK_UNREACHABLE: "Unreachable",
}

func conditionName(s state.TaskState) string {
	if name, ok := conditions[s]; ok {
		return name
	}
	return "Unknown"
}

func condition(instance *state.Instance) string {
	shown := ShownState(instance)
	if shown == mesos.TASK_UNREACHABLE && instance.Inactive {
		return "UnreachableInactive"
	}
	return conditionName(shown)
}

// healthy is nil while there is no verdict.
func healthy(instance *state.Instance) *bool {
	if verdict := instance.ShownVerdict(); verdict == state.Healthy || verdict == state.Unhealthy {
		return new(verdict == state.Healthy)
	}
	return nil
}
