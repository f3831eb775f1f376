package store

import (
	"context"
	"fmt"
	"io"

	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// Snapshot stores what write produces as the state after entry seq, switches to it
// atomically, and deletes the entries and snapshots that it makes needless. It
// does nothing if the current snapshot already covers seq.
//
// A failure loses nothing. It finishes the Writer only if it struck the switch
// itself; otherwise the next Snapshot clears up after it.
func (w *Writer) Snapshot(ctx context.Context, seq uint64, write func(io.Writer) error) error {
	w.snapshotting.Lock()
	defer w.snapshotting.Unlock()
	if head := w.Head(); seq > head {
		return fmt.Errorf("cannot snapshot entry %d: the journal ends at %d", seq, head)
	}
	node, err := w.store.tree.Get(ctx, manifestPath)
	if err != nil {
		return err
	}
	current, err := decode(manifestPath, node.Data)
	if err != nil {
		return err
	}
	// Attempts that keep failing must not pile up.
	if err := w.sweep(ctx, current); err != nil || seq <= current.seq {
		return err
	}
	next, err := w.upload(ctx, seq, write)
	if err != nil {
		return fmt.Errorf("writing the snapshot of entry %d: %w", seq, err)
	}
	if _, err := w.write(ctx, zkconn.Set(manifestPath, next.encode(manifestPath), node.Version)); err != nil {
		// The switch may yet be applied, after a later sweep has taken its chunks for orphans.
		return w.end(fmt.Errorf("switching to the snapshot of entry %d: %w", seq, err))
	}
	return w.sweep(ctx, next)
}

// upload stores a snapshot's chunks and returns the manifest that would make it current.
func (w *Writer) upload(ctx context.Context, seq uint64, write func(io.Writer) error) (record, error) {
	w.attempts++
	c := &chunker{ctx: ctx, batch: batch{writer: w}, name: snapshotName(seq, w.epoch, w.attempts)}
	c.err = c.batch.add(ctx, zkconn.Create(snapshotPath(c.name), nil))
	if err := write(c); err != nil {
		return record{}, err
	}
	if c.cut(); c.err != nil {
		return record{}, c.err
	}
	return record{seq: seq, parts: c.chunks, data: []byte(c.name)}, c.batch.flush(ctx)
}

// chunker cuts a stream into a snapshot's chunks. Its first error stays, so that a
// caller who overlooks it cannot produce a snapshot with a hole.
type chunker struct {
	ctx    context.Context
	batch  batch
	name   string
	piece  []byte
	chunks uint64
	err    error
}

func (c *chunker) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) && c.err == nil {
		n := min(len(p)-written, pieceBytes-len(c.piece))
		c.piece = append(c.piece, p[written:written+n]...)
		written += n
		if len(c.piece) == pieceBytes {
			c.cut()
		}
	}
	return written, c.err
}

func (c *chunker) cut() {
	if len(c.piece) > 0 && c.err == nil {
		c.err = c.batch.create(c.ctx, chunkPath(c.name, c.chunks), record{data: c.piece})
		c.piece, c.chunks = c.piece[:0], c.chunks+1
	}
}

// sweep deletes every other snapshot, and the entries and parts that manifest covers.
func (w *Writer) sweep(ctx context.Context, manifest record) error {
	b := &batch{writer: w}
	snapshots, err := w.store.tree.Children(ctx, snapshotsPath)
	if err != nil {
		return err
	}
	for _, name := range snapshots {
		if name == string(manifest.data) {
			continue
		}
		if err := b.deleteIn(ctx, snapshotPath(name), true, nil); err != nil {
			return err
		}
	}
	buckets, err := w.store.tree.Children(ctx, journalPath)
	if err != nil {
		return err
	}
	covered := func(name string) bool {
		seq, ok := seqOf(name)
		return ok && seq <= manifest.seq
	}
	for _, name := range buckets {
		if !covered(name) {
			continue
		}
		// The bucket of the next entry stays even when empty: an Append may be about to use it.
		first, _ := seqOf(name)
		if err := b.deleteIn(ctx, journalPath+"/"+name, first < bucketOf(manifest.seq+1), covered); err != nil {
			return err
		}
	}
	return b.flush(ctx)
}

// deleteIn deletes dir with all its children if whole is set, and otherwise the chosen children.
func (b *batch) deleteIn(ctx context.Context, dir string, whole bool, chosen func(name string) bool) error {
	names, err := b.writer.store.tree.Children(ctx, dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !whole && !chosen(name) {
			continue
		}
		if err := b.add(ctx, zkconn.Delete(dir+"/"+name)); err != nil {
			return err
		}
	}
	if !whole {
		return nil
	}
	return b.add(ctx, zkconn.Delete(dir))
}
