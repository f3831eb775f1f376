package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// Writer is one term's right to change the store. It is safe for concurrent use:
// Append, Fence and Snapshot do not wait for one another.
//
// Once a later term has begun, every method fails with election.ErrNotLeader.
type Writer struct {
	store  *Store
	checks []zkconn.Op // the fence, which opens every write
	epoch  uint64      // counts the store's writers, from 1
	origin []byte      // tells this store from others; repeated in every head
	head   atomic.Uint64
	ended  atomic.Pointer[error] // why nothing more may be written

	appending   sync.Mutex // guards the next two
	headVersion int32
	bucket      string // known to exist

	snapshotting sync.Mutex // guards attempts
	attempts     uint64
}

// Open takes the store for a term, creating it if need be. From then on no earlier
// writer can change it, so a Read after Open returns everything.
func (s *Store) Open(ctx context.Context, term election.Term) (*Writer, error) {
	if term.Number == 0 || term.Node == "" && !s.alone {
		return nil, fmt.Errorf("%w: the term is not from this store's election", election.ErrNotLeader)
	}
	w := &Writer{store: s}
	if !s.alone {
		w.checks = []zkconn.Op{zkconn.Check(term.Node, zkconn.AnyVersion)}
	}
	info, err := s.Info(ctx)
	if err != nil {
		return nil, err
	}
	holder := strings.TrimSpace(fmt.Sprintf("%s in term %d %s", term.Member, term.Number, term.Node))
	if info.Writers == 0 {
		err = w.create(ctx, holder)
	} else {
		err = w.take(ctx, holder, func() error { return nil })
	}
	if err != nil {
		return nil, err
	}
	if err := w.loadHead(ctx); err != nil {
		return nil, err
	}
	if err := s.protect(ctx); err != nil {
		return nil, err
	}
	return w, nil
}

// protect closes the nodes that were made before ZooKeeper's URL had credentials. Other trees have no ACLs.
func (s *Store) protect(ctx context.Context) error {
	if conn, ok := s.tree.(*zkconn.Conn); ok {
		return conn.Protect(ctx, append([]string{election.MembersPath}, topLevel...)...)
	}
	return nil
}

// create makes an empty store whose first writer is w.
func (w *Writer) create(ctx context.Context, holder string) error {
	w.epoch, w.origin = 1, originOf(holder)
	_, err := w.write(ctx,
		zkconn.Create(termPath, record{epoch: w.epoch, data: []byte(holder)}.encode(termPath)),
		zkconn.Create(headPath, record{data: w.origin}.encode(headPath)),
		zkconn.Create(manifestPath, record{}.encode(manifestPath)),
		zkconn.Create(journalPath, nil),
		zkconn.Create(snapshotsPath, nil))
	w.checks = append(w.checks, zkconn.Check(termPath, 0))
	return err
}

// originOf names a store after its first writer, whose description no other shares.
func originOf(holder string) []byte {
	sum := sha256.Sum256([]byte(holder))
	return sum[:8]
}

// take moves the term node on, which fences every earlier writer. It fails if
// permit does, or if another writer gets in after permit was called.
func (w *Writer) take(ctx context.Context, holder string, permit func() error) error {
	node, err := w.store.tree.Get(ctx, termPath)
	if err != nil {
		return err
	}
	if err := permit(); err != nil {
		return err
	}
	w.epoch = uint64(uint32(node.Version)) + 2
	version, err := w.write(ctx, zkconn.Set(termPath, record{epoch: w.epoch, data: []byte(holder)}.encode(termPath), node.Version))
	if errors.Is(err, zkconn.ErrBadVersion) {
		return fmt.Errorf("%w: another writer opened the store at the same moment", election.ErrNotLeader)
	}
	w.checks = append(w.checks, zkconn.Check(termPath, version))
	return err
}

func (w *Writer) loadHead(ctx context.Context) error {
	node, err := w.store.tree.Get(ctx, headPath)
	if err != nil {
		return err
	}
	head, err := decode(headPath, node.Data)
	w.headVersion, w.origin = node.Version, head.data
	w.head.Store(head.seq)
	return err
}

// Head returns the number of the last entry, without asking the store.
func (w *Writer) Head() uint64 { return w.head.Load() }

// Append makes entry durable and returns its number. It does not keep entry.
//
// After any error the entry may or may not be in the journal, and the Writer is
// finished: only the next term can find out.
func (w *Writer) Append(ctx context.Context, entry []byte) (uint64, error) {
	w.appending.Lock()
	defer w.appending.Unlock()
	seq := w.Head() + 1
	if err := w.append(ctx, seq, entry); err != nil {
		return 0, w.end(fmt.Errorf("appending entry %d: %w", seq, err))
	}
	w.head.Store(seq)
	return seq, nil
}

func (w *Writer) append(ctx context.Context, seq uint64, entry []byte) error {
	if bucket := bucketPath(seq); bucket != w.bucket {
		if _, err := w.write(ctx, zkconn.Create(bucket, nil)); err != nil && !errors.Is(err, zkconn.ErrNodeExists) {
			return err
		}
		w.bucket = bucket
	}
	b := batch{writer: w}
	last := record{epoch: w.epoch, data: entry}
	for ; len(last.data) > pieceBytes; last.parts++ {
		if err := b.create(ctx, partPath(seq, w.epoch, last.parts), record{data: last.data[:pieceBytes]}); err != nil {
			return err
		}
		last.data = last.data[pieceBytes:]
	}
	// This stays in the batch, so the entry's node and the new head appear together.
	if err := b.create(ctx, entryPath(seq), last); err != nil {
		return err
	}
	version, err := w.write(ctx, append([]zkconn.Op{w.moveHead(seq)}, b.ops...)...)
	w.headVersion = version
	return err
}

func (w *Writer) moveHead(seq uint64) zkconn.Op {
	return zkconn.Set(headPath, record{seq: seq, epoch: w.epoch, data: w.origin}.encode(headPath), w.headVersion)
}

// Fence makes a write with no content. Success proves that the term still held at
// some moment during the call.
func (w *Writer) Fence(ctx context.Context) error {
	_, err := w.write(ctx)
	return err
}

// end refuses all further writes, and returns err.
func (w *Writer) end(err error) error {
	w.ended.CompareAndSwap(nil, &err)
	return err
}
