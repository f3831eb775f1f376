package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

var contract = []struct {
	name string
	run  func(t *testing.T, reopen func() *Store)
}{
	{"a new store is empty", emptyStore},
	{"entries of any size survive", entriesSurvive},
	{"a snapshot replaces what it covers", snapshotCompacts},
	{"appends go on during a snapshot", appendsBesideSnapshot},
	{"a failed snapshot loses and leaves nothing", failedSnapshot},
	{"a new term fences the old", newTermFences},
	{"a follower sees every entry", followerKeepsUp},
	{"a reader behind a compaction is restored", readerFallsBehind},
	{"replace needs overwrite and continues the numbering", replaceState},
	{"damage is named and can be overwritten", damageIsNamed},
}

func TestContract(t *testing.T) {
	for _, b := range backends {
		for _, c := range contract {
			t.Run(b.name+"/"+c.name, func(t *testing.T) { c.run(t, b.fresh(t)) })
		}
	}
}

func emptyStore(t *testing.T, reopen func() *Store) {
	s := reopen()
	ok(t, s.Check(t.Context()))
	new(history).equal(t, readAll(t, s))
	if info, err := s.Info(t.Context()); err != nil || info != (Info{}) {
		t.Fatalf("Info = %+v, %v", info, err)
	}
	_, err := s.Open(t.Context(), election.Term{})
	is(t, err, election.ErrNotLeader)
	_, err = s.Read(t.Context(), 1, new(history))
	is(t, err, ErrRewound)
}

func entriesSurvive(t *testing.T, reopen func() *Store) {
	var want history
	want.append(t, open(t, reopen()), []byte("a"), nil, noise(pieceBytes-1), noise(pieceBytes), noise(pieceBytes+1))
	want.append(t, open(t, reopen()), noise(8*pieceBytes), bytes.Repeat([]byte("text "), pieceBytes), []byte("z"))
	s := reopen()
	want.equal(t, readAll(t, s))

	tail := history{seq: want.seq - 1}
	_, err := s.Read(t.Context(), tail.seq, &tail)
	ok(t, err)
	(&history{seq: want.seq, bytes: []byte("z")}).equal(t, &tail)
	if head, err := s.Head(t.Context()); err != nil || head != 8 {
		t.Fatalf("Head = %d, %v", head, err)
	}
	if info, err := s.Info(t.Context()); err != nil || info.Writers != 2 || info.Head != 8 {
		t.Fatalf("Info = %+v, %v", info, err)
	}
}

func snapshotCompacts(t *testing.T, reopen func() *Store) {
	var want history
	s := reopen()
	w := open(t, s)
	want.append(t, w, noise(2*pieceBytes+1))
	want.snapshot(t, w)
	want.appendSmall(t, w, bucketEntries)
	covered := want
	want.appendSmall(t, w, 1)
	covered.snapshot(t, w)
	ok(t, w.Snapshot(t.Context(), 5, content([]byte("older"))))
	if err := w.Snapshot(t.Context(), want.seq+1, content(nil)); err == nil {
		t.Fatal("a snapshot of the future was accepted")
	}

	if got := walk(t, s.tree, journalPath); !slices.Equal(got, []string{bucketPath(want.seq), entryPath(want.seq)}) {
		t.Fatalf("the journal holds %v", got)
	}
	if got := walk(t, s.tree, snapshotsPath); len(got) != 1+3 {
		t.Fatalf("the snapshots are %v", got)
	}
	want.equal(t, readAll(t, reopen()))
}

func appendsBesideSnapshot(t *testing.T, reopen func() *Store) {
	var want history
	w := open(t, reopen())
	want.append(t, w, noise(4*pieceBytes))
	covered := want
	ok(t, w.Snapshot(t.Context(), covered.seq, func(out io.Writer) error {
		for piece := range slices.Chunk(covered.bytes, pieceBytes/2+1) {
			want.appendSmall(t, w, 1)
			ok(t, w.Fence(t.Context()))
			ok(t, content(piece)(out))
		}
		return nil
	}))
	want.equal(t, readAll(t, reopen()))
}

func failedSnapshot(t *testing.T, reopen func() *Store) {
	var want history
	s := reopen()
	w := open(t, s)
	want.appendSmall(t, w, 3)
	broken := errors.New("broken")
	for range 3 {
		is(t, w.Snapshot(t.Context(), want.seq, func(out io.Writer) error {
			return errors.Join(content(noise(3*pieceBytes))(out), broken)
		}), broken)
	}
	if names, _ := s.tree.Children(t.Context(), snapshotsPath); len(names) != 1 {
		t.Fatalf("failed snapshots pile up: %v", names)
	}
	want.equal(t, readAll(t, s))
	want.appendSmall(t, w, 1)
	want.snapshot(t, w)
	if got := walk(t, s.tree, snapshotsPath); len(got) != 1+1 {
		t.Fatalf("the snapshots are %v", got)
	}
	want.equal(t, readAll(t, reopen()))
}

