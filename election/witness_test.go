package election

import (
	"context"
	"crypto/rand"
	"slices"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
)

// witnessed is a leader, a:1, and standbys whose witnesses say what the test tells them to.
type witnessed struct {
	leader   *member
	node     string
	link     *zkrig.Proxy // the leader's
	conn     *Conn
	standbys []*member
	evidence []chan bool
}

func startWitnessed(t *testing.T, standbys ...string) *witnessed {
	t.Parallel()
	server, path := zkrig.Shared(t), zkrig.FreshPath()
	w := &witnessed{link: server.Proxy(t), conn: connect(t, server.URL(path), long)}
	w.leader = stand(t, connect(t, w.link.URL(path), long), "a:1")
	w.node = await(t, w.leader.won).Node
	for i, name := range standbys {
		evidence := make(chan bool)
		witness := func(ctx context.Context, member, _ string) error {
			if member != "a:1" {
				return ErrNotLeader
			}
			for {
				select {
				case gone := <-evidence:
					if gone {
						return nil
					}
				case <-ctx.Done():
					return ctx.Err()
				}
			}
		}
		w.evidence = append(w.evidence, evidence)
		w.standbys = append(w.standbys, standIn(t, OnZooKeeperWithWitness(connect(t, server.URL(path), long), name, rand.Text(), witness)))
		for {
			names, changed, err := w.conn.WatchChildren(t.Context(), MembersPath)
			if is(t, err, nil); len(names) == i+2 {
				break
			}
			await(t, changed)
		}
	}
	return w
}

// report has a standby see the leader go, and waits until it has done all that it will about that.
func (w *witnessed) report(standby int) {
	w.evidence[standby] <- true
	w.evidence[standby] <- false
}

func (w *witnessed) wantNode(t *testing.T, missers ...string) {
	t.Helper()
	node, err := w.conn.Get(t.Context(), w.node)
	if is(t, err, nil); !slices.Equal(missedBy(node.Data), missers) {
		t.Fatalf("the leader's node holds %q, want it missed by %v", node.Data, missers)
	}
}

func TestALeaderIsRemovedOnlyOnceEveryStandbyHasSeenItGo(t *testing.T) {
	w := startWitnessed(t, "b:1", "c:1")
	w.link.Partition()
	w.report(0)
	w.report(0)
	w.wantNode(t, "b:1")
	w.evidence[1] <- true
	await(t, w.standbys[0].won)
	w.link.Heal()
	is(t, await(t, w.leader.ended), ErrLost)
}

func TestAProcessAtTheLeadersAddressNeedNotAgree(t *testing.T) {
	w := startWitnessed(t, "b:1", "a:1")
	w.link.Partition()
	w.evidence[0] <- true
	await(t, w.standbys[0].won)
}

func TestALiveLeaderDeniesEveryReport(t *testing.T) {
	w := startWitnessed(t, "b:1")
	w.report(0)
	w.wantNode(t)
	w.link.LoseRequest(MembersPath)
	w.report(0)
	w.wantNode(t)
	if len(w.leader.ended) > 0 {
		t.Fatal(<-w.leader.ended)
	}
}
