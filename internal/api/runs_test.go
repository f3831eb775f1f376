package api

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

func jobApp(id, cmd, labels string) string {
	return fmt.Sprintf(`{"id":%q,"cmd":%q,"cpus":0.1,"labels":{"ekiden.mode":"job"%s}}`, id, cmd, labels)
}

// exitLatest ends the last task of a service's newest run.
func (c *cluster) exitLatest(id string, code int) {
	task := c.get("/ekiden/v1/runs" + id).str("items.0.tasks.0.id")
	c.onMesos(func(m *model.Master) error { return m.ExitTask(task, code) })
	c.settle()
}

func TestLoadBalancersLearnNothingOfJobsAndOneOffs(t *testing.T) {
	c := newCluster(t)
	c.apply(`{"id":"/web","cmd":"x","cpus":0.1,"labels":{"HAPROXY_GROUP":"external"}}`)
	web, stream := c.get("/v2/tasks").json("tasks.*.id"), c.listen("event_type=status_update_event&event_type=instance_changed_event")
	c.apply(jobApp("/migrate", "x", `,"HAPROXY_GROUP":"external"`))
	c.apply(strings.Replace(smallPod, "{", `{"labels":{"ekiden.mode":"job"},`, 1))
	c.do("POST /ekiden/v1/runs/web", `{"command":["ls"]}`).is(200)
	c.get("/v2/queue").has("queue", "[]")
	c.settle()
	for _, id := range []string{"web", "migrate", "pod"} {
		c.get("/ekiden/v1/runs/"+id).has("items.0.tasks.0.state", `"TASK_RUNNING"`)
	}

	c.get("/v2/apps?embed=apps.tasks").has("apps.*.id", `["/web"]`, "apps.0.tasks.*.id", web, "apps.0.tasksRunning", "1")
	c.get("/v2/apps").has("apps.*.id", `["/migrate","/web"]`)
	c.get("/v2/tasks").has("tasks.*.id", web)
	c.get("/v2/apps/migrate").has("app.tasks", "[]")
	c.get("/v2/apps/migrate/tasks").has("tasks", "[]")
	c.get("/v2/groups?embed=group.apps&embed=group.apps.tasks").has("apps.*.id", `["/migrate","/web"]`, "apps.0.tasks", "[]")
	c.get("/v2/pods/pod::status").has("instances", "[]")

	c.exitLatest("/web", 0)
	c.exitLatest("/migrate", 1)
	c.apply(`{"id":"/last","cmd":"x","cpus":0.1}`)
	stream.next().has("appId", `"/last"`)
}

func TestRunsAreStartedListedAndStopped(t *testing.T) {
	c := newCluster(t)
	c.apply(jobApp("/report", "x", `,"ekiden.schedule":"0 3 29 2 *","ekiden.timezone":"Asia/Tokyo"`)).has("changes.0.job", "true")
	c.get("/ekiden/v1/services/report").has("condition", `"scheduled"`, "job.inProgress", "0").says("job.nextDue", "-02-28T18:00:00")
	c.do("POST /ekiden/v1/runs/report", "").is(200).has("number", "1", "cause", `"manual"`, "outcome", `"running"`)
	c.do("POST /ekiden/v1/runs/report", "{}").is(409).says("message", "run 1 is in progress")
	c.settle()
	c.exitLatest("/report", 0)
	success := c.get("/ekiden/v1/runs/report").has("items.0.exitCode", "0").json("items.0.ended")

	c.do("POST /ekiden/v1/runs/report", "").is(200)
	c.settle()
	c.exitLatest("/report", 7)
	c.get("/ekiden/v1/runs/report?run=2").has("items.*.outcome", `["failed"]`, "items.0.exitCode", "7", "items.0.tasks.0.state", `"TASK_FAILED"`)

	c.do("POST /ekiden/v1/runs/report", `{"command":["sleep","9"],"timeout":"1h"}`).is(200).has("cause", `"one-off"`, "command", `["sleep","9"]`)
	c.settle()
	c.do("DELETE /ekiden/v1/runs/report?run=3", "").is(200)
	c.settle()
	c.get("/ekiden/v1/runs/report").has("items.*.outcome", `["stopped","failed","succeeded"]`)
	c.get("/ekiden/v1/services/report").has("condition", `"failed"`, "job.lastOutcome", `"failed"`, "job.lastSuccess", success)

	for body, status := range map[string]int{`{"cmd":"ls"}`: 422, `{"command":[]}`: 422, `{"command":[""]}`: 422, `{"timeout":"1m"}`: 422, `{"command":["x"],"timeout":"soon"}`: 422, `{`: 400} {
		c.do("POST /ekiden/v1/runs/report", body).is(status)
	}
	c.do("DELETE /ekiden/v1/runs/report", "").is(400)
	c.do("DELETE /ekiden/v1/runs/report?run=9", "").is(404)
	c.do("GET /ekiden/v1/runs/report?run=9", "").is(404)
	c.do("GET /ekiden/v1/runs/other", "").is(404)
	c.do("POST /ekiden/v1/runs/other", "").is(404)
	c.get("/ekiden/v1/runs/report").has("total", "3")
}

func TestAFailedJobHoldsAGroupUpdateThroughMarathonsAPI(t *testing.T) {
	c := newCluster(t)
	group := func(version string) string {
		return fmt.Sprintf(`{"id":"/shop","apps":[%s,{"id":"web","cmd":%q,"cpus":0.1,"dependencies":["/shop/migrate"]}]}`, jobApp("migrate", version, ""), version)
	}
	first := c.do("POST /v2/groups", group("v1")).is(201).json("version")
	c.settle()
	c.exitLatest("/shop/migrate", 0)
	tasks := c.get("/v2/tasks").has("tasks.*.appId", `["/shop/web"]`).json("tasks.*.id")

	id := c.do("PUT /v2/groups/shop", group("v2")).is(200).str("deploymentId")
	c.settle()
	c.exitLatest("/shop/migrate", 1)
	c.get("/v2/deployments").has("*.id", "["+q(id)+"]")
	c.get("/ekiden/v1/deployments/"+id).has("failing", "true").says("reason", "run 2 failed")
	c.get("/v2/tasks").has("tasks.*.id", tasks)

	c.do("PUT /v2/groups/shop?force=true", `{"version":`+first+`}`).is(200)
	c.settle()
	c.get("/v2/deployments").has("*.id", "[]")
	c.get("/v2/tasks").has("tasks.*.id", tasks)
	c.get("/ekiden/v1/runs/shop/migrate").has("total", "2")
	c.get("/ekiden/v1/services/shop/migrate").has("condition", `"finished"`)
}
