package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/user"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient"
)

const (
	playedRole    = "services"
	playedVersion = "2021-03-04T05:06:07.089Z"
)

// playedMarathon does to a master what Marathon does, and serves what Marathon would
// say about it. It builds its messages itself, and shares no code with Ekiden's launches.
type playedMarathon struct {
	t           *testing.T
	client      *mesosclient.Client
	url         string
	user        string
	frameworkID string
	// command is what every task runs.
	command string

	mu      sync.Mutex
	sub     *mesosclient.Subscription
	offers  []mesos.Offer
	tasks   map[string]*playedTask
	running map[string]bool
}

type playedTask struct {
	id, runID     string
	agentID, host string
	port          uint64
	// reservation is the label of a resident task's resources, and volume its persistence id.
	reservation, volume string
	// instance and container are set for a pod's task.
	instance, container string
}

func playMarathon(t *testing.T, master, command string) *playedMarathon {
	current, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	m := &playedMarathon{t: t, user: current.Username, command: command, tasks: map[string]*playedTask{}, running: map[string]bool{}}
	if m.client, err = mesosclient.New(mesosclient.Config{Master: master, Logger: slog.New(slog.DiscardHandler)}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.client.Close)
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	m.subscribe()
	return m
}

func (m *playedMarathon) subscribe() {
	info := &mesos.FrameworkInfo{
		Name: "old-marathon", User: m.user, Roles: []string{playedRole}, Hostname: new("localhost"),
		FailoverTimeout: new(604800.0), Checkpoint: new(true),
		Capabilities: []mesos.FrameworkInfo_Capability{
			{Type: mesos.FrameworkInfo_Capability_PARTITION_AWARE},
			{Type: mesos.FrameworkInfo_Capability_REGION_AWARE},
			{Type: mesos.FrameworkInfo_Capability_MULTI_ROLE},
		},
	}
	call := mesosclient.Call{Message: calls.Subscribe(info).With(calls.SubscribeTo(m.frameworkID))}
	noderig.Eventually(m.t, "Marathon has subscribed", func() bool {
		var err error
		m.sub, err = m.client.Subscribe(context.Background(), call)
		return err == nil
	})
	sub, done := m.sub, make(chan struct{})
	m.frameworkID = sub.FrameworkID()
	go func() {
		defer close(done)
		for event, err := sub.Next(sub.Context()); err == nil; event, err = sub.Next(sub.Context()) {
			m.hear(sub, event)
		}
	}()
	m.t.Cleanup(func() { sub.Close(); <-done })
}

func (m *playedMarathon) hear(sub *mesosclient.Subscription, event *scheduler.Event) {
	if status := event.GetUpdate().GetStatus(); len(status.UUID) > 0 {
		ack := calls.Acknowledge(status.AgentID.Value, status.TaskID.Value, status.UUID)
		_ = sub.Do(sub.Context(), mesosclient.Call{Message: ack}) // it fails only once the subscription has ended
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.offers = append(m.offers, event.GetOffers().GetOffers()...)
	if update := event.Update; update != nil {
		m.running[update.Status.TaskID.Value] = update.Status.GetState() == mesos.TASK_RUNNING
	}
}

func (m *playedMarathon) send(call *scheduler.Call) {
	m.t.Helper()
	if err := m.sub.Do(m.t.Context(), mesosclient.Call{Message: call}); err != nil {
		m.t.Fatal(err)
	}
}

func (m *playedMarathon) await(what string, done func() bool) {
	m.t.Helper()
	noderig.Eventually(m.t, what, func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		return done()
	})
}

