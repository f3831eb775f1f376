package api

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
)

func TestQuotaRoutes(t *testing.T) {
	c := newCluster(t)
	for _, body := range []string{`{}`, `{"cpu":1}`, `{"cpus":-2}`, `{"cpus":null}`, `{"mem":1e300}`, `{"mem":"1"}`} {
		c.do("PATCH /ekiden/v1/quotas/shop", body).is(http.StatusUnprocessableEntity)
	}
	c.do("PATCH /ekiden/v1/quotas/", `{"cpus":0}`).is(http.StatusUnprocessableEntity)
	c.do("PATCH /ekiden/v1/quotas", `{"instances":100}`).is(http.StatusOK).has("id", `"/"`)
	c.do("PATCH /ekiden/v1/quotas/shop", `{"cpus":1,"gpus":0}`).is(http.StatusOK)
	c.do("PATCH /ekiden/v1/quotas/shop", `{"mem":1000,"gpus":-1}`).is(http.StatusOK).has("limits", `{"cpus":1,"mem":1000}`)
	large := c.apply(`{"id":"/shop/web","cmd":"serve","cpus":0.25,"instances":4}`).str("version")
	c.apply(`{"id":"/shop/web","cmd":"serve","cpus":0.25,"instances":2}`)
	c.apply(`{"id":"/shop/api","cmd":"serve","cpus":0.5}`)
	c.get("/ekiden/v1/quotas?group=/shop/web").has("total", "2", "items.1.used.cpus", "1", "items.1.used.instances", "3")

	const app, pod = `{"id":"/shop/x","cmd":"serve","cpus":0.5}`, `{"id":"/shop/x","containers":[{"name":"c","exec":{"command":{"shell":"x"}},"resources":{"cpus":0.4,"mem":32}}]}`
	for _, write := range [][2]string{
		{"POST /v2/apps", app}, {"POST /v2/pods", pod}, {"POST /ekiden/v1/plan", app}, {"POST /ekiden/v1/apply?force=true", app}, {"PUT /v2/apps", "[" + app + "]"},
		{"PATCH /v2/apps/shop/web", `{"cpus":0.5}`}, {"PUT /v2/apps/shop/web", `{"version":"` + large + `"}`},
		{"POST /ekiden/v1/scale/shop/web?instances=4", ""}, {"POST /ekiden/v1/rollback/shop/web?to=" + large, ""},
		{"PUT /v2/groups/shop", `{"scaleBy":1.5}`}, {"PUT /v2/groups/shop", `{"apps":[{"id":"big","cmd":"serve","cpus":1.5}]}`},
	} {
		c.do(write[0], write[1]).is(http.StatusUnprocessableEntity).says("details.0.errors.0", "cpus, up from 1, and its quota is 1")
	}
	c.do("DELETE /ekiden/v1/quotas/shop", "").is(http.StatusNoContent)
	c.do("DELETE /ekiden/v1/quotas/shop", "").is(http.StatusNotFound)
	c.do("DELETE /ekiden/v1/quotas", "").is(http.StatusNoContent)
	c.do("POST /v2/apps", app).is(http.StatusCreated)
}

func TestQuotaHoldsAgainstConcurrentWrites(t *testing.T) {
	c := newCluster(t)
	c.do("PATCH /ekiden/v1/quotas/shop", `{"instances":5}`).is(http.StatusOK)
	var writers sync.WaitGroup
	for i := range 20 {
		writers.Go(func() { c.do("POST /v2/apps", fmt.Sprintf(`{"id":"/shop/a%d","cmd":"serve"}`, i)) })
	}
	writers.Wait()
	c.get("/ekiden/v1/services").has("total", "5")
}
