package api

import (
	"errors"
	"net/http"
	"path"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
)

func TestAPromotionCanBeTiedToItsStep(t *testing.T) {
	c, _ := runningWeb(t, 3, oneCanary)
	held := c.release(applying, web("y", 3, oneCanary))
	c.do("POST "+held+"/promote?step=2", "").is(http.StatusConflict).says("message", "at step 1, not 2")
	c.get(held).has("promoted", "false")
	c.do("POST "+held+"/promote?step=1", "").is(http.StatusOK).has("promoted", "true")
}

func TestForceCanBeLimitedToNamedDeployments(t *testing.T) {
	c, _ := runningWeb(t, 3, oneCanary)
	held := c.release(applying, web("y", 3, oneCanary))
	id := path.Base(held)
	for _, line := range []string{"POST /ekiden/v1/restart/web", "DELETE /v2/apps/web"} {
		c.do(line+"?force=true&supersede=another", "").is(http.StatusConflict).has("deployments.0.id", q(id))
	}
	c.do("POST /ekiden/v1/restart/web?supersede="+id, "").is(http.StatusConflict)
	c.get(held).has("outcome", `"in progress"`)
	c.do("POST /ekiden/v1/restart/web?force=true&supersede=another,"+id, "").is(http.StatusOK)
	c.get(held).has("outcome", `"superseded"`)
}

func TestADeploymentTellsItsChangesAndItsDeadline(t *testing.T) {
	c, _ := runningWeb(t, 3)
	before := c.get("/ekiden/v1/services/web").json("version")
	stuck := c.release(applying, `[{"id":"/web","cmd":"y","cpus":1000,"instances":2,"labels":{"ekiden.deadline":"10m"}},{"id":"/api","cmd":"x","cpus":0.1}]`)
	after := c.get(stuck).json("version")
	short := path.Dir(stuck) + "/" + path.Base(stuck)[:8]
	c.get(short+"/changes").has("items.*.id", `["/api","/web"]`, "items.*.effect", `["create","restart"]`, "items.*.from", "[0,3]", "items.*.to", "[1,2]",
		"items.*.present", "["+after+","+after+"]", "items.*.fallback", "[null,"+before+"]", "items.1.fields.0.path", `"/cmd"`)
	c.do("GET "+short[:len(short)-1], "").is(http.StatusNotFound)

	c.do("POST "+stuck+"/pause", "").is(http.StatusOK)
	c.get(stuck).has("deadline", "null")
	c.do("POST "+stuck+"/resume", "").is(http.StatusOK)
	deadline, err := time.Parse(time.RFC3339, c.get(stuck).str("deadline"))
	c.must(err)
	c.pass(time.Hour)
	ended, err := time.Parse(time.RFC3339, c.get(stuck).has("outcome", `"rolled back"`, "deadline", "null").str("ended"))
	c.must(err)
	if late := ended.Sub(deadline); late < 0 || late > 2*time.Second {
		t.Errorf("the deadline was given as %s, and the rollback came at %s", deadline, ended)
	}
}

func TestListsAreSortedBeforeTheyArePaged(t *testing.T) {
	c := newCluster(t)
	c.apply(`[{"id":"/a","cmd":"x","cpus":0.2},{"id":"/b","cmd":"x","cpus":0.3},{"id":"/c","cmd":"x","cpus":0.1},{"id":"/d","cmd":"x","cpus":0.2}]`)
	c.get("/ekiden/v1/services?sort=cpus").has("items.*.id", `["/c","/a","/d","/b"]`)
	c.get("/ekiden/v1/services?sort=-cpus&offset=1&limit=2").has("items.*.id", `["/a","/d"]`, "total", "4")
	c.do("GET /ekiden/v1/services?sort=colour", "").is(http.StatusBadRequest).says("message", "condition, cpus")
}

func TestLeavingSafeModeWithoutMesosGivesTheCause(t *testing.T) {
	c := newCluster(t, func(config *Config) {
		config.MesosTrouble = func() error { return errors.New("master:5050 refused") }
	})
	c.get("/ekiden/v1/cluster").has("masterError", "null")
	c.step(scheduler.Disconnected{})
	c.do("POST /ekiden/v1/safe-mode/exit", "").is(http.StatusConflict).says("message", "master:5050 refused")
	c.get("/ekiden/v1/cluster").says("masterError", "master:5050 refused")
}
