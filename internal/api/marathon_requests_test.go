package api

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
)

// The requests here are of the kinds that Marathon's own tests make, and get the answers
// that those expect, apart from the differences that docs/reference/marathon.md lists.

func TestDefinitionsGetMarathonsStatus(t *testing.T) {
	app := func(fields string) string { return `{"id":"/ID","cmd":"x","instances":0,` + fields + `}` }
	container := func(engine, fields string) string {
		return app(`"container":{"type":"` + engine + `","docker":{"image":"i"},` + fields + `}`)
	}
	dvdi := func(engine, path, external string) string {
		return container(engine, `"volumes":[{"containerPath":"`+path+`","mode":"RW","external":{`+external+`}}]`)
	}
	pod := func(inContainer, fields string) string {
		return `{"id":"/ID","scaling":{"kind":"fixed","instances":0},` + fields +
			`"containers":[{` + inContainer + `"name":"c","resources":{"cpus":0.1,"mem":32},"exec":{"command":{"shell":"x"}}}]}`
	}
	resident := func(fields string) string {
		return pod(`"volumeMounts":[{"name":"v","mountPath":"v","readOnly":false}],`, `"volumes":[{"name":"v","persistent":{"size":1}}],`+fields)
	}
	const disk, driver = `"provider":"dvdi","name":"disk",`, `"options":{"dvdi/driver":"d"}`
	c := newCluster(t)
	for n, row := range []struct {
		body string
		// faults are the paths of a 422. Without any, the definition is created.
		faults string
	}{
		{app(`"cpus":0.001,"mem":1,"portDefinitions":[]`), ""},
		{app(`"networks":[{"mode":"container","name":"with_underscore"}]`), ""},
		{app(`"networks":[{"mode":"container"}]`), "/networks"},
		{app(`"healthChecks":[{"protocol":"TCP","path":"/unused","maxConsecutiveFailures":2147483647,"delaySeconds":2}]`), ""},
		{app(`"role":"stranger"`), "/role"},
		{app(`"acceptedResourceRoles":["web"]`), ""},
		{app(`"acceptedResourceRoles":["stranger"]`), "/acceptedResourceRoles"},
		{app(`"env":{"KEY":{"secret":"none"}}`), "/env/KEY/secret"},
		{app(`"mem":-1`), "/mem"},
		{`{"id":"/ID","cmd":"x","instances":0.5}`, "/instances"},
		{app(`"ipAddress":{"networkName":"n"},"container":{"type":"DOCKER","docker":{"image":"i","network":"USER","portMappings":[{"containerPort":0}]}}`), ""},
		{app(`"ipAddress":{"networkName":"n","discovery":{"ports":[{"number":1,"name":"p"}]}},"container":{"type":"DOCKER","docker":{"image":"i"}}`), "/ipAddress"},
		{app(`"container":{"type":"DOCKER"}`), "/container/docker"},
		{container("MESOS", `"linuxInfo":{"seccomp":{"unconfined":true},"ipcInfo":{"mode":"PRIVATE","shmSize":8}}`), ""},
		{container("MESOS", `"linuxInfo":{"seccomp":{"unconfined":false}}`), "/container/linuxInfo/seccomp"},
		{container("MESOS", `"volumes":[{"containerPath":"v","mode":"RW","persistant":{"size":1}}]`), "/container/volumes(0)/hostPath"},
		{dvdi("MESOS", "a/b", `"provider":"dvdi","name":"name=disk,copies=2","size":1,"options":{"dvdi/driver":"d","dvdi/secret_key":"k"}`), ""},
		{dvdi("DOCKER", "a/b", disk+driver), ""},
		{dvdi("MESOS", ".", disk+driver), "/container/volumes(0)/containerPath"},
		{dvdi("MESOS", "v", `"size":1`), "/container/volumes(0)/external/name /container/volumes(0)/external/provider"},
		{dvdi("MESOS", "v", disk+`"options":{"dvdi/driver":"rexray","dvdi/iops":"0"}`), `/container/volumes(0)/external/options/"dvdi/iops"`},
		{dvdi("DOCKER", "/v", disk+`"options":{}`), `/container/volumes(0)/external/options("dvdi/driver")`},
		{dvdi("DOCKER", "/v", disk+`"size":1,`+driver), "/container/volumes(0)/external/size"},
		{pod(`"image":{"kind":"Docker","id":"i","pullConfig":{"secret":"none"}},`, ""), "/containers(0)/image/pullConfig"},
		{pod(`"linuxInfo":{"ipcInfo":{"mode":"SHARE_PARENT"}},`, `"linuxInfo":{"ipcInfo":{"mode":"PRIVATE","shmSize":8}},`), ""},
		{pod("", `"linuxInfo":{"seccomp":{}},`), "/linuxInfo/seccomp"},
		{pod("", `"user":"",`), "/user"},
		{strings.Replace(pod("", ""), "/ID", "ID", 1), ""},
		{resident(""), ""},
		{resident(`"role":"*",`), "/role"},
		{resident(`"scheduling":{"unreachableStrategy":{}},`), "/scheduling/unreachableStrategy"},
		{resident(`"scheduling":{"upgrade":{"maximumOverCapacity":0.1}},`), "/upgrade/maximumOverCapacity"},
		{resident(`"scheduling":{"placement":{"acceptedResourceRoles":["*","web"]}},`), "/acceptedResourceRoles"},
	} {
		route := "POST /v2/apps"
		if strings.Contains(row.body, `"containers"`) {
			route = "POST /v2/pods"
		}
		got := c.do(route, strings.Replace(row.body, "ID", fmt.Sprint("id", n), 1))
		details, _ := at(got.value, "details.*.path").([]any)
		paths := slices.Sorted(slices.Values(rest.Each(details, func(path any) string { return path.(string) })))
		if want := map[bool]int{true: 201, false: 422}[row.faults == ""]; got.status != want || strings.Join(paths, " ") != row.faults {
			t.Errorf("%s\ngot %d %s, want %d at %q", row.body, got.status, got.text, want, row.faults)
		}
	}
}

