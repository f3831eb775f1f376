package containers

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

// testFailover changes the leader, the master and the store under containers that must not notice.
// It stops the member, so no other test may run beside it.
func (c *cluster) testFailover(t *testing.T) {
	services := []service{
		{name: "lasting-docker", engine: dockerApp, network: bridgeNetwork, checks: httpCheck},
		{name: "lasting-mesos", engine: mesosApp, network: containerNetwork, checks: httpCheck},
		{name: "lasting-pod", engine: pod, network: bridgeNetwork, checks: `"http": {"endpoint": "http", "path": "/health"}, ` + slowly},
	}
	// The backup is older than every container, so a takeover has to learn their ports and addresses from Mesos.
	for _, s := range services {
		c.createIdle(t, s)
	}
	backup := filepath.Join(t.TempDir(), "backup")
	c.must(t, "", "backup", "--url", c.member.URL, backup)
	for _, s := range services {
		c.must(t, "", "scale", "--detach", s.id(), "1")
	}
	var before []instance
	var lives []string
	for _, s := range services {
		i := c.awaitInstance(t, s)
		before, lives = append(before, i), append(lives, i.life(t))
	}
	tasks := c.taskIDs(t)
	wantUnchanged := func(after string) {
		t.Helper()
		c.awaitCalm(t)
		for n, s := range services {
			if now := c.awaitInstance(t, s); now.ID != before[n].ID || now.url != before[n].url || now.life(t) != lives[n] {
				t.Errorf("after %s, %+v has become %+v", after, before[n], now)
			}
		}
		if now := c.taskIDs(t); !slices.Equal(now, tasks) {
			t.Fatalf("after %s, Mesos has the tasks %v in place of %v", after, now, tasks)
		}
	}

	c.member.Restart(t)
	wantUnchanged("a failover")

	c.mesos.Masters[0].Restart(t)
	await(t, "the member and the agent have found the new master", func() bool {
		return c.member.Metric(`ekiden_mesos_events_total{type="SUBSCRIBED"}`) >= 2 && len(c.taskIDs(t)) > 0
	})
	wantUnchanged("a change of master")

	c.member.Kill()
	c.must(t, "", "restore", "--force", "--data_dir", c.member.Options.DataDir, backup)
	c.member.Restart(t)
	wantUnchanged("a takeover")
}

// createIdle creates a service with no instances.
func (c *cluster) createIdle(t *testing.T, s service) {
	t.Helper()
	s.fields = `"instances": 0`
	if s.engine == pod {
		s.fields = `"scaling": {"kind": "fixed", "instances": 0}`
	}
	c.create(t, s)
}

// awaitCalm waits until Mesos has confirmed every task on record, and any takeover has adopted the rest.
func (c *cluster) awaitCalm(t *testing.T) {
	t.Helper()
	await(t, "the member has reconciled", func() bool {
		var now wire.Cluster
		return c.member.Read("/ekiden/v1/cluster", &now) == nil && now.Subscribed && !now.AwaitingAdoption && c.member.Metric("ekiden_safe_mode") == 0
	})
}

func (c *cluster) taskIDs(t *testing.T) (ids []string) {
	t.Helper()
	for _, task := range c.mesos.Tasks(t) {
		ids = append(ids, task.TaskID.Value)
	}
	slices.Sort(ids)
	return ids
}
