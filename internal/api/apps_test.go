package api

import (
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

func TestAppLifecycle(t *testing.T) {
	c := newCluster(t)
	created := c.do("POST /v2/apps", `{"id":"shop/web","cmd":"a && b","instances":2}`).is(201).
		has("id", `"/shop/web"`, "tasksRunning", "0", "tasks", "null", "networks", `[{"mode":"host"}]`, "portDefinitions.0.port", "10000").
		sets("Location", "http://"+c.address+"/v2/apps/shop/web").sets("X-Marathon-Leader", "http://"+c.address)
	created.sets(rest.DeploymentHeader, created.str("deployments.0.id"))
	c.do("POST /v2/apps", `{"id":"/shop/web","cmd":"x"}`).is(409).has("deployments", "null").says("message", "already exists")
	c.do("POST /v2/apps", `{"id":"/shop","cmd":"x"}`).is(409)
	c.do("PUT /v2/apps/shop/web", `{"mem":64}`).is(409).has("deployments", created.json("deployments"))
	c.settle()

	first := c.get("/v2/apps/shop/web").has("app.tasksRunning", "2", "app.deployments", "[]", "app.tasks.*.state", `["TASK_RUNNING","TASK_RUNNING"]`,
		"app.tasks.0.appId", `"/shop/web"`, "app.tasks.0.role", `"web"`, "app.tasks.0.region", `"eu"`, "app.tasks.0.ports.#", "1",
		"app.tasks.0.healthCheckResults", "[]", "app.tasks.0.version", created.json("version"))
	tasks := c.taskIDs()
	c.do("PUT /v2/apps/shop/web", first.json("app")).is(200)
	c.do("PATCH /v2/apps/shop/web", `{"labels":{"ekiden.drain":"1s"}}`).is(200)
	c.settle()
	equal(t, "tasks after putting back what was read", c.taskIDs(), tasks)

	c.do("PUT /v2/apps/shop/web", `{"mem":64}`).is(200)
	c.settle()
	c.get("/v2/apps/shop/web").has("app.mem", "64", "app.cmd", `"a && b"`, "app.instances", "2", "app.portDefinitions.0.port", "10000")
	c.do("PUT /v2/apps/shop/web?partialUpdate=False", `{"cmd":"c"}`).is(200)
	c.settle()
	c.get("/v2/apps/shop/web").has("app.mem", "128", "app.instances", "1")

	c.get("/v2/apps/shop/web/versions").has("versions.#", "4", "versions.3", created.json("version"))
	c.get("/v2/apps/shop/web/versions/"+created.str("version")).has("cmd", `"a && b"`, "tasks", "null")
	c.do("PUT /v2/apps/shop/web", `{"version":`+created.json("version")+`}`).is(200)
	c.settle()
	c.get("/v2/apps/shop/web").has("app.cmd", `"a && b"`, "app.tasksRunning", "2")

	tasks = c.taskIDs()
	c.do("POST /v2/apps/shop/web/restart", "").is(200)
	c.settle()
	if now := c.taskIDs(); len(now) != 2 || strings.Contains(fmt.Sprint(tasks), now[0]) || strings.Contains(fmt.Sprint(tasks), now[1]) {
		t.Errorf("tasks %v after restarting %v", now, tasks)
	}
	c.do("DELETE /v2/apps/shop/web", "").is(200)
	c.do("GET /v2/apps/shop/web", "").is(404).has("message", `"App '/shop/web' does not exist"`)
	c.settle()
	equal(t, "tasks after the deletion", len(c.taskIDs()), 0)
}

func TestDeleteForcesUnlessToldNotTo(t *testing.T) {
	c := newCluster(t)
	c.do("PUT /v2/apps/team/tasks/a", `{"cmd":"slow"}`).is(201).sets("Location", "http://"+c.address+"/v2/apps/team/tasks/a")
	c.do("DELETE /v2/apps/team/tasks/a?force=false", "").is(409)
	c.do("DELETE /v2/apps/team/tasks/a", "").is(200)
	c.get("/v2/apps").has("apps", "[]")
}

func TestBulkUpdateIsOneDeploymentOrNothing(t *testing.T) {
	c := newCluster(t)
	c.do("PUT /v2/apps", `[{"id":"a","cmd":"x"},{"id":"b","cmd":"x","cpus":-1}]`).is(422).has("details.0.path", `"(1)/cpus"`)
	c.do("PATCH /v2/apps", `[{"id":"a","cmd":"x"}]`).is(404)
	c.get("/v2/apps").has("apps", "[]")
	c.do("PUT /v2/apps", `[{"id":"a","cmd":"x"},{"id":"b","cmd":"x","dependencies":["/a"]}]`).is(200)
	c.get("/v2/deployments").has("#", "1", "0.affectedApps", `["/a","/b"]`)
	c.settle()
	c.do("PATCH /v2/apps", `[{"id":"a","instances":2},{"id":"b","instances":3}]`).is(200)
	c.get("/v2/apps").has("apps.*.instances", "[2,3]", "apps.*.cmd", `["x","x"]`)
}

func TestMistakesAreRefusedAndChangeNothing(t *testing.T) {
	c := newCluster(t)
	c.apply(`[{"id":"/g/a","cmd":"x"},` + smallPod + `]`)
	before, _ := c.View(t.Context())
	for _, row := range []struct {
		line, body string
		status     int
	}{
		{"POST /v2/apps", ``, 400},
		{"POST /v2/apps", `{"id":`, 400},
		{"POST /v2/apps", strings.Repeat("[", 100_000), 400},
		{"POST /v2/apps", `{"id":"/A_b","cmd":"x"}`, 422},
		{"POST /v2/apps", `{"id":"/b","cmd":"x","instances":"many"}`, 422},
		{"POST /v2/apps", `{"id":"/b","cmd":"x","labels":{"ekiden.canary":"few"}}`, 422},
		{"POST /v2/apps", `{"id":"/b","cmd":"x","dependencies":["/b"]}`, 422},
		{"POST /v2/apps", `{"id":"/g/a/below","cmd":"x"}`, 409},
		{"POST /v2/apps", `{"id":"/pod","cmd":"x"}`, 409},
		{"PUT /v2/apps/pod", `{"cmd":"x"}`, 409},
		{"PUT /v2/apps", `[{"cmd":"x"}]`, 422},
		{"PUT /v2/apps", `[{"id":"b","cmd":"x"},{"id":"/b","cmd":"y"}]`, 422},
		{"PUT /v2/apps/g/a", `{"version":"2001-01-01T00:00:00.000Z"}`, 404},
		{"PUT /v2/apps/g/a?force=1", `{"mem":1}`, 400},
		{"PATCH /v2/apps/nope", `{"cmd":"x"}`, 404},
		{"DELETE /v2/apps/pod", ``, 404},
		{"DELETE /v2/apps", ``, 405},
		{"DELETE /v2/pods/g/a", ``, 404},
		{"POST /v2/apps/pod/restart", ``, 404},
		{"GET /v2/apps/g/a/versions/yesterday", ``, 422},
		{"GET /v2/apps/nope/*", ``, 404},
		{"GET /v2/apps?label=a%3D", ``, 422},
		{"GET /v2/apps/" + strings.Repeat("a", 3000), ``, 414},
		{"DELETE /v2/apps/g/a/tasks?scale=true&wipe=true", ``, 400},
		{"DELETE /v2/apps/g/a/tasks/nonsense", ``, 404},
		{"POST /v2/tasks/delete", `{"ids":["nonsense"]}`, 400},
		{"POST /v2/tasks/delete", `{"ids":3}`, 422},
		{"POST /v2/tasks/delete", `{}`, 422},
		{"DELETE /v2/groups/g/..", ``, 400},
		{"DELETE /v2/groups/nope", ``, 404},
		{"POST /v2/groups", `{"id":"/g"}`, 409},
		{"POST /v2/groups", `{"id":"/g/a"}`, 409},
		{"PUT /v2/groups/g?dryRun=1", `{"apps":[]}`, 400},
		{"PUT /v2/groups/g?dryRun", `{"apps":[]}`, 400},
		{"PUT /v2/groups/g", `{"scaleBy":1e9}`, 422},
		{"PUT /v2/groups/g", `{"scaleBy":-1}`, 422},
		{"PUT /v2/groups/nope", `{"scaleBy":2}`, 404},
		{"PUT /v2/groups/g", `{"version":"2001-01-01T00:00:00.000Z"}`, 404},
		{"PATCH /v2/groups/g/sub", `{"enforceRole":true}`, 422},
		{"PATCH /v2/groups/nope", `{"enforceRole":true}`, 404},
		{"PUT /v2/pods/other", smallPod, 400},
		{"DELETE /v2/pods/pod::instances", `["nonsense"]`, 422},
		{"DELETE /v2/deployments/nope", ``, 404},
		{"DELETE /v2/queue/g/a/delay", ``, 404},
		{"DELETE /v2/leader?backup=file:///b.tar", ``, 400},
		{"GET /v2/eventSubscriptions", ``, 404},
		{"POST /ekiden/v1/apply", `{"apps":[]}`, 422},
		{"POST /ekiden/v1/apply", `[3]`, 422},
		{"POST /ekiden/v1/apply?strict=true", `{"id":"/b","cmd":"x","instance":2}`, 422},
		{"POST /ekiden/v1/reports", `{}`, 422},
		{"GET /ekiden/v1/services?limit=-1", ``, 400},
		{"GET /ekiden/v1/instances?service=nope", ``, 404},
		{"GET /ekiden/v1/explain/nope", ``, 404},
	} {
		if got := c.do(row.line, row.body); got.status != row.status || got.str("message") == "" {
			t.Errorf("%s %s: %d %s, want %d", rest.Clip(row.line), rest.Clip(row.body), got.status, got.text, row.status)
		}
		if after, _ := c.View(t.Context()); !reflect.DeepEqual(besidesAudit(after), besidesAudit(before)) {
			t.Fatalf("%s %s changed the state", row.line, row.body)
		}
	}
}

func TestTooManyDeployments(t *testing.T) {
	c := newCluster(t)
	for i := range 50 {
		c.do(fmt.Sprint("PUT /v2/apps/a", i), `{"cmd":"slow"}`).is(201)
	}
	c.do("PUT /v2/apps/last", `{"cmd":"slow"}`).is(http.StatusForbidden)
}

func TestUnknownFieldsAreNamedInHeaders(t *testing.T) {
	c := newCluster(t)
	c.do("POST /v2/apps", "\ufeff"+`{"id":"a","cmd":"x","instance":2}`).is(201).
		sets("Warning", `299 - "unknown field \"/instance\"; did you mean \"/instances\"?"`)
	got := c.do("POST /v2/apps", `{"id":"b","cmd":"x","é\r\nSet-Cookie: a":1}`).is(201).sets("Set-Cookie", "")
	if warning := got.header.Get("Warning"); !strings.Contains(warning, `\\r\\nSet-Cookie`) {
		t.Errorf("Warning: %s", warning)
	}
	many := `{"id":"c","cmd":"x"`
	for i := range 30 {
		many += fmt.Sprintf(`,"zzz%d":1`, i)
	}
	equal(t, "number of warnings", len(c.do("POST /v2/apps", many+"}").is(201).header.Values("Warning")), 10+1)
}

func TestFiltersAndEmbeds(t *testing.T) {
	c := newCluster(t)
	c.apply(`[{"id":"/g/web","cmd":"Serve","labels":{"tier":"front"}},{"id":"/db","cmd":"store","labels":{"tier":"back"}},{"id":"/g/bad","cmd":"fail"},` + smallPod + `]`)
	for query, want := range map[string]string{
		"/v2/apps/":         `["/db","/g/bad","/g/web"]`,
		"//v2//apps?id=WEB": `["/g/web"]`,
		"/v2/apps?cmd=sERV": `["/g/web"]`,
		"/v2/apps?label=" + url.QueryEscape("tier notin (front)"): `["/db"]`,
		"/v2/apps?id=none&unknown=1&embed=unknown":                `[]`,
	} {
		c.get(query).has("apps.*.id", want)
	}
	c.get("/v2/apps//db/").has("app.id", `"/db"`)
	c.get("/v2/apps/g/*").has("*.*.id", `["/g/bad","/g/web"]`, "*.1.tasks.#", "1")
	c.get("/v2/apps/*").has("*.#", "3")
	c.get("/v2/apps").has("apps.0.tasks", "null", "apps.0.tasksRunning", "1", "apps.1.lastTaskFailure", "null", "apps.1.deployments.#", "1")
	c.get("/v2/apps?embed=apps.failures").has("apps.0.tasks.#", "1", "apps.1.lastTaskFailure.state", `"TASK_FAILED"`, "apps.1.lastTaskFailure.appId", `"/g/bad"`)
	c.get("/v2/apps?embed=app.taskStats&embed=readiness").has("apps.0.readinessCheckResults", "[]",
		"apps.0.taskStats.totalSummary.stats.counts", `{"staged":0,"running":1,"healthy":0,"unhealthy":0}`, "apps.0.taskStats.withOutdatedConfig", "null")
	c.do("HEAD /v2/apps", "").is(200)
}

func TestConcurrentMergesLoseNothing(t *testing.T) {
	c := newCluster(t)
	c.apply(`{"id":"/a","cmd":"x"}`)
	// The first write is overtaken between reading its view and reaching the core.
	c.onSubmit(func(scheduler.Command) error {
		c.onSubmit(nil)
		c.do("PUT /v2/apps/a?force=true", `{"cpus":2}`).is(200)
		return nil
	})
	c.do("PUT /v2/apps/a?force=true", `{"mem":99}`).is(200)
	c.get("/v2/apps/a").has("app.cpus", "2", "app.mem", "99")

	var writers sync.WaitGroup
	statuses := make([]int, 8)
	for i := range statuses {
		writers.Go(func() {
			statuses[i] = c.do("POST /v2/apps?force=true", fmt.Sprintf(`{"id":"/b","cmd":"x%d"}`, i)).status
		})
	}
	writers.Wait()
	equal(t, "creations of one id that succeeded", strings.Count(fmt.Sprint(statuses), "201"), 1)
	equal(t, "conflicts", strings.Count(fmt.Sprint(statuses), "409"), 7)
}

func TestQueue(t *testing.T) {
	c := newCluster(t)
	c.apply(`[{"id":"/big","cmd":"x","cpus":20,"instances":3},{"id":"/bad","cmd":"fail","backoffSeconds":200}]`)
	c.pass(time.Second)
	got := c.get("/v2/queue").has("queue.*.app.id", `["/bad","/big"]`, "queue.*.count", "[1,3]", "queue.*.delay.overdue", "[false,true]",
		"queue.1.role", "null", "queue.1.lastUnusedOffers", "null")
	if summary := got.json("queue.1.processedOffersSummary.rejectSummaryLastOffers"); !strings.Contains(summary, `{"declined":2,"processed":2,"reason":"InsufficientCpus"}`) {
		t.Errorf("summary: %s", summary)
	}
	c.get("/v2/queue?embed=lastUnusedOffers").has("queue.1.lastUnusedOffers.*.reason", `[["InsufficientCpus"],["InsufficientCpus"]]`,
		"queue.1.lastUnusedOffers.0.offer.attributes", `[{"name":"rack","text":"a"}]`)
	c.get("/ekiden/v1/explain/big").says("sentence", "needs 20 cpus").has("offers.*.host", `["127.0.0.2","127.0.0.3"]`)

	c.do("DELETE /v2/queue/bad/delay", "").is(204)
	c.get("/v2/queue").has("queue.0.delay", `{"timeLeftSeconds":0,"overdue":true}`)
}
