package api

import (
	"testing"
	"time"
)

func TestRebalanceShowsInTheService(t *testing.T) {
	c := newCluster(t)
	c.apply(`[{"id":"/web","cmd":"x","cpus":0.1,"instances":2,"labels":{"ekiden.placement":"binpack"}},
		{"id":"/logs","cmd":"x","cpus":0.1,"labels":{"ekiden.mode":"daemon"}}]`)
	host := c.get("/ekiden/v1/instances?service=web").json("items.0.host")
	c.get("/ekiden/v1/services/web").has("oneHost", host)
	c.do("POST /ekiden/v1/rebalance/logs", "").is(409).says("message", "a daemon")
	c.do("POST /ekiden/v1/rebalance/none", "").is(404)
	began := c.do("POST /ekiden/v1/rebalance/web", "").is(200).has("moved", "0").json("began")
	c.do("POST /ekiden/v1/rebalance/web", "").is(200).has("began", began)
	c.pass(15 * time.Second)
	c.get("/ekiden/v1/services/web").has("oneHost", "null", "rebalance.moved", "1", "rebalance.failure", "null")
}
