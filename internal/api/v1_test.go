package api

import (
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

func TestPlanChangesNothingAndApplyIsOneDeployment(t *testing.T) {
	c := newCluster(t)
	c.apply(`[{"id":"/same","cmd":"x"},{"id":"/more","cmd":"x"},{"id":"/new-cmd","cmd":"x","instances":2,"mem":64},{"id":"/label","cmd":"x"},{"id":"/g/gone","cmd":"x"}]`)
	body := `[{"id":"/same","cmd":"x"},{"id":"/more","cmd":"x","instances":3},{"id":"/new-cmd","cmd":"y","instances":2},
		{"id":"/label","cmd":"x","labels":{"ekiden.drain":"1s"},"cpu":1},{"id":"/g","apps":[]},` + smallPod + `]`
	before, _ := c.View(t.Context())
	plan := c.do("POST /ekiden/v1/plan", body).is(200).has("deploymentId", "null", "lockedBy", "[]", "warnings.*.path", `["(3)/cpu"]`,
		"changes.*.effect", `["none","scale","restart","relabel","create","delete"]`, "changes.*.restarts", "[0,0,2,0,0,0]",
		"changes.*.to", "[1,3,2,1,1,0]", "changes.2.fields.*.path", `["/cmd","/mem"]`, "changes.4.kind", `"pod"`, "changes.5.id", `"/g/gone"`)
	if after, _ := c.View(t.Context()); after != before {
		t.Error("the plan changed the state")
	}
	applied := c.do("POST /ekiden/v1/apply", body).is(200).has("changes", plan.json("changes"), "steps", plan.json("steps"))
	c.get("/v2/deployments").has("*.id", "["+applied.json("deploymentId")+"]")
	c.do("POST /ekiden/v1/plan", `{"id":"/more","cmd":"z"}`).is(200).has("lockedBy", "["+applied.json("deploymentId")+"]")
	c.do("POST /ekiden/v1/apply", `{"id":"/more","cmd":"z"}`).is(409)
	c.settle()

	diff := c.get("/ekiden/v1/diff/new-cmd").has("fields.0", `{"path":"/cmd","old":"x","new":"y","restarts":true}`, "to", applied.json("version"))
	c.get("/ekiden/v1/diff/new-cmd?from="+diff.str("to")+"&to="+diff.str("from")).has("fields.0.new", `"x"`)
	c.get("/ekiden/v1/diff/new-cmd?to="+diff.str("from")).has("from", "null")
	c.apply(`{"id":"/new-cmd","version":`+diff.json("from")+`}`).has("changes.0.fields.0.new", `"x"`)
}

func TestScaleAndRestartWorkForPods(t *testing.T) {
	c := newCluster(t)
	c.apply(smallPod)
	c.do("POST /ekiden/v1/scale/pod", "").is(400)
	c.do("POST /ekiden/v1/scale/nope?instances=1", "").is(404)
	c.do("POST /ekiden/v1/restart/nope", "").is(404)
	c.do("POST /ekiden/v1/scale/pod?instances=3", "").is(200).has("changes.*.effect", `["scale"]`, "changes.0.to", "3", "changes.0.restarts", "0")
	c.do("POST /ekiden/v1/restart/pod", "").is(409)
	c.settle()
	before := c.taskIDs()
	c.do("POST /ekiden/v1/restart/pod", "").is(200).has("changes.*.effect", `["restart"]`, "changes.0.restarts", "3", "changes.0.fields", "[]")
	c.settle()
	equal(t, "distinct tasks before and after", len(slices.Compact(slices.Sorted(slices.Values(append(before, c.taskIDs()...))))), 6)
}

func TestAPlanCountsOnlyTheInstancesThatTheCoreWillReplace(t *testing.T) {
	c := newCluster(t)
	app := func(cmd string, instances int) string {
		return fmt.Sprintf(`{"id":"/a","cmd":%q,"instances":%d,"labels":{"ekiden.canary":"1"}}`, cmd, instances)
	}
	c.apply(app("x", 4))
	held := c.apply(app("y", 4)).str("deploymentId")
	c.get("/ekiden/v1/deployments/"+held).has("promotable", "true", "atCanary", "true")
	// A change of count leaves the release as it is, and any other takes over its three old instances.
	c.do("POST /ekiden/v1/plan", app("y", 5)).is(200).has("changes.0.effect", `"scale"`, "changes.0.restarts", "0", "lockedBy", "[]", "ongoing.0", strconv.Quote(held))
	c.do("POST /ekiden/v1/plan", strings.Replace(app("y", 4), "{", `{"backoffSeconds":2,`, 1)).is(200).
		has("changes.0.effect", `"restart"`, "changes.0.restarts", "3", "lockedBy.0", strconv.Quote(held), "ongoing", "[]")

	c.do("POST /ekiden/v1/deployments/"+held+"/cancel", "").is(200)
	c.settle()
	c.get("/ekiden/v1/services/a").has("stale", "3")
	before := c.taskIDs()
	c.do("POST /ekiden/v1/scale/a?instances=5", "").is(200).has("changes.0.effect", `"scale"`, "changes.0.restarts", "0")
	c.settle()
	gone := slices.DeleteFunc(before, func(id string) bool { return slices.Contains(c.taskIDs(), id) })
	equal(t, "tasks that scaling replaced", gone, []string{})
	c.do("POST /ekiden/v1/plan", app("y", 5)).is(200).has("changes.0.effect", `"restart"`, "changes.0.restarts", "3", "changes.0.fields", "[]")
}

func TestADeploymentIsAtItsCanaryOnlyIfNothingElseWaits(t *testing.T) {
	c := newCluster(t)
	apps := func(a, b string) string {
		return fmt.Sprintf(`[{"id":"/a","cmd":%q,"instances":2,"labels":{"ekiden.canary":"1"}},{"id":"/b","cmd":%q}]`, a, b)
	}
	c.get("/ekiden/v1/deployments/"+c.apply(apps("x", "x")).str("deploymentId")).has("promotable", "false", "atCanary", "false")
	c.get("/ekiden/v1/deployments/"+c.apply(apps("y", "slow")).str("deploymentId")).has("promotable", "true", "atCanary", "false")
}

func TestSteering(t *testing.T) {
	c := newCluster(t)
	c.apply(`{"id":"/a","cmd":"x","instances":4}`)
	path := "/ekiden/v1/deployments/" + c.apply(`{"id":"/a","cmd":"y","instances":4,"labels":{"ekiden.canary":"1"}}`).str("deploymentId")
	c.get(path).has("outcome", `"in progress"`, "waits.*.kind", `["canary"]`, "progress.0.wanted", "4", "progress.0.ready", "1")
	c.do("POST "+path+"/pause", "").is(200).has("paused", "true")
	c.get(path).has("waits.0.kind", `"paused"`)
	c.do("POST "+path+"/resume", "").is(200).has("paused", "false")
	c.do("POST "+path+"/promote", "").is(200).has("promoted", "true")
	c.settle()
	c.get(path).has("outcome", `"succeeded"`, "waits", "[]", "progress", "[]")
	c.do("POST "+path+"/rollback", "").is(409).says("message", "succeeded")
	c.do("POST /ekiden/v1/deployments/nope/pause", "").is(404)

	tasks := c.taskIDs()
	for _, undo := range []func(id string) string{
		func(id string) string { return c.do("DELETE /v2/deployments/"+id, "").is(200).str("deploymentId") },
		func(id string) string {
			return c.do("POST /ekiden/v1/deployments/"+id+"/rollback", "").is(200).str("id")
		},
	} {
		broken := c.apply(`{"id":"/a","cmd":"fail","instances":4}`).str("deploymentId")
		successor := undo(broken)
		c.settle()
		c.get("/ekiden/v1/deployments?service=a&limit=2").has("items.*.outcome", `["succeeded","rolled back"]`,
			"items.0.reverts", q(broken), "items.1.successor", q(successor)).says("items.1.reason", "operator")
		equal(t, "tasks after a rollback", c.taskIDs(), tasks)
	}

	c.do("DELETE /v2/deployments/"+c.apply(`{"id":"/b","cmd":"slow"}`).str("deploymentId")+"?force=true", "").is(202)
	id := c.apply(`{"id":"/c","cmd":"slow"}`).str("deploymentId")
	c.get("/ekiden/v1/deployments?active=true").has("total", "1", "items.0.affected", `["/c"]`)
	c.do("POST /ekiden/v1/deployments/"+id+"/cancel", "").is(200).has("outcome", `"cancelled"`)
	c.get("/v2/apps").has("apps.*.id", `["/a","/b","/c"]`, "apps.*.deployments", "[[],[],[]]")
}

func TestWaitsNameTheHostOfATaskThatIgnoresItsKill(t *testing.T) {
	c := newCluster(t)
	c.apply(`{"id":"/a","cmd":"stubborn","constraints":[["rack","IS","b"]]}`)
	id := c.do("DELETE /v2/apps/a", "").is(200).str("deploymentId")
	c.settle()
	c.get("/ekiden/v1/deployments/"+id).has("waits.*.kind", `["kill"]`, "waits.0.host", `"127.0.0.3"`, "progress.0.old", "1")
	c.get("/ekiden/v1/instances?service=/a").has("items.0.killReason", `"deleted"`, "items.0.outdated", "true")
}

func TestSummaries(t *testing.T) {
	c := newCluster(t)
	c.apply(`[{"id":"/g/web","cmd":"x","instances":3,"cpus":0.5,"labels":{"Team":"Blue"}},{"id":"/g/sub/off","cmd":"x","instances":0},` + smallPod + `]`)
	c.apply(`{"id":"/bad","cmd":"fail","backoffSeconds":200}`)
	for query, want := range map[string]string{
		"":                     `["/bad","/g/sub/off","/g/web","/pod"]`,
		"offset=1&limit=2":     `["/g/sub/off","/g/web"]`,
		"offset=9":             `[]`,
		"q=team%3Dblue":        `["/g/web"]`,
		"group=g":              `["/g/sub/off","/g/web"]`,
		"group=/g&direct=true": `["/g/web"]`,
		"condition=suspended":  `["/g/sub/off"]`,
	} {
		c.get("/ekiden/v1/services?"+query).has("items.*.id", want)
	}
	c.get("/ekiden/v1/services?limit=0").has("total", "4")
	c.get("/ekiden/v1/services/g/web").has("condition", `"running"`, "running", "3", "cpus", "0.5", "app.cmd", `"x"`, "versions.#", "1", "pod", "null")
	c.get("/ekiden/v1/services/bad").has("lastFailure.state", `"TASK_FAILED"`).str("delayedUntil")
	c.get("/ekiden/v1/groups").has("items", `[{"id":"/g","services":2,"instances":3,"staged":0,"running":3,"healthy":0,"unhealthy":0}]`)
	c.get("/ekiden/v1/instances?service=g/web").has("items.*.index", "[0,1,2]", "items.0.health", `"unchecked"`, "items.0.outdated", "false")
	c.get("/ekiden/v1/instances?q=pod").has("total", "1", "items.0.tasks.*.container", `["c"]`)
	c.get("/ekiden/v1/cluster").has("leader", "true", "subscribed", "true", "apps", "3", "pods", "1", "running", "4", "deployments", "1", "waiting", "1")
}

func TestUnknownTasksAndSafeMode(t *testing.T) {
	c := newCluster(t)
	const id = "old.instance-00000000-0000-1000-8000-000000000000._app.1"
	c.onMesos(func(m *model.Master) error {
		m.Inject(update(id, mesos.TASK_RUNNING))
		return nil
	})
	c.pass(time.Second)
	c.get("/ekiden/v1/unknown-tasks").has("tasks.*.id", "["+q(id)+"]")
	var commands []string
	c.onSubmit(func(command scheduler.Command) error {
		commands = append(commands, fmt.Sprintf("%T", command))
		return nil
	})
	c.do("POST /ekiden/v1/unknown-tasks/kill", "").is(204)
	c.do("POST /ekiden/v1/safe-mode/exit", "").is(204)
	c.onSubmit(nil)
	equal(t, "commands", commands, []string{"scheduler.KillUnknown", "scheduler.ExitSafeMode"})
}

func textHandler(kind, text string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", kind)
		fmt.Fprint(w, text, r.URL.Path)
	})
}

