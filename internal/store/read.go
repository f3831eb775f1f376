package store

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// readWindow is how many nodes are asked for at once.
const readWindow = 64

// Reader consumes a store. An error from it ends the reading.
type Reader interface {
	// Restore replaces all that the reader has seen with a snapshot of the entries
	// up to seq. It comes first if there is a snapshot, and again if the reader falls
	// behind a compaction. The snapshot has been fetched and verified in full.
	Restore(seq uint64, snapshot io.Reader) error
	// Apply gives the next entry, which the reader may keep.
	Apply(seq uint64, entry []byte) error
}

// Read gives r everything after entry number after, at least up to the head at
// the time of the call. It returns how far r has got, even with an error.
func (s *Store) Read(ctx context.Context, after uint64, r Reader) (uint64, error) {
	if _, err := s.survey(ctx); err != nil {
		return after, err
	}
	c := cursor{store: s, reader: r, seq: after}
	err := c.catchUp(ctx)
	return c.seq, err
}

// Follow is a Read that goes on with each new entry until ctx ends, through any
// loss of connection or session. It never returns nil.
func (s *Store) Follow(ctx context.Context, after uint64, r Reader) error {
	if _, err := s.survey(ctx); err != nil {
		return err
	}
	c := cursor{store: s, reader: r, seq: after}
	for {
		_, moved, err := s.tree.Watch(ctx, headPath)
		if err != nil {
			return err
		}
		if err := c.catchUp(ctx); err != nil {
			return err
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// cursor is one reader's place in the store.
type cursor struct {
	store  *Store
	reader Reader
	seq    uint64 // the last entry that reader has
}

// gapError is a node that was not found, which compaction or a lagging server may explain.
type gapError struct{ cause error }

func (e gapError) Error() string { return e.cause.Error() }

func asGap(err error) error {
	if errors.Is(err, zkconn.ErrNoNode) {
		return gapError{err}
	}
	return err
}

func (c *cursor) catchUp(ctx context.Context) error {
	head, err := c.store.readHead(ctx)
	if err == nil && head < c.seq {
		head, err = c.store.syncedHead(ctx) // a new session may be on a server that lags
	}
	switch {
	case err != nil || head == c.seq:
		return err
	case head < c.seq:
		return rewound(fmt.Sprintf("it ends at entry %d, and this member has seen entry %d", head, c.seq))
	case c.seq > 0:
		if err := c.applyUpTo(ctx, head); !errors.As(err, new(gapError)) {
			return err
		}
	}
	return c.catchUpFromSnapshot(ctx, head)
}

// catchUpFromSnapshot starts again as long as compactions overtake it. Nodes are
// deleted only after the manifest has moved past them, so a gap under an unchanged
// manifest is damage.
func (c *cursor) catchUpFromSnapshot(ctx context.Context, head uint64) error {
	var (
		gap   gapError
		tried uint64 // the snapshot under which gap was met
	)
	for {
		if err := c.store.tree.Sync(ctx); err != nil {
			return err
		}
		manifest, err := c.store.get(ctx, manifestPath)
		switch {
		case errors.Is(err, zkconn.ErrNoNode):
			return damaged(manifestPath, "is missing")
		case err != nil:
			return err
		case gap.cause != nil && manifest.seq == tried:
			return damaged("a record", fmt.Sprintf("is missing (%v)", gap))
		case manifest.seq > c.seq:
			err = c.restore(ctx, manifest)
		}
		if err == nil {
			err = c.applyUpTo(ctx, head)
		}
		if !errors.As(err, &gap) {
			return err
		}
		tried = manifest.seq
	}
}

// fetch passes on count nodes in order.
func (c *cursor) fetch(ctx context.Context, count uint64, path func(index uint64) string, each func(path string, stored []byte) error) error {
	for done := uint64(0); done < count; {
		paths := make([]string, min(readWindow, count-done))
		for i := range paths {
			paths[i] = path(done + uint64(i))
		}
		nodes, err := c.store.tree.GetAll(ctx, paths)
		if err != nil {
			return asGap(err)
		}
		for i, node := range nodes {
			if err := each(paths[i], node.Data); err != nil {
				return err
			}
		}
		done += uint64(len(paths))
	}
	return nil
}

func (c *cursor) applyUpTo(ctx context.Context, head uint64) error {
	first := c.seq + 1
	return c.fetch(ctx, head-min(head, c.seq),
		func(i uint64) string { return entryPath(first + i) },
		func(path string, stored []byte) error {
			seq := c.seq + 1
			entry, err := c.assemble(ctx, seq, path, stored)
			if err != nil {
				return err
			}
			if err := c.reader.Apply(seq, entry); err != nil {
				return fmt.Errorf("journal entry %s: %w", path, err)
			}
			c.seq = seq
			return nil
		})
}

// assemble returns an entry's bytes: its parts, if it has any, and then its own piece.
func (c *cursor) assemble(ctx context.Context, seq uint64, path string, stored []byte) ([]byte, error) {
	last, err := decode(path, stored)
	if err != nil || last.parts == 0 {
		return last.data, err
	}
	var entry []byte
	err = c.fetch(ctx, last.parts,
		func(i uint64) string { return partPath(seq, last.epoch, i) },
		func(path string, stored []byte) error {
			part, err := decode(path, stored)
			entry = append(entry, part.data...)
			return err
		})
	return append(entry, last.data...), err
}

// restore holds the whole snapshot, still compressed, before the reader sees any
// of it. The reader thus never drops its state for a snapshot that then vanishes.
func (c *cursor) restore(ctx context.Context, manifest record) error {
	name := string(manifest.data)
	var chunks []io.Reader
	err := c.fetch(ctx, manifest.parts,
		func(i uint64) string { return chunkPath(name, i) },
		func(path string, stored []byte) error {
			chunks = append(chunks, &chunkReader{path: path, stored: stored})
			return verify(path, stored)
		})
	if err != nil {
		return err
	}
	if err := c.reader.Restore(manifest.seq, io.MultiReader(chunks...)); err != nil {
		return fmt.Errorf("snapshot %s: %w", snapshotPath(name), err)
	}
	c.seq = manifest.seq
	return nil
}

// chunkReader decompresses its chunk when it is first read.
type chunkReader struct {
	path           string
	stored, unread []byte
}

func (r *chunkReader) Read(p []byte) (int, error) {
	if r.stored != nil {
		chunk, err := decode(r.path, r.stored)
		if err != nil {
			return 0, err
		}
		r.stored, r.unread = nil, chunk.data
	}
	if len(r.unread) == 0 {
		return 0, io.EOF
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
