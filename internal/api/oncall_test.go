package api

import (
	"strings"
	"testing"
	"time"
)

func TestAgentsAreListedAndDrainedWithoutTheMaster(t *testing.T) {
	admin := newCluster(t, closed).admin()
	admin.apply(`{"id":"/web","cmd":"serve","cpus":0.01}`)
	host := admin.get("/ekiden/v1/instances").str("items.0.host")
	path := "/ekiden/v1/agents/" + host

	agents := admin.get("/ekiden/v1/agents")
	equal(t, "the list", []string{agents.str("items.0.host"), agents.str("items.0.state"), agents.str("masterError")}, []string{host, "", "it has no operator API"})
	equal(t, "the tenant", admin.get(path).str("instances.0.service"), "/web")
	admin.do("PUT /ekiden/v1/agents/none/drain", "").is(404)
	equal(t, "the author", admin.do("PUT "+path+"/drain", "").is(200).str("drain.author"), "user:root")
	equal(t, "the drained host", admin.get(path).str("host"), host)
	admin.do("DELETE "+path+"/drain", "").is(200)
	admin.do("DELETE "+path+"/drain", "").is(404)
}

func TestProblemsUsageAndKill(t *testing.T) {
	c := newCluster(t, closed)
	admin := c.admin()
	admin.apply(`{"id":"/web","cmd":"serve","cpus":0.01}`)
	admin.apply(`{"id":"/shop/huge","cmd":"serve","cpus":9999}`)
	c.pass(11 * time.Second)
	problems := admin.get("/ekiden/v1/problems?within=/shop")
	equal(t, "the problem", problems.str("items.0.id")+" "+problems.str("items.0.kind"), "/shop/huge short")
	admin.do("GET /ekiden/v1/problems?within=/none", "").is(404)

	if cause := admin.get("/ekiden/v1/usage?within=/web").str("cause"); !strings.HasSuffix(cause, "did not answer: it has no statistics") {
		t.Errorf("the instance is unmeasured because %q", cause)
	}

	task := admin.get("/ekiden/v1/instances?service=/web").str("items.0.tasks.0.id")
	equal(t, "the killed task", admin.do("POST /ekiden/v1/kill/"+task, "").is(200).str("tasks.0.id"), task)
	c.pass(10 * time.Second)
	admin.do("POST /ekiden/v1/kill/"+task, "").is(404)
	ending := admin.get("/ekiden/v1/services/web")
	equal(t, "its ending", ending.str("endings.0.taskId")+" "+ending.str("endings.0.killReason"), task+" requested")
}