// accept applies operations to the first offer that passes the test, and waits for the tasks to run.
func (m *playedMarathon) accept(fits func(mesos.Offer) bool, operations func(*mesos.Offer) []mesos.Offer_Operation, tasks ...*playedTask) {
	m.t.Helper()
	var offer mesos.Offer
	m.await("an offer fits "+tasks[0].id, func() bool {
		i := slices.IndexFunc(m.offers, fits)
		if i >= 0 {
			offer = m.offers[i]
			m.offers = slices.Delete(m.offers, i, i+1)
		}
		return i >= 0
	})
	m.send(&scheduler.Call{Type: scheduler.Call_ACCEPT, Accept: &scheduler.Call_Accept{
		OfferIDs: []mesos.OfferID{offer.ID}, Operations: operations(&offer), Filters: &mesos.Filters{RefuseSeconds: new(0.0)},
	}})
	for _, task := range tasks {
		task.agentID, task.host = offer.AgentID.Value, offer.Hostname
		m.await(task.id+" runs", func() bool {
			m.tasks[task.id] = task
			return m.running[task.id]
		})
	}
}

func roomy(offer mesos.Offer) bool {
	return slices.ContainsFunc(offer.Resources, func(r mesos.Resource) bool { return r.Name == "cpus" && r.Scalar.Value >= 1 })
}

func playedScalar(name string, value float64) mesos.Resource {
	return mesos.Resource{
		Name: name, Type: mesos.SCALAR.Enum(), Scalar: &mesos.Value_Scalar{Value: value},
		Role: new("*"), AllocationInfo: &mesos.Resource_AllocationInfo{Role: new(playedRole)},
	}
}

func (m *playedMarathon) taskInfo(task *playedTask, offer *mesos.Offer, withPort bool) mesos.TaskInfo {
	info := mesos.TaskInfo{
		Name: task.runID[1:], TaskID: mesos.TaskID{Value: task.id}, AgentID: offer.AgentID,
		Resources: []mesos.Resource{playedScalar("cpus", 0.1), playedScalar("mem", 32)},
		Command: &mesos.CommandInfo{Value: &m.command, Environment: &mesos.Environment{
			Variables: []mesos.Environment_Variable{{Name: "MESOS_TASK_ID", Value: &task.id}},
		}},
	}
	if withPort {
		ports := offer.Resources[slices.IndexFunc(offer.Resources, func(r mesos.Resource) bool { return r.Name == "ports" })]
		task.port = ports.Ranges.Range[0].Begin
		ports.Ranges = &mesos.Value_Ranges{Range: []mesos.Value_Range{{Begin: task.port, End: task.port}}}
		info.Resources = append(info.Resources, ports)
		info.Discovery = &mesos.DiscoveryInfo{Visibility: mesos.FRAMEWORK, Ports: &mesos.Ports{
			Ports: []mesos.Port{{Number: uint32(task.port), Name: new("http"), Protocol: new("tcp")}},
		}}
	}
	return info
}

func (m *playedMarathon) launchApp(runID, taskID string) *playedTask {
	task := &playedTask{id: taskID, runID: runID}
	m.accept(roomy, func(offer *mesos.Offer) []mesos.Offer_Operation {
		return []mesos.Offer_Operation{calls.OpLaunch(m.taskInfo(task, offer, true))}
	}, task)
	return task
}

// launchResident reserves under a label, creates a volume and launches on it.
func (m *playedMarathon) launchResident(runID, label, taskID string) *playedTask {
	task := &playedTask{id: taskID, runID: runID, reservation: label, volume: runID[1:] + "#data#" + uuid.NewString()}
	m.accept(roomy, func(offer *mesos.Offer) []mesos.Offer_Operation {
		info := m.taskInfo(task, offer, false)
		info.Resources = m.reserved(task)
		bare := slices.Clone(info.Resources)
		bare[2].Disk = nil
		return []mesos.Offer_Operation{calls.OpReserve(bare...), calls.OpCreate(info.Resources[2]), calls.OpLaunch(info)}
	}, task)
	return task
}

