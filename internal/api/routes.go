package api

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// routes returns every operation. The first that matches is taken, so one that
// ends in {id} comes after those with more to their path.
func routes() []*route {
	all := slices.Concat(appRoutes(), taskRoutes(), groupRoutes(), podRoutes(), systemRoutes(), clusterRoutes(), releaseRoutes())
	for _, r := range all {
		r.compile()
	}
	return all
}

// read declares an operation that any member answers.
func read(path, summary string, handle handler, query string, answer any) *route {
	return &route{name: "GET " + path, summary: summary, handle: handle, query: query, answers: answers{200: answer}}
}

// write declares an operation that the leader answers.
func write(name, summary string, handle handler, query string, body any, results answers) *route {
	return &route{name: name, summary: summary, handle: handle, flags: leaderOnly, query: query, body: body, answers: results}
}

func (r *route) with(flags routeFlags) *route {
	r.flags |= flags
	return r
}

// orRoot returns a route for the root group, and then the given one for any other.
func orRoot(r *route) []*route {
	root := *r
	root.name, root.summary = strings.Replace(r.name, "/{id}", "", 1), r.summary+" (the root group)"
	return []*route{&root, r}
}

var result render.DeploymentResult

func appRoutes() []*route {
	const kills = "scale wipe force"
	return slices.Concat(
		orRoot(read("/v2/apps/{id}/*/tasks", "List the tasks below a group", (*Server).getTasksBelow, "", taskList{})),
		orRoot(read("/v2/apps/{id}/*", "List the apps below a group", (*Server).getAppsBelow, "embed", appsBelow{})),
		[]*route{
			read("/v2/apps", "List apps", (*Server).getApps, "id cmd label embed", appList{}),
			read("/v2/apps/{id}/tasks", "List an app's tasks", (*Server).getAppTasks, "", taskList{}),
			read("/v2/apps/{id}/versions", "List an app's versions", (*Server).getAppVersions, "", versionList{}),
			read("/v2/apps/{id}/versions/{version}", "Get a version of an app", (*Server).getAppVersion, "", spec.App{}),
			read("/v2/apps/{id}", "Get an app", (*Server).getApp, "embed", oneApp{}),
			write("POST /v2/apps", "Create an app", (*Server).createApp, "force", marathon.AppRequest{}, answers{201: render.App{}}),
			write("PUT /v2/apps", "Create or change apps", (*Server).updateApps, "force partialUpdate", []marathon.AppRequest{}, answers{200: result}),
			write("PATCH /v2/apps", "Change apps", (*Server).updateApps, "force", []marathon.AppRequest{}, answers{200: result}),
			write("PUT /v2/apps/{id}", "Create, change or roll back an app", (*Server).updateApp, "force partialUpdate", marathon.AppRequest{}, answers{200: result, 201: result}),
			write("PATCH /v2/apps/{id}", "Change an app", (*Server).updateApp, "force", marathon.AppRequest{}, answers{200: result}),
			write("POST /v2/apps/{id}/restart", "Restart an app", (*Server).restartApp, "force", nil, answers{200: result}),
			write("DELETE /v2/apps/{id}/tasks", "Kill an app's tasks", (*Server).killAppTasks, "host "+kills, nil, answers{200: either{taskList{}, result}}),
			write("DELETE /v2/apps/{id}/tasks/{taskId}", "Kill a task", (*Server).killAppTask, kills, nil, answers{200: either{oneTask{}, result}}),
			write("DELETE /v2/apps/{id}", "Delete an app; force defaults to true", (*Server).deleteApp, "force", nil, answers{200: result}),
		})
}

func taskRoutes() []*route {
	return []*route{
		read("/v2/tasks", "List all apps' tasks", (*Server).getTasks, "status", taskList{}),
		write("POST /v2/tasks/delete", "Kill tasks", (*Server).killListedTasks, "scale wipe force", taskIDs{}, answers{200: either{taskList{}, result}}),
		read("/v2/deployments", "List the deployments in progress", (*Server).getDeployments, "", []render.Deployment{}),
		write("DELETE /v2/deployments/{deploymentId}", "Roll a deployment back, or with force stop it", (*Server).deleteDeployment, "force", nil, answers{200: result, 202: nil}),
		read("/v2/queue", "List what waits for offers", (*Server).getQueue, "embed", queue{}).with(leaderOnly),
		write("DELETE /v2/queue/{id}/delay", "Reset the launch backoff", (*Server).resetDelay, "", nil, answers{204: nil}),
		read("/v2/events", "Stream events", (*Server).events, "event_type", media("text/event-stream")).with(leaderOnly | uncounted | endless),
	}
}