func TestSystemRoutes(t *testing.T) {
	var level slog.LevelVar
	c := newCluster(t, func(config *Config) {
		config.Metrics, config.UI, config.Backup = textHandler("text/plain", "metrics"), textHandler("text/html", "ui"), textHandler("application/octet-stream", "backup")
		config.Routes = map[string]http.Handler{"GET /debug/": textHandler("text/plain", "debug")}
		config.Series, config.Level = func() []wire.Sample { return []wire.Sample{{At: 1, Offers: 7}} }, &level
	})
	view, _ := c.View(t.Context())
	c.get("/v2/info").has("name", `"marathon"`, "elected", "true", "leader", q(c.address), "frameworkId", q(view.Framework().ID), "buildref", `"ekiden 1.2.3"`)
	c.get("/config").has("marathon_config.features", "[]")
	c.get("/v2/leader").has("leader", q(c.address))
	c.get("/v2/plugins").has("plugins", "[]")
	c.get("/ekiden/v1/status").has("leader", "true", "term", "1", "member", q(c.address), "version", `"1.2.3"`)
	c.get("/ekiden/v1/members").has("members", "["+q(c.address)+"]")
	c.get("/ekiden/v1/series").has("samples.0.offers", "7")
	c.get("/ekiden/v1/openapi.json").has("openapi", `"3.0.3"`)
	for path, want := range map[string]string{
		"/ping": "pong", "/metrics": "metrics/metrics", "/metrics/prometheus": "metrics/metrics/prometheus", "/ui/": "ui/ui/",
		"/ui/a/b.js": "ui/ui/a/b.js", "/ekiden/v1/backup": "backup/ekiden/v1/backup", "/debug/x": "debug/debug/x",
	} {
		equal(t, path, c.get(path).text, want)
	}
	c.do("GET /ping", "", "Accept", "application/json").is(200).has("", `"pong"`)
	c.do("GET /ping", "", "Accept", "image/png").is(204)
	c.do("GET /", "").is(302).sets("Location", "/ui/")
	c.do("GET /ui", "").is(302).sets("Location", "/ui/")
	c.do("POST /v2/info", "").is(405).sets("Allow", "GET")

	c.do("POST /logging", `{"logger":"root","level":"DEBUG"}`).is(200)
	c.get("/logging").has("ROOT", `"DEBUG"`)
	c.do("POST /logging", `{"level":"loud"}`).is(422)
}
