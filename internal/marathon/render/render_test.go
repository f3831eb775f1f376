package render

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"pgregory.net/rapid"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func TestHandWrittenJSONEqualsTheLibrarys(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })).Draw(t, "text")
		if got, want := string(appendString(nil, "", text)), string(marathon.AppendJSON(nil, text)); got != want {
			t.Errorf("string %s, want %s", got, want)
		}
		var s stamper
		at := rapid.Int64Range(1, 1<<42).Draw(t, "time")
		for _, step := range rapid.SliceOf(rapid.Int64Range(0, 90_000)).Draw(t, "steps") {
			at += step
			if got, want := string(s.append(nil, "", at)), string(marathon.AppendJSON(nil, state.Time(at))); got != want {
				t.Errorf("time %s, want %s", got, want)
			}
		}
	})
}

func TestTaskWithEveryField(t *testing.T) {
	records := state.New()
	records.Apply(state.Change{Record: &state.Agent{ID: "agent", Region: "eu", Zone: "eu-1"}})
	instance := &state.Instance{
		ID: "a.instance-1", RunID: "/a", Version: 1000, AgentID: "agent", Host: `"host"`, Role: "web", Ports: []int{31001, 0, 31000}, StagedAt: 2000,
		Probes:      []state.Health{{}, {Failures: 2, FirstSuccess: 4000, LastSuccess: 5000, LastFailure: 6000, Cause: "line\none"}},
		Reservation: &state.Reservation{Volumes: []string{"a#data#uuid"}},
		Tasks: []state.Task{{
			ID: "task", State: mesos.TASK_RUNNING, StartedAt: 3000, IPs: []string{"127.0.0.2", "::1"},
			Health: &state.Health{LastSuccess: 7000}, Check: &state.CheckResult{Type: mesos.CheckInfo_TCP, Value: 1},
		}},
	}
	w := TaskWriter{View: records.Freeze(), ServicePorts: []int{80, 81, 82}}
	decoder := json.NewDecoder(strings.NewReader(string(w.Append(nil, instance))))
	decoder.DisallowUnknownFields()
	var got Task
	if err := decoder.Decode(&got); err != nil {
		t.Fatal(err)
	}
	want := Task{
		ID: "task", AppID: "/a", Host: `"host"`, SlaveID: "agent", State: "TASK_RUNNING", Role: "web", Region: "eu", Zone: "eu-1",
		Ports: []int{31001, 31000}, ServicePorts: []int{80, 81, 82}, IPAddresses: []IPAddress{{"127.0.0.2", "IPv4"}, {"::1", "IPv6"}},
		StagedAt: 2000, StartedAt: 3000, Version: 1000,
		HealthCheckResults: []HealthResult{
			{false, 2, "a.instance-1", "task", 4000, 5000, 6000, "line\none"},
			{Alive: true, InstanceID: "a.instance-1", TaskID: "task", LastSuccess: 7000},
		},
		CheckResult: &CheckResult{TCP: &tcpResult{true}}, LocalVolumes: []LocalVolume{{"/a", "data", "uuid", "a#data#uuid"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTaskStatsSplitByVersion(t *testing.T) {
	records := state.New()
	for i, instance := range []state.Instance{
		{Version: 10, Tasks: []state.Task{{State: mesos.TASK_RUNNING, StartedAt: 10_000, Health: &state.Health{Failures: 1}}}},
		{Version: 20, Tasks: []state.Task{{State: mesos.TASK_RUNNING, StartedAt: 80_000, Health: &state.Health{LastSuccess: 1}}}},
		{Version: 20, Tasks: []state.Task{{State: mesos.TASK_RUNNING, StartedAt: 90_000}}},
		{Version: 30, Tasks: []state.Task{{State: mesos.TASK_STAGING}}},
		{Version: 30, Tasks: []state.Task{{State: mesos.TASK_FAILED, StartedAt: 1}}},
	} {
		instance.ID, instance.RunID = spec.InstanceID("/a", [16]byte{byte(i)}), "/a"
		records.Apply(state.Change{Record: &instance})
	}
	stats := func(counts marathon.Counts, life *LifeTime) *Stats {
		var s Stats
		s.Stats.Counts, s.Stats.LifeTime = counts, life
		return &s
	}
	want := &TaskStats{
		StartedAfterLastScaling: stats(marathon.Counts{Staged: 1}, nil),
		WithLatestConfig:        stats(marathon.Counts{Staged: 1, Running: 2, Healthy: 1}, &LifeTime{15, 20}),
		WithOutdatedConfig:      stats(marathon.Counts{Running: 1, Unhealthy: 1}, &LifeTime{90, 90}),
		TotalSummary:            stats(marathon.Counts{Staged: 1, Running: 3, Healthy: 1, Unhealthy: 1}, &LifeTime{40, 20}),
	}
	if diff := cmp.Diff(want, taskStats(records.Freeze(), &spec.Run{ID: "/a", ConfigVersion: 20, ScaledVersion: 30}, 100_000)); diff != "" {
		t.Error(diff)
	}
}

func TestAPodTasksUpdateHasOnlyItsOwnPorts(t *testing.T) {
	var stream Stream
	stream.Add(&news.Event{
		Kind: news.TaskChanged, At: 1, Index: 1, Run: &spec.Run{Ports: []spec.Port{{Container: 0}, {Container: 1}, {Container: 1}}},
		Instance: &state.Instance{Ports: []int{1, 2, 3}, Tasks: make([]state.Task, 2)},
	})
	if !strings.Contains(string(stream.Text), `"ports":[2,3]`) {
		t.Errorf("%s", stream.Text)
	}
}

func TestInstanceStates(t *testing.T) {
	for _, row := range []struct {
		instance       state.Instance
		task           state.TaskState
		condition, pod string
	}{
		{task: mesos.TASK_STARTING, condition: "Starting", pod: "STAGING"},
		{task: mesos.TASK_RUNNING, condition: "Running", pod: "STABLE"},
		{state.Instance{Kill: &state.Kill{}}, mesos.TASK_RUNNING, "Killing", "TERMINAL"},
		{task: mesos.TASK_UNREACHABLE, condition: "Unreachable", pod: "DEGRADED"},
		{state.Instance{Inactive: true}, mesos.TASK_UNREACHABLE, "UnreachableInactive", "DEGRADED"},
		{task: mesos.TASK_UNKNOWN, condition: "Unknown", pod: "TERMINAL"},
	} {
		row.instance.Tasks = []state.Task{{State: row.task}}
		if got, pod := condition(&row.instance), instancePhase(&row.instance).Status; got != row.condition || pod != row.pod {
			t.Errorf("%s: %s and %s, want %s and %s", row.task, got, pod, row.condition, row.pod)
		}
	}
}
