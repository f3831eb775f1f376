package api

import (
	"bytes"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func safeDefaults(config *Config) { config.Defaults = spec.SafeDefaults() }

func web(cmd string, instances int, more ...string) string {
	return fmt.Sprintf(`{"id":"/web","cmd":%q,"cpus":0.1,"instances":%d%s}`, cmd, instances, strings.Join(append([]string{""}, more...), ","))
}

const oneCanary = `"labels":{"ekiden.canary":"1"}`

// release sends a change, gives it a minute, and returns the path of its deployment.
func (c *cluster) release(line, body string) string {
	c.t.Helper()
	defer c.pass(time.Minute)
	return "/ekiden/v1/deployments/" + c.do(line, body).is(http.StatusOK).str("deploymentId")
}

const (
	applying = "POST /ekiden/v1/apply"
	putting  = "PUT /v2/apps/web"
)

// runningWeb returns a cluster with the safe defaults on which a proven /web runs, and its tasks.
func runningWeb(t *testing.T, instances int, more ...string) (*cluster, []string) {
	c := newCluster(t, safeDefaults)
	c.get(c.release(applying, web("x", instances, more...))).has("outcome", `"succeeded"`)
	return c, c.taskIDs()
}

func (c *cluster) lost(tasks []string) []string {
	now := c.taskIDs()
	return slices.DeleteFunc(slices.Clone(tasks), func(id string) bool { return slices.Contains(now, id) })
}

func TestAFailingReleaseReplacesNothing(t *testing.T) {
	for _, cmd := range []string{"fail", "crash"} {
		c, tasks := runningWeb(t, 3)
		c.get(c.release(applying, web(cmd, 3))).has("outcome", `"rolled back"`).says("reason", "the new version has failed").str("failure.taskId")
		equal(t, "tasks after apply", c.taskIDs(), tasks)
		c.get("/v2/apps/web").has("app.cmd", `"x"`, "app.deployments", "[]")

		failing := c.release(putting, web(cmd, 3))
		c.get(failing).has("outcome", `"in progress"`, "failing", "true")
		c.get("/v2/deployments").has("#", "1")
		equal(t, "tasks lost to PUT", c.lost(tasks), []string{})
		c.do(putting, web("y", 3)).is(409)

		c.get(c.release(applying, web("x", 3))).has("outcome", `"succeeded"`)
		c.get(failing).has("outcome", `"superseded"`)
		equal(t, "tasks after the previous file", c.taskIDs(), tasks)
	}
}

func TestAStalledReleaseIsNoObstacleToApply(t *testing.T) {
	c, _ := runningWeb(t, 2)
	c.apply(web("y", 2, `"constraints":[["rack","IS","none"]]`))
	c.do(applying, web("z", 2)).is(409)
	c.pass(2 * time.Minute)
	c.get(c.release(applying, web("z", 2))).has("outcome", `"succeeded"`)
}

func TestANewAppOnV2NeedsNoProof(t *testing.T) {
	c := newCluster(t, safeDefaults)
	c.do("POST /v2/apps", web("x", 2)).is(201)
	c.settle()
	c.get("/v2/deployments").has("", "[]")
}

func TestAReleaseWaitsForItsProofAndThenDrains(t *testing.T) {
	const port = `"portDefinitions":[{"port":0}]`
	c, tasks := runningWeb(t, 2, port)
	path := "/ekiden/v1/deployments/" + c.apply(web("y", 2, port)).str("deploymentId")
	c.get(path).has("waits.*.kind", `["proof"]`)
	c.pass(8 * time.Second)
	c.get(path).has("waits.*.kind", `["kill","kill"]`).says("waits.0.text", "is draining")
	equal(t, "tasks lost before the drain is over", c.lost(tasks), []string{})
	c.settle()
	c.get(path).has("outcome", `"succeeded"`)
	equal(t, "tasks lost after it", c.lost(tasks), tasks)
}

func TestDefaultLabelsApplyAndDoNotShow(t *testing.T) {
	c := newCluster(t, func(config *Config) {
		config.Defaults = spec.SafeDefaults()
		config.Defaults.Labels = map[string]string{"ekiden.min_healthy": "0s", "ekiden.drain": "0s", "ekiden.live_labels": "HAPROXY_"}
	})
	c.apply(web("x", 2))
	c.get("/ekiden/v1/deployments/"+c.apply(web("y", 2)).str("deploymentId")).has("outcome", `"succeeded"`)
	c.get("/v2/apps/web").has("app.labels", "{}")
	tasks := c.taskIDs()
	c.apply(web("y", 2, `"labels":{"HAPROXY_GROUP":"a"}`)).has("changes.0.effect", `"relabel"`, "changes.0.fields.*.restarts", "[false]")
	equal(t, "tasks", c.taskIDs(), tasks)
	c.get("/ekiden/v1/services/web").has("stale", "null")
	c.get("/ekiden/v1/diff/web").has("fields.*.restarts", "[false]")
}

func TestWhatRestartsNothing(t *testing.T) {
	c, tasks := runningWeb(t, 2, `"labels":{"ekiden.live_labels":"HAPROXY_"}`)
	c.apply(`{"id":"/db","cmd":"x","instances":0}`)
	for _, field := range []string{
		`"upgradeStrategy":{"minimumHealthCapacity":0.5,"maximumOverCapacity":0.5}`, `"backoffSeconds":7`, `"killSelection":"OLDEST_FIRST"`, `"unreachableStrategy":"disabled"`,
		`"dependencies":["/db"]`, `"labels":{"ekiden.live_labels":"HAPROXY_","HAPROXY_GROUP":"a"}`,
	} {
		c.get(c.release(putting, "{"+field+"}")).has("outcome", `"succeeded"`)
		equal(t, "tasks after "+field, c.taskIDs(), tasks)
	}
	c.get("/v2/apps/web").has("app.labels.HAPROXY_GROUP", `"a"`)
}

func TestASupersedingGroupTakesOverWhatWasWaiting(t *testing.T) {
	group := func(db, web string) string {
		return fmt.Sprintf(`{"id":"/g","apps":[{"id":"db","cmd":%q,"cpus":0.1},{"id":"web","cmd":%q,"cpus":0.1,"dependencies":["db"]}]}`, db, web)
	}
	c := newCluster(t, safeDefaults)
	c.release(applying, group("x", "x"))
	tasks := c.taskIDs()
	c.release("PUT /v2/groups/g", group("fail", "y"))
	equal(t, "tasks lost", c.lost(tasks), []string{})
	c.get(c.release("PUT /v2/groups/g?force=true", group("y", "y"))).has("outcome", `"succeeded"`)
	equal(t, "tasks replaced", c.lost(tasks), tasks)
}

func TestScalingLeavesAReleaseAsItIs(t *testing.T) {
	c, tasks := runningWeb(t, 3, oneCanary)
	held := c.release(applying, web("y", 3, oneCanary))
	c.do(putting, `{"instances":4}`).is(409)
	for i, scale := range [][2]string{{putting + "?force=true", `{"instances":4}`}, {"POST /ekiden/v1/scale/web?instances=5", ""}} {
		c.get(c.release(scale[0], scale[1])).has("outcome", `"succeeded"`)
		c.get(held).has("atCanary", "true", "progress.0.updated", "1", "progress.0.old", fmt.Sprint(3+i))
	}
	c.do("POST "+held+"/rollback", "").is(200)
	c.pass(time.Minute)
	c.get("/v2/apps/web").has("app.cmd", `"x"`, "app.instances", "5", "app.tasksRunning", "5")
	equal(t, "old tasks lost", len(c.lost(tasks)), 1)
}

func TestScalingsHaveVersionsAndPushNoConfigurationOut(t *testing.T) {
	c, _ := runningWeb(t, 1)
	c.release(applying, web("y", 1))
	var version string
	for n := range 60 {
		version = c.do(putting+"?force=true", fmt.Sprintf(`{"instances":%d}`, 2+n%2)).is(200).str("version")
	}
	c.get("/v2/apps/web/versions").has("versions.0", q(version))
	c.get("/v2/apps/web/versions/"+version).has("cmd", `"y"`, "instances", "3", "version", q(version))
	for n := range 205 {
		c.do("POST /ekiden/v1/apply?force=true", fmt.Sprintf(`{"id":"/other","cmd":"v%d","instances":0}`, n)).is(200)
	}
	c.settle()
	c.release("POST /ekiden/v1/rollback/web", "")
	c.get("/v2/apps/web").has("app.cmd", `"x"`, "app.instances", "3")
}

func (c *cluster) snapshot() []byte {
	view, _ := c.View(c.t.Context())
	var snapshot bytes.Buffer
	c.must(view.WriteSnapshot(&snapshot))
	return snapshot.Bytes()
}

func TestAWriteThatChangesNothingLeavesOnlyItsAuditEntry(t *testing.T) {
	c, _ := runningWeb(t, 1)
	before := besidesAudit(c.Latest())
	c.do(putting, web("x", 1)).is(200).str("deploymentId")
	c.do("PUT /v2/apps", "["+web("x", 1)+"]").is(200)
	c.do(applying, web("x", 1)).is(200).has("deploymentId", "null", "changes.0.effect", `"none"`)
	c.do("POST /ekiden/v1/scale/web?instances=1", "").is(200).has("deploymentId", "null")
	if !reflect.DeepEqual(besidesAudit(c.Latest()), before) {
		t.Error("the state has changed")
	}
}

func TestADeletedAppsDefinitionsDoNotLinger(t *testing.T) {
	c, _ := runningWeb(t, 1, `"env":{"KEY":"first"}`)
	c.release(applying, web("x", 1, `"env":{"KEY":"second"}`))
	c.release(putting, `{"instances":2}`)
	versions := func() int {
		records, err := state.ReadSnapshot(bytes.NewReader(c.snapshot()))
		c.must(err)
		return len(slices.Collect(records.Versions("/web")))
	}
	equal(t, "versions in a backup", versions(), 3)
	c.release("DELETE /v2/apps/web", "")
	equal(t, "versions in a backup after the deletion", versions(), 0)
}

func TestDaemonsTellTheTruth(t *testing.T) {
	const daemon = `"labels":{"ekiden.mode":"daemon"}`
	const port = `"requirePorts":true,"portDefinitions":[{"port":31080}]`
	c, tasks := runningWeb(t, 1, daemon, port)
	equal(t, "tasks", len(tasks), 2)
	c.do("DELETE /v2/apps/web/tasks/"+tasks[0]+"?scale=true", "").is(422)
	path := c.release(applying, web("y", 1, daemon, port))
	c.pass(time.Minute)
	c.get(path).has("outcome", `"succeeded"`)
	equal(t, "tasks replaced", c.lost(tasks), tasks)

	c.get(c.release(applying, `{"id":"/huge","cmd":"x","cpus":999,`+daemon+`}`)).has("outcome", `"in progress"`).says("waits.0.text", "cpus")
}

func TestAProbeThatFailsInItsGracePeriodShowsAndIsNoResult(t *testing.T) {
	c, _ := runningWeb(t, 1)
	checked := web("y", 1, `"healthChecks":[{"path":"/health"}]`, `"labels":{"ekiden.deadline":"20s"}`)
	path := "/ekiden/v1/deployments/" + c.apply(checked).str("deploymentId")
	view, _ := c.View(t.Context())
	report := scheduler.Report{Member: c.address, Round: 1}
	for token := range view.Tokens() {
		report.Claims = append(report.Claims, token.Generation)
	}
	for i := range view.Instances("/web") {
		launch := scheduler.Launch{Instance: i.ID, Incarnation: i.Incarnation}
		report.Verdicts = append(report.Verdicts, scheduler.ProbeVerdict{Launch: launch, Health: state.Health{Cause: "500 from /health"}})
	}
	c.must(c.Report(t.Context(), report))

	c.get(path).says("waits.0.text", "500 from /health")
	c.get("/ekiden/v1/explain/web").says("sentence", "500 from /health")
	c.get("/v2/apps/web").has("app.tasksUnhealthy", "0")
	equal(t, "the cause is among the instances", strings.Contains(c.get("/ekiden/v1/instances?service=web").text, "500 from /health"), true)
	equal(t, "the cause is on /v2", strings.Contains(c.get("/v2/tasks").text, "500 from"), false)
	for report.Round = 2; report.Round < 8; report.Round++ {
		c.settle()
		c.must(c.Report(t.Context(), report))
	}
	c.get(path).has("outcome", `"rolled back"`).says("reason", "500 from /health")
}
