package ha

import (
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

const (
	loneReport = "not yet to every standby"
	denial     = "standbys cannot reach this leader's port"
)

// Sessions are long here, and a removal is logged, so no change of leader is due to an expiry.
func TestEachKilledLeaderIsReplacedBeforeItsExpiry(t *testing.T) {
	t.Parallel()
	g := start(t, setup{mesos: simulate(t, 10)})
	traffic := startTraffic(t, g)
	for i, old := range g.Group[:2] {
		g.awaitWitnesses(t, old)
		// The first stays down meanwhile, and the second is restarted at once.
		if old.Kill(); i == 1 {
			old.Relaunch(t)
		}
		if leader := g.Leader(t); leader != g.Group[i+1] || g.removals() != i+1 {
			t.Fatalf("%s leads after %d removals of %d leaders", leader.Addr, g.removals(), i+1)
		}
		traffic.awaitWrites(t, g.Without(old)...)
		if i == 0 {
			old.Restart(t)
		}
		g.awaitCandidates(t, 3)
	}
	traffic.wantNothingLost(t)
	g.wantTerms(t, 3)
}

func TestALiveLeaderWhosePortRefusesKeepsItsTerm(t *testing.T) {
	t.Parallel()
	front := new(door)
	g := start(t, setup{mesos: simulate(t, 10), firstDoor: front})
	leader, successor, third := g.Group[0], g.Group[1], g.Group[2]
	denials := func(n int) {
		t.Helper()
		noderig.Eventually(t, "the leader denies the report", func() bool { return strings.Count(leader.Log(), denial) >= n })
	}
	g.awaitWitnesses(t, leader)

	// It refuses one standby, while the leader is in no state to deny anything.
	leader.Freeze(t)
	front.refuse(g.processOf(t, successor))
	awaitLog(t, successor, loneReport)
	leader.Thaw(t)
	denials(1)

	// Then it refuses both, and the first does not repeat what was denied.
	front.refuse(g.processOf(t, third))
	awaitLog(t, third, loneReport)
	denials(2)
	leader.Deploy(t, "/meanwhile", sleeper(1))
	if g.removals() > 0 {
		t.Error("a standby set about removing the leader")
	}

	front.open(t, leader)
	g.wantTasksIntact(t)
	g.wantTerms(t, 1)
}

// The leader can reach everything, and no standby can reach it.
func TestAOneWayPartitionDeposesNobody(t *testing.T) {
	t.Parallel()
	front := new(door)
	g := start(t, setup{mesos: simulate(t, 10), firstDoor: front})
	leader := g.Group[0]
	g.awaitWitnesses(t, leader)

	// Both reports are in before the leader can deny the first, so only its denial saves it.
	processes := []string{g.processOf(t, g.Group[1]), g.processOf(t, g.Group[2])}
	node := g.nodeOf(t, leader)
	leader.Freeze(t)
	front.refuse(processes...)
	noderig.Eventually(t, "both standbys have reported", func() bool {
		reports, err := g.tree.Get(patient(t), node)
		must(t, err)
		return strings.Count(string(reports.Data), "\n") == 2
	})
	leader.Thaw(t)
	noderig.Eventually(t, "the removal fails", func() bool { return strings.Contains(g.Group[1].Log()+g.Group[2].Log(), "was not removed") })
	leader.Deploy(t, "/meanwhile", sleeper(1))

	front.open(t, leader)
	g.wantTasksIntact(t)
	g.wantTerms(t, 1)
}

// To the standbys it is dead, but it lives, and still reaches Mesos and its clients.
func TestALiveLeaderThatIsRemovedIsFenced(t *testing.T) {
	t.Parallel()
	front := new(door)
	g := start(t, setup{mesos: simulate(t, 10), firstDoor: front})
	old, traffic := g.Group[0], startTraffic(t, g)
	g.awaitWitnesses(t, old)
	g.links[old].Partition()
	front.refuse(g.processOf(t, g.Group[1]), g.processOf(t, g.Group[2]))
	traffic.awaitWrites(t, g.Without(old).Leader(t))
	if g.removals() != 1 {
		t.Errorf("%d removals, want 1", g.removals())
	}
	g.links[old].Heal()
	wantExit(t, old, exitLostLeadership)
	old.Restart(t)
	traffic.wantNothingLost(t)
	g.wantTerms(t, 2)
}
