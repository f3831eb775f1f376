package api

import (
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler"
)

const shop = `{"id":"shop","apps":[{"id":"web","cmd":"x","instances":3}],"groups":[
	{"id":"data","apps":[{"id":"db","cmd":"x"}]},{"id":"jobs","dependencies":["/shop/data"],"apps":[{"id":"mail","cmd":"x"}]}]}`

func TestGroupLifecycle(t *testing.T) {
	c := newCluster(t)
	c.get("/v2/groups").has("id", `"/"`, "apps", "[]", "groups", "[]", "pods", "[]")
	c.get("/v2/groups/versions").has("", "[]")
	first := c.do("POST /v2/groups", shop).is(201).sets("Location", "http://"+c.address+"/v2/groups/shop").str("version")
	c.settle()
	c.apply(`{"id":"/shop/pod","containers":[{"name":"c","resources":{"cpus":0.1,"mem":32},"exec":{"command":{"shell":"x"}}}]}`)
	read := c.get("/v2/groups/shop").has("apps.*.id", `["/shop/web"]`, "pods.*.status", `["STABLE"]`, "groups.*.id", `["/shop/data","/shop/jobs"]`,
		"groups.1.dependencies", `["/shop/data"]`, "groups.1.apps.0.tasksRunning", "null", "enforceRole", "null")
	c.get("/v2/groups/shop?embed=group.apps&embed=group.apps.tasks&embed=group.apps.counts").has("groups", "[]", "apps.0.tasks.#", "3", "apps.0.tasksRunning", "3")
	c.get("/v2/groups/shop/apps").has("#", "3")
	c.get("/v2/groups/apps?embed=group.apps.counts").has("*.tasksRunning", "[1,1,3]")

	tasks := c.taskIDs()
	c.do("PUT /v2/groups/shop", read.text).is(200)
	c.do("PUT /v2/groups", c.get("/v2/groups").text).is(200)
	c.do("PUT /v2/groups/shop?dryRun=true", `{"groups":[{"id":"data"}]}`).is(200).has("steps", `[{"actions":[{"action":"StopApplication","app":"/shop/jobs/mail"}]}]`)
	c.settle()
	equal(t, "tasks after putting back what was read, and a dry run", c.taskIDs(), tasks)

	c.do("PUT /v2/groups/shop", `{"scaleBy":1.5}`).is(200)
	c.settle()
	c.get("/v2/apps").has("apps.*.instances", "[2,2,5]")
	c.get("/v2/pods").has("*.scaling.instances", "[1]")

	c.do("PUT /v2/groups/shop", `{"groups":[{"id":"data"}]}`).is(200)
	c.settle()
	c.get("/v2/apps").has("apps.*.id", `["/shop/data/db","/shop/web"]`)
	c.do("PUT /v2/groups/shop", `{"apps":[]}`).is(200)
	c.settle()
	c.get("/v2/groups/shop").has("apps", "[]", "pods.#", "1", "groups.0.apps.#", "1")

	c.get("/v2/groups/shop/versions").has("#", "5", "4", q(first))
	c.get("/v2/groups/shop/versions/"+first).has("apps.0.instances", "3", "groups.#", "2", "pods", "[]")
	c.get("/v2/groups/versions/"+first).has("groups.*.id", `["/shop"]`)
	c.do("PUT /v2/groups/shop/versions/"+read.str("version"), "").is(200)
	c.settle()
	c.get("/v2/groups/shop").has("groups.1.dependencies", `["/shop/data"]`, "pods.#", "1", "apps.0.instances", "3")
	c.do("PUT /v2/groups/shop", `{"version":`+q(first)+`}`).is(200)
	c.settle()
	c.get("/v2/pods").has("", "[]")

	c.do("POST /v2/groups/shop", `{"id":"empty"}`).is(201)
	c.do("DELETE /v2/groups/shop/jobs", "").is(200)
	c.settle()
	c.get("/v2/groups/shop").has("groups.*.id", `["/shop/data","/shop/empty"]`)
	c.do("DELETE /v2/groups?force=true", "").is(200)
	c.settle()
	c.get("/v2/groups").has("groups", "[]")
	equal(t, "tasks after deleting the root", len(c.taskIDs()), 0)
}

func TestEnforceRole(t *testing.T) {
	c := newCluster(t)
	c.do("POST /v2/groups", `{"id":"dev"}`).is(201)
	c.do("PATCH /v2/groups/dev", `{"enforceRole":true}`).is(200)
	c.do("PUT /v2/groups/dev", `{"apps":[{"id":"a","cmd":"x"}]}`).is(200)
	c.get("/v2/groups/dev").has("enforceRole", "true", "apps.0.role", `"dev"`)
	c.do("POST /v2/apps", `{"id":"/dev/b","cmd":"x","role":"web"}`).is(422)
}

func TestScaleByDoesNotUndoAWriteThatOvertookIt(t *testing.T) {
	c := newCluster(t)
	c.apply(`{"id":"/g/a","cmd":"x"}`)
	c.onSubmit(func(scheduler.Command) error {
		c.onSubmit(nil)
		c.do("PUT /v2/apps/g/a", `{"cmd":"y","instances":2}`).is(200)
		return nil
	})
	c.do("PUT /v2/groups/g?force=true", `{"scaleBy":2}`).is(200)
	c.get("/v2/apps/g/a").has("app.cmd", `"y"`, "app.instances", "4")
}

func TestAGroupThatWasReadBackDeletesNothing(t *testing.T) {
	c := newCluster(t)
	c.apply(shop)
	tasks, whole := c.taskIDs(), c.get("/v2/groups/shop").text
	for _, embed := range []string{"group.groups", "group.apps"} {
		part := c.get("/v2/groups/shop?embed=" + embed).text
		c.do("PUT /v2/groups/shop", part).is(422).says("details.0.errors.0", "would delete")
		c.do("POST /ekiden/v1/apply", part).is(422)
	}
	c.do("PUT /v2/groups/shop", `{"groups":[`+c.get("/v2/groups/shop/data?embed=group.groups").text+`,{"id":"jobs"}]}`).is(422)
	c.settle()
	equal(t, "tasks", c.taskIDs(), tasks)

	c.apply(`{"id":"/shop/newer","cmd":"x"}`)
	c.do("PUT /v2/groups/shop", whole).is(422).says("details.0.errors.0", "/shop/newer")
}

func TestNoWriteOverlooksWhatWouldHaveNarrowedIt(t *testing.T) {
	c := newCluster(t)
	c.apply(shop)
	tasks, version := c.taskIDs(), c.get("/v2/groups/shop").str("version")
	c.do("DELETE /v2/apps/shop/web/tasks?host=a%zz", "").is(400)
	c.do("DELETE /v2/apps/shop/web/tasks?host=a;b", "").is(200).has("tasks", "[]")
	c.do("DELETE /v2/groups/shop?dryRun=true", "").is(400)
	c.do("PUT /v2/groups/shop/versions/"+version+"?dryRun=true", "").is(400)
	c.do("PUT /v2/apps/shop/web?dryRun", `{"cmd":"y"}`).is(400).says("message", "no dry run")
	c.settle()
	equal(t, "tasks", c.taskIDs(), tasks)
	c.do("PUT /v2/apps/shop/web?dryRun=false", `{"cmd":"y"}`).is(200)
}
