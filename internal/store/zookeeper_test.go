package store

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// lead wins conn's election and opens its store. The channel gives the result of Lead.
func lead(t *testing.T, conn *zkconn.Conn) (*Writer, <-chan error) {
	t.Helper()
	won, ended := make(chan election.Term, 1), make(chan error, 1)
	go func() {
		ended <- election.OnZooKeeper(conn, "127.0.0.1:8080").Lead(t.Context(), func(ctx context.Context, term election.Term) error {
			won <- term
			<-ctx.Done()
			return nil
		})
	}()
	w, err := New(conn).Open(t.Context(), await(t, won))
	ok(t, err)
	return w, ended
}

func TestACommitSurvivesALostRequestOrReply(t *testing.T) {
	proxy := zkrig.Shared(t).Proxy(t)
	conn := connect(t, proxy.URL(zkrig.FreshPath()), time.Minute)
	w, _ := lead(t, conn)
	var want history
	for _, lose := range []func(string) <-chan struct{}{proxy.LoseReply, proxy.LoseRequest} {
		struck := lose(headPath)
		want.appendSmall(t, w, 2)
		await(t, struck)
		struck = lose(partPath(want.seq+1, w.epoch, 1))
		want.append(t, w, noise(5*pieceBytes))
		await(t, struck)
		struck = lose(manifestPath + "\x00")
		want.snapshot(t, w)
		await(t, struck)
	}
	want.equal(t, readAll(t, New(conn)))
	if size := proxy.LargestRequest(); size < pieceBytes || size > zkconn.MaxRequestBytes {
		t.Fatalf("the largest request had %d bytes", size)
	}
}

// No successor opens the store here, so only the candidate node can stop the write.
func TestAWriteUnderANewSessionIsFenced(t *testing.T) {
	t.Parallel()
	server, path := zkrig.Shared(t), zkrig.FreshPath()
	proxy, direct := server.Proxy(t), connect(t, server.URL(path), time.Minute)
	w, ended := lead(t, connect(t, proxy.URL(path), 4*time.Second))
	var want history
	want.appendSmall(t, w, 1)
	is(t, New(direct).Replace(t.Context(), content(nil), true), ErrInUse)
	_, expired, err := direct.WatchChildren(t.Context(), election.MembersPath)
	ok(t, err)

	proxy.Partition()
	appended := make(chan error, 1)
	go func() {
		_, err := w.Append(t.Context(), []byte("stale"))
		appended <- err
	}()
	is(t, await(t, ended), election.ErrLost)
	await(t, expired)
	proxy.Heal()
	is(t, await(t, appended), election.ErrNotLeader)
	want.equal(t, readAll(t, New(direct)))
}

func TestAFollowerRidesOutAnExpiry(t *testing.T) {
	t.Parallel()
	server, path := zkrig.Shared(t), zkrig.FreshPath()
	proxy, direct := server.Proxy(t), connect(t, server.URL(path), time.Minute)
	w, _ := lead(t, direct)
	standby := connect(t, proxy.URL(path), 2*time.Second)
	finish := follow(t, New(standby), 5)
	var want history
	want.appendSmall(t, w, 2)
	_, err := standby.Multi(t.Context(), zkconn.Enqueue("/session-", nil))
	ok(t, err)
	_, expired, err := direct.WatchChildren(t.Context(), "")
	ok(t, err)
	proxy.Partition()
	await(t, expired)
	want.appendSmall(t, w, 2)
	want.snapshot(t, w)
	proxy.Heal()
	want.appendSmall(t, w, 1)
	want.equal(t, finish())
}

func TestMarathonsStateIsRefusedUntouched(t *testing.T) {
	for _, node := range []string{"/state/internal:storage:version", "/leader-curator"} {
		conn := connect(t, zkrig.Shared(t).URL(zkrig.FreshPath()), time.Minute)
		ok(t, conn.Ensure(t.Context(), node))
		refusedEverywhere(t, New(conn), ErrMarathonState)
		is(t, New(conn).Replace(t.Context(), content(nil), true), ErrMarathonState)
		if paths := walk(t, conn, ""); slices.Contains(paths, termPath) {
			t.Fatalf("the path now holds %v", paths)
		}
	}
}

func TestARollingRestartUnderLoadKeepsTheLeaderAndEveryEntry(t *testing.T) {
	t.Parallel()
	ensemble := zkrig.Start(t, 3)
	url := ensemble.URL("/ekiden")
	w, ended := lead(t, connect(t, url, time.Minute))
	standby := New(connect(t, url, time.Minute))

	var want, mirror history
	for _, server := range ensemble.Servers {
		restarted, written := make(chan struct{}), make(chan error, 1)
		go func() { written <- appendUntil(t.Context(), w, &want, restarted) }()
		ensemble.Restart(t, server)
		close(restarted)
		ok(t, await(t, written))
		want.append(t, w, noise(4<<20))
		want.snapshot(t, w)
		if head, err := standby.Head(t.Context()); head != want.seq {
			t.Fatalf("the standby's Head = %d, %v; want %d", head, err, want.seq)
		}
		_, err := standby.Read(t.Context(), mirror.seq, &mirror)
		ok(t, err)
		want.equal(t, &mirror)
	}
	select {
	case err := <-ended:
		t.Fatalf("the term ended: %v", err)
	default:
	}
}

func appendUntil(ctx context.Context, w *Writer, h *history, stop <-chan struct{}) error {
	for {
		entry := []byte{byte(h.seq)}
		seq, err := w.Append(ctx, entry)
		if err == nil {
			err = h.Apply(seq, entry)
		}
		if err != nil {
			return err
		}
		select {
		case <-stop:
			return nil
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func TestAddedCredentialsCloseTheNodesThatExist(t *testing.T) {
	t.Parallel()
	url := zkrig.Shared(t).URL(zkrig.FreshPath())
	stranger := connect(t, url, time.Minute)
	var want history
	w := open(t, New(stranger))
	want.appendSmall(t, w, 2)
	want.snapshot(t, w)
	want.appendSmall(t, w, 1)
	// The rig's candidate nodes are no part of the store.
	paths := slices.DeleteFunc(walk(t, stranger, ""), func(path string) bool { return strings.HasPrefix(path, "/candidate-") })
	ok(t, stranger.Ensure(t.Context(), "/neighbour"))

	owner := New(connect(t, strings.Replace(url, "//", "//ekiden:s3cret@", 1), time.Minute))
	open(t, owner)
	for _, path := range append(paths, "", entryPath(want.seq)) {
		_, err := stranger.Get(t.Context(), path)
		is(t, err, zkconn.ErrNoAuth)
	}
	_, err := stranger.Get(t.Context(), "/neighbour")
	ok(t, err)
	want.equal(t, readAll(t, owner))
}
