package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// Replace makes what write produces the store's whole state, as a snapshot. If it
// fails or is killed, the store holds the old state or the new.
//
// It fails with ErrInUse while any member runs, and with election.ErrNotLeader if
// one takes the store meanwhile. Unless overwrite is set, it refuses a store that
// holds entries (ErrNotEmpty), is damaged or has a newer format. Numbering goes on
// from the old head, so a reader of the old state is given the snapshot.
func (s *Store) Replace(ctx context.Context, write func(io.Writer) error, overwrite bool) error {
	w, err := s.openOffline(ctx, overwrite)
	if err != nil {
		return err
	}
	current, err := s.tree.Get(ctx, manifestPath)
	if err != nil {
		return err
	}
	seq := w.Head() + 1
	next, err := w.upload(ctx, seq, write)
	if err != nil {
		return err
	}
	if _, err := w.write(ctx, w.moveHead(seq), zkconn.Set(manifestPath, next.encode(manifestPath), current.Version)); err != nil {
		return err
	}
	if err := w.sweep(ctx, next); err != nil {
		return fmt.Errorf("the new state is in place, but the old is not all deleted: %w", err)
	}
	return nil
}

// openOffline returns a writer that has no candidate node. Any member that opens
// the store fences it, and it never fences a member.
func (s *Store) openOffline(ctx context.Context, overwrite bool) (*Writer, error) {
	missing, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	permit := func() error { return s.permitReplace(ctx, overwrite) }
	if err := permit(); err != nil {
		return nil, err
	}
	w := &Writer{store: s}
	holder := "restore " + rand.Text() // unique, so that a read-back cannot mistake another restore for ours
	if len(missing) == len(topLevel) {
		if err := s.tree.Ensure(ctx, ""); err != nil {
			return nil, err
		}
		return w, w.create(ctx, holder)
	}
	// These stay unreadable until the switch, so a restore that dies leaves a store
	// that is still damaged, and not one that looks empty.
	for _, path := range missing {
		if _, err := w.write(ctx, zkconn.Create(path, nil)); err != nil {
			return nil, err
		}
	}
	if err := w.take(ctx, holder, permit); err != nil {
		return nil, err
	}
	err = w.loadHead(ctx)
	if errors.Is(err, ErrDamaged) || errors.Is(err, ErrNewerFormat) {
		w.origin = originOf(holder)
		err = w.skipJournal(ctx)
	}
	return w, err
}

func (s *Store) permitReplace(ctx context.Context, overwrite bool) error {
	members, err := s.tree.Children(ctx, election.MembersPath)
	if err != nil && !errors.Is(err, zkconn.ErrNoNode) {
		return err
	}
	if len(members) > 0 {
		return fmt.Errorf("%w by live members (%d); stop them all, and give a killed one its session timeout to expire", ErrInUse, len(members))
	}
	if overwrite {
		return nil
	}
	info, err := s.Info(ctx)
	if err == nil && info.Head > 0 {
		return fmt.Errorf("%w, up to entry %d", ErrNotEmpty, info.Head)
	}
	return err
}

// skipJournal stands in for an unreadable head with a number past every stored entry.
func (w *Writer) skipJournal(ctx context.Context) error {
	buckets, err := w.store.tree.Children(ctx, journalPath)
	for _, name := range buckets {
		if first, ok := seqOf(name); ok {
			w.head.Store(max(w.Head(), first+bucketEntries))
		}
	}
	return err
}
