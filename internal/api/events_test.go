package api

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

type listener struct {
	t     testing.TB
	lines *bufio.Scanner
	ctx   context.Context
	stop  func()
}

func (m *member) listen(query string, headers ...string) *listener {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	m.c.t.Cleanup(cancel)
	call, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.address+"/v2/events?"+query, nil)
	for i := 0; i < len(headers); i += 2 {
		call.Header.Set(headers[i], headers[i+1])
	}
	got, err := http.DefaultClient.Do(call)
	m.c.must(err)
	reply{t: m.c.t, what: "GET /v2/events", status: got.StatusCode, header: got.Header}.is(200).sets("Content-Type", "text/event-stream")
	answered.Store("GET /v2/events", true)
	lines := bufio.NewScanner(got.Body)
	lines.Split(crlfLines)
	return &listener{m.c.t, lines, ctx, cancel}
}

// crlfLines is as strict as marathon-consul, which reads nothing from lines that end in LF alone.
func crlfLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if advance, line, err = bufio.ScanLines(data, atEOF); advance == len(line)+len("\n") {
		return 0, nil, fmt.Errorf("the line %q does not end in CRLF", line)
	}
	return advance, line, err
}

// next returns the next event, which must have Marathon's framing.
func (l *listener) next() reply {
	l.t.Helper()
	var frame []string
	for len(frame) < 3 {
		if !l.lines.Scan() {
			l.t.Fatalf("the stream ended: %v", l.lines.Err())
		}
		if line := l.lines.Text(); !strings.HasPrefix(line, ":") {
			frame = append(frame, line)
		}
	}
	event := reply{t: l.t, what: strings.TrimPrefix(frame[0], "event: "), text: strings.TrimPrefix(frame[1], "data: ")}
	if err := json.Unmarshal([]byte(event.text), &event.value); err != nil || frame[2] != "" || frame[0] != "event: "+event.str("eventType") {
		l.t.Fatalf("bad frame %q: %v", frame, err)
	}
	if _, err := time.Parse("2006-01-02T15:04:05.000Z", event.str("timestamp")); err != nil {
		l.t.Error(err)
	}
	return event
}

// ends reads on until the server closes the stream.
func (l *listener) ends() {
	l.t.Helper()
	for l.lines.Scan() {
	}
	if l.ctx.Err() != nil {
		l.t.Error("the stream stayed open")
	}
}

func update(taskID string, s state.TaskState) *mesosapi.Event {
	status := mesos.TaskStatus{TaskID: mesos.TaskID{Value: taskID}, AgentID: &mesos.AgentID{Value: "agent"}, State: &s}
	return &mesosapi.Event{Type: mesosapi.Event_UPDATE, Update: &mesosapi.Event_Update{Status: status}}
}

