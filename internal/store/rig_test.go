package store

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can override it
	zkrig.Main(m)
}

// failer is what *testing.T, *testing.B and *rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
	Context() context.Context
}

func ok(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func is(t failer, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func await[T any](t failer, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(time.Minute):
		t.Fatalf("still waiting after a minute")
		panic("unreachable")
	}
}

// history is a state that consists of all its entries. Its snapshot is their
// concatenation, so any mix of Restore and Apply must give the same bytes.
type history struct {
	seq      uint64
	bytes    []byte
	restores int
	onApply  func(seq uint64)
}

func (h *history) Restore(seq uint64, snapshot io.Reader) (err error) {
	h.seq, h.restores = seq, h.restores+1
	h.bytes, err = io.ReadAll(snapshot)
	return err
}

func (h *history) Apply(seq uint64, entry []byte) error {
	if seq != h.seq+1 {
		return fmt.Errorf("entry %d follows entry %d", seq, h.seq)
	}
	h.seq, h.bytes = seq, append(h.bytes, entry...)
	if h.onApply != nil {
		h.onApply(seq)
	}
	return nil
}

func (h *history) append(t failer, w *Writer, entries ...[]byte) {
	t.Helper()
	for _, entry := range entries {
		seq, err := w.Append(t.Context(), entry)
		ok(t, err)
		ok(t, h.Apply(seq, entry))
	}
}

func (h *history) appendSmall(t failer, w *Writer, n int) {
	t.Helper()
	for range n {
		h.append(t, w, fmt.Appendf(nil, "entry %d;", h.seq+1))
	}
}

func (h *history) snapshot(t failer, w *Writer) {
	t.Helper()
	ok(t, w.Snapshot(t.Context(), h.seq, content(h.bytes)))
}

func (h *history) equal(t failer, got *history) {
	t.Helper()
	if got.seq != h.seq || !bytes.Equal(got.bytes, h.bytes) {
		t.Fatalf("read %d bytes up to entry %d (%.60q), want %d up to entry %d (%.60q)",
			len(got.bytes), got.seq, got.bytes, len(h.bytes), h.seq, h.bytes)
	}
}

func readAll(t failer, s *Store) *history {
	t.Helper()
	h := new(history)
	seq, err := s.Read(t.Context(), 0, h)
	ok(t, err)
	if seq != h.seq {
		t.Fatalf("Read returned %d after giving entry %d", seq, h.seq)
	}
	return h
}

func content(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// noise does not compress.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func walk(t failer, tree Tree, path string) []string {
	t.Helper()
	names, err := tree.Children(t.Context(), path)
	ok(t, err)
	var paths []string
	for _, name := range names {
		paths = slices.Concat(paths, []string{path + "/" + name}, walk(t, tree, path+"/"+name))
	}
	return paths
}

var terms struct {
	sync.Mutex
	last uint64
}

// newTerm makes a term without an election. Its node is not among the members.
func newTerm(t failer, s *Store) election.Term {
	t.Helper()
	terms.Lock()
	defer terms.Unlock()
	terms.last++
	term := election.Term{Number: terms.last, Member: "127.0.0.1:8080"}
	if !s.alone {
		term.Node = fmt.Sprintf("/candidate-%d", term.Number)
		ok(t, s.tree.Ensure(t.Context(), term.Node))
	}
	return term
}

func open(t failer, s *Store) *Writer {
	t.Helper()
	w, err := s.Open(t.Context(), newTerm(t, s))
	ok(t, err)
	return w
}

func connect(t testing.TB, url string, timeout time.Duration) *zkconn.Conn {
	t.Helper()
	conn, err := election.Connect(url, election.Options{SessionTimeout: timeout, Log: slog.New(slog.DiscardHandler)})
	ok(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// A backend returns a function that opens the same new store as if in another
// process. Only the store that was opened last need work.
type backend struct {
	name  string
	fresh func(t testing.TB) (reopen func() *Store)
}

var backends = []backend{
	{"memory", func(testing.TB) func() *Store {
		tree := NewMemoryTree()
		return func() *Store { return New(tree) }
	}},
	{"bbolt", func(t testing.TB) func() *Store {
		dir, last := t.TempDir(), InMemory()
		t.Cleanup(func() { ok(t, last.Close()) })
		return func() *Store {
			ok(t, last.Close())
			s, err := OpenFile(dir)
			ok(t, err)
			last = s
			return s
		}
	}},
	{"zookeeper", func(t testing.TB) func() *Store {
		url := zkrig.Shared(t).URL(zkrig.FreshPath())
		return func() *Store { return New(connect(t, url, time.Minute)) }
	}},
}

// hookedTree lets a test stand between the store and its tree.
type hookedTree struct {
	Tree
	multi    func(ctx context.Context, ops []zkconn.Op) ([]int32, error)
	afterGet func(path string)
	onGetAll func(paths []string)
}

func (h *hookedTree) Multi(ctx context.Context, ops ...zkconn.Op) ([]int32, error) {
	if h.multi != nil {
		return h.multi(ctx, ops)
	}
	return h.Tree.Multi(ctx, ops...)
}

func (h *hookedTree) Get(ctx context.Context, path string) (zkconn.Node, error) {
	node, err := h.Tree.Get(ctx, path)
	if h.afterGet != nil {
		h.afterGet(path)
	}
	return node, err
}

func (h *hookedTree) GetAll(ctx context.Context, paths []string) ([]zkconn.Node, error) {
	if h.onGetAll != nil {
		h.onGetAll(paths)
	}
	return h.Tree.GetAll(ctx, paths)
}
