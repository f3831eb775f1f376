package ha

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// firstExpires are the sessions of a group whose first leader is left to expire.
var firstExpires = [3]time.Duration{shortSession}

func TestLeaderKilled(t *testing.T) {
	t.Parallel()
	killLeader(t, simulate(t, 10), func() {})
}

// killLeader restarts the leader at once, as a supervisor would, so that its old
// node still heads the queue while the new process serves.
func killLeader(t *testing.T, mesos cluster, justBefore func()) {
	g := start(t, setup{mesos: mesos, sessions: firstExpires})
	traffic := startTraffic(t, g)
	justBefore()
	g.Group[0].Relaunch(t)
	traffic.wantNothingLost(t)
	g.wantTerms(t, 2)
	if leader := g.Leader(t); leader != g.Group[1] {
		t.Errorf("%s leads out of turn", leader.Addr)
	}
}

func TestLeaderFrozenPastItsExpiry(t *testing.T) {
	t.Parallel()
	freezeLeader(t, simulate(t, 10))
}

func freezeLeader(t *testing.T, mesos cluster) {
	g := start(t, setup{mesos: mesos, sessions: firstExpires})
	old, successor, traffic := g.Group[0], g.Group[1], startTraffic(t, g)
	g.awaitWitnesses(t, old)
	old.Freeze(t)
	traffic.awaitWrites(t, g.Without(old)...)
	if g.removals() > 0 {
		t.Error("a frozen leader was removed before its expiry")
	}
	successor.AwaitReconciled(t)
	successor.Must(t, http.MethodPut, "/v2/apps/later", sleeper(0))

	staleRead := sendAhead(t, old, http.MethodGet, "/v2/apps/later", "")
	staleWrite := sendAhead(t, old, http.MethodPut, "/v2/apps/stale", sleeper(0))
	writes, subscriptions := g.links[old].AppliedWrites(), successor.Metric("ekiden_mesos_subscriptions_total")
	old.Thaw(t)
	wantExit(t, old, exitLostLeadership)

	if now := g.links[old].AppliedWrites(); now != writes || writes == 0 {
		t.Errorf("the old leader made %d writes in its term, and %d after it", writes, now-writes)
	}
	if staleRead().Status == http.StatusNotFound {
		t.Error("the old leader answered from its old state")
	}
	if answer := staleWrite(); answer.Status/100 == 2 && answer.Header.Get("X-Marathon-Leader") != successor.URL {
		t.Errorf("the old leader acknowledged a write: %v", answer.Header)
	}
	old.Restart(t)
	traffic.wantNothingLost(t)
	g.wantTerms(t, 2)
	if now := successor.Metric("ekiden_mesos_subscriptions_total"); now != subscriptions {
		t.Errorf("the successor went from %v subscriptions to %v", subscriptions, now)
	}
}

// sendAhead leaves a request in a frozen member's socket, where it is the first
// thing that the member sees. The answer has no body, and is zero if there is none.
func sendAhead(t *testing.T, m *noderig.Member, method, path, body string) (answer func() noderig.Response) {
	t.Helper()
	request, err := http.NewRequest(method, m.URL+path, strings.NewReader(body))
	must(t, err)
	request.Header.Set("Content-Type", "application/json")
	conn, err := net.Dial("tcp", m.Addr)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, request.Write(conn))
	return func() noderig.Response {
		response, err := http.ReadResponse(bufio.NewReader(conn), request)
		if err != nil {
			return noderig.Response{}
		}
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, response.Body)
		return noderig.Response{Status: response.StatusCode, Header: response.Header}
	}
}

// The successor finds first no master, and then one that is silent about every task.
func TestMasterAndLeaderDieTogether(t *testing.T) {
	t.Parallel()
	mesos := simulate(t, 10)
	g := start(t, setup{mesos: mesos, sessions: firstExpires})
	old, successor, traffic := g.Group[0], g.Group[1], startTraffic(t, g)
	old.Kill()
	mesos.KillLeader(func(string) time.Duration { return time.Hour })
	traffic.awaitWrites(t, g.Without(old)...)

	// A relaunch needs room, and only an agent that is new has any.
	mesos.Elect(1)
	silent := mesos.Agents()
	mesos.Do(func(m *model.Master) {
		if _, err := m.AddAgent(model.AgentConfig{}); err != nil {
			t.Error(err)
		}
	})
	noderig.Eventually(t, "the successor takes a new app", func() bool { return traffic.create(t, successor, "/meanwhile", sleeper(1)) == made })
	successor.AwaitRunning(t, "/meanwhile", 1)
	var status struct{ SafeMode bool }
	if read(t, successor, "/ekiden/v1/status", &status); !status.SafeMode {
		t.Error("safe mode has lifted while the agents are silent")
	}

	for _, agent := range silent {
		must(t, mesostest.Get(mesos.Cluster, func(m *model.Master) error { return m.Heal(agent.ID) }))
	}
	old.Restart(t)
	traffic.wantNothingLost(t)
	g.wantTerms(t, 2)
}
