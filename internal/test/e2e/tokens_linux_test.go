package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

func TestRolloutOutlastsAWedgedProber(t *testing.T) {
	t.Parallel()
	c := newProbedCluster(t, 3)
	group := noderig.StartGroup(t, 3, c.options)
	leader, wedged := group[0], group[1]
	id := awaitOwners(t, leader, group[1:]...).appOf(wedged, "/web")
	leader.Deploy(t, id, c.app(id, 3, 1, 2, ""))
	old := awaitAlive(t, leader, id, 3)

	// It keeps its connections to ZooKeeper and the leader, and can open no other.
	if err := unix.Prlimit(wedged.PID(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: 3}, nil); err != nil {
		t.Fatal(err)
	}
	noderig.Eventually(t, "its round counter has stopped", func() bool { return strings.Contains(wedged.Log(), "outlasted its timeout") })
	deployment := leader.Must(t, http.MethodPost, "/v2/apps"+id+"/restart", "").Header.Get("Marathon-Deployment-Id")
	if wait := awaitWait(t, leader, deployment, "token"); wait.Host != wedged.Addr || wait.Since == 0 {
		t.Errorf("the deployment waits for %+v", wait)
	}

	leader.AwaitDeployments(t)
	for _, task := range awaitAlive(t, leader, id, 3) {
		if slices.Contains(noderig.IDs(old), task.ID) {
			t.Errorf("%s was not restarted", task.ID)
		}
	}
	awaitBlame(t, leader, wedged)
	awaitOwners(t, leader, group[2])
	var roster wire.Members
	if leader.Get(t, "/ekiden/v1/members", &roster); !slices.Contains(roster.Members, wedged.Addr) {
		t.Errorf("it lost its ZooKeeper session: the members are %v", roster.Members)
	}
	if launched := c.Stats().Launched; launched != 6 {
		t.Errorf("%d launches, want 6", launched)
	}
}
