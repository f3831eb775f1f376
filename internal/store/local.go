package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// table is a transaction on nodes that are addressed by their parent's path and their name.
type table interface {
	get(dir, name string) (zkconn.Node, bool) // the data is valid until the transaction ends
	put(dir, name string, node zkconn.Node) error
	remove(dir, name string) error
	list(dir string) []string // sorted
}

// localTree gives a transactional table the behaviour of ZooKeeper's persistent nodes.
type localTree struct {
	// transact undoes the changes of a function that fails.
	transact func(writable bool, run func(table) error) error

	mu      sync.Mutex
	watches map[string]chan zkconn.Event // closed on a change
}

func split(path string) (dir, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:slash], path[slash+1:]
}

func lookUp(t table, path string) (zkconn.Node, bool) {
	if path == "" {
		return zkconn.Node{}, true
	}
	return t.get(split(path))
}

func (l *localTree) run(ctx context.Context, writable bool, run func(table) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return l.transact(writable, run)
}

func (l *localTree) Get(ctx context.Context, path string) (zkconn.Node, error) {
	nodes, err := l.GetAll(ctx, []string{path})
	return nodes[0], err
}

func (l *localTree) GetAll(ctx context.Context, paths []string) ([]zkconn.Node, error) {
	nodes := make([]zkconn.Node, len(paths))
	return nodes, l.run(ctx, false, func(t table) error {
		for i, path := range paths {
			node, ok := lookUp(t, path)
			if !ok {
				return fmt.Errorf("%s: %w", path, zkconn.ErrNoNode)
			}
			nodes[i] = zkconn.Node{Data: slices.Clone(node.Data), Version: node.Version}
		}
		return nil
	})
}

func (l *localTree) Children(ctx context.Context, path string) (names []string, err error) {
	err = l.run(ctx, false, func(t table) error {
		if _, ok := lookUp(t, path); !ok {
			return fmt.Errorf("%s: %w", path, zkconn.ErrNoNode)
		}
		names = t.list(path)
		return nil
	})
	return names, err
}

func (l *localTree) Watch(ctx context.Context, path string) (bool, <-chan zkconn.Event, error) {
	l.mu.Lock()
	if l.watches == nil {
		l.watches = map[string]chan zkconn.Event{}
	}
	if l.watches[path] == nil {
		l.watches[path] = make(chan zkconn.Event)
	}
	event := l.watches[path]
	l.mu.Unlock()
	_, err := l.Get(ctx, path)
	if errors.Is(err, zkconn.ErrNoNode) {
		return false, event, nil
	}
	return err == nil, event, err
}

func (l *localTree) Sync(context.Context) error { return nil }

func (l *localTree) Ensure(ctx context.Context, path string) error {
	if path == "" {
		return nil
	}
	dir, _ := split(path)
	if err := l.Ensure(ctx, dir); err != nil {
		return err
	}
	if _, err := l.Multi(ctx, zkconn.Create(path, nil)); !errors.Is(err, zkconn.ErrNodeExists) {
		return err
	}
	return nil
}

func (l *localTree) Multi(ctx context.Context, ops ...zkconn.Op) ([]int32, error) {
	versions := make([]int32, len(ops))
	err := l.run(ctx, true, func(t table) (err error) {
		for i, op := range ops {
			if err := admit(t, op); err != nil {
				return &zkconn.OpError{Index: i, Path: op.Path, Err: err}
			}
			if versions[i], err = apply(t, op); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, op := range ops {
		if event := l.watches[op.Path]; event != nil && op.Kind != zkconn.OpCheck {
			close(event)
			delete(l.watches, op.Path)
		}
	}
	return versions, nil
}

// admit returns the refusal that ZooKeeper would give, if any.
func admit(t table, op zkconn.Op) error {
	node, exists := lookUp(t, op.Path)
	switch {
	case op.Kind == zkconn.OpEnqueue:
		return errors.ErrUnsupported
	case op.Kind == zkconn.OpCreate && exists:
		return zkconn.ErrNodeExists
	case op.Kind == zkconn.OpCreate:
		dir, _ := split(op.Path)
		if _, ok := lookUp(t, dir); !ok {
			return zkconn.ErrNoNode
		}
	case !exists:
		return zkconn.ErrNoNode
	case op.Version != zkconn.AnyVersion && op.Version != node.Version:
		return zkconn.ErrBadVersion
	case op.Kind == zkconn.OpDelete && len(t.list(op.Path)) > 0:
		return zkconn.ErrNotEmpty
	}
	return nil
}

func apply(t table, op zkconn.Op) (version int32, err error) {
	dir, name := split(op.Path)
	switch op.Kind {
	case zkconn.OpCreate:
		return 0, t.put(dir, name, zkconn.Node{Data: op.Data})
	case zkconn.OpSet:
		old, _ := t.get(dir, name)
		return old.Version + 1, t.put(dir, name, zkconn.Node{Data: op.Data, Version: old.Version + 1})
	case zkconn.OpDelete:
		return 0, t.remove(dir, name)
	default:
		return 0, nil
	}
}
