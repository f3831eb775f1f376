package compat

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	marathon "github.com/gambol99/go-marathon"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// goClient is go-marathon with an event listener.
type goClient struct {
	marathon.Marathon
	mutex  sync.Mutex
	events []*marathon.Event
	// complaints are log lines about events of a known type that could not be decoded.
	complaints []string
}

func newGoClient(t *testing.T, password string, members ...*noderig.Member) *goClient {
	// The library never stops reconnecting, and the ports are someone else's after the test.
	transport := &http.Transport{DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(t.Context(), network, address)
	}}
	c := &goClient{}
	c.Marathon = must(marathon.NewClient(marathon.Config{
		URL: strings.Join(urlsOf(members...), ","), HTTPBasicAuthUser: apiUser, HTTPBasicPassword: password,
		HTTPClient: &http.Client{Transport: transport, Timeout: noderig.Patience}, HTTPSSEClient: &http.Client{Transport: transport},
		EventsTransport: marathon.EventsTransportSSE, PollingWaitTime: 20 * time.Millisecond, LogOutput: c,
	}))(t)
	const everyType = marathon.EventIDAppTerminated<<1 - 1
	events := must(c.AddEventsListener(everyType))(t)
	go func() {
		for event := range events {
			c.mutex.Lock()
			c.events = append(c.events, event)
			c.mutex.Unlock()
		}
	}()
	t.Cleanup(func() {
		c.RemoveEventsListener(events)
		c.mutex.Lock()
		defer c.mutex.Unlock()
		equal(t, "go-marathon's complaints", c.complaints, nil)
	})
	awaitEvent(t, c, func(*marathon.EventStreamAttached) bool { return true })
	return c
}

func (c *goClient) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "failed to decode") {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.complaints = append(c.complaints, string(line))
	}
	return len(line), nil
}

// awaitEvent waits for an event that matches, and forgets it.
func awaitEvent[E any](t *testing.T, c *goClient, match func(*E) bool) {
	t.Helper()
	noderig.Eventually(t, "the listener has the event", func() bool {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		at := slices.IndexFunc(c.events, func(event *marathon.Event) bool {
			typed, ok := event.Event.(*E)
			return ok && match(typed)
		})
		if at >= 0 {
			c.events = slices.Delete(c.events, at, at+1)
		}
		return at >= 0
	})
}

// finish waits for a deployment, both by polling and by its event.
func (c *goClient) finish(t *testing.T, deployment *marathon.DeploymentID) {
	t.Helper()
	check(t, c.WaitOnDeployment(deployment.DeploymentID, noderig.Patience))
	awaitEvent(t, c, func(e *marathon.EventDeploymentSuccess) bool { return e.ID == deployment.DeploymentID })
}

func (c *goClient) settle(t *testing.T) {
	t.Helper()
	noderig.Eventually(t, "no deployment is in progress", func() bool { return len(must(c.Deployments())(t)) == 0 })
}

func (c *goClient) taskIDs(t *testing.T, appID string) (ids []string) {
	t.Helper()
	for _, task := range must(c.Tasks(appID))(t).Tasks {
		ids = append(ids, task.ID)
	}
	slices.Sort(ids)
	return ids
}

func wantRefusal(t *testing.T, err error, code int, text string) {
	t.Helper()
	if refusal, ok := errors.AsType[*marathon.APIError](err); !ok || refusal.ErrCode != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %#v, want code %d and %q", err, code, text)
	}
}

func goApp(id string, instances int) *marathon.Application {
	return new(marathon.Application).Name(id).Command("sleep 1000").CPU(0.1).Memory(32).Count(instances)
}

// The steps share a group, which the client reaches through a standby with a deploy token as its password.
func TestGoMarathon(t *testing.T) {
	t.Parallel()
	f := newFarm(t, 2, 12)
	group := noderig.StartGroup(t, 3, groupOptions(t, f.URL()))
	c := newGoClient(t, group[2].CreateToken(t, "go-marathon", "/=deploy"), group[2])
	t.Run("apps", func(t *testing.T) { goApps(t, c) })
	t.Run("failing health check", func(t *testing.T) { goFailingCheck(t, c, f) })
	t.Run("kills", func(t *testing.T) { goKills(t, c) })
	t.Run("stuck deployment", func(t *testing.T) { goStuckDeployment(t, c) })
	t.Run("groups", func(t *testing.T) { goGroups(t, c) })
	t.Run("pods", func(t *testing.T) { goPods(t, c, f) })
	t.Run("change of leader", func(t *testing.T) { goChangeOfLeader(t, c, group) })
}

