package api

import (
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

const healthyPod = `{"id":"/p","scheduling":{"unreachableStrategy":"disabled"},"containers":[{"name":"c","resources":{"cpus":0.1,"mem":32},
	"exec":{"command":{"shell":"x"}},"endpoints":[{"name":"e"}],"healthCheck":{"tcp":{"endpoint":"e"}}}]}`

func TestAKillKeepsTheInstanceAndAWipeDoesNot(t *testing.T) {
	c := newCluster(t)
	c.apply(`[{"id":"/a","cmd":"x"},` + healthyPod + `]`)
	task, pod := c.taskIDs()[0], c.get("/v2/pods/p::status").str("instances.0.id")
	c.do("DELETE /v2/apps/a/tasks/"+task, "").is(200).has("task.healthCheckResults", "[]", "task.localVolumes", "[]")
	c.do("DELETE /v2/pods/p::instances/"+pod, "").is(200)
	c.settle()
	task = strings.TrimSuffix(task, "1") + "2"
	equal(t, "tasks", c.taskIDs(), []string{task, pod + ".c.2"})

	c.do("DELETE /v2/apps/a/tasks/"+task+"?wipe=true", "").is(200)
	c.do("DELETE /v2/pods/p::instances/"+pod+"?wipe=true", "").is(200)
	c.get("/v2/apps/a").has("app.tasks", "[]", "app.tasksRunning", "0")
	c.get("/v2/pods/p::status").has("instances", "[]")
	c.settle()
	c.get("/v2/pods/p::status").has("status", `"STABLE"`)
	if ids := c.taskIDs(); len(ids) != 2 || launchOf(ids[0]).Instance == launchOf(task).Instance || launchOf(ids[1]).Instance == pod {
		t.Errorf("%v follow the wiped %s and %s", ids, task, pod)
	}
}

func TestAnUnreachableTaskIsNeverHealthy(t *testing.T) {
	c := newCluster(t)
	c.apply(`[{"id":"/a","cmd":"x","healthChecks":[{"protocol":"MESOS_TCP"}],
		"unreachableStrategy":{"inactiveAfterSeconds":10,"expungeAfterSeconds":600}},` + healthyPod + `]`)
	c.get("/v2/apps/a").has("app.tasks.0.healthCheckResults.*.alive", "[true]")
	c.get("/v2/pods/p::status").has("instances.0.containers.0.endpoints.0.healthy", "true")
	stream := c.listen("event_type=instance_changed_event")
	c.onMesos(func(m *model.Master) error {
		for _, agent := range m.Agents() {
			c.must(m.Partition(agent.ID))
		}
		return nil
	})
	c.pass(15 * time.Second)
	c.get("/v2/apps/a").has("app.tasksHealthy", "0", "app.tasks.0.state", `"TASK_UNREACHABLE"`, "app.tasks.0.healthCheckResults", "[]")
	c.get("/v2/pods/p::status").has("instances.0.containers.0.conditions.0.value", `"false"`, "instances.0.containers.0.endpoints.0.healthy", "null")
	c.get("/ekiden/v1/instances").has("items.*.health", `["unknown","unknown"]`)
	stream.next().has("condition", `"Unreachable"`)
	stream.next().has("condition", `"Unreachable"`)
	stream.next().has("condition", `"UnreachableInactive"`, "runSpecId", `"/a"`)
}
