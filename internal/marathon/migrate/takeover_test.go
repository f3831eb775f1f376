package migrate_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"

	"github.com/ekiden-mesos/ekiden/internal/marathon/migrate"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

type frameworks []master.Response_GetFrameworks_Framework

func (f frameworks) Query(context.Context, master.Call_Type) (*master.Response, error) {
	return &master.Response{GetFrameworks: &master.Response_GetFrameworks{Frameworks: f}}, nil
}

func TestCheckVacant(t *testing.T) {
	ours := []mesos.FrameworkInfo_Capability{{Type: mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT}}
	for name, c := range map[string]struct {
		id                           string
		capabilities                 []mesos.FrameworkInfo_Capability
		connected, failedOver, taken bool
	}{
		"a Marathon":                      {id: "fw", connected: true, taken: true},
		"a stopped Marathon":              {id: "fw"},
		"a Marathon that came and went":   {id: "fw", failedOver: true, taken: true},
		"a deposed member of ours":        {id: "fw", capabilities: ours, connected: true, failedOver: true},
		"the Marathon of other framework": {id: "other", connected: true},
	} {
		info := mesos.FrameworkInfo{ID: &mesos.FrameworkID{Value: c.id}, Capabilities: c.capabilities}
		known, err := migrate.CheckVacant(t.Context(), frameworks{{FrameworkInfo: info, Connected: c.connected}}, "fw", c.failedOver)
		if known != (c.id == "fw") || errors.Is(err, migrate.ErrMarathonSubscribed) != c.taken {
			t.Errorf("%s: known %t, %v", name, known, err)
		}
	}
}

// mesosTask advertises ports, the negative ones in container scope.
func mesosTask(taskID string, ports ...int) mesos.Task {
	task := mesos.Task{
		TaskID: mesos.TaskID{Value: taskID}, FrameworkID: mesos.FrameworkID{Value: "fw"}, AgentID: mesos.AgentID{Value: "a1"},
		State: mesos.TASK_RUNNING.Enum(), Discovery: &mesos.DiscoveryInfo{Ports: &mesos.Ports{}},
		Statuses: []mesos.TaskStatus{{State: mesos.TASK_STARTING.Enum(), Timestamp: new(5.0)}, {State: mesos.TASK_RUNNING.Enum(), Timestamp: new(6.0), Healthy: new(true)}},
	}
	for _, number := range ports {
		port := mesos.Port{Number: uint32(max(number, -number))}
		if number < 0 {
			port.Labels = &mesos.Labels{Labels: []mesos.Label{{Key: "network-scope", Value: new("container")}}}
		}
		task.Discovery.Ports.Ports = append(task.Discovery.Ports.Ports, port)
	}
	return task
}

func agentWith(resources ...mesos.Resource) []master.Response_GetAgents_Agent {
	rack := mesos.Attribute{Name: "rack", Type: mesos.TEXT, Text: &mesos.Value_Text{Value: "r1"}}
	return []master.Response_GetAgents_Agent{
		{AgentInfo: mesos.AgentInfo{ID: &mesos.AgentID{Value: "a1"}, Hostname: "127.0.0.1", Attributes: []mesos.Attribute{rack}}, TotalResources: resources},
		{AgentInfo: mesos.AgentInfo{ID: &mesos.AgentID{Value: "idle"}, Hostname: "127.0.0.2"}},
	}
}