func groupRoutes() []*route {
	return slices.Concat(
		orRoot(read("/v2/groups/{id}/apps", "List the apps below a group", (*Server).getGroupApps, "embed", []render.App{})),
		orRoot(read("/v2/groups/{id}/versions", "List a group's versions", (*Server).getGroupVersions, "", []spec.Version{})),
		orRoot(read("/v2/groups/{id}/versions/{version}", "Get a version of a group", (*Server).getGroupVersion, "embed", render.Group{})),
		orRoot(read("/v2/groups/{id}", "Get a group", (*Server).getGroup, "embed", render.Group{})),
		orRoot(write("POST /v2/groups/{id}", "Create a group", (*Server).createGroup, "force", groupUpdate{}, answers{201: result})),
		[]*route{
			write("PUT /v2/groups/{id}/versions/{version}", "Roll a group back", (*Server).restoreGroup, "force", nil, answers{200: result}),
			write("PATCH /v2/groups/{id}", "Set enforceRole", (*Server).patchGroup, "", groupPatch{}, answers{200: nil}),
		},
		orRoot(write("PUT /v2/groups/{id}", "Create, change, scale or roll back a group", (*Server).updateGroup, "force dryRun", groupUpdate{}, answers{200: either{result, dryRun{}}})),
		orRoot(write("DELETE /v2/groups/{id}", "Delete a group and all below it", (*Server).deleteGroup, "force", nil, answers{200: result})),
	)
}

func podRoutes() []*route {
	return []*route{
		{name: "HEAD /v2/pods", summary: "Show that pods are supported", handle: (*Server).probePods, answers: answers{200: nil}},
		read("/v2/pods", "List pods", (*Server).getPods, "", []spec.Pod{}),
		read("/v2/pods/::status", "List every pod's status", (*Server).getPodStatuses, "", []render.PodStatus{}),
		read("/v2/pods/{id}::status", "Get a pod's status", (*Server).getPodStatus, "", render.PodStatus{}),
		read("/v2/pods/{id}::versions", "List a pod's versions", (*Server).getPodVersions, "", []spec.Version{}),
		read("/v2/pods/{id}::versions/{version}", "Get a version of a pod", (*Server).getPodVersion, "", spec.Pod{}),
		read("/v2/pods/{id}", "Get a pod", (*Server).getPod, "", spec.Pod{}),
		write("POST /v2/pods", "Create a pod", (*Server).createPod, "force", spec.Pod{}, answers{201: spec.Pod{}}),
		write("PUT /v2/pods/{id}", "Create or replace a pod", (*Server).updatePod, "force", spec.Pod{}, answers{200: spec.Pod{}}),
		write("DELETE /v2/pods/{id}::instances", "Kill instances of a pod", (*Server).killPodInstances, "wipe", []string{}, answers{200: []render.KilledInstance{}}),
		write("DELETE /v2/pods/{id}::instances/{instanceId}", "Kill an instance of a pod", (*Server).killPodInstance, "wipe", nil, answers{200: render.KilledInstance{}}),
		write("DELETE /v2/pods/{id}", "Delete a pod", (*Server).deletePod, "force", nil, answers{202: nil}),
	}
}

func systemRoutes() []*route {
	const text = media("text/plain")
	return []*route{
		read("/v2/info", "Get versions, the leader and settings", (*Server).getInfo, "", info{}),
		read("/v2/leader", "Get the leader", (*Server).getLeader, "", leaderAddress{}),
		write("DELETE /v2/leader", "Make the leader hand over and exit", (*Server).stepDown, "", nil, answers{200: message{}}),
		read("/v2/plugins", "List plugins, of which there are none", (*Server).getPlugins, "", plugins{}),
		{name: "GET /ping", summary: "Answer pong", handle: (*Server).ping, flags: public | uncounted, answers: answers{200: either{text, media("text/html"), ""}, 204: nil}},
		read("/metrics", "Get this member's Prometheus metrics", (*Server).metrics, "", text).with(uncounted),
		read("/metrics/prometheus", "Get this member's Prometheus metrics", (*Server).metrics, "", text).with(uncounted),
		read("/config", "Get this member's settings", (*Server).getConfig, "", settings{}),
		read("/logging", "Get this member's log level", (*Server).getLogging, "", map[string]string{}),
		{name: "POST /logging", summary: "Set this member's log level", handle: (*Server).setLogging, body: levelChange{}, answers: answers{200: map[string]string{}}},
		{name: "GET /", summary: "Go to the web UI", handle: (*Server).ui, answers: answers{302: media("text/html")}},
	}
}