func TestEveryEventTypeHasMarathonsKeys(t *testing.T) {
	c := newCluster(t)
	stream := c.listen("plan-format=light")
	c.listen("").stop()
	c.report(scheduler.Report{})
	c.apply(probedApp)
	task := c.taskIDs()[0]
	launch := launchOf(task)
	for _, health := range []state.Health{{LastSuccess: 1}, {Failures: 1, LastFailure: 2}, {Failures: 2, LastFailure: 3, Cause: "refused"}} {
		c.report(scheduler.Report{Verdicts: []scheduler.ProbeVerdict{{Launch: launch, Health: health}}})
	}
	c.pass(time.Second)
	successor := launchOf(slices.DeleteFunc(c.taskIDs(), func(id string) bool { return id == task })[0])
	c.report(scheduler.Report{
		Verdicts:  []scheduler.ProbeVerdict{{Launch: successor, Health: state.Health{LastSuccess: 1}}},
		Readiness: []scheduler.ReadinessVerdict{{Launch: successor, Readiness: state.Readiness{Ready: true}}},
	})
	c.do("POST /v2/apps/a/restart?force=true", "").is(200)
	c.do("DELETE /v2/apps/a?force=false", "").is(409)
	c.do("DELETE /v2/apps/a", "").is(200)
	c.apply(smallPod)
	c.report(scheduler.Report{})
	c.do("PUT /v2/pods/pod", strings.Replace(smallPod, `"x"`, `"y"`, 1)).is(200)
	c.do("DELETE /v2/pods/pod?force=true", "").is(202)
	c.onMesos(func(m *model.Master) error {
		m.Inject(&mesosapi.Event{Type: mesosapi.Event_MESSAGE, Message: &mesosapi.Event_Message{Data: []byte("two\nlines")}})
		m.Inject(update("old.00000000-0000-1000-8000-000000000000", mesos.TASK_RUNNING))
		m.Inject(update("old.00000000-0000-1000-8000-000000000000", mesos.TASK_FAILED))
		return nil
	})
	c.settle()
	c.hub.Publish([]news.Event{
		{Kind: news.Unsubscribed, At: 1}, {Kind: news.Reregistered, At: 1, Text: "m:5050"},
		{Kind: news.Registered, At: 1, Text: "m:5050", Detail: &news.EventDetail{FrameworkID: "f"}},
	})

	firsts, keys := map[string]reply{}, map[string]string{}
	for keys["scheduler_registered_event"] == "" || keys["event_stream_detached"] == "" {
		if event := stream.next(); firsts[event.what].text == "" {
			names := slices.DeleteFunc(slices.Sorted(maps.Keys(event.value.(map[string]any))), func(k string) bool { return k == "eventType" || k == "timestamp" })
			firsts[event.what], keys[event.what] = event, strings.Join(names, " ")
		}
	}
	equal(t, "keys by event type", keys, map[string]string{
		"api_post_event":                    "appDefinition clientIp uri",
		"pod_created_event":                 "clientIp uri",
		"pod_updated_event":                 "clientIp uri",
		"pod_deleted_event":                 "clientIp uri",
		"status_update_event":               "appId host ipAddresses message ports slaveId taskId taskStatus version",
		"instance_changed_event":            "agentId condition host instanceId runSpecId runSpecVersion",
		"instance_health_changed_event":     "healthy instanceId runSpecId runSpecVersion",
		"unknown_instance_terminated_event": "condition instanceId runSpecId",
		"health_status_changed_event":       "alive appId instanceId taskId version",
		"failed_health_check_event":         "appId healthCheck taskId",
		"unhealthy_instance_kill_event":     "appId host instanceId reason slaveId taskId version",
		"add_health_check_event":            "appId healthCheck version",
		"remove_health_check_event":         "appId",
		"app_terminated_event":              "appId",
		"group_change_success":              "groupId version",
		"group_change_failed":               "groupId reason version",
		"deployment_info":                   "currentStep plan",
		"deployment_step_success":           "currentStep plan",
		"deployment_step_failure":           "currentStep plan",
		"deployment_success":                "id plan",
		"deployment_failed":                 "id plan reason",
		"event_stream_attached":             "remoteAddress",
		"event_stream_detached":             "remoteAddress",
		"scheduler_registered_event":        "frameworkId master",
		"scheduler_reregistered_event":      "master",
		"scheduler_disconnected_event":      "",
		"framework_message_event":           "executorId message slaveId",
	})
	if t.Failed() {
		return
	}
	firsts["api_post_event"].has("appDefinition.id", `"/a"`, "clientIp", `"127.0.0.1"`, "uri", `"/ekiden/v1/apply"`)
	firsts["status_update_event"].has("taskId", q(task), "ports.#", "1")
	firsts["health_status_changed_event"].has("alive", "true", "instanceId", q(launch.Instance))
	firsts["deployment_info"].has("currentStep", `{"actions":[{"action":"StartApplication","app":"/a"}]}`, "plan.steps.#", "2",
		"plan.original.id", `"/"`, "plan.target.version", firsts["deployment_info"].json("plan.version"))
	firsts["unknown_instance_terminated_event"].has("runSpecId", `"/old"`, "condition", `"Failed"`)
	firsts["group_change_failed"].has("groupId", `"/"`).says("reason", "locked")
	firsts["framework_message_event"].has("message", `"two\nlines"`)
}

func TestALoneEventComesThroughAStandbyAndTheStreamEndsWithTheTerm(t *testing.T) {
	c := newCluster(t)
	standby := c.join()
	streams := []*listener{c.listen("event_type=api_post_event"), standby.listen("event_type=api_post_event&event_type=unknown")}
	c.do("POST /v2/apps", anApp).is(201)
	for _, stream := range streams {
		stream.next().has("appDefinition.id", `"/a"`)
	}
	c.elect(standby)
	for _, stream := range streams {
		stream.ends()
	}
}

func TestCloseEndsOwnAndProxiedStreams(t *testing.T) {
	c := newCluster(t)
	for _, m := range []*member{c.join(), c.member} {
		stream := m.listen("")
		m.server.Close()
		stream.ends()
	}
}

// numbered returns events whose messages count from 0.
func numbered(n int) []news.Event {
	instance := &state.Instance{ID: "a.instance-1", RunID: "/a", Version: 1, Tasks: []state.Task{{ID: strings.Repeat("t", 60)}}}
	events := make([]news.Event, n)
	for i := range events {
		events[i] = news.Event{Kind: news.TaskChanged, At: 1, Instance: instance, Text: fmt.Sprint(i)}
	}
	return events
}

// count reads status updates until n have come in order.
func (l *listener) count(n int) {
	for i := 0; i < n; {
		if !l.lines.Scan() {
			l.t.Errorf("the stream ended after %d events: %v", i, l.lines.Err())
			return
		}
		if _, rest, found := strings.Cut(l.lines.Text(), `"message":"`); found {
			if !strings.HasPrefix(rest, strconv.Itoa(i)+`"`) {
				l.t.Errorf("event %d is %s", i, l.lines.Text())
				return
			}
			i++
		}
	}
}

func TestOthersLoseNothingBesideAStalledReader(t *testing.T) {
	const events = 100_000
	c := newCluster(t)
	c.listen("")
	var readers sync.WaitGroup
	for _, stream := range []*listener{c.listen(""), c.join().listen("event_type=status_update_event")} {
		readers.Go(func() { stream.count(events) })
	}
	c.hub.Publish(numbered(events))
	readers.Wait()
}
