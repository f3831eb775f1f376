package ha

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

func TestZooKeeperDownForAMinute(t *testing.T) {
	t.Parallel()
	zooKeeper := zkrig.Start(t, 1)
	// One standby's session outlasts the outage in its own eyes, and the other's does not.
	g := start(t, setup{mesos: simulate(t, 10), zooKeeper: zooKeeper, sessions: [3]time.Duration{shortSession, shortSession, longSession}, direct: true})
	old, traffic := g.Group[0], startTraffic(t, g)
	zooKeeper.Stop()
	outage := time.After(time.Minute)

	wantExit(t, old, exitLostLeadership)
	old.Relaunch(t)
	var checks sync.WaitGroup
	for i, m := range g.Group {
		read(t, m, "/ekiden/v1/live", nil)
		checks.Go(func() { wantUnavailable(t, m, http.MethodGet, "/ekiden/v1/ready", "") })
		checks.Go(func() { wantUnavailable(t, m, http.MethodGet, "/v2/apps", "") })
		checks.Go(func() { wantUnavailable(t, m, http.MethodPut, fmt.Sprint("/v2/apps/refused", i), sleeper(1)) })
	}
	checks.Wait()
	<-outage

	zooKeeper.Restart(t)
	traffic.wantNothingLost(t)
	g.wantTerms(t, 2)
}

func TestARollingRestartOfTheEnsembleKeepsTheLeader(t *testing.T) {
	t.Parallel()
	zooKeeper := zkrig.Start(t, 3)
	g := start(t, setup{mesos: simulate(t, 10), zooKeeper: zooKeeper, direct: true})
	traffic := startTraffic(t, g)
	for _, server := range zooKeeper.Servers {
		zooKeeper.Stop(server)
		traffic.awaitWrites(t, g.Group...)
		zooKeeper.Restart(t, server)
	}
	traffic.wantNothingLost(t)
	g.wantTerms(t, 1)
}

// The session's pings share the connection with the writes. The link is slowed so
// that the writes, all made at once, fill it for longer than the session timeout.
func TestWritesThatSaturateTheStoreKeepTheLeader(t *testing.T) {
	t.Parallel()
	const (
		bytesPerSecond  = 256 << 10
		definitionBytes = 1000 << 10 // nearly the largest allowed, and more than one request holds
		writers         = 6
		attempts        = 10
	)
	g := start(t, setup{mesos: simulate(t, 10), sessions: firstExpires})
	leader, link, traffic := g.Group[0], g.links[g.Group[0]], startTraffic(t, g)
	link.Throttle(bytesPerSecond)
	noise := make([]byte, definitionBytes*3/4)
	rand.Read(noise)
	value := base64.StdEncoding.EncodeToString(noise)

	var writing sync.WaitGroup
	for i := range writers {
		writing.Go(func() {
			body := fmt.Sprintf(`{"cmd": "true", "instances": 0, "env": {"NOISE": "%d%s"}}`, i, value)
			// A request may time out behind the others.
			for range attempts {
				if traffic.create(t, g.Group[i%3], fmt.Sprint("/large", i), body) == made {
					return
				}
			}
			t.Errorf("large write %d was not acknowledged", i)
		})
	}
	writing.Wait()
	link.Throttle(0)
	noderig.Eventually(t, "a snapshot is written", func() bool { return g.storeInfo(t).Snapshot > 0 })
	g.Group[2].Restart(t)
	var answer struct {
		App struct{ Env map[string]string }
	}
	if read(t, g.Group[2], "/v2/apps/large0", &answer); answer.App.Env["NOISE"] != "0"+value {
		t.Error("a large definition has changed in the store")
	}
	for i := range writers {
		// Otherwise each listing of the apps would carry them all.
		leader.Must(t, http.MethodPut, fmt.Sprint("/v2/apps/large", i, "?force=true"), `{"env": {}}`)
	}
	traffic.wantNothingLost(t)
	g.wantTerms(t, 1)
	if largest := link.LargestRequest(); largest > zkconn.MaxRequestBytes {
		t.Errorf("a request to ZooKeeper had %d bytes", largest)
	}
}

// A ZooKeeper leader that hears nothing from its followers cannot tell whether
// they have chosen another and taken writes, so nothing that it holds is known to be fresh.
func TestAZooKeeperLeaderThatIsCutOffGivesNoRead(t *testing.T) {
	t.Parallel()
	// With this limit it does not step down during the test.
	zooKeeper := zkrig.StartWith(t, zkrig.Options{Servers: 3, Config: []string{"syncLimit=3000"}})
	at := slices.IndexFunc(zooKeeper.Servers, func(s *zkrig.Server) bool { return s.Mode() == "leader" })
	if at < 0 {
		t.Fatal("the ensemble has no leader")
	}
	cutOff, followers := zooKeeper.Servers[at], slices.Concat(zooKeeper.Servers[:at], zooKeeper.Servers[at+1:])
	options := noderig.Options{
		Master: simulate(t, 1).URL(), ZK: "zk://" + cutOff.Addr + "/ekiden",
		Args: append(sessionFlag(longSession), "--zk_timeout", "2000"),
	}
	members := []*noderig.Member{noderig.Start(t, options), noderig.Start(t, options)}
	members[0].Must(t, http.MethodPut, "/v2/apps/app", sleeper(0))

	for _, follower := range followers {
		follower.Freeze(t)
	}
	noderig.Eventually(t, "a read is refused", func() bool { return members[0].Read("/v2/apps", nil) != nil })
	var checks sync.WaitGroup
	for _, m := range members {
		for _, path := range []string{"/v2/apps", "/v2/tasks", "/ekiden/v1/backup", "/ekiden/v1/ready"} {
			checks.Go(func() { wantUnavailable(t, m, http.MethodGet, path, "") })
		}
	}
	checks.Wait()
	if mode := cutOff.Mode(); mode != "leader" {
		t.Fatalf("the server has stepped down to %q, so the refusals prove nothing", mode)
	}

	followers[0].Thaw(t)
	for _, m := range members {
		read(t, m, "/v2/apps/app", nil)
	}
}