func (m *playedMarathon) reserved(task *playedTask) []mesos.Resource {
	resources := []mesos.Resource{playedScalar("cpus", 0.1), playedScalar("mem", 32), playedScalar("disk", 10)}
	for i := range resources {
		resources[i].Role = new(playedRole)
		resources[i].Reservation = &mesos.Resource_ReservationInfo{Labels: &mesos.Labels{Labels: []mesos.Label{
			{Key: "marathon_framework_id", Value: &m.frameworkID}, {Key: "marathon_task_id", Value: &task.reservation},
		}}}
	}
	resources[2].Disk = &mesos.Resource_DiskInfo{
		Persistence: &mesos.Resource_DiskInfo_Persistence{ID: task.volume},
		Volume:      &mesos.Volume{ContainerPath: "data", Mode: mesos.RW.Enum()},
	}
	return resources
}

// relaunchResident kills a resident task, and launches another on its reservation.
func (m *playedMarathon) relaunchResident(old *playedTask, taskID string) {
	m.kill(old)
	task := &playedTask{id: taskID, runID: old.runID, reservation: old.reservation, volume: old.volume}
	m.accept(func(offer mesos.Offer) bool {
		return slices.ContainsFunc(offer.Resources, func(r mesos.Resource) bool { return r.GetDisk().GetPersistence().GetID() == task.volume })
	}, func(offer *mesos.Offer) []mesos.Offer_Operation {
		info := m.taskInfo(task, offer, false)
		info.Resources = m.reserved(task)
		return []mesos.Offer_Operation{calls.OpLaunch(info)}
	}, task)
}

// launchPod launches the containers "front", which has an endpoint, and "side".
func (m *playedMarathon) launchPod(runID string) []*playedTask {
	id := uuid.NewString()
	var tasks []*playedTask
	for _, name := range []string{"front", "side"} {
		instance := runID[1:] + ".instance-" + id
		tasks = append(tasks, &playedTask{id: instance + "." + name + ".1", runID: runID, instance: instance, container: name})
	}
	m.accept(roomy, func(offer *mesos.Offer) []mesos.Offer_Operation {
		return []mesos.Offer_Operation{calls.OpLaunchGroup(mesos.ExecutorInfo{
			Type: mesos.ExecutorInfo_DEFAULT, ExecutorID: mesos.ExecutorID{Value: "instance-" + runID[1:] + "." + id},
			FrameworkID: &mesos.FrameworkID{Value: m.frameworkID},
			Resources:   []mesos.Resource{playedScalar("cpus", 0.1), playedScalar("mem", 32), playedScalar("disk", 10)},
		}, m.taskInfo(tasks[0], offer, true), m.taskInfo(tasks[1], offer, false))}
	}, tasks...)
	return tasks
}

func (m *playedMarathon) kill(tasks ...*playedTask) {
	for _, task := range tasks {
		m.send(calls.Kill(task.id, task.agentID))
		m.await(task.id+" has ended", func() bool {
			delete(m.tasks, task.id)
			return !m.running[task.id]
		})
	}
}

// listed returns the tasks that Marathon believes in, sorted by id.
func (m *playedMarathon) listed() []*playedTask {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.SortedFunc(maps.Values(m.tasks), func(a, b *playedTask) int { return cmp.Compare(a.id, b.id) })
}

func (m *playedMarathon) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer, found := m.answers()[r.URL.Path]
	switch {
	case r.Method != http.MethodGet:
		m.t.Errorf("Marathon got %s %s", r.Method, r.URL)
	case !found:
		http.NotFound(w, r)
	default:
		fmt.Fprint(w, answer)
	}
}

