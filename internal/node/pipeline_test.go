package node_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/node"
	"github.com/ekiden-mesos/ekiden/internal/operator"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// withOperators also keeps declined offers away for longer than any test waits.
func withOperators(operators ...operator.Operator) func(*node.Config) {
	return func(c *node.Config) { c.Operators, c.Scheduler.DeclineFor = operators, time.Hour }
}

func (m *member) awaitMetric(t *testing.T, sample string, want float64) {
	t.Helper()
	noderig.Eventually(t, fmt.Sprint(sample, " is ", want), func() bool { return m.Metric(sample) == want })
}

func TestAChangeOfMindStaysBehindTheOffersThatWereMarkedBeforeIt(t *testing.T) {
	var open, told atomic.Bool
	gate := operator.Operator{
		Name: "gate",
		Mark: func(o *offers.Offer) {
			if !open.Load() {
				o.DeclineAs("Closed", offers.None)
			}
		},
		Refresh: func(context.Context) (bool, error) { return open.Load() && !told.Swap(true), nil },
	}
	release := make(chan struct{})
	slow := operator.Operator{Name: "slow", Mark: func(*offers.Offer) {
		open.Store(true)
		<-release
	}}
	m := start(t, newTree(t), threeAgents(t), withOperators(gate, slow))
	m.Must(t, "PUT", "/v2/apps/app", sleeper)
	noderig.Eventually(t, "the change of mind waits behind the offers", func() bool {
		return told.Load() && m.Metric(`ekiden_operator_backlog{operator="slow"}`) >= 2
	})
	close(release)
	m.AwaitRunning(t, "/app", 3)
	m.awaitMetric(t, `ekiden_offers_declined_total{reason="Closed"}`, 3)
	for _, name := range []string{"convert", "region", "maintenance", "gate", "slow"} {
		m.awaitMetric(t, fmt.Sprintf("ekiden_operator_backlog{operator=%q}", name), 0)
		if busy := m.Metric(fmt.Sprintf("ekiden_operator_busy_seconds_total{operator=%q}", name)); !(busy > 0) {
			t.Errorf("%s was busy for %v s", name, busy)
		}
	}
}

func TestTheBestScoreWinsAtTheEndOfALargeEvent(t *testing.T) {
	const agents = 1500
	var best atomic.Value
	marked := 0
	m := start(t, newTree(t), mesostest.New(t, mesostest.Config{Agents: agents}), withOperators(operator.Operator{Name: "last", Mark: func(o *offers.Offer) {
		if marked++; marked%agents == 0 {
			o.Score = 1
			best.Store(o.Agent.Hostname)
		}
	}}))
	m.Deploy(t, "/app", sleeper)
	for _, task := range m.AwaitRunning(t, "/app", 3) {
		if task.Host != best.Load() {
			t.Errorf("a task is on %s, and the best agent is %s", task.Host, best.Load())
		}
	}
}

func TestConstraintsSeeAddedAttributesAndAPanicLosesNone(t *testing.T) {
	cluster := threeAgents(t)
	var broken atomic.Bool
	chosen := sync.OnceValue(func() string { return cluster.Agents()[1].Hostname })
	m := start(t, newTree(t), cluster, func(c *node.Config) { c.Scheduler.OfferConstraints = true }, withOperators(operator.Operator{
		Name: "inventory", Attributes: []string{"disk"}, Mark: func(o *offers.Offer) {
			if broken.Load() {
				panic("broken")
			}
			if o.Agent.Hostname == chosen() {
				o.SetAttribute("disk", "ssd")
			}
		},
	}))
	m.Deploy(t, "/app", `{"cmd": "sleep 1000", "cpus": 0.1, "mem": 32, "instances": 2, "constraints": [["disk", "IS", "ssd"]]}`)
	tasks := m.AwaitRunning(t, "/app", 2)
	if tasks[0].Host != chosen() || tasks[1].Host != chosen() {
		t.Errorf("the tasks are %v, and the agent with the attribute is %s", tasks, chosen())
	}

	broken.Store(true)
	m.Must(t, "PUT", "/v2/apps/other", sleeper)
	noderig.Eventually(t, "the explanation names the failure", func() bool {
		return strings.Contains(string(m.Must(t, "GET", "/ekiden/v1/explain/other", "").Body), "3 agents are declined as OperatorFailed")
	})
	if failures := m.Metric(`ekiden_operator_failures_total{operator="inventory"}`); !(failures >= 3) {
		t.Errorf("%v failures are counted", failures)
	}
	for view := range m.Views(t.Context()) {
		if disk, _ := view.Agent(tasks[0].AgentID).Attribute("disk"); disk != "ssd" {
			t.Errorf("the stored agent is %+v", view.Agent(tasks[0].AgentID))
		}
		break
	}
}

func TestAMemberDoesNotStartWithoutWhatItsOperatorGoesBy(t *testing.T) {
	cluster, missing := threeAgents(t), errors.New("no file")
	m := launch(t, newTree(t), cluster, withOperators(operator.Operator{
		Name: "gate", Mark: func(*offers.Offer) {}, Refresh: func(context.Context) (bool, error) { return false, missing },
	}))
	m.wantEnd(t, missing)
}

func TestAnOperatorThatHangsDoesNotKeepTheMemberAlive(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	m := start(t, newTree(t), threeAgents(t), withOperators(operator.Operator{Name: "stuck", Mark: func(*offers.Offer) {
		close(entered)
		<-release
	}}))
	m.Must(t, "PUT", "/v2/apps/app", sleeper)
	<-entered
	m.stop(t)
}
