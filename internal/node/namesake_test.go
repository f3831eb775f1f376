package node_test

import (
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/node"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// orphan leaves one task of a framework whose store is lost.
func orphan(t *testing.T, cluster *mesostest.Cluster) noderig.Task {
	m := start(t, newTree(t), cluster)
	m.Deploy(t, "/app", `{"cmd": "sleep 1000", "cpus": 0.1}`)
	defer m.stop(t)
	return m.AwaitRunning(t, "/app", 1)[0]
}

func TestANamesakeWithoutTasksIsNoObstacle(t *testing.T) {
	cluster := threeAgents(t)
	start(t, newTree(t), cluster).stop(t)
	start(t, newTree(t), cluster).Deploy(t, "/app", sleeper)
}

func TestANewFrameworkWaitsForAgentsThatMayHoldANamesakesTasks(t *testing.T) {
	cluster := threeAgents(t)
	task := orphan(t, cluster)
	cluster.Failover(func(id string) time.Duration {
		if id == task.AgentID {
			return time.Hour
		}
		return 0
	})
	var log logWatch
	m := launch(t, newTree(t), cluster, log.attach)
	log.await(t, "1 agents have yet to report")
	if err := mesostest.Get(cluster, func(m *model.Master) error { return m.Heal(task.AgentID) }); err != nil {
		t.Fatal(err)
	}
	m.wantEnd(t, node.ErrNamesake)
}

func TestANamesakeIsFoundOnceTheMasterIsBack(t *testing.T) {
	cluster := threeAgents(t)
	orphan(t, cluster)
	cluster.KillLeader(nil)
	m := launch(t, newTree(t), cluster)
	noderig.Eventually(t, "it has tried twice", func() bool { return m.Metric("ekiden_mesos_subscribe_failures_total") >= 2 })
	cluster.Elect(0)
	m.wantEnd(t, node.ErrNamesake)
}

func TestANewFrameworkRegistersWithoutTheOperatorAPI(t *testing.T) {
	cluster := threeAgents(t)
	var log logWatch
	start(t, newTree(t), cluster, log.attach, func(c *node.Config) { c.Mesos = connect(t, schedulerAPIOf(t, cluster)) })
	log.await(t, "cannot tell whether this framework has registered before")
}