func goApps(t *testing.T, c *goClient) {
	app := goApp("/shop/web", 2).AddEnv("MODE", "live").AddLabel("team", "sales").SetNetwork("", marathon.BridgeNetworkMode).
		AddHealthCheck(marathon.HealthCheck{Protocol: "HTTP", Path: new("/health/web"), IntervalSeconds: 60, TimeoutSeconds: 59})
	app.Container = marathon.NewDockerContainer()
	app.Container.Expose(80).Docker.Container("web")
	created := must(c.CreateApplication(app))(t)
	c.finish(t, created.DeploymentIDs()[0])
	check(t, c.WaitOnApplication("/shop/web", noderig.Patience))
	equal(t, "ApplicationOK", must(c.ApplicationOK("/shop/web"))(t), true)
	equal(t, "endpoints", len(must(c.TaskEndpoints("/shop/web", 80, true))(t)), 2)
	equal(t, "apps by label", must(c.ListApplications(url.Values{"label": {"team==sales"}}))(t), []string{"/shop/web"})
	stats := must(c.ApplicationBy("/shop/web", &marathon.GetAppOpts{Embed: []string{"app.taskStats"}}))(t).TaskStats
	equal(t, "healthy tasks", stats["totalSummary"].Stats.Counts["healthy"], 2)

	first := c.taskIDs(t, "/shop/web")
	awaitEvent(t, c, func(e *marathon.EventAPIRequest) bool { return e.AppDefinition.ID == "/shop/web" })
	awaitEvent(t, c, func(e *marathon.EventAddHealthCheck) bool { return e.HealthCheck.Path == "/health/web" })
	awaitEvent(t, c, func(e *marathon.EventDeploymentInfo) bool { return e.CurrentStep.Actions[0].App == "/shop/web" })
	awaitEvent(t, c, func(e *marathon.EventDeploymentStepSuccess) bool { return len(e.Plan.Steps) == 2 })
	awaitEvent(t, c, func(e *marathon.EventHealthCheckChanged) bool { return e.TaskID == first[0] && e.Alive })
	awaitEvent(t, c, func(e *marathon.EventStatusUpdate) bool {
		return e.TaskID == first[0] && e.TaskStatus == "TASK_RUNNING" && len(e.Ports) == 1
	})

	c.finish(t, must(c.UpdateApplication(must(c.Application("/shop/web"))(t), false))(t))
	equal(t, "tasks after writing back what was read", c.taskIDs(t, "/shop/web"), first)
	c.finish(t, must(c.ScaleApplicationInstances("/shop/web", 3, false))(t))
	scaled := c.taskIDs(t, "/shop/web")
	equal(t, "tasks added by scaling", len(without(scaled, first)), 1)
	c.finish(t, must(c.RestartApplication("/shop/web", false))(t))
	equal(t, "tasks added by a restart", len(without(c.taskIDs(t, "/shop/web"), scaled)), 3)

	c.finish(t, must(c.UpdateApplication(app.Command("sleep 2000"), false))(t))
	equal(t, "HasApplicationVersion", must(c.HasApplicationVersion("/shop/web", created.Version))(t), true)
	equal(t, "the first command", *must(c.ApplicationByVersion("/shop/web", created.Version))(t).Cmd, "sleep 1000")
	c.finish(t, must(c.SetApplicationVersion("/shop/web", &marathon.ApplicationVersion{Version: created.Version}))(t))
	equal(t, "the command after a rollback", *must(c.Application("/shop/web"))(t).Cmd, "sleep 1000")

	_, err := c.CreateApplication(app)
	wantRefusal(t, err, marathon.ErrCodeDuplicateID, "/shop/web")
	_, err = c.CreateApplication(goApp("/bad", -1))
	wantRefusal(t, err, marathon.ErrCodeInvalidBean, "path: '/instances'")
	c.finish(t, must(c.DeleteApplication("/shop/web", false))(t))
	awaitEvent(t, c, func(e *marathon.EventAppTerminated) bool { return e.AppID == "/shop/web" })
	awaitEvent(t, c, func(e *marathon.EventRemoveHealthCheck) bool { return e.AppID == "/shop/web" })
	_, err = c.Application("/shop/web")
	wantRefusal(t, err, marathon.ErrCodeNotFound, "/shop/web")
}