func TestUpdatesGetMarathonsAnswers(t *testing.T) {
	c := newCluster(t)
	c.do("PUT /v2/apps/a", `{"id":"a","instances":0,"container":{"type":"DOCKER","docker":{"image":"i","network":"HOST"}}}`).is(201)
	c.get("/v2/apps/a").has("app.portDefinitions.*.port", "[10000]")
	c.do("PUT /v2/apps/a", `{"container":{"type":"DOCKER","docker":{"image":"/i:1","network":"USER"}},"ipAddress":{"networkName":"n"}}`).is(200)
	c.get("/v2/apps/a").has("app.networks", `[{"mode":"container","name":"n"}]`, "app.container.portMappings.#", "1")
	c.do("PUT /v2/apps/a", `{"cmd":"x","container":{"type":"DOCKER"}}`).is(422).has("details.*.path", `["/container/docker"]`)

	c.do("POST /v2/groups/g", `{"id":"sub","groups":[{"id":"x","apps":[{"id":"a","cmd":"x","instances":0,"dependencies":["../y/b"]}]},
		{"id":"y","dependencies":["../z"]}]}`).is(201)
	c.get("/v2/groups/g/sub").has("groups.0.apps.0.dependencies", `["/g/sub/y/b"]`, "groups.1.dependencies", `["/g/sub/z"]`)
	c.do("POST /v2/groups", `{"id":"/g/sub/x/a"}`).is(409)
	c.do("POST /v2/groups", `{"id":"h","apps":[{"id":"deeper/a","cmd":"x"}]}`).is(422)
	c.do("POST /v2/groups", `{"id":"h","apps":[{"id":"a","cmd":"x","dependencies":["b"]},{"id":"b","cmd":"x","dependencies":["a"]}]}`).is(422).has("details.#", "1")
	c.do("POST /v2/groups", `{"id":"/team","enforceRole":true,"groups":[{"id":"x","apps":[{"id":"a","cmd":"x","instances":0}]}]}`).is(201)
	c.get("/v2/apps/team/x/a").has("app.role", `"team"`)
}

func TestScalingKeepsABackoffAndARestartEndsIt(t *testing.T) {
	c := newCluster(t)
	c.do("POST /v2/apps", `{"id":"/a","cmd":"fail","backoffSeconds":3600,"maxLaunchDelaySeconds":3600}`).is(201)
	c.settle()
	failed := c.get("/v2/apps/a").json("app.lastTaskFailure.taskId")
	c.do("PUT /v2/apps/a?force=true", `{"instances":3}`).is(200)
	c.settle()
	c.get("/v2/queue").has("queue.*.delay.overdue", "[false]", "queue.0.count", "3",
		"queue.0.processedOffersSummary.rejectSummaryLaunchAttempt.4.reason", `"InsufficientCpus"`,
		"queue.0.processedOffersSummary.rejectSummaryLaunchAttempt.9.reason", `"DeclinedScarceResources"`)
	c.get("/v2/apps/a").has("app.lastTaskFailure.taskId", failed)
	c.do("POST /v2/apps/a/restart?force=true", "").is(200)
	c.settle()
	if c.get("/v2/apps/a").json("app.lastTaskFailure.taskId") == failed {
		t.Error("the restart launched nothing")
	}
}
