package api

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func paddedApp(id string, padding int) string {
	return fmt.Sprintf(`{"id":%q,"cmd":"x","instances":0,"env":{"A":%q}}`, id, strings.Repeat("x", padding))
}

func TestADefinitionHasALimitOnItsSize(t *testing.T) {
	const limit = marathon.MaxDefinitionBytes
	c := newCluster(t)
	pod := fmt.Sprintf(`{"id":"/p","labels":{"a":%q},"containers":[{"name":"c","resources":{"cpus":1,"mem":1},"exec":{"command":{"shell":"x"}}}]}`, strings.Repeat("x", limit))
	for _, row := range []struct{ line, body, path string }{
		{"POST /v2/apps", paddedApp("/a", limit), "/"},
		{"POST /v2/apps", paddedApp("/a", limit-100), "/"}, // with its defaults
		{"POST /v2/pods", pod, "/"},
		{"PUT /v2/groups/g", `{"groups":[{"id":"h","apps":[` + paddedApp("a", limit) + `]}]}`, "/groups(0)/apps(0)"},
		{"POST /ekiden/v1/apply", "[" + paddedApp("/a", limit) + "]", "(0)"},
	} {
		c.do(row.line, row.body).is(422).has("details.*.path", "["+q(row.path)+"]").says("details.0.errors.0", "larger than 1 MiB")
	}
	c.apply(paddedApp("/a", limit-2000))
	c.do("PATCH /v2/apps/a", fmt.Sprintf(`{"labels":{"a":%q}}`, strings.Repeat("x", 2000))).is(422)
}

func TestAStoredDefinitionAboveTheLimitOnlyCannotGrow(t *testing.T) {
	const size = 2 * marathon.MaxDefinitionBytes
	c := newCluster(t)
	run, _, err := marathon.ParseApp([]byte(paddedApp("/g/a", size)), "", nil, marathon.Options{MesosRole: "web", AnySize: true})
	c.must(err)
	_, err = c.Submit(t.Context(), scheduler.Deploy{Put: []*spec.Run{run}}, nil)
	c.must(err)
	c.do("PUT /v2/apps/g/a?force=true", `{"instances":10}`).is(200)
	c.do("POST /ekiden/v1/scale/g/a?instances=100&force=true", "").is(200)
	c.do("PUT /v2/groups/g?force=true", c.get("/v2/groups/g").text).is(200)
	c.do("PUT /v2/apps/g/a?force=true", paddedApp("/g/a", size+1)).is(422)
	c.do("PUT /v2/apps/g/a?force=true", paddedApp("/g/a", size-1)).is(200)
	c.do("DELETE /v2/apps/g/a", "").is(200)
}

func TestAnUnsetVariableWidensNoTarget(t *testing.T) {
	c := newCluster(t)
	version := c.apply(`[{"id":"/shop/web","cmd":"x","cpus":0.1},{"id":"/shop/eu/db","cmd":"x","cpus":0.1},{"id":"/top","cmd":"x","cpus":0.1}]`).str("version")
	before := c.taskIDs()
	for _, m := range []*member{c.member, c.join()} {
		for _, row := range [][2]string{
			{"DELETE /v2/groups", ""},
			{"DELETE /v2/groups/", ""},
			{"DELETE /v2/groups//?force=false", ""},
			{"DELETE /v2/groups/shop/", ""},
			{"DELETE /v2/groups/shop//eu", ""},
			{"PUT /v2/groups/", `{"scaleBy":0}`},
			{"PUT /v2/groups/", `{"groups":[]}`},
			{"PUT /v2/groups/shop/", `{"apps":[{"id":"new","cmd":"x"}]}`},
			{"PUT /v2/groups/shop/", `{"version":` + q(version) + `}`},
			{"PUT /v2/groups/shop//versions/" + version, ""},
			{"PUT /v2/groups", `{"id":"","apps":[]}`},
			{"POST /ekiden/v1/apply", `{"id":"/shop/","apps":[]}`},
			{"DELETE /v2/apps/shop/web/tasks/", ""},
			{"DELETE /v2/apps/shop/web/tasks/?wipe=true&force=true", ""},
		} {
			m.do(row[0], row[1]).is(400).says("message", "is empty")
		}
	}
	c.settle()
	equal(t, "tasks", c.taskIDs(), before)

	c.do("PUT /v2/groups/", `{"id":"/shop/eu","scaleBy":2}`).is(200)
	c.do("PUT /v2/groups/new/", `{"apps":[]}`).is(200)
	c.settle()
	c.do("DELETE /v2/groups//shop/eu", "").is(200)
	c.do("DELETE /v2/groups/?force=true", "").is(200)
	c.get("/v2/apps").has("apps", "[]")
}

