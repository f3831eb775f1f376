// Package conformance_test runs one suite against mesostest and, when MESOS_BIN
// is set, against real Mesos, so that the two cannot drift apart.
package conformance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

func TestMain(m *testing.M) { zkrig.Main(m) }

// The commands that scenarios run. Real agents run them; behave says what they do.
const (
	serve    = "sleep 300"
	finish   = "exit 0"
	crash    = "exit 3"
	stubborn = "trap '' TERM; sleep 300"
	passes   = "true"
	fails    = "false"
)

const defaultResources = "cpus:4;mem:4096;disk:1000;ports:[31000-31009]"

// setup is the cluster that a scenario needs. The zero value is one master and one plain agent.
type setup struct {
	masters      int
	agents       []agentSetup
	region       string // the masters'
	offerTimeout time.Duration
	impatient    bool // the master soon calls a silent agent unreachable
}

type agentSetup struct{ resources, attributes, region string }

// cluster is what happens to Mesos from outside the scheduler API. Agents are numbered as in the setup.
type cluster interface {
	masters() (leader string, standbys []string)
	agentID(agent int) string
	partition(agent int)
	heal(agent int)
	restartAgent(agent int)
	markGone(agent int)
	drain(agent int)
	reactivate(agent int)
	scheduleMaintenance(agent int, start time.Time, length time.Duration)
	machineDown(agent int)
	// failover replaces the leading master. The late agents stay away until they are healed.
	failover(late ...int)
}

// conform runs a scenario on each implementation.
func conform(t *testing.T, s setup, scenario func(*testing.T, cluster)) {
	t.Parallel()
	s.agents = slices.Clone(s.agents)
	if len(s.agents) == 0 {
		s.agents = make([]agentSetup, 1)
	}
	for i := range s.agents {
		if s.agents[i].resources == "" {
			s.agents[i].resources = defaultResources
		}
	}
	t.Run("mesostest", func(t *testing.T) { scenario(t, startSimulated(t, s)) })
	t.Run("mesos", func(t *testing.T) { scenario(t, startReal(t, s)) })
}

type simulated struct {
	t *testing.T
	*mesostest.Cluster
	ids []string
}

func startSimulated(t *testing.T, s setup) cluster {
	c := &simulated{t: t, Cluster: mesostest.New(t, mesostest.Config{
		Model:   model.Config{Behave: behave, OfferTimeout: s.offerTimeout, Region: s.region, Zone: zoneOf(s.region)},
		Masters: s.masters,
		Agents:  len(s.agents),
		Agent: func(i int) model.AgentConfig {
			a := s.agents[i]
			return model.AgentConfig{
				Resources: a.resources, Attributes: a.attributes, Region: a.region, Zone: zoneOf(a.region), NoCgroups: true,
			}
		},
	})}
	for _, agent := range c.Agents() {
		c.ids = append(c.ids, agent.ID)
	}
	return c
}

func zoneOf(region string) string {
	if region == "" {
		return ""
	}
	return region + "-1"
}

func behave(task *mesos.TaskInfo) model.Behaviour {
	b := model.Behaviour{
		CheckDelay: 20 * time.Millisecond,
		Unhealthy:  task.GetHealthCheck().GetCommand().GetValue() == fails,
	}
	if check := task.GetCheck().GetCommand(); check != nil {
		b.CheckFails = check.Command.GetValue() == fails
	}
	switch task.GetCommand().GetValue() {
	case finish:
		b.RunFor = 10 * time.Millisecond
	case crash:
		b.RunFor, b.ExitCode = 10*time.Millisecond, 3
	case stubborn:
		b.IgnoreTerm = true
	}
	return b
}

func (c *simulated) on(agent int, act func(*model.Master, string) error) {
	c.t.Helper()
	require(c.t, mesostest.Get(c.Cluster, func(m *model.Master) error { return act(m, c.ids[agent]) }))
}

