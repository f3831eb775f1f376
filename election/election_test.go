package election

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

func TestMain(m *testing.M) { zkrig.Main(m) }

// long outlasts every wait here, so nothing that a test waits for can be due to an expiry.
const long = time.Minute

func await[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(long / 2):
		t.Fatal("still waiting")
		panic("unreachable")
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func connect(t *testing.T, url string, timeout time.Duration) *Conn {
	t.Helper()
	conn, err := Connect(url, Options{SessionTimeout: timeout, Log: slog.New(slog.DiscardHandler)})
	is(t, err, nil)
	t.Cleanup(conn.Close)
	return conn
}

// member is one process. It leads until it is stopped or told to resign.
type member struct {
	Elector
	won    chan Term
	resign chan error
	ended  chan error
	stop   context.CancelFunc
}

func stand(t *testing.T, conn *Conn, name string) *member { return standIn(t, OnZooKeeper(conn, name)) }

func standIn(t *testing.T, election Elector) *member {
	ctx, stop := context.WithCancel(t.Context())
	m := &member{election, make(chan Term, 1), make(chan error), make(chan error, 1), stop}
	go func() {
		m.ended <- m.Lead(ctx, func(ctx context.Context, term Term) error {
			m.won <- term
			select {
			case err := <-m.resign:
				return err
			case <-ctx.Done():
				return nil
			}
		})
	}()
	return m
}

// observe returns a function that waits until the roster lists exactly the given members.
func observe(t *testing.T, conn *Conn) func(members ...string) {
	rosters := make(chan Roster, 100)
	go func() { _ = OnZooKeeper(conn, "").Watch(t.Context(), func(r Roster) { rosters <- r }) }()
	return func(members ...string) {
		t.Helper()
		for {
			if slices.Equal(await(t, rosters).Members, members) {
				return
			}
		}
	}
}

func TestHandoverIsInOrderAndNeedsNoExpiry(t *testing.T) {
	url := zkrig.Shared(t).URL(zkrig.FreshPath())
	roster := observe(t, connect(t, url, long))
	roster()
	names := []string{"z:1", "y:1", "[::1]:1", "odd,/name:1"}
	var members []*member
	for i, name := range names {
		members = append(members, stand(t, connect(t, url, long), name))
		roster(names[:i+1]...)
	}
	first := await(t, members[0].won)
	if got, err := members[3].Roster(t.Context()); got.Leader != "z:1" || first.Member != "z:1" || first.Number == 0 {
		t.Fatal(first, got, err)
	}

	members[1].stop()
	is(t, await(t, members[1].ended), context.Canceled)
	roster(names[0], names[2], names[3])
	if len(members[2].won) > 0 {
		t.Fatal("a member took over when a standby left")
	}

	resigned := errors.New("resigned")
	members[0].resign <- resigned
	is(t, await(t, members[0].ended), resigned)
	second := await(t, members[2].won)
	members[2].stop()
	is(t, await(t, members[2].ended), nil)
	if third := await(t, members[3].won); second.Number <= first.Number || third.Number <= second.Number {
		t.Fatal("terms do not rise:", first, second, third)
	}
	is(t, members[0].Lead(t.Context(), nil), ErrNotLeader)
}

func TestALeaderWhoseNodeIsDeletedLoses(t *testing.T) {
	conn := connect(t, zkrig.Shared(t).URL(zkrig.FreshPath()), long)
	leader := stand(t, conn, "a:1")
	_, err := conn.Multi(t.Context(), zkconn.Delete(await(t, leader.won).Node))
	is(t, err, nil)
	err = await(t, leader.ended)
	is(t, err, ErrLost)
	is(t, err, ErrNotLeader)
}

func TestAJoinWithoutAnAnswerLeavesOneNode(t *testing.T) {
	proxy := zkrig.Shared(t).Proxy(t)
	for _, lose := range []func(string) <-chan struct{}{proxy.LoseReply, proxy.LoseRequest} {
		conn := connect(t, proxy.URL(zkrig.FreshPath()), long)
		struck := lose(MembersPath)
		leader := stand(t, conn, "a:1")
		await(t, struck)
		term := await(t, leader.won)
		proxy.Cut()
		if names, err := conn.Children(t.Context(), MembersPath); len(names) != 1 || MembersPath+"/"+names[0] != term.Node {
			t.Fatal(names, err)
		}
		if len(leader.ended) > 0 {
			t.Fatal("a short disconnection ended the term:", <-leader.ended)
		}
	}
}

func TestACutOffLeaderLosesWithoutHearingOfIt(t *testing.T) {
	t.Parallel()
	server, path := zkrig.Shared(t), zkrig.FreshPath()
	proxy := server.Proxy(t)
	leader := stand(t, connect(t, proxy.URL(path), 3*time.Second), "a:1")
	await(t, leader.won)
	standby := stand(t, connect(t, server.URL(path), long), "b:1")
	proxy.Partition()
	is(t, await(t, leader.ended), ErrLost)
	await(t, standby.won)
}

func TestAStandbyQueuesAgainAfterAnExpiry(t *testing.T) {
	t.Parallel()
	server, path := zkrig.Shared(t), zkrig.FreshPath()
	proxy, direct := server.Proxy(t), connect(t, server.URL(path), long)
	roster := observe(t, direct)
	leader := stand(t, direct, "a:1")
	await(t, leader.won)
	cutOff := connect(t, proxy.URL(path), 2*time.Second)
	standby, standbysRoster := stand(t, cutOff, "b:1"), observe(t, cutOff)
	roster("a:1", "b:1")
	proxy.Partition()
	roster("a:1")
	proxy.Heal()
	roster("a:1", "b:1")
	leader.stop()
	await(t, standby.won)
	standbysRoster("b:1")
}

// ZooKeeper revives every session after an outage, also one that was given up meanwhile.
func TestANodeOfAnEarlierSessionIsRemovedAndNotUsed(t *testing.T) {
	conn := connect(t, zkrig.Shared(t).URL(zkrig.FreshPath()), long)
	l := &latch{conn: conn, member: "a:1", process: "P"}
	is(t, l.join(t.Context(), candidate{member: "a:1", process: "P", session: "1"}), nil)
	ctx, cancel := context.WithTimeout(t.Context(), long/2)
	defer cancel()
	is(t, l.Lead(ctx, func(_ context.Context, term Term) error {
		if term.Number != 2 {
			t.Errorf("leading with %s", term.Node)
		}
		return nil
	}), nil)
}

func TestAStandbyOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	server := zkrig.Start(t, 1)
	url := server.URL("/ekiden")
	conn, standbyConn := connect(t, url, long), connect(t, url, 5*time.Second)
	roster := observe(t, conn)
	leader := stand(t, conn, "a:1")
	await(t, leader.won)
	standby := stand(t, standbyConn, "b:1")
	roster("a:1", "b:1")
	server.Stop()
	for state, changed := standbyConn.State(); state.Session != 0; state, changed = standbyConn.State() {
		await(t, changed)
	}
	server.Restart(t)
	is(t, conn.Sync(t.Context()), nil)
	// If the restart was slow the leader has lost meanwhile, and its node goes only with its session.
	leader.stop()
	_ = await(t, leader.ended)
	conn.Close()
	term := await(t, standby.won)
	if names, err := standbyConn.Children(t.Context(), MembersPath); len(names) != 1 || MembersPath+"/"+names[0] != term.Node {
		t.Fatal(names, err)
	}
}

func TestRosterListsARestartedMemberOnceAndSkipsForeignNodes(t *testing.T) {
	got := rosterOf(queue([]string{"a:1,Q,2,0000000012", "lock", "b:1,R,3,0000000010", "a:1,P,1,0000000009", "c:1,S,4,x"}))
	if got.Leader != "a:1" || !slices.Equal(got.Members, []string{"a:1", "b:1"}) {
		t.Fatal(got)
	}
}

func TestOnlyTheLeadersOwnTermPassesTheCheck(t *testing.T) {
	is(t, Context{Leader: true, Term: 2}.Check(2), nil)
	is(t, Context{Leader: true, Term: 2}.Check(1), ErrNotLeader)
	is(t, Context{Term: 2}.Check(2), ErrNotLeader)
	is(t, Context{Leader: true}.Check(0), ErrNotLeader)
	is(t, Context{}.Check(0), ErrNotLeader)
}
