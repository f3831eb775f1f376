// Package v2 holds the handlers of Marathon's API: /v2, and the small routes beside
// it such as /ping. Its answers carry no key that Marathon lacks.
package v2

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/cache"
	"github.com/ekiden-mesos/ekiden/internal/api/change"
	"github.com/ekiden-mesos/ekiden/internal/api/events"
	"github.com/ekiden-mesos/ekiden/internal/api/openapi"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Config is what the handlers need besides a request.
type Config struct {
	Deployer *change.Deployer
	Info     Info
	// Events feeds /v2/events, whose streams end when Closed does.
	Events *events.Hub
	Closed context.Context
	// Metrics and Level may be nil, which makes their routes a 404.
	Metrics http.Handler
	Level   *slog.LevelVar
}

type handlers struct {
	config   Config
	listings cache.Listings
	levels   levelTimer
}

// Routes returns Marathon's operations. The first that matches is to be taken,
// so one that ends in {id} comes after those with more to their path.
func Routes(config Config) []*rest.Route {
	h := &handlers{config: config}
	return slices.Concat(h.appRoutes(), h.taskRoutes(), h.groupRoutes(), h.podRoutes(), h.systemRoutes())
}

// orRoot returns a route for the root group, and then the given one for any other.
func orRoot(r *rest.Route) []*rest.Route {
	root := *r
	root.Name, root.Summary = strings.Replace(r.Name, "/{id}", "", 1), r.Summary+" (the root group)"
	return []*rest.Route{&root, r}
}

var result render.DeploymentResult

func (h *handlers) appRoutes() []*rest.Route {
	const kills = "scale wipe force supersede"
	return slices.Concat(
		orRoot(rest.Read("/v2/apps/{id}/*/tasks", "List the tasks below a group", h.getTasksBelow, "", taskList{}).Needs(rest.ReadEach)),
		orRoot(rest.Read("/v2/apps/{id}/*", "List the apps below a group", h.getAppsBelow, "embed", appsBelow{}).Needs(rest.ReadEach)),
		[]*rest.Route{
			rest.Read("/v2/apps", "List apps", h.getApps, "id cmd label embed", appList{}).Needs(rest.ReadEach),
			rest.Read("/v2/apps/{id}/tasks", "List an app's tasks", h.getAppTasks, "", taskList{}).Needs(rest.ReadID),
			rest.Read("/v2/apps/{id}/versions", "List an app's versions", getAppVersions, "", versionList{}).Needs(rest.ReadID),
			rest.Read("/v2/apps/{id}/versions/{version}", "Get a version of an app", getAppVersion, "", spec.App{}).Needs(rest.ReadID),
			rest.Read("/v2/apps/{id}", "Get an app", h.getApp, "embed", oneApp{}).Needs(rest.ReadID),
			rest.Write("POST /v2/apps", "Create an app", h.createApp, "force", marathon.AppRequest{}, rest.Answers{201: render.App{}}).Needs(rest.DeployEach),
			rest.Write("PUT /v2/apps", "Create or change apps", h.updateApps, "force partialUpdate", []marathon.AppRequest{}, rest.Answers{200: result}).Needs(rest.DeployEach),
			rest.Write("PATCH /v2/apps", "Change apps", h.updateApps, "force", []marathon.AppRequest{}, rest.Answers{200: result}).Needs(rest.DeployEach),
			rest.Write("PUT /v2/apps/{id}", "Create, change or roll back an app", h.updateApp, "force partialUpdate", marathon.AppRequest{}, rest.Answers{200: result, 201: result}).Needs(rest.DeployID),
			rest.Write("PATCH /v2/apps/{id}", "Change an app", h.updateApp, "force", marathon.AppRequest{}, rest.Answers{200: result}).Needs(rest.DeployID),
			rest.Write("POST /v2/apps/{id}/restart", "Restart an app", h.restartApp, "force", nil, rest.Answers{200: result}).Needs(rest.DeployID),
			rest.Write("DELETE /v2/apps/{id}/tasks", "Kill an app's tasks", h.killAppTasks, "host "+kills, nil, rest.Answers{200: openapi.Either{taskList{}, result}}).Needs(rest.DeployID),
			rest.Write("DELETE /v2/apps/{id}/tasks/{taskId}", "Kill a task", h.killAppTask, kills, nil, rest.Answers{200: openapi.Either{oneTask{}, result}}).Needs(rest.DeployEach),
			rest.Write("DELETE /v2/apps/{id}", "Delete an app; force defaults to true", h.deleteApp, "force supersede", nil, rest.Answers{200: result}).Needs(rest.DeployID),
		})
}