// answers describes /prod/web, /db and the pod /pair, each with as many instances as it has now.
func (m *playedMarathon) answers() map[string]string {
	var tasks, containers []string
	counts, pod := map[string]int{}, new(playedTask)
	for _, task := range m.listed() {
		if counts[task.runID]++; task.instance == "" {
			tasks = append(tasks, task.appJSON())
		} else {
			containers, pod = append(containers, task.containerJSON()), task
		}
	}
	command, _ := json.Marshal(m.command)
	app := fmt.Sprintf(`"cmd": %s, "cpus": 0.1, "mem": 32, "disk": 0, "executor": "", "labels": {}, "networks": [{"mode": "host"}],
		"role": %q, "version": %[3]q, "versionInfo": {"lastScalingAt": %[3]q, "lastConfigChangeAt": %[3]q},
		"tasksStaged": 0, "tasksRunning": 1, "tasksHealthy": 0, "tasksUnhealthy": 0, "deployments": []`, command, playedRole, playedVersion)
	container := fmt.Sprintf(`"exec": {"command": {"shell": %s}}, "resources": {"cpus": 0.1, "mem": 32, "disk": 0, "gpus": 0}`, command)
	return map[string]string{
		"/v2/info": fmt.Sprintf(`{"name": "marathon", "version": "1.10.26", "elected": true, "frameworkId": %q,
			"marathon_config": {"framework_name": "old-marathon", "mesos_role": %q, "mesos_user": %q, "checkpoint": true}}`, m.frameworkID, playedRole, m.user),
		"/v2/deployments": `[]`,
		"/v2/groups":      fmt.Sprintf(`{"id": "/", "version": %[1]q, "groups": [{"id": "/prod", "version": %[1]q, "enforceRole": false}]}`, playedVersion),
		"/v2/apps": fmt.Sprintf(`{"apps": [
			{"id": "/prod/web", %[1]s, "instances": %[2]d, "portDefinitions": [{"port": 10042, "name": "http", "protocol": "tcp"}]},
			{"id": "/db", %[1]s, "instances": %[3]d, "portDefinitions": [], "unreachableStrategy": "disabled",
			 "residency": {"relaunchEscalationTimeoutSeconds": 3600, "taskLostBehavior": "WAIT_FOREVER"},
			 "upgradeStrategy": {"minimumHealthCapacity": 0.5, "maximumOverCapacity": 0},
			 "container": {"type": "MESOS", "volumes": [{"containerPath": "data", "mode": "RW", "persistent": {"type": "root", "size": 10, "constraints": []}}]}}]}`,
			app, counts["/prod/web"], counts["/db"]),
		"/v2/tasks": `{"tasks": [` + strings.Join(tasks, ",") + `]}`,
		"/v2/pods": fmt.Sprintf(`[{"id": "/pair", "version": %q, "role": %q, "scaling": {"kind": "fixed", "instances": 1}, "networks": [{"mode": "host"}],
			"containers": [{"name": "front", %[3]s, "endpoints": [{"name": "http", "hostPort": 0, "protocol": ["tcp"]}]}, {"name": "side", %[3]s}]}]`,
			playedVersion, playedRole, container),
		"/v2/pods/::status": fmt.Sprintf(`[{"id": "/pair", "status": "STABLE", "instances": [{"id": %q, "status": "STABLE", "agentId": %q, "agentHostname": %q,
			"role": %q, "specReference": "/v2/pods/pair::versions/%s", "containers": [%s]}]}]`,
			pod.instance, pod.agentID, pod.host, playedRole, playedVersion, strings.Join(containers, ",")),
	}
}

func (task *playedTask) appJSON() string {
	detail := fmt.Sprintf(`"ports": [%d], "servicePorts": [10042]`, task.port)
	if task.volume != "" {
		detail = fmt.Sprintf(`"ports": [], "localVolumes": [{"runSpecId": %q, "containerPath": "data", "persistenceId": %q}]`, task.runID, task.volume)
	}
	return fmt.Sprintf(`{"id": %q, "appId": %q, "slaveId": %q, "host": %q, "state": "TASK_RUNNING", "role": %q, %s,
		"version": %[7]q, "stagedAt": %[7]q, "startedAt": %[7]q}`, task.id, task.runID, task.agentID, task.host, playedRole, detail, playedVersion)
}

func (task *playedTask) containerJSON() string {
	endpoints := ""
	if task.port != 0 {
		endpoints = fmt.Sprintf(`{"name": "http", "allocatedHostPort": %d}`, task.port)
	}
	return fmt.Sprintf(`{"name": %q, "containerId": %q, "status": "TASK_RUNNING", "statusSince": %q, "endpoints": [%s]}`,
		task.container, task.id, playedVersion, endpoints)
}