func goFailingCheck(t *testing.T, c *goClient, f *farm) {
	health := marathon.HealthCheck{Protocol: "HTTP", Path: new("/health/ill"), IntervalSeconds: 2, TimeoutSeconds: 1, MaxConsecutiveFailures: new(0)}
	c.finish(t, must(c.CreateApplication(goApp("/ill", 1).AddHealthCheck(health)))(t).DeploymentIDs()[0])
	f.health.Store("/health/ill", http.StatusInternalServerError)
	awaitEvent(t, c, func(e *marathon.EventFailedHealthCheck) bool { return e.HealthCheck.Path == "/health/ill" })
	awaitEvent(t, c, func(e *marathon.EventHealthCheckChanged) bool { return e.AppID == "/ill" && !e.Alive })
	noderig.Eventually(t, "the app is not OK", func() bool { return !must(c.ApplicationOK("/ill"))(t) })
	c.finish(t, must(c.DeleteApplication("/ill", false))(t))
}

func goKills(t *testing.T, c *goClient) {
	c.finish(t, must(c.CreateApplication(goApp("/team/many", 4)))(t).DeploymentIDs()[0])
	ids := c.taskIDs(t, "/team/many")
	equal(t, "running tasks", len(must(c.AllTasks(&marathon.AllTasksOpts{Status: "running"}))(t).Tasks), 4)
	check(t, c.KillTasks(ids[:1], &marathon.KillTaskOpts{Scale: true}))
	c.settle(t)
	equal(t, "tasks after a kill with scale", c.taskIDs(t, "/team/many"), ids[1:])
	equal(t, "the killed task", must(c.KillTask(ids[1], nil))(t).ID, ids[1])
	noderig.Eventually(t, "it is replaced", func() bool { return len(without(c.taskIDs(t, "/team/many"), ids)) == 1 })
	equal(t, "killed tasks", len(must(c.KillApplicationTasks("/team/many", nil))(t).Tasks), 3)
	for _, id := range ids {
		awaitEvent(t, c, func(e *marathon.EventStatusUpdate) bool { return e.TaskID == id && e.TaskStatus == "TASK_KILLED" })
	}
	c.finish(t, must(c.DeleteApplication("/team/many", false))(t))
}

func goStuckDeployment(t *testing.T, c *goClient) {
	stuck := must(c.CreateApplication(goApp("/huge", 2).CPU(1000)))(t).DeploymentIDs()[0].DeploymentID
	noderig.Eventually(t, "it is queued", func() bool {
		items := must(c.Queue())(t).Items
		return len(items) == 1 && items[0].Application.ID == "/huge" && items[0].Count == 2
	})
	check(t, c.DeleteQueueDelay("/huge"))
	equal(t, "steps", must(c.Deployments())(t)[0].Steps, [][]*marathon.DeploymentStep{
		{{Action: "StartApplication", App: "/huge"}}, {{Action: "ScaleApplication", App: "/huge"}},
	})
	_, err := c.ScaleApplicationInstances("/huge", 1, false)
	wantRefusal(t, err, marathon.ErrCodeAppLocked, stuck)
	c.finish(t, must(c.DeleteDeployment(stuck, false))(t))
	awaitEvent(t, c, func(e *marathon.EventGroupChangeFailed) bool { return e.Reason != "" })
	awaitEvent(t, c, func(e *marathon.EventDeploymentStepFailure) bool { return e.Plan.ID == stuck })
	awaitEvent(t, c, func(e *marathon.EventDeploymentFailed) bool { return e.ID == stuck })
	equal(t, "apps after the rollback", must(c.ListApplications(nil))(t), nil)
}

