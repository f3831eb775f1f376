package render

import (
	"strconv"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Stream collects server-sent events. The zero value is empty.
type Stream struct {
	Text  []byte
	Spans []Span

	times, versions stamper
}

// Span is one event of a [Stream]. It begins where the one before it ends.
type Span struct {
	Type string
	End  int
}

// fields are the keys of an event that is rare enough for a map.
type fields map[string]any

// begin opens an event's object, for keys that each start with a comma.
// Lines end in CRLF, as Marathon's do: marathon-consul reads no event otherwise.
func (s *Stream) begin(eventType string, at state.Time) {
	s.Spans = append(s.Spans, Span{Type: eventType})
	s.Text = append(append(s.Text, "event: "...), eventType...)
	s.Text = appendString(s.Text, "\r\ndata: {\"eventType\":", eventType)
	s.Text = s.times.append(s.Text, `,"timestamp":`, int64(at))
}

func (s *Stream) end() {
	s.Text = append(s.Text, "}\r\n\r\n"...)
	s.Spans[len(s.Spans)-1].End = len(s.Text)
}

func (s *Stream) add(eventType string, at state.Time, keys fields) {
	s.begin(eventType, at)
	if len(keys) > 0 {
		brace := len(s.Text)
		s.Text = reopen(marathon.AppendJSON(s.Text, keys))
		s.Text[brace] = ','
	}
	s.end()
}

// AddReader adds the event for a reader of the stream that comes or goes.
func (s *Stream) AddReader(address string, attached bool, at state.Time) {
	eventType := "event_stream_detached"
	if attached {
		eventType = "event_stream_attached"
	}
	s.add(eventType, at, fields{"remoteAddress": address})
}

// AddRefusal adds the event for a change that the core refused.
func (s *Stream) AddRefusal(groupID, reason string, at state.Time) {
	s.add("group_change_failed", at, fields{"groupId": groupID, "version": at, "reason": reason})
}

// Add adds what Marathon reports for an event of the core, which may be several events or none.
func (s *Stream) Add(e *news.Event) {
	switch {
	case e.Instance != nil && e.Run != nil && e.Run.Ext.IsJob:
		// Load balancers must not learn of its tasks.
	case e.Instance != nil:
		s.addInstance(e)
	case e.Deployment != nil:
		s.addDeployment(e)
	case e.Run != nil:
		s.addRun(e)
	default:
		s.addCluster(e)
	}
}

var podEvents = map[news.EventKind]string{
	news.RunCreated: "pod_created_event",
	news.RunUpdated: "pod_updated_event",
	news.RunDeleted: "pod_deleted_event",
}

func (s *Stream) addRun(e *news.Event) {
	run := e.Run
	var checks []spec.HealthCheck
	if run.App != nil {
		checks = run.App.HealthChecks
	}
	switch e.Kind {
	case news.RunCreated, news.RunUpdated, news.RunDeleted:
		keys := fields{"clientIp": e.Detail.Origin.ClientIP, "uri": e.Detail.Origin.URI}
		if run.Pod != nil {
			s.add(podEvents[e.Kind], e.At, keys)
		} else if e.Kind != news.RunDeleted {
			keys["appDefinition"] = run.App
			s.add("api_post_event", e.At, keys)
		}
	case news.RunStarted:
		for _, check := range checks {
			s.add("add_health_check_event", e.At, fields{"appId": run.ID, "version": run.Version, "healthCheck": check})
		}
	case news.RunTerminated:
		for range checks {
			s.add("remove_health_check_event", e.At, fields{"appId": run.ID})
		}
		s.add("app_terminated_event", e.At, fields{"appId": run.ID})
	}
}

func (s *Stream) addInstance(e *news.Event) {
	instance := e.Instance
	switch e.Kind {
	case news.TaskChanged:
		s.addStatusUpdate(e)
	case news.InstanceChanged:
		s.beginInstance("instance_changed_event", e)
		s.Text = appendString(s.Text, `,"condition":`, condition(instance))
		s.Text = appendString(s.Text, `,"agentId":`, instance.AgentID)
		s.Text = appendString(s.Text, `,"host":`, instance.Host)
		s.end()
	case news.HealthChanged:
		alive := strconv.FormatBool(instance.Verdict() == state.Healthy)
		s.beginTask("health_status_changed_event", e, 0)
		s.Text = appendString(s.Text, `,"instanceId":`, instance.ID)
		s.Text = append(append(s.Text, `,"alive":`...), alive...)
		s.end()
		s.beginInstance("instance_health_changed_event", e)
		s.Text = append(append(s.Text, `,"healthy":`...), alive...)
		s.end()
	case news.ProbeFailed:
		s.add("failed_health_check_event", e.At, fields{
			"appId": instance.RunID, "taskId": instance.Tasks[0].ID, "healthCheck": e.Run.Probes[e.Index],
		})
	case news.UnhealthyKilled:
		s.add("unhealthy_instance_kill_event", e.At, fields{
			"appId": instance.RunID, "taskId": instance.Tasks[0].ID, "instanceId": instance.ID, "version": instance.Version,
			"reason": e.Text, "host": instance.Host, "slaveId": instance.AgentID,
		})
	}
}

func (s *Stream) beginInstance(eventType string, e *news.Event) {
	s.begin(eventType, e.At)
	s.Text = appendString(s.Text, `,"instanceId":`, e.Instance.ID)
	s.Text = appendString(s.Text, `,"runSpecId":`, e.Instance.RunID)
	s.Text = s.versions.append(s.Text, `,"runSpecVersion":`, int64(e.Instance.Version))
}

func (s *Stream) beginTask(eventType string, e *news.Event, task int) {
	s.begin(eventType, e.At)
	s.Text = appendString(s.Text, `,"appId":`, e.Instance.RunID)
	s.Text = appendString(s.Text, `,"taskId":`, e.Instance.Tasks[task].ID)
	s.Text = s.versions.append(s.Text, `,"version":`, int64(e.Instance.Version))
}

func (s *Stream) addStatusUpdate(e *news.Event) {
	instance := e.Instance
	s.beginTask("status_update_event", e, e.Index)
	s.Text = appendString(s.Text, `,"taskStatus":`, instance.Shown(e.Index).String())
	s.Text = appendString(s.Text, `,"message":`, e.Text)
	s.Text = appendString(s.Text, `,"slaveId":`, instance.AgentID)
	s.Text = appendString(s.Text, `,"host":`, instance.Host)
	s.Text = appendPorts(s.Text, `,"ports":`, portsOfTask(e.Run, instance, e.Index))
	s.Text = appendAddresses(s.Text, instance.Tasks[e.Index].IPs)
	s.end()
}

func portsOfTask(run *spec.Run, instance *state.Instance, task int) []int {
	if len(instance.Tasks) == 1 {
		return instance.Ports
	}
	var ports []int
	for i, port := range run.Ports {
		if port.Container == task && i < len(instance.Ports) {
			ports = append(ports, instance.Ports[i])
		}
	}
	return ports
}

var stepEvents = map[news.EventKind]string{
	news.StepStarted:   "deployment_info",
	news.StepSucceeded: "deployment_step_success",
	news.StepFailed:    "deployment_step_failure",
}

func (s *Stream) addDeployment(e *news.Event) {
	d := e.Deployment
	switch e.Kind {
	case news.GroupChanged:
		s.add("group_change_success", e.At, fields{"groupId": e.Detail.GroupID, "version": d.Version})
	case news.StepStarted, news.StepSucceeded, news.StepFailed:
		plan := planOf(d)
		step := marathon.Step{Actions: []marathon.Action{}}
		if e.Index < len(plan.Steps) {
			step = plan.Steps[e.Index]
		}
		s.add(stepEvents[e.Kind], e.At, fields{"plan": plan, "currentStep": step})
	case news.DeploymentSucceeded:
		s.add("deployment_success", e.At, fields{"id": d.ID, "plan": planOf(d)})
	case news.DeploymentFailed:
		s.add("deployment_failed", e.At, fields{"id": d.ID, "plan": planOf(d), "reason": d.Reason})
	}
}

func (s *Stream) addCluster(e *news.Event) {
	switch e.Kind {
	case news.UnknownTerminated:
		if ref, ok := spec.ParseTaskID(e.Detail.TaskID); ok {
			s.add("unknown_instance_terminated_event", e.At, fields{
				"instanceId": ref.Instance, "runSpecId": ref.RunID(), "condition": conditionName(e.Detail.State),
			})
		}
	case news.Registered:
		s.add("scheduler_registered_event", e.At, fields{"frameworkId": e.Detail.FrameworkID, "master": e.Text})
	case news.Reregistered:
		s.add("scheduler_reregistered_event", e.At, fields{"master": e.Text})
	case news.Unsubscribed:
		s.add("scheduler_disconnected_event", e.At, nil)
	case news.FrameworkMessage:
		s.add("framework_message_event", e.At, fields{"executorId": e.Detail.ExecutorID, "slaveId": e.Detail.AgentID, "message": e.Text})
	}
}
