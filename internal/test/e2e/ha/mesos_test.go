package ha

import (
	"slices"
	"strings"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// cluster is the Mesos under a group.
type cluster interface {
	// masters is the value of --master.
	masters() string
	// launched returns the sorted ids of the framework's tasks, and fails the test if any was ever killed.
	launched(t testing.TB, frameworkID string) []string
	// trafficInstances is how many instances each app of the background traffic gets.
	trafficInstances() int
}

type simulated struct{ *mesostest.Cluster }

func simulate(t testing.TB, agents int) simulated {
	return simulated{mesostest.New(t, mesostest.Config{Masters: 3, Agents: agents, Model: model.Config{ForgetTaskInfo: true}})}
}

func (s simulated) masters() string { return strings.Join(s.Addrs(), ",") }

func (simulated) trafficInstances() int { return 1 }

func (s simulated) launched(t testing.TB, frameworkID string) (ids []string) {
	t.Helper()
	for _, task := range s.Tasks() {
		ids = append(ids, task.ID)
	}
	if stats := s.Stats(); stats.Launched != len(ids) || stats.Calls[scheduler.Call_KILL]+stats.Calls[scheduler.Call_TEARDOWN] > 0 {
		t.Errorf("%d tasks run, and the master counted %+v", len(ids), stats)
	}
	if frameworks := mesostest.Get(s.Cluster, (*model.Master).Frameworks); len(frameworks) != 1 || frameworks[0].Info.ID.Value != frameworkID {
		t.Errorf("want the one framework %s, got %+v", frameworkID, frameworks)
	}
	return slices.Sorted(slices.Values(ids))
}

type genuine struct{ *mesosrig.Cluster }

func (g genuine) masters() string { return g.URL() }

// Each real task takes two processes.
func (genuine) trafficInstances() int { return 0 }

func (g genuine) launched(t testing.TB, frameworkID string) (ids []string) {
	t.Helper()
	noderig.Eventually(t, "every agent has registered", func() bool { return len(g.AgentStates(t)) == len(g.Agents) })
	for _, task := range slices.Concat(g.Tasks(t), g.CompletedTasks(t)) {
		if task.FrameworkID.Value != frameworkID {
			continue
		}
		if ids = append(ids, task.TaskID.Value); task.GetState() != mesos.TASK_RUNNING {
			t.Errorf("task %s is %v", task.TaskID.Value, task.GetState())
		}
	}
	return slices.Sorted(slices.Values(ids))
}

// Each case has a framework of its own.
func TestOnRealMesos(t *testing.T) {
	t.Parallel()
	session := []string{"--zk_session_timeout=20secs"}
	mesos := genuine{mesosrig.Start(t, mesosrig.Options{Masters: 3, MasterFlags: session, Agents: []mesosrig.AgentOptions{{Flags: session}, {Flags: session}}})}
	t.Run("leader killed", func(t *testing.T) { killLeader(t, mesos, func() {}) })
	t.Run("leader frozen", func(t *testing.T) { freezeLeader(t, mesos) })
	t.Run("master and leader killed", func(t *testing.T) { killLeader(t, mesos, func() { mesos.KillLeader(t) }) })
}
