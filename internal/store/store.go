// Package store keeps a journal of opaque entries, and snapshots that stand for
// its beginning, on ZooKeeper or in a bbolt file.
//
// Entries are numbered from 1 with no gaps. An entry or snapshot of any size
// appears whole or not at all. One Writer at a time can change the store: every
// write checks the writer's candidate node and its term in the same transaction.
// A record that cannot be read stops the reader with its name; none is skipped.
//
// The logic is written once, against Tree, and has no goroutine, timer or clock,
// so a simulator can run it against a Tree of its own.
package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// Reasons to refuse a store. The returned errors add the particulars and the way out.
var (
	ErrDamaged       = errors.New("the store is damaged")
	ErrNewerFormat   = errors.New("the store was written by a newer Ekiden")
	ErrMarathonState = errors.New("the ZooKeeper path holds Marathon's own state")
	ErrRewound       = errors.New("the store has gone back in time")
	ErrInUse         = errors.New("the store is in use")
	ErrNotEmpty      = errors.New("the store already holds state")
)

// Tree is the part of ZooKeeper that the store needs, with the meanings and
// errors of zkconn.Conn. After zkconn.ErrUnknownOutcome the store tries again at
// once, so it is for Multi to wait for a connection.
type Tree interface {
	Get(ctx context.Context, path string) (zkconn.Node, error)
	GetAll(ctx context.Context, paths []string) ([]zkconn.Node, error)
	Children(ctx context.Context, path string) ([]string, error)
	Watch(ctx context.Context, path string) (bool, <-chan zkconn.Event, error)
	Sync(ctx context.Context) error
	Ensure(ctx context.Context, path string) error
	Multi(ctx context.Context, ops ...zkconn.Op) ([]int32, error)
}

// Store is safe for concurrent use. Only Open and Replace write.
type Store struct {
	tree  Tree
	alone bool // no other process can reach the tree, so a term needs no candidate node
	close func() error
	// origin is the first that this process saw. Another means that the store was
	// wiped and begun again, and that its numbers no longer mean what they did.
	origin atomic.Pointer[string]

	// One caller of Head at a time holds headTurn, which guards headAnswered and head.
	headTurn     chan struct{}
	headStarted  atomic.Uint64 // queries begun
	headAnswered uint64        // the query that gave head
	head         uint64
}

// New returns the store in a tree that several members share: a *zkconn.Conn,
// which stays the caller's to close, or a model of one.
func New(tree Tree) *Store {
	return &Store{tree: tree, close: func() error { return nil }, headTurn: make(chan struct{}, 1)}
}

// Close releases the file of a store from OpenFile or InspectFile.
func (s *Store) Close() error { return s.close() }

// Check refuses Marathon's own state, a newer format and a damaged head. Every way
// of using the store checks this too; call it to find out before joining an election.
func (s *Store) Check(ctx context.Context) error {
	if _, err := s.survey(ctx); err != nil {
		return err
	}
	_, err := s.readHead(ctx)
	return err
}

// survey returns the top-level nodes that the store lacks as of now: all of them
// if it has never been opened, and otherwise none unless it is damaged.
func (s *Store) survey(ctx context.Context) (missing []string, err error) {
	if err := s.tree.Sync(ctx); err != nil {
		return nil, err
	}
	names, err := s.tree.Children(ctx, "")
	if err != nil && !errors.Is(err, zkconn.ErrNoNode) {
		return nil, err
	}
	if slices.Contains(names, "state") || slices.Contains(names, "leader-curator") {
		return nil, fmt.Errorf("%w, which Ekiden neither reads nor changes; give --zk a new path, "+
			"and carry the state over with `ekiden import` and `ekiden restore`", ErrMarathonState)
	}
	for _, path := range topLevel {
		if !slices.Contains(names, path[1:]) {
			missing = append(missing, path)
		}
	}
	return missing, nil
}

// get reads and verifies one record.
func (s *Store) get(ctx context.Context, path string) (record, error) {
	node, err := s.tree.Get(ctx, path)
	if err != nil {
		return record{}, err
	}
	return decode(path, node.Data)
}

// readHead returns the number of the last entry, as far as the tree has heard.
func (s *Store) readHead(ctx context.Context) (uint64, error) {
	head, err := s.get(ctx, headPath)
	if errors.Is(err, zkconn.ErrNoNode) {
		if created, err := s.created(ctx); !created {
			return 0, err
		}
		head, err = s.get(ctx, headPath) // opened just now
	}
	if err != nil {
		return 0, err
	}
	origin := string(head.data)
	if !s.origin.CompareAndSwap(nil, &origin) && *s.origin.Load() != origin {
		return 0, rewound("it is not the store that this member has been reading")
	}
	return head.seq, nil
}

// created reports whether the store has ever been opened, and is whole.
func (s *Store) created(ctx context.Context) (bool, error) {
	missing, err := s.survey(ctx)
	switch {
	case err != nil || len(missing) == len(topLevel):
		return false, err
	case len(missing) > 0:
		return false, damaged(missing[0], "is missing")
	}
	return true, nil
}

func rewound(evidence string) error {
	return fmt.Errorf("%w: %s; if it was wiped or rolled back by mistake, stop every member and restore a backup", ErrRewound, evidence)
}

// Head returns the number of the last entry, never less than that of an Append
// that returned, on any member, before Head was called. Concurrent callers share
// a query, but only one that began after they arrived.
func (s *Store) Head(ctx context.Context) (uint64, error) {
	tooEarly := s.headStarted.Load()
	select {
	case s.headTurn <- struct{}{}:
		defer func() { <-s.headTurn }()
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
	if s.headAnswered > tooEarly {
		return s.head, nil
	}
	query := s.headStarted.Add(1)
	head, err := s.syncedHead(ctx)
	if err != nil {
		return 0, err
	}
	s.headAnswered, s.head = query, head
	return head, nil
}

func (s *Store) syncedHead(ctx context.Context) (uint64, error) {
	if err := s.tree.Sync(ctx); err != nil {
		return 0, err
	}
	return s.readHead(ctx)
}

// Info describes a store. It is zero for one that has never been opened.
type Info struct {
	Format     int    `json:"format"`     // the latest that has been written to it
	Head       uint64 `json:"head"`       // the last entry
	Snapshot   uint64 `json:"snapshot"`   // the last entry that the snapshot covers
	Writers    uint64 `json:"writers"`    // how often the store has been opened for writing
	LastWriter string `json:"lastWriter"` // who did so last
}

// Info reads the store's description.
func (s *Store) Info(ctx context.Context) (Info, error) {
	created, err := s.created(ctx)
	if !created {
		return Info{}, err
	}
	var records [3]record
	var format byte
	for i, path := range []string{termPath, manifestPath, headPath} {
		node, err := s.tree.Get(ctx, path)
		if err != nil {
			return Info{}, err
		}
		if records[i], err = decode(path, node.Data); err != nil {
			return Info{}, err
		}
		format = max(format, node.Data[formatAt])
	}
	term, manifest, head := records[0], records[1], records[2]
	return Info{Format: int(format), Head: head.seq, Snapshot: manifest.seq, Writers: term.epoch, LastWriter: string(term.data)}, nil
}