func clusterRoutes() []*route {
	return []*route{
		read("/ekiden/v1/status", "Get this member's cluster context", (*Server).getStatus, "", wire.Status{}).with(uncounted),
		read("/ekiden/v1/cluster", "Get the leader's status and totals", (*Server).getCluster, "", wire.Cluster{}).with(leaderOnly),
		read("/ekiden/v1/live", "Probe liveness", (*Server).live, "", message{}).with(public | uncounted),
		read("/ekiden/v1/ready", "Probe readiness", (*Server).ready, "", message{}).with(public | uncounted),
		read("/ekiden/v1/members", "List the members", (*Server).getMembers, "", wire.Members{}),
		read("/ekiden/v1/assignments", "List health check shards and tokens", (*Server).getAssignments, "", wire.Assignments{}),
		write("POST /ekiden/v1/safe-mode/exit", "Stop waiting for Mesos to confirm tasks", command(scheduler.ExitSafeMode{}), "", nil, answers{204: nil}),
		read("/ekiden/v1/unknown-tasks", "List tasks that are not on record", (*Server).getUnknownTasks, "", wire.UnknownTasks{}).with(leaderOnly),
		write("POST /ekiden/v1/unknown-tasks/kill", "Allow the unknown tasks to be killed", command(scheduler.KillUnknown{}), "", nil, answers{204: nil}),
		read("/ekiden/v1/series", "Get recent counts of offers and launches", (*Server).getSeries, "", wire.Series{}).with(leaderOnly),
		read("/ekiden/v1/backup", "Download the state", (*Server).backup, "", media("application/octet-stream")),
		read("/ekiden/v1/openapi.json", "Get this document", (*Server).getDocument, "", map[string]json.RawMessage{}),
		{name: "POST " + wire.ReportsPath, summary: "Send a member's health verdicts", handle: (*Server).report, flags: uncounted, body: scheduler.Report{}, answers: answers{204: nil}},
	}
}

func releaseRoutes() []*route {
	const page = " offset limit"
	definition := either{marathon.AppRequest{}, spec.Pod{}, groupUpdate{}}
	definitions := either{definition, listOf{definition}}
	all := []*route{
		read("/ekiden/v1/services", "List apps and pods with their counts", (*Server).getServices, "q condition group direct"+page, wire.Page[wire.Service]{}),
		read("/ekiden/v1/services/{id}", "Get an app or pod", (*Server).getService, "", wire.ServiceDetail{}),
		read("/ekiden/v1/groups", "List a group's subgroups with their totals", (*Server).getSubgroups, "group"+page, wire.Page[wire.Group]{}),
		read("/ekiden/v1/instances", "List instances", (*Server).getInstances, "service q"+page, wire.Page[wire.Instance]{}),
		read("/ekiden/v1/explain/{id}", "Say why an app or pod is not running", (*Server).explain, "", wire.Explanation{}).with(leaderOnly),
		read("/ekiden/v1/diff/{id}", "Compare two versions", (*Server).diff, "from to", wire.Diff{}),
		read("/ekiden/v1/logs/{taskId}", "Read a task's output", (*Server).getLog, "file offset", wire.Log{}),
		write("POST /ekiden/v1/plan", "Show what apply would do", (*Server).plan, "force strict", definitions, answers{200: wire.Plan{}}),
		write("POST /ekiden/v1/apply", "Deploy apps, pods and groups as one deployment", (*Server).apply, "force strict", definitions, answers{200: wire.Plan{}}),
		write("POST /ekiden/v1/scale/{id}", "Scale an app or pod", (*Server).scale, "instances force", nil, answers{200: wire.Plan{}}),
		write("POST /ekiden/v1/restart/{id}", "Restart an app or pod", (*Server).restart, "force", nil, answers{200: wire.Plan{}}),
		read("/ekiden/v1/deployments", "List deployments, ended ones too", (*Server).getHistory, "service active"+page, wire.Page[wire.Deployment]{}),
		read("/ekiden/v1/deployments/{deploymentId}", "Get a deployment and what it waits for", (*Server).getDeployment, "", wire.DeploymentDetail{}).with(leaderOnly),
	}
	for _, move := range []scheduler.Move{scheduler.Pause, scheduler.Resume, scheduler.Promote, scheduler.RollBack, scheduler.Cancel} {
		name := "POST /ekiden/v1/deployments/{deploymentId}/" + string(move)
		all = append(all, write(name, "Steer a deployment: "+string(move), steer(move), "", nil, answers{200: wire.Deployment{}}))
	}
	return all
}