func goGroups(t *testing.T, c *goClient) {
	check(t, c.CreateGroup(marathon.NewApplicationGroup("/stack").App(goApp("/stack/db", 1)).App(goApp("/stack/api", 2).DependsOn("/stack/db"))))
	c.settle(t)
	awaitEvent(t, c, func(e *marathon.EventGroupChangeSuccess) bool { return e.GroupID == "/stack" })
	equal(t, "HasGroup", must(c.HasGroup("/stack"))(t), true)
	equal(t, "in the root", slices.ContainsFunc(must(c.Groups())(t).Groups, func(g *marathon.Group) bool { return len(g.Apps) == 2 }), true)
	before := c.taskIDs(t, "/stack/api")
	read := must(c.Group("/stack"))(t)
	c.finish(t, must(c.UpdateGroup("/stack", read.App(goApp("/stack/cache", 1)), false))(t))
	equal(t, "tasks of an app that was written back", c.taskIDs(t, "/stack/api"), before)
	for _, app := range must(c.GroupBy("/stack", &marathon.GetGroupOpts{Embed: []string{"group.apps", "group.apps.tasks"}}))(t).Apps {
		equal(t, "embedded tasks of "+app.ID, len(app.Tasks), *app.Instances)
	}
	equal(t, "all tasks", len(must(c.AllTasks(nil))(t).Tasks), 4)
	c.finish(t, must(c.DeleteGroup("/stack", false))(t))
	equal(t, "HasGroup after deleting", must(c.HasGroup("/stack"))(t), false)
}

func goPods(t *testing.T, c *goClient, f *farm) {
	equal(t, "SupportsPods", must(c.SupportsPods())(t), true)
	container := func(name string) *marathon.PodContainer {
		return marathon.NewPodContainer().SetName(name).SetCommand("sleep 1000").CPUs(0.1).Memory(32)
	}
	health := &marathon.PodHealthCheck{Exec: &marathon.CommandHealthCheck{Command: marathon.PodCommand{Shell: "true"}}}
	created := must(c.CreatePod(marathon.NewPod().Name("/pair").Count(2).AddEnv("MODE", "live").AddNetwork(marathon.NewHostPodNetwork()).
		SetPodSchedulingPolicy(marathon.NewPodSchedulingPolicy()).
		AddContainer(container("web").SetHealthCheck(health)).AddContainer(container("sidecar"))))(t)
	check(t, c.WaitOnPod("/pair", noderig.Patience))
	c.settle(t)
	instances := must(c.PodStatus("/pair"))(t).Instances
	if len(instances) != 2 || len(instances[0].Containers) != 2 || instances[0].Status != marathon.PodInstanceStateStable {
		t.Fatalf("the instances are %+v", instances)
	}
	equal(t, "the listed pods", must(c.Pods())(t), []marathon.Pod{*created})

	launched := f.Stats().Launched
	must(c.UpdatePod(must(c.Pod("/pair"))(t).Count(3), false))(t)
	c.settle(t)
	equal(t, "tasks launched by scaling what was read", f.Stats().Launched-launched, 2)
	equal(t, "instances", len(must(c.PodStatuses())(t)[0].Instances), 3)
	equal(t, "versions", len(must(c.PodVersions("/pair"))(t)), 2)
	equal(t, "the first version", must(c.PodByVersion("/pair", created.Version))(t), created)

	// The kills work, but the library cannot read Marathon 1.10's answer to them.
	_, one := c.DeletePodInstance("/pair", instances[0].ID)
	_, several := c.DeletePodInstances("/pair", []string{instances[1].ID})
	for _, err := range []error{one, several} {
		if err != nil && !strings.Contains(err.Error(), "cannot unmarshal string") {
			t.Error(err)
		}
	}
	noderig.Eventually(t, "both are replaced", func() bool { return f.Stats().Launched-launched == 6 && c.PodIsRunning("/pair") })
	c.finish(t, must(c.DeletePod("/pair", false))(t))
	equal(t, "tasks left", len(f.Tasks()), 0)
}

func goChangeOfLeader(t *testing.T, c *goClient, group noderig.Group) {
	equal(t, "Ping", must(c.Ping())(t), true)
	info := must(c.Info())(t)
	equal(t, "the leader", []string{info.Leader, must(c.Leader())(t)}, []string{group[0].Addr, group[0].Addr})
	_, err := c.AbdicateLeader()
	wantRefusal(t, err, marathon.ErrCodeForbidden, "no admin permission")
	admin := must(marathon.NewClient(marathon.Config{URL: group[2].URL, HTTPBasicAuthUser: apiUser, HTTPBasicPassword: apiPassword, HTTPClient: group[2].HTTP}))(t)
	equal(t, "the answer", must(admin.AbdicateLeader())(t), "Leadership abdicated")
	group[0].Wait(t)
	// The listener has reconnected by itself.
	awaitSubscribers(t, group.Leader(t), 1)
	c.finish(t, must(c.CreateApplication(goApp("/after", 1)))(t).DeploymentIDs()[0])
	equal(t, "the framework id", must(c.Info())(t).FrameworkID, info.FrameworkID)
}
