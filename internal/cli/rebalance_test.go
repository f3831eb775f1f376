package cli

import (
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

func TestStatusWarnsOfOneHostUntilARebalance(t *testing.T) {
	c := startCluster(t, 2)
	c.app("web", "serve", 2, "labels: {ekiden.placement: binpack}").ok("apply", "-")
	c.ok("status").says("Warning: all 2 instances of /web are on ", "`ekiden rebalance /web`")
	c.ok("status", "web").says("all 2 instances of /web are on ")
	c.start("rebalance", "web", "--timeout", "1ms").exits(exitUndecided).says("stopped waiting")
	c.ok("rebalance", "web").says("Moved 1 instance.")
	c.ok("status").omits("Warning")
	c.start("rebalance", "none").exits(1).says("does not exist")
}

func TestARebalanceThatLeavesOneHostFails(t *testing.T) {
	c := startCluster(t, 1)
	c.app("web", "serve", 2).ok("apply", "-")
	c.start("rebalance", "web").exits(exitNotReleased).says("Moved 0 instances.", "no other agent")
}

func TestStatusListsEvictionsOnBothSides(t *testing.T) {
	c := startCluster(t, 1)
	const port = "requirePorts: true\nportDefinitions: [{port: 31000}]"
	c.app("low", "serve", 1, port).ok("apply", "-")
	c.app("vip", "serve", 1, port, "labels: {ekiden.priority: '90'}").ok("apply", "-")
	noderig.Eventually(t, "the victim waits", func() bool { return len(c.tasks("low")) == 0 })
	for _, id := range []string{"low", "vip"} {
		c.ok("status", id).says("instance 0 of /low on ", ", for /vip")
	}
	c.ok("explain", "low").says("it lost 1 instance to eviction for /vip")
}