func (c *simulated) masters() (string, []string) { return pick(c.Addrs(), c.Addrs()[c.Leader()]) }
func (c *simulated) agentID(i int) string        { return c.ids[i] }
func (c *simulated) partition(i int)             { c.on(i, (*model.Master).Partition) }
func (c *simulated) heal(i int)                  { c.on(i, (*model.Master).Heal) }
func (c *simulated) restartAgent(i int)          { c.on(i, (*model.Master).RestartAgent) }
func (c *simulated) markGone(i int)              { c.on(i, (*model.Master).MarkGone) }
func (c *simulated) drain(i int)                 { c.on(i, (*model.Master).Drain) }
func (c *simulated) reactivate(i int)            { c.on(i, (*model.Master).Reactivate) }
func (c *simulated) machineDown(i int)           { c.on(i, (*model.Master).MachineDown) }

func (c *simulated) scheduleMaintenance(i int, start time.Time, length time.Duration) {
	c.on(i, func(m *model.Master, id string) error { return m.ScheduleMaintenance(id, start, length) })
}

func (c *simulated) failover(late ...int) {
	c.Failover(func(id string) time.Duration {
		if slices.Contains(late, slices.Index(c.ids, id)) {
			return time.Hour
		}
		return 0
	})
}

type actual struct {
	t *testing.T
	*mesosrig.Cluster
}

func startReal(t *testing.T, s setup) cluster {
	mesosrig.Require(t)
	opts := mesosrig.Options{Masters: s.masters, ZooKeeper: zkrig.Shared(t), MasterFlags: domainFlag(s.region)}
	if s.offerTimeout > 0 {
		opts.MasterFlags = append(opts.MasterFlags, fmt.Sprintf("--offer_timeout=%dms", s.offerTimeout.Milliseconds()))
	}
	if s.impatient {
		opts.MasterFlags = append(opts.MasterFlags, "--agent_ping_timeout=1secs", "--max_agent_ping_timeouts=3")
	}
	for _, a := range s.agents {
		opts.Agents = append(opts.Agents,
			mesosrig.AgentOptions{Resources: a.resources, Attributes: a.attributes, Flags: domainFlag(a.region)})
	}
	return &actual{t, mesosrig.Start(t, opts)}
}

func domainFlag(region string) []string {
	if region == "" {
		return nil
	}
	return []string{fmt.Sprintf(`--domain={"fault_domain":{"region":{"name":%q},"zone":{"name":%q}}}`, region, zoneOf(region))}
}

func (c *actual) masters() (string, []string) { return pick(c.Addrs(), c.Leader(c.t).Addr) }
func (c *actual) agentID(i int) string        { return c.Agents[i].ID }
func (c *actual) partition(i int)             { c.Agents[i].Freeze(c.t) }
func (c *actual) heal(i int)                  { c.Agents[i].Thaw(c.t) }
func (c *actual) restartAgent(i int)          { c.Agents[i].Restart(c.t) }
func (c *actual) markGone(i int)              { c.MarkGone(c.t, c.Agents[i]) }
func (c *actual) drain(i int)                 { c.Drain(c.t, c.Agents[i]) }
func (c *actual) reactivate(i int)            { c.Reactivate(c.t, c.Agents[i]) }
func (c *actual) machineDown(i int)           { c.StartMaintenance(c.t, c.Agents[i]) }

func (c *actual) scheduleMaintenance(i int, start time.Time, length time.Duration) {
	c.ScheduleMaintenance(c.t, start, length, c.Agents[i])
}

func (c *actual) failover(late ...int) {
	for _, i := range late {
		c.partition(i)
	}
	c.KillLeader(c.t).Restart(c.t)
	c.Leader(c.t)
}

func pick(addrs []string, leader string) (string, []string) {
	return leader, slices.DeleteFunc(slices.Clone(addrs), func(addr string) bool { return addr == leader })
}

func require(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want it to contain %q", got, want)
	}
}
