package ha

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// markedID returns an app's id, and a part of it that the proxy can find in an entry. Entries are
// compressed, which hides whatever repeats earlier bytes, so the id is random on both sides of that part too.
func markedID() (id, marker string) {
	name := strings.ToLower(rand.Text())
	return "/" + name, name[8:18]
}

func TestACommitWhoseReplyIsLost(t *testing.T) {
	t.Parallel()
	g := start(t, setup{mesos: simulate(t, 10)})
	leader := g.Group[0]
	// The first entry to name the app is the command's own.
	for _, m := range g.Group {
		appID, marker := markedID()
		lost := g.links[leader].LoseReply(marker)
		m.Must(t, http.MethodPut, "/v2/apps"+appID, sleeper(2))
		await(t, "the reply is lost", lost)
		var answer struct{ Versions []string }
		if read(t, m, "/v2/apps"+appID+"/versions", &answer); len(answer.Versions) != 1 {
			t.Errorf("one write made the versions %v", answer.Versions)
		}
	}
	// Under traffic it strikes launches and status updates as well.
	traffic := startTraffic(t, g)
	for range 10 {
		await(t, "a reply is lost", g.links[leader].LoseReply("/journal"))
		await(t, "a request is lost", g.links[leader].LoseRequest("/journal"))
		traffic.awaitWrites(t, leader)
	}
	traffic.wantNothingLost(t)
	g.wantTerms(t, 1)
}

// The leader never learns that its last commit was made, and its successor carries it out.
func TestLeaderPartitionedInTheMiddleOfACommit(t *testing.T) {
	t.Parallel()
	mesos := simulate(t, 10)
	g := start(t, setup{mesos: mesos, sessions: firstExpires})
	old, successor, traffic := g.Group[0], g.Group[1], startTraffic(t, g)
	appID, marker := markedID()
	cut := g.links[old].PartitionAtReply(marker)
	if result := traffic.create(t, g.Group[2], appID, sleeper(3)); result != inDoubt {
		t.Errorf("the client was given outcome %d for a write that nobody could know of", result)
	}
	await(t, "the partition has begun", cut)
	wantExit(t, old, exitLostLeadership)
	successor.AwaitRunning(t, appID, 3)

	old.Relaunch(t)
	traffic.awaitWrites(t, g.Without(old)...)
	g.links[old].Heal()
	traffic.wantNothingLost(t)
	g.wantTerms(t, 2)
}

func TestAStandbyRidesOutAPartitionAndCanLeadAfterIt(t *testing.T) {
	t.Parallel()
	g := start(t, setup{mesos: simulate(t, 10), sessions: [3]time.Duration{1: shortSession}})
	standby, traffic := g.Group[1], startTraffic(t, g)
	g.links[standby].Partition()
	// It falls behind a compaction, so the entries that it lacks are gone.
	behind := g.storeInfo(t).Head
	for i := 0; g.storeInfo(t).Snapshot <= behind; i++ {
		g.Group[0].Must(t, http.MethodPut, "/v2/apps/filler?force=true", fmt.Sprintf(`{"cmd": "echo %0200000d", "instances": 0}`, i))
	}
	wantUnavailable(t, standby, http.MethodGet, "/v2/apps/filler", "")
	g.awaitCandidates(t, 2)
	g.links[standby].Heal()
	g.awaitCandidates(t, 3)

	for _, m := range (noderig.Group{g.Group[2], g.Group[0]}) {
		m.Stop(t)
		m.Restart(t)
	}
	traffic.wantNothingLost(t)
	if leader := g.Leader(t); leader != standby {
		t.Errorf("%s leads out of turn", leader.Addr)
	}
}
