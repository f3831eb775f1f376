package store

import (
	"maps"
	"slices"
	"sync"

	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// NewMemoryTree returns an empty, deterministic Tree for tests and simulations to
// wrap with faults. It has no sessions: candidate nodes are made with zkconn.Create,
// and expire by zkconn.Delete.
func NewMemoryTree() Tree {
	m := &memoryTable{dirs: map[string]map[string]zkconn.Node{}}
	return &localTree{transact: m.transact}
}

// InMemory returns an empty store for a group of one that keeps nothing on disk.
func InMemory() *Store {
	s := New(NewMemoryTree())
	s.alone = true
	return s
}

type memoryTable struct {
	mu   sync.Mutex
	dirs map[string]map[string]zkconn.Node
	undo []func()
}

func (m *memoryTable) transact(_ bool, run func(table) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := run(m)
	if err != nil {
		for _, undo := range slices.Backward(m.undo) {
			undo()
		}
	}
	m.undo = nil
	return err
}

func (m *memoryTable) get(dir, name string) (zkconn.Node, bool) {
	node, ok := m.dirs[dir][name]
	return node, ok
}

func (m *memoryTable) list(dir string) []string { return slices.Sorted(maps.Keys(m.dirs[dir])) }

func (m *memoryTable) put(dir, name string, node zkconn.Node) error {
	m.change(dir, name, node, true)
	return nil
}

func (m *memoryTable) remove(dir, name string) error {
	m.change(dir, name, zkconn.Node{}, false)
	return nil
}

func (m *memoryTable) change(dir, name string, node zkconn.Node, exists bool) {
	old, existed := m.get(dir, name)
	m.undo = append(m.undo, func() { m.assign(dir, name, old, existed) })
	m.assign(dir, name, node, exists)
}

func (m *memoryTable) assign(dir, name string, node zkconn.Node, exists bool) {
	switch {
	case !exists:
		delete(m.dirs[dir], name)
		delete(m.dirs, dir+"/"+name)
	case m.dirs[dir] == nil:
		m.dirs[dir] = map[string]zkconn.Node{name: node}
	default:
		m.dirs[dir][name] = node
	}
}
