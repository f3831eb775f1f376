package api

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func TestTaskLists(t *testing.T) {
	c := newCluster(t)
	c.apply(`[{"id":"/g/a","cmd":"x","portDefinitions":[{"port":81},{"port":80}]},{"id":"/b","cmd":"slow"},{"id":"/c","cmd":"x","instances":0},` + smallPod + `]`)
	c.get("/v2/tasks").has("tasks.*.appId", `["/b","/g/a"]`, "tasks.1.servicePorts", "[81,80]", "tasks.1.ports.#", "2", "tasks.0.startedAt", "null")
	c.get("/v2/tasks?status=RUNNING").has("tasks.*.appId", `["/g/a"]`)
	c.get("/v2/tasks?status[]=staging").has("tasks.*.state", `["TASK_STAGING"]`)
	c.get("/v2/apps/g/a/tasks").has("tasks.#", "1")
	c.get("/v2/apps/c/tasks").has("tasks", "[]")
	c.get("/v2/apps/g/*/tasks").has("tasks.*.appId", `["/g/a"]`)
	c.get("/v2/apps/*/tasks").has("tasks.#", "2")
}

func TestKills(t *testing.T) {
	c := newCluster(t)
	c.apply(`{"id":"/a","cmd":"x","instances":4,"constraints":[["hostname","GROUP_BY","2"]]}`)
	survivors := func(of []string) int {
		c.settle()
		now := c.taskIDs()
		return len(slices.DeleteFunc(slices.Clone(of), func(id string) bool { return !slices.Contains(now, id) }))
	}

	tasks := c.taskIDs()
	c.do("DELETE /v2/apps/a/tasks/"+tasks[0], "").is(200).has("task.id", q(tasks[0]))
	c.get("/v2/tasks?status=running").has("tasks.#", "3")
	equal(t, "survivors of a single kill", survivors(tasks), 3)

	tasks = c.taskIDs()
	c.do("DELETE /v2/apps/a/tasks?host=", "").is(200).has("tasks", "[]")
	c.do("DELETE /v2/apps/a/tasks?host=127.0.0.3&scale=False", "").is(200).has("tasks.*.host", `["127.0.0.3","127.0.0.3"]`)
	equal(t, "survivors of a kill by host", survivors(tasks), 2)

	tasks = c.taskIDs()
	c.do("POST /v2/tasks/delete", fmt.Sprintf(`{"ids":[%q,%[1]q]}`, tasks[1])).is(200).has("tasks.*.id", "["+q(tasks[1])+"]")
	equal(t, "survivors of a kill by list", survivors(tasks), 3)

	tasks = c.taskIDs()
	for range 2 {
		c.do("POST /v2/tasks/delete?scale=true&force=true", fmt.Sprintf(`{"ids":[%q]}`, tasks[2])).is(200).str("deploymentId")
	}
	c.settle()
	c.get("/v2/apps/a").has("app.instances", "3")
	equal(t, "tasks after a repeated kill with scale", c.taskIDs(), slices.Delete(slices.Clone(tasks), 2, 3))

	c.do("DELETE /v2/apps/a/tasks/"+tasks[0]+"?scale=true", "").is(200)
	c.settle()
	equal(t, "tasks after a single kill with scale", c.taskIDs(), []string{tasks[1], tasks[3]})

	c.apply(`{"id":"/b","cmd":"x"}`)
	c.do("DELETE /v2/apps/b/tasks/"+tasks[1], "").is(404)
	c.do("DELETE /v2/apps/a/tasks?scale=true", "").is(200)
	c.get("/v2/apps").has("apps.*.instances", "[0,1]")
}

func TestResidentTaskKeepsItsVolumeUntilWiped(t *testing.T) {
	c := newCluster(t)
	c.apply(`{"id":"/db","cmd":"x","container":{"type":"MESOS","volumes":[{"containerPath":"data","mode":"RW","persistent":{"size":10}}]}}`)
	running := c.get("/v2/apps/db/tasks").has("tasks.0.localVolumes.0.containerPath", `"data"`, "tasks.0.localVolumes.0.runSpecId", `"/db"`)
	running.says("tasks.0.localVolumes.0.persistenceId", "db#data#"+running.str("tasks.0.localVolumes.0.uuid"))
	c.do("PUT /v2/apps/db", `{"instances":0}`).is(200)
	c.settle()
	c.get("/v2/apps/db/tasks").has("tasks.0.localVolumes", running.json("tasks.0.localVolumes"), "tasks.0.ports", "[]", "tasks.0.startedAt", "null")
	c.do("DELETE /v2/apps/db/tasks/"+running.str("tasks.0.id")+"?wipe=true", "").is(200)
	c.settle()
	c.get("/v2/apps/db/tasks").has("tasks", "[]")
}