func newTermFences(t *testing.T, reopen func() *Store) {
	s := reopen()
	var want history
	w := open(t, s)
	want.appendSmall(t, w, 1)
	for _, write := range writes {
		old := w
		w = open(t, s)
		is(t, write(t.Context(), old), election.ErrNotLeader)
		want.equal(t, readAll(t, s))
		want.appendSmall(t, w, 1)
	}
}

// writes holds each way in which a Writer with at least one entry can write.
var writes = []func(context.Context, *Writer) error{
	func(ctx context.Context, w *Writer) error { return w.Fence(ctx) },
	func(ctx context.Context, w *Writer) error { return w.Snapshot(ctx, 1, content([]byte("stale"))) },
	func(ctx context.Context, w *Writer) error {
		_, err := w.Append(ctx, []byte("stale"))
		return err
	},
}

// follow runs Follow until the reader has entry last, and then returns the reader.
func follow(t *testing.T, s *Store, last uint64) (finish func() *history) {
	ctx, cancel := context.WithCancel(t.Context())
	got := &history{onApply: func(seq uint64) {
		if seq == last {
			cancel()
		}
	}}
	ended := make(chan error, 1)
	go func() { ended <- s.Follow(ctx, 0, got) }()
	return func() *history {
		t.Helper()
		is(t, await(t, ended), context.Canceled)
		return got
	}
}

func followerKeepsUp(t *testing.T, reopen func() *Store) {
	s := reopen()
	finish := follow(t, s, 101)
	var want history
	w := open(t, s)
	for range 10 {
		want.appendSmall(t, w, 9)
		want.append(t, w, noise(pieceBytes+1))
		want.snapshot(t, w)
	}
	want.appendSmall(t, w, 1)
	want.equal(t, finish())
}

func readerFallsBehind(t *testing.T, reopen func() *Store) {
	var want history
	s := reopen()
	w := open(t, s)
	want.appendSmall(t, w, 2)
	want.snapshot(t, w)
	got := readAll(t, s)
	want.appendSmall(t, w, 2)
	want.snapshot(t, w)
	want.appendSmall(t, w, 2)
	_, err := s.Read(t.Context(), got.seq, got)
	ok(t, err)
	want.equal(t, got)
	if got.restores != 2 {
		t.Fatalf("restored %d times", got.restores)
	}
}

func replaceState(t *testing.T, reopen func() *Store) {
	want := history{seq: 1, bytes: noise(3 * pieceBytes)}
	ok(t, reopen().Replace(t.Context(), content(want.bytes), false))
	want.appendSmall(t, open(t, reopen()), 2)
	s := reopen()
	is(t, s.Replace(t.Context(), content([]byte("new")), false), ErrNotEmpty)
	mirror := readAll(t, s)
	want.equal(t, mirror)

	ok(t, s.Replace(t.Context(), content([]byte("new")), true))
	want = history{seq: 4, bytes: []byte("new")}
	want.appendSmall(t, open(t, s), 1)
	_, err := s.Read(t.Context(), mirror.seq, mirror)
	ok(t, err)
	want.equal(t, mirror)
	want.equal(t, readAll(t, reopen()))
}

func damageIsNamed(t *testing.T, reopen func() *Store) {
	s := reopen()
	for _, harm := range []func(path string, data []byte) zkconn.Op{
		func(path string, _ []byte) zkconn.Op { return zkconn.Delete(path) },
		func(path string, data []byte) zkconn.Op {
			data[len(data)-1] ^= 1
			return zkconn.Set(path, data, zkconn.AnyVersion)
		},
	} {
		// The victims are the head, manifest, chunk, entry and part of a fresh state.
		for victim := range 5 {
			ok(t, s.Replace(t.Context(), content([]byte("base")), true))
			s = reopen()
			want := readAll(t, s)
			if string(want.bytes) != "base" {
				t.Fatalf("the replaced state is %.60q", want.bytes)
			}
			w := open(t, s)
			want.append(t, w, make([]byte, pieceBytes+1), []byte("last"))
			chunk := walk(t, s.tree, snapshotsPath)[1]
			path := []string{headPath, manifestPath, chunk, entryPath(want.seq - 1), partPath(want.seq-1, w.epoch, 0)}[victim]
			node, err := s.tree.Get(t.Context(), path)
			ok(t, err)
			_, err = s.tree.Multi(t.Context(), harm(path, node.Data))
			ok(t, err)

			seq, err := s.Read(t.Context(), 0, new(history))
			is(t, err, ErrDamaged)
			if !strings.Contains(err.Error(), path) || seq >= want.seq-1 {
				t.Fatalf("with %s damaged, read up to %d of %d: %v", path, seq, want.seq, err)
			}
			if err := s.Replace(t.Context(), content(nil), false); err == nil {
				t.Fatalf("with %s damaged, replaced without overwrite", path)
			}
		}
	}
}