func (h *handlers) taskRoutes() []*rest.Route {
	return []*rest.Route{
		rest.Read("/v2/tasks", "List all apps' tasks", h.getTasks, "status", taskList{}).Needs(rest.ReadEach),
		rest.Write("POST /v2/tasks/delete", "Kill tasks", h.killListedTasks, "scale wipe force", taskIDs{}, rest.Answers{200: openapi.Either{taskList{}, result}}).Needs(rest.DeployEach),
		rest.Read("/v2/deployments", "List the deployments in progress", getDeployments, "", []render.Deployment{}).Needs(rest.ReadEach),
		rest.Write("DELETE /v2/deployments/{deploymentId}", "Roll a deployment back, or with force stop it", deleteDeployment, "force", nil, rest.Answers{200: result, 202: nil}).Needs(rest.DeployEach),
		rest.Read("/v2/queue", "List what waits for offers", getQueue, "embed", queue{}).With(rest.LeaderOnly).Needs(rest.ReadEach),
		rest.Write("DELETE /v2/queue/{id}/delay", "Reset the launch backoff", resetDelay, "", nil, rest.Answers{204: nil}).Needs(rest.DeployID),
		rest.Read("/v2/events", "Stream events", h.getEvents, "event_type", openapi.Media("text/event-stream")).With(rest.LeaderOnly | rest.Uncounted | rest.Streamed).Needs(rest.ReadEach),
	}
}

func (h *handlers) groupRoutes() []*rest.Route {
	return slices.Concat(
		orRoot(rest.Read("/v2/groups/{id}/apps", "List the apps below a group", h.getGroupApps, "embed", []render.App{}).Needs(rest.ReadEach)),
		orRoot(rest.Read("/v2/groups/{id}/versions", "List a group's versions", getGroupVersions, "", []spec.Version{}).Needs(rest.ReadEach)),
		orRoot(rest.Read("/v2/groups/{id}/versions/{version}", "Get a version of a group", getGroupVersion, "embed", render.Group{}).Needs(rest.ReadEach)),
		orRoot(rest.Read("/v2/groups/{id}", "Get a group", getGroup, "embed", render.Group{}).Needs(rest.ReadEach)),
		orRoot(rest.Write("POST /v2/groups/{id}", "Create a group", h.createGroup, "force", change.GroupUpdate{}, rest.Answers{201: result}).Needs(rest.DeployEach)),
		[]*rest.Route{
			rest.Write("PUT /v2/groups/{id}/versions/{version}", "Roll a group back", h.restoreGroup, "force", nil, rest.Answers{200: result}).Needs(rest.DeployID),
			rest.Write("PATCH /v2/groups/{id}", "Set enforceRole", patchGroup, "", groupPatch{}, rest.Answers{200: nil}).Needs(rest.DeployID),
		},
		orRoot(rest.Write("PUT /v2/groups/{id}", "Create, change, scale or roll back a group", h.updateGroup, "force dryRun", change.GroupUpdate{}, rest.Answers{200: openapi.Either{result, dryRun{}}}).Needs(rest.DeployEach)),
		orRoot(rest.Write("DELETE /v2/groups/{id}", "Delete a group and all below it", h.deleteGroup, "force supersede", nil, rest.Answers{200: result}).Needs(rest.DeployID)),
	)
}

