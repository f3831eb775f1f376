package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

var errCrashed = errors.New("crashed")

// unreliable loses requests and replies, delivers requests late, and crashes the caller.
type unreliable struct {
	t    *rapid.T
	tree Tree
	late [][]zkconn.Op
}

func (u *unreliable) multi(ctx context.Context, ops []zkconn.Op) ([]int32, error) {
	u.deliver(ctx)
	switch rapid.SampledFrom([]string{"", "", "", "", "", "", "lose request", "lose reply", "delay", "crash"}).Draw(u.t, "fault") {
	case "lose request":
	case "lose reply":
		_, _ = u.tree.Multi(ctx, ops...)
	case "delay":
		u.late = append(u.late, ops)
	case "crash":
		u.late = append(u.late, ops)
		return nil, errCrashed
	default:
		return u.tree.Multi(ctx, ops...)
	}
	return nil, zkconn.ErrUnknownOutcome
}

func (u *unreliable) deliver(ctx context.Context) {
	u.late = slices.DeleteFunc(u.late, func(ops []zkconn.Op) bool {
		now := rapid.IntRange(0, 3).Draw(u.t, "deliver") == 0
		if now {
			_, _ = u.tree.Multi(ctx, ops...)
		}
		return now
	})
}

func TestNoFaultLosesOrRepeatsAnEntry(t *testing.T) {
	large := bytes.Repeat(noise(pieceBytes*7/8+1), 3)[:2*pieceBytes+1] // needs two requests
	rapid.Check(t, func(t *rapid.T) {
		tree := NewMemoryTree()
		faults := &unreliable{t: t, tree: tree}
		s := New(&hookedTree{Tree: tree, multi: faults.multi})
		var (
			w            *Writer
			want, mirror history
			inDoubt      []byte
			largeLeft    = 1
		)
		for step := range 25 {
			var err error
			switch action := rapid.IntRange(0, 19).Draw(t, "action"); {
			case w == nil:
				if w, err = s.Open(t.Context(), newTerm(t, s)); err == nil {
					if inDoubt != nil && w.Head() > want.seq {
						ok(t, want.Apply(w.Head(), inDoubt))
					}
					inDoubt = nil
					want.equal(t, readAll(t, s))
				}
			case action < 4:
				err = w.Snapshot(t.Context(), want.seq, content(want.bytes))
			case action < 8:
				_, err = s.Read(t.Context(), mirror.seq, &mirror)
				ok(t, err)
				want.equal(t, &mirror)
			default:
				entry := []byte{byte(step)}
				if action == 19 && largeLeft > 0 {
					entry, largeLeft = large, largeLeft-1
				}
				var seq uint64
				if seq, err = w.Append(t.Context(), entry); err == nil {
					ok(t, want.Apply(seq, entry))
				} else {
					inDoubt = entry
				}
			}
			if err != nil {
				w = nil
			}
		}
		last := open(t, New(tree))
		for _, ops := range faults.late {
			_, _ = tree.Multi(t.Context(), ops...)
		}
		if inDoubt != nil && last.Head() > want.seq {
			ok(t, want.Apply(last.Head(), inDoubt))
		}
		want.equal(t, readAll(t, New(tree)))
	})
}

func TestEveryWriteIsReadBackWhenItsReplyIsLost(t *testing.T) {
	tree, lose := NewMemoryTree(), false
	s := New(&hookedTree{Tree: tree, multi: func(ctx context.Context, ops []zkconn.Op) ([]int32, error) {
		versions, err := tree.Multi(ctx, ops...)
		if lose = !lose; lose {
			return nil, zkconn.ErrUnknownOutcome
		}
		return versions, err
	}})
	var want history
	for range 2 {
		w := open(t, s)
		want.append(t, w, []byte("a"), noise(3*pieceBytes))
		want.snapshot(t, w)
		ok(t, w.Fence(t.Context()))
		want.appendSmall(t, w, 1)
	}
	want.equal(t, readAll(t, s))
}

func TestAWriteThatIsNeverAnsweredEndsTheTerm(t *testing.T) {
	tree := &hookedTree{Tree: NewMemoryTree()}
	w := open(t, New(tree))
	tree.multi = func(context.Context, []zkconn.Op) ([]int32, error) { return nil, zkconn.ErrUnknownOutcome }
	_, err := w.Append(t.Context(), []byte("a"))
	is(t, err, election.ErrNotLeader)
	tree.multi = nil
	is(t, w.Fence(t.Context()), election.ErrNotLeader)
}