func TestDrainingTaskIsNotShownAsRunning(t *testing.T) {
	c := newCluster(t)
	c.apply(`{"id":"/a","cmd":"x","labels":{"ekiden.drain":"1m"}}`)
	c.get("/v2/apps?embed=apps.tasks").has("apps.0.tasks.*.state", `["TASK_RUNNING"]`)
	c.do("PUT /v2/apps/a", `{"instances":0}`).is(200)
	c.settle()
	equal(t, "tasks on Mesos", len(c.taskIDs()), 1)
	c.get("/v2/apps?embed=apps.tasks").has("apps.0.tasks.*.state", `["TASK_KILLING"]`, "apps.0.tasksRunning", "0")
}

func TestMesosRunChecks(t *testing.T) {
	c := newCluster(t)
	c.apply(`{"id":"/a","cmd":"x","healthChecks":[{"protocol":"MESOS_TCP","gracePeriodSeconds":0}],"check":{"http":{"portIndex":0}}}`)
	id := c.taskIDs()[0]
	c.get("/v2/apps/a").has("app.tasksHealthy", "1", "app.tasks.0.healthCheckResults.*.alive", "[true]",
		"app.tasks.0.healthCheckResults.0.taskId", q(id), "app.tasks.0.checkResult", `{"http":{"statusCode":200}}`)
	c.onMesos(func(m *model.Master) error { return m.SetHealthy(id, false) })
	c.pass(time.Second)
	c.get("/v2/apps/a").has("app.tasksUnhealthy", "1", "app.tasks.0.healthCheckResults.*.alive", "[false]")
	c.get("/ekiden/v1/services").has("items.0.condition", `"unhealthy"`)
}

const probedApp = `{"id":"/a","cmd":"x","portDefinitions":[{"name":"http-api"}],"healthChecks":[{"maxConsecutiveFailures":2}],"readinessChecks":[{"preserveLastResponse":true}]}`

// report posts what a prober would, after claiming all tokens.
func (c *cluster) report(report scheduler.Report) {
	view, _ := c.View(c.t.Context())
	report.Member, report.Round = c.address, uint64(c.now.UnixNano())
	for token := range view.Tokens() {
		report.Claims = append(report.Claims, token.Generation)
	}
	body, _ := json.Marshal(report)
	c.do("POST /ekiden/v1/reports", string(body)).is(204)
	c.pass(scheduler.TickInterval)
}

func launchOf(taskID string) scheduler.Launch {
	ref, _ := spec.ParseTaskID(taskID)
	return scheduler.Launch{Instance: ref.Instance, Incarnation: ref.Incarnation}
}

func TestProbesAndReadiness(t *testing.T) {
	c := newCluster(t)
	c.report(scheduler.Report{})
	id := c.apply(probedApp).str("deploymentId")
	c.get("/ekiden/v1/assignments").has("shards.#", "64", "shards.0.member", q(c.address), "tokens.*.app", `["/a"]`, "tokens.0.action", `"start"`)
	c.get("/ekiden/v1/deployments/"+id).has("waits.*.kind", `["token","health"]`, "waits.0.host", q(c.address))
	c.get("/v2/apps?embed=apps.tasks&embed=apps.readiness").has("apps.0.tasks.0.healthCheckResults", "[]", "apps.0.readinessCheckResults.*.ready", "[false]")

	launch, at := launchOf(c.taskIDs()[0]), state.Time(1_700_000_059_007)
	c.report(scheduler.Report{
		Verdicts:  []scheduler.ProbeVerdict{{Launch: launch, Health: state.Health{FirstSuccess: at, LastSuccess: at + 1000}}},
		Readiness: []scheduler.ReadinessVerdict{{Launch: launch, Readiness: state.Readiness{Status: 503, ContentType: "text/plain", Body: "<warming \"up\">\n"}}},
	})
	c.get("/v2/apps?embed=apps.tasks&embed=apps.readiness").has("apps.0.tasksHealthy", "1",
		"apps.0.tasks.0.healthCheckResults.0.firstSuccess", `"2023-11-14T22:14:19.007Z"`, "apps.0.tasks.0.healthCheckResults.0.lastSuccess", `"2023-11-14T22:14:20.007Z"`,
		"apps.0.readinessCheckResults.0.lastResponse.body", `"<warming \"up\">\n"`, "apps.0.readinessCheckResults.0.name", `"readinessCheck"`)
	c.get("/v2/deployments").has("0.currentActions.*.action", `["ScaleApplication"]`, "0.currentActions.0.readinessCheckResults.#", "1", "0.currentStep", "2", "0.totalSteps", "2")

	c.report(scheduler.Report{Readiness: []scheduler.ReadinessVerdict{{Launch: launch, Readiness: state.Readiness{Ready: true}}}})
	c.get("/v2/deployments").has("", "[]")
	c.get("/ekiden/v1/assignments").has("tokens", "[]")

	c.do("PATCH /v2/apps/a", `{"mem":32}`).is(200)
	c.settle()
	c.get("/v2/apps/a?embed=app.readiness").has("app.tasks.#", "2", "app.readinessCheckResults.*.ready", "[false]")
}
