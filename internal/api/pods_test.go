package api

import (
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

const (
	smallPod = `{"id":"/pod","containers":[{"name":"c","resources":{"cpus":0.1,"mem":32},"exec":{"command":{"shell":"x"}}}]}`
	webPod   = `{"id":"/g/pod","scaling":{"kind":"fixed","instances":2},"containers":[
		{"name":"side","resources":{"cpus":0.1,"mem":32},"exec":{"command":{"shell":"x"}}},
		{"name":"web","resources":{"cpus":0.5,"mem":64},"exec":{"command":{"shell":"x"}},
		 "endpoints":[{"name":"http","hostPort":0},{"name":"admin","hostPort":0}],"healthCheck":{"tcp":{"endpoint":"http"},"gracePeriodSeconds":0}}]}`
)

func TestPodLifecycle(t *testing.T) {
	c := newCluster(t)
	c.do("HEAD /v2/pods", "").is(200)
	created := c.do("POST /v2/pods", webPod).is(201).sets("Location", "http://"+c.address+"/v2/pods/g/pod")
	c.get("/v2/deployments").has("0.id", q(created.header.Get(rest.DeploymentHeader)), "0.affectedPods", `["/g/pod"]`, "0.affectedApps", "[]",
		"0.currentActions.0.pod", `"/g/pod"`, "0.steps.*.actions.0.action", `["StartPod","ScalePod"]`)
	c.do("POST /v2/pods", webPod).is(409)
	c.get("/v2/pods/g/pod::status").has("status", `"DEGRADED"`, "instances", "[]")
	c.settle()

	status := c.get("/v2/pods/g/pod::status").has("status", `"STABLE"`, "instances.*.status", `["STABLE","STABLE"]`,
		"instances.0.resources", `{"cpus":0.7,"mem":128,"disk":10,"gpus":0}`, "instances.0.containers.*.name", `["side","web"]`,
		"instances.0.containers.0.endpoints", "[]", "instances.0.containers.1.endpoints.*.healthy", "[true,null]",
		"instances.0.containers.1.conditions.0.value", `"true"`, "instances.0.containers.1.status", `"TASK_RUNNING"`)
	c.get(status.str("instances.0.specReference")).has("", created.text)
	c.get("/v2/pods/::status").has("*.id", `["/g/pod"]`)
	c.get("/v2/pods/g/pod::versions").has("", "["+created.json("version")+"]")
	c.get("/v2/apps").has("apps", "[]")

	tasks := c.taskIDs()
	c.do("PUT /v2/pods/g/pod", c.get("/v2/pods/g/pod").text).is(200)
	c.settle()
	equal(t, "tasks after putting back what was read", c.taskIDs(), tasks)

	web := status.str("instances.0.containers.1.containerId")
	c.onMesos(func(m *model.Master) error { return m.SetHealthy(web, false) })
	c.pass(time.Second)
	c.get("/v2/pods/g/pod::status").has("status", `"DEGRADED"`, "instances.*.status", `["DEGRADED","STABLE"]`)
	c.onMesos(func(m *model.Master) error { return m.ExitTask(web, 1) })
	c.pass(10 * time.Second)
	status = c.get("/v2/pods/g/pod::status").has("status", `"STABLE"`, "terminationHistory.0.containers.0.containerId", q(web))

	a, b := status.str("instances.0.id"), status.str("instances.1.id")
	c.do("DELETE /v2/pods/g/pod::instances/"+a, "").is(200).has("instanceId", q(a), "state.condition", `"Running"`)
	c.get("/v2/pods/g/pod::status").has("instances.*.status", `["TERMINAL","STABLE"]`)
	c.do("DELETE /v2/pods/g/pod::instances/"+strings.Replace(a, "g_pod", "other", 1), "").is(404)
	c.do("DELETE /v2/pods/g/pod::instances", "["+q(b)+"]").is(200).has("*.instanceId", "["+q(b)+"]")

	if c.do("DELETE /v2/pods/g/pod", "").is(202).header.Get(rest.DeploymentHeader) == "" {
		t.Error("the deletion names no deployment")
	}
	c.do("GET /v2/pods/g/pod::status", "").is(404)
	c.settle()
	equal(t, "tasks after the deletion", len(c.taskIDs()), 0)
}

func TestAnIDThatChangesKindKeepsItsVersionsApart(t *testing.T) {
	c := newCluster(t)
	old := c.apply(smallPod).str("version")
	c.do("DELETE /v2/pods/pod", "").is(202)
	c.do("POST /v2/apps?force=true", `{"id":"/pod","cmd":"x"}`).is(201)
	c.get("/v2/apps/pod/versions").has("versions.#", "1")
	c.do("GET /v2/apps/pod/versions/"+old, "").is(404)
	c.do("PUT /v2/apps/pod?force=true", `{"version":`+q(old)+`}`).is(404)
}
