package node

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// maxEntries bounds a journal of small entries, each of which costs a node in
// ZooKeeper and a request at every start.
const maxEntries = 8192

// growth is how much the journal has gained since the last known snapshot. A
// standby does not hear of the leader's snapshots, so its first may come early.
type growth struct {
	base           int // the size of that snapshot
	bytes, entries int
}

func (g *growth) add(entryBytes int) { g.bytes, g.entries = g.bytes+entryBytes, g.entries+1 }

// due keeps the cost of snapshots in proportion to the writes between them.
func (g *growth) due(leastBytes int) bool {
	return g.bytes >= max(g.base, leastBytes) || g.entries >= maxEntries
}

// compact writes a snapshot of what is shown whenever the journal has grown enough.
// It reads frozen views, so neither the core nor the commits wait for it.
func (t *term) compact(ctx context.Context) error {
	for {
		select {
		case <-t.snapshotDue:
		case <-ctx.Done():
			return nil
		}
		now, began := t.shown.get(), time.Now()
		size, err := t.snapshot(ctx, now.seq, now.view)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, election.ErrNotLeader):
			return err
		case err != nil:
			t.metrics.snapshots.WithLabelValues("failed").Inc()
			t.log.Warn("could not write a snapshot; the journal keeps everything until the next one", "err", err)
		default:
			t.snapshotBytes.Store(int64(size))
			t.metrics.snapshots.WithLabelValues("written").Inc()
			t.log.Debug("wrote a snapshot", "entry", now.seq, "bytes", size, "took", time.Since(began))
		}
	}
}

func (t *term) snapshot(ctx context.Context, seq uint64, view *state.View) (size byteCount, err error) {
	err = t.writer.Snapshot(ctx, seq, func(w io.Writer) error { return view.WriteSnapshot(io.MultiWriter(w, &size)) })
	return size, err
}

// grew counts a new entry, and wakes compact if it is idle and a snapshot is due.
func (t *term) grew(entryBytes int) {
	t.growth.add(entryBytes)
	t.growth.base = int(t.snapshotBytes.Load())
	if !t.growth.due(t.config.SnapshotBytes) {
		return
	}
	select {
	case t.snapshotDue <- struct{}{}:
		t.growth = growth{}
	default:
	}
}

// byteCount is a writer that only counts.
type byteCount int

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}