func (h *handlers) podRoutes() []*rest.Route {
	return []*rest.Route{
		{Name: "HEAD /v2/pods", Summary: "Show that pods are supported", Handle: probePods, Permission: rest.AnyCaller, Answers: rest.Answers{200: nil}},
		rest.Read("/v2/pods", "List pods", getPods, "", []spec.Pod{}).Needs(rest.ReadEach),
		rest.Read("/v2/pods/::status", "List every pod's status", getPodStatuses, "", []render.PodStatus{}).Needs(rest.ReadEach),
		rest.Read("/v2/pods/{id}::status", "Get a pod's status", getPodStatus, "", render.PodStatus{}).Needs(rest.ReadID),
		rest.Read("/v2/pods/{id}::versions", "List a pod's versions", getPodVersions, "", []spec.Version{}).Needs(rest.ReadID),
		rest.Read("/v2/pods/{id}::versions/{version}", "Get a version of a pod", getPodVersion, "", spec.Pod{}).Needs(rest.ReadID),
		rest.Read("/v2/pods/{id}", "Get a pod", getPod, "", spec.Pod{}).Needs(rest.ReadID),
		rest.Write("POST /v2/pods", "Create a pod", h.createPod, "force", spec.Pod{}, rest.Answers{201: spec.Pod{}}).Needs(rest.DeployEach),
		rest.Write("PUT /v2/pods/{id}", "Create or replace a pod", h.updatePod, "force", spec.Pod{}, rest.Answers{200: spec.Pod{}}).Needs(rest.DeployID),
		rest.Write("DELETE /v2/pods/{id}::instances", "Kill instances of a pod", killPodInstances, "wipe", []string{}, rest.Answers{200: []render.KilledInstance{}}).Needs(rest.DeployID),
		rest.Write("DELETE /v2/pods/{id}::instances/{instanceId}", "Kill an instance of a pod", killPodInstance, "wipe", nil, rest.Answers{200: render.KilledInstance{}}).Needs(rest.DeployID),
		rest.Write("DELETE /v2/pods/{id}", "Delete a pod", h.deletePod, "force supersede", nil, rest.Answers{202: nil}).Needs(rest.DeployID),
	}
}

func (h *handlers) systemRoutes() []*rest.Route {
	const text = openapi.Media("text/plain")
	return []*rest.Route{
		rest.Read("/v2/info", "Get versions, the leader and settings", h.getInfo, "", info{}).Needs(rest.AnyCaller),
		rest.Read("/v2/leader", "Get the leader", getLeader, "", leaderAddress{}).Needs(rest.AnyCaller),
		rest.Write("DELETE /v2/leader", "Make the leader hand over and exit", stepDown, "", nil, rest.Answers{200: rest.Message{}}).Needs(rest.AdminRoot),
		rest.Read("/v2/plugins", "List plugins, of which there are none", getPlugins, "", plugins{}).Needs(rest.AnyCaller),
		{Name: "GET /ping", Summary: "Answer pong", Handle: ping, Flags: rest.Uncounted, Permission: rest.Nothing, Answers: rest.Answers{200: openapi.Either{text, openapi.Media("text/html"), ""}, 204: nil}},
		rest.Read("/metrics", "Get this member's Prometheus metrics", h.metrics, "", text).With(rest.Uncounted).Needs(rest.ReadRoot),
		rest.Read("/metrics/prometheus", "Get this member's Prometheus metrics", h.metrics, "", text).With(rest.Uncounted).Needs(rest.ReadRoot),
		rest.Read("/config", "Get this member's settings", h.getConfig, "", settings{}).Needs(rest.ReadRoot),
		rest.Read("/logging", "Get this member's log level", h.getLogging, "", map[string]string{}).Needs(rest.AdminRoot),
		{Name: "POST /logging", Summary: "Set this member's log level", Handle: h.setLogging, Body: levelChange{}, Permission: rest.AdminRoot, Answers: rest.Answers{200: map[string]string{}}},
	}
}