func TestAdoptionTakesOnlyLiveNewerTasksThatFit(t *testing.T) {
	view, _ := webMarathon().imported(t)
	web := func(n, incarnation int) string {
		return fmt.Sprintf("prod_web.instance-%s._app.%d", id(n), incarnation)
	}
	ended, foreign := mesosTask(web(5, 1), 1, 2), mesosTask(web(6, 1), 1, 2)
	ended.State, foreign.FrameworkID.Value = mesos.TASK_FAILED.Enum(), "other"
	census := migrate.Census{Agents: agentWith(), Tasks: []mesos.Task{
		mesosTask(web(1, 4), 1, 2), mesosTask("prod_web."+id(2), 1), ended, foreign, mesosTask("by-hand"),
		mesosTask(web(7, 1), 1, 2), mesosTask(web(7, 3), 31009, 31009, 31002), mesosTask(web(7, 2), 3, 4),
		mesosTask(web(8, 1), 31000), mesosTask("new." + id(9)),
	}}
	adopt, skipped := census.Adoption(view, "https://localhost:5050")
	equal(t, []*state.Instance{{
		ID: "prod_web.instance-" + id(7), RunID: "/prod/web", Version: day(3), Config: day(2), Incarnation: 3,
		AgentID: "a1", Host: "127.0.0.1", Role: "prod", Ports: []int{31009, 31002}, StagedAt: 5000,
		Tasks: []state.Task{{ID: web(7, 3), State: mesos.TASK_RUNNING, StartedAt: 6000}}, Probes: []state.Health{{}},
	}}, adopt.Instances)
	equal(t, []*state.Agent{{ID: "a1", Hostname: "127.0.0.1", URL: "https://127.0.0.1:5051", Attributes: []offers.Attribute{{Name: "rack", Text: "r1"}}}}, adopt.Agents)
	wantFindings(t, skipped, "new.marathon-"+id(9)+": there is no app", "prod_web.instance-"+id(8)+": its ports")
}

func TestWithoutDiscoveryInfoOnlyASinglePortIsCertain(t *testing.T) {
	view, _ := newMarathon(map[string]string{"/v2/apps": list("apps", app("/a", 1, 1, ""))}).imported(t)
	for last, want := range map[uint64]int{31000: 31000, 31001: 0} {
		task := mesosTask("a." + id(1))
		task.Resources = []mesos.Resource{{Name: "ports", Type: mesos.RANGES.Enum(), Ranges: &mesos.Value_Ranges{Range: []mesos.Value_Range{{Begin: 31000, End: last}}}}}
		census := migrate.Census{Agents: agentWith(), Tasks: []mesos.Task{task}}
		adopt, _ := census.Adoption(view, "")
		equal(t, []int{want}, adopt.Instances[0].Ports)
	}
}

func TestAdoptionOfAResidentPod(t *testing.T) {
	view, _ := podMarathon().imported(t)
	instance := "pod.instance-" + id(3)
	census := migrate.Census{
		Tasks: []mesos.Task{mesosTask(instance+".main.1", -1, 31005, 31004), mesosTask("pod.instance-"+id(4)+".main.1", -1, 1, 2), mesosTask("pod.instance-" + id(5) + ".other.1")},
		Agents: agentWith(mesos.Resource{
			Name: "disk", Type: mesos.SCALAR.Enum(), Scalar: &mesos.Value_Scalar{Value: 10},
			Disk: &mesos.Resource_DiskInfo{Persistence: &mesos.Resource_DiskInfo_Persistence{ID: "s3"}, Volume: &mesos.Volume{ContainerPath: "store"}},
			Reservations: []mesos.Resource_ReservationInfo{{Type: mesos.Resource_ReservationInfo_DYNAMIC.Enum(), Role: new("svc"), Labels: &mesos.Labels{
				Labels: []mesos.Label{{Key: "marathon_framework_id", Value: new("fw")}, {Key: "marathon_task_id", Value: &instance}},
			}}},
		}),
	}
	adopt, skipped := census.Adoption(view, "")
	if len(adopt.Instances) != 1 || len(skipped) != 2 {
		t.Fatalf("adopted %+v and skipped %v", adopt.Instances, skipped)
	}
	got := adopt.Instances[0]
	equal(t, []int{0, 31005, 31004}, got.Ports)
	equal(t, []string{"s3"}, got.Reservation.Volumes)
	equal(t, []any{mesos.TASK_FINISHED, mesos.TASK_RUNNING, state.Healthy}, []any{got.Tasks[0].State, got.Condition(), got.Verdict()})
}