// The switch is abandoned while on its way. Were the writer to go on, its next
// snapshot would sweep the chunks and the switch could then point at nothing.
func TestAnAbandonedSwitchEndsTheWriter(t *testing.T) {
	tree := &hookedTree{Tree: NewMemoryTree()}
	s := New(tree)
	w := open(t, s)
	var want history
	want.appendSmall(t, w, 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var late []zkconn.Op
	tree.multi = func(ctx context.Context, ops []zkconn.Op) ([]int32, error) {
		if ops[len(ops)-1].Path != manifestPath {
			return tree.Tree.Multi(ctx, ops...)
		}
		late = ops
		cancel()
		return nil, zkconn.ErrUnknownOutcome
	}
	is(t, w.Snapshot(ctx, 1, content(want.bytes)), zkconn.ErrUnknownOutcome)
	tree.multi = nil
	_ = w.Snapshot(t.Context(), 1, func(io.Writer) error { return errCrashed })
	_, err := tree.Multi(t.Context(), late...)
	ok(t, err)
	want.equal(t, readAll(t, s))
}

func TestWritesNeedTheCandidateNode(t *testing.T) {
	for _, write := range writes {
		s := New(NewMemoryTree())
		term := newTerm(t, s)
		w, err := s.Open(t.Context(), term)
		ok(t, err)
		var want history
		want.appendSmall(t, w, 1)
		_, err = s.tree.Multi(t.Context(), zkconn.Delete(term.Node))
		ok(t, err)
		is(t, write(t.Context(), w), election.ErrNotLeader)
		_, err = s.Open(t.Context(), term)
		is(t, err, election.ErrNotLeader)
		want.equal(t, readAll(t, s))
	}
	_, err := New(NewMemoryTree()).Open(t.Context(), election.Term{Number: 1})
	is(t, err, election.ErrNotLeader)
}

func TestReplaceKilledAtAnyWriteLeavesOldOrNew(t *testing.T) {
	next := noise(3 * pieceBytes)
	sawOld, sawNew := false, false
	for allowed, done := 0, false; !done; allowed++ {
		tree := NewMemoryTree()
		var old history
		w := open(t, New(tree))
		old.appendSmall(t, w, 2)
		old.snapshot(t, w)
		old.appendSmall(t, w, 2)
		left := allowed
		err := New(&hookedTree{Tree: tree, multi: func(ctx context.Context, ops []zkconn.Op) ([]int32, error) {
			if left--; left < 0 {
				return nil, errCrashed
			}
			return tree.Multi(ctx, ops...)
		}}).Replace(t.Context(), content(next), true)
		if done = err == nil; !done {
			is(t, err, errCrashed)
		}
		got := readAll(t, New(tree))
		if got.seq == old.seq && !done {
			sawOld = true
			old.equal(t, got)
		} else {
			sawNew = sawNew || !done
			(&history{seq: old.seq + 1, bytes: next}).equal(t, got)
		}
		got.appendSmall(t, open(t, New(tree)), 1)
		got.equal(t, readAll(t, New(tree)))
	}
	if !sawOld || !sawNew {
		t.Fatalf("kills left the old state: %v; the new: %v", sawOld, sawNew)
	}
}

func TestAMemberThatStartsDuringReplaceWins(t *testing.T) {
	s := New(NewMemoryTree())
	var (
		want history
		w    *Writer
	)
	is(t, s.Replace(t.Context(), func(out io.Writer) error {
		w = open(t, s)
		return content([]byte("restored"))(out)
	}, true), election.ErrNotLeader)
	want.appendSmall(t, w, 1)
	want.equal(t, readAll(t, s))
}

func TestCompactionOvertakesARestore(t *testing.T) {
	tree := NewMemoryTree()
	w := open(t, New(tree))
	var want history
	want.appendSmall(t, w, 1)
	want.snapshot(t, w)
	got := readAll(t, New(&hookedTree{Tree: tree, onGetAll: func(paths []string) {
		if strings.HasPrefix(paths[0], snapshotsPath) && want.seq < 4 {
			want.appendSmall(t, w, 1)
			want.snapshot(t, w)
		}
	}}))
	want.equal(t, got)
	if got.seq != 4 || got.restores != 1 {
		t.Fatalf("restored %d times, up to entry %d", got.restores, got.seq)
	}
}

func TestAStoreBegunAgainIsNotTakenForTheOld(t *testing.T) {
	tree := &hookedTree{Tree: NewMemoryTree()}
	standby := New(tree)
	new(history).appendSmall(t, open(t, New(tree)), 2)
	mirror := readAll(t, standby)
	tree.Tree = NewMemoryTree()
	new(history).appendSmall(t, open(t, New(tree)), 5)
	is(t, standby.Follow(t.Context(), mirror.seq, mirror), ErrRewound)
}

func TestHeadSharesOnlyALaterQuery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tree := NewMemoryTree()
		w := open(t, New(tree))
		queries, answer := 0, make(chan struct{})
		s := New(&hookedTree{Tree: tree, afterGet: func(string) {
			queries++
			<-answer
		}})
		go func() { _, _ = s.Head(t.Context()) }()
		synctest.Wait()
		new(history).appendSmall(t, w, 1)
		heads := make(chan uint64, 20)
		for range cap(heads) {
			go func() {
				head, _ := s.Head(t.Context())
				heads <- head
			}()
		}
		synctest.Wait()
		close(answer)
		for range cap(heads) {
			if head := <-heads; head != 1 {
				t.Errorf("Head = %d after entry 1 was acknowledged", head)
			}
		}
		if queries != 2 {
			t.Errorf("21 callers made %d queries, want 2", queries)
		}
	})
}

// laggingTree reads an earlier tree until Sync.
type laggingTree struct {
	Tree
	current Tree
}

func (l *laggingTree) Sync(context.Context) error {
	l.Tree = l.current
	return nil
}

func TestHeadSyncsWithALaggingServer(t *testing.T) {
	earlier, current := NewMemoryTree(), NewMemoryTree()
	open(t, New(earlier))
	new(history).appendSmall(t, open(t, New(current)), 3)
	if head, err := New(&laggingTree{earlier, current}).Head(t.Context()); head != 3 {
		t.Fatalf("Head = %d, %v", head, err)
	}
}