func TestAnOmittedCountKeepsTheLiveOne(t *testing.T) {
	c := newCluster(t)
	definitions := func(cmd string) string {
		return fmt.Sprintf(`[{"id":"/a","cmd":%[1]q,"cpus":0.1},{"id":"/g","groups":[{"id":"h","apps":[{"id":"b","cmd":%[1]q,"cpus":0.1}]}]},
			{"id":"/p","containers":[{"name":"c","resources":{"cpus":0.1,"mem":1},"exec":{"command":{"shell":%[1]q}}}]}]`, cmd)
	}
	c.apply(definitions("x")).has("changes.*.to", "[1,1,1]")
	scale := func(n int) {
		for _, id := range []string{"/a", "/g/h/b", "/p"} {
			c.do(fmt.Sprintf("POST /ekiden/v1/scale%s?instances=%d", id, n), "").is(200)
		}
		c.settle()
	}
	scale(3)
	c.do("POST /ekiden/v1/plan", definitions("x")).has("changes.*.effect", `["none","none","none"]`)
	c.do("POST /ekiden/v1/plan", definitions("y")).has("changes.*.to", "[3,3,3]")
	scale(2)
	c.apply(definitions("y")).has("changes.*.to", "[2,2,2]")

	// The count also changes between the reading of the request and the core's turn.
	var raced atomic.Bool
	c.onSubmit(func(scheduler.Command) error {
		if !raced.Swap(true) {
			fetch(c.server, "POST /ekiden/v1/scale/g/h/b?instances=4", "", "")
		}
		return nil
	})
	c.do("PUT /v2/groups/g/h?force=true", `{"apps":[{"id":"b","cmd":"z","instances":null}]}`).is(200)
	c.get("/v2/apps/g/h/b").has("app.instances", "4", "app.cmd", `"z"`)
	c.do("PUT /v2/groups/g/h?force=true", `{"apps":[{"id":"b","cmd":"z","instances":1}]}`).is(200)
	c.get("/v2/apps/g/h/b").has("app.instances", "1")
}

func TestADependencyThatDoesNotExistGivesAWarning(t *testing.T) {
	c := newCluster(t)
	c.apply(`[{"id":"/db","cmd":"x"},{"id":"/g/old/a","cmd":"x"}]`)
	body := `[{"id":"/web","cmd":"x","dependencies":["/db","/dbb","/new/a","/new","/g/old/a"]},{"id":"/new/a","cmd":"x"},
		{"id":"/g","groups":[],"dependencies":["/nope"]}]`
	for _, route := range []string{"plan", "apply"} {
		c.do("POST /ekiden/v1/"+route+"?strict=true", body).is(200).
			has("warnings.*.missing", `["/dbb","/g/old/a","/nope"]`, "warnings.*.dependent", `["/web","/web","/g"]`, "groups", `["/g","/g/old"]`)
	}
	c.do("POST /v2/apps", `{"id":"/b","cmd":"x","dependencies":["/c"]}`).is(201).sets("Warning", `299 - "/b depends on /c, which does not exist"`)
}

func groupOf(apps int, cmd string) string {
	list := make([]string, apps)
	for i := range list {
		list[i] = fmt.Sprintf(`{"id":"a%d","cmd":%q,"cpus":1000,"portDefinitions":[]}`, i, cmd)
	}
	return `{"apps":[` + strings.Join(list, ",") + `]}`
}

func TestALargeGroupGoesThroughWhileOneOfItsAppsIsScaled(t *testing.T) {
	c := newCluster(t)
	equal(t, "status", fetch(c.server, "PUT /v2/groups/g", groupOf(2000, "x"), "").Code, 200)

	// Each attempt is overtaken by a scaling, unless that is made to wait.
	var attempts atomic.Int32
	var scalings sync.WaitGroup
	c.onSubmit(func(command scheduler.Command) error {
		if len(command.(scheduler.Deploy).Put) == 1 {
			return nil
		}
		n, scaled := attempts.Add(1), make(chan struct{})
		if n > 5 {
			return nil
		}
		scalings.Go(func() {
			defer close(scaled)
			equal(t, "status of a scaling", fetch(c.server, "PUT /v2/apps/g/a0?force=true", fmt.Sprintf(`{"instances":%d}`, 10+n), "").Code, 200)
		})
		if n == 1 {
			<-scaled
			return nil
		}
		equal(t, "status of a write elsewhere", fetch(c.server, fmt.Sprint("PUT /v2/apps/other", n), `{"cmd":"x"}`, "").Code, 201)
		select {
		case <-scaled:
		case <-time.After(300 * time.Millisecond):
		}
		return nil
	})
	equal(t, "status", fetch(c.server, "PUT /v2/groups/g?force=true", groupOf(2000, "y"), "").Code, 200)
	scalings.Wait()
	equal(t, "attempts", attempts.Load(), 2)
	c.get("/v2/apps/g/a0").has("app.cmd", `"y"`, "app.instances", "12")
}

// waitingCluster has apps that fit nowhere. Its last agent alone fails their constraint.
func waitingCluster(t testing.TB, apps, agents int) *cluster {
	c := newCluster(t)
	for range agents - 3 {
		c.addAgent(model.AgentConfig{})
	}
	c.addAgent(model.AgentConfig{Attributes: "rack:z"})
	body := strings.ReplaceAll(groupOf(apps, "x"), `"cpus"`, `"constraints":[["rack","UNLIKE","z"]],"cpus"`)
	equal(t, "status", fetch(c.server, "PUT /v2/groups/g", body, "").Code, http.StatusOK)
	c.pass(2 * time.Second)
	return c
}

func TestUnusedOffersAreASampleWithEveryReason(t *testing.T) {
	c := waitingCluster(t, 100, 150)
	queue := c.get("/v2/queue?embed=lastUnusedOffers").
		has("queue.#", "100", "queue.99.lastUnusedOffers.#", "20", "queue.99.processedOffersSummary.rejectSummaryLastOffers.0.processed", "150")
	explained := c.get("/ekiden/v1/explain/g/a0").has("offers.#", "100", "numOffers", "150")
	for _, reasons := range []string{queue.json("queue.99.lastUnusedOffers.*.reason"), explained.json("offers.*.reasons")} {
		if !slices.Contains(strings.Split(strings.Trim(reasons, "[]"), "],["), `"UnfulfilledConstraint","InsufficientCpus"`) {
			t.Errorf("the sample lacks the rare reason: %s", reasons)
		}
	}
	c.get("/v2/queue").has("queue.99.processedOffersSummary.rejectSummaryLastOffers.0.processed", "150")
}
