package node

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
)

// latest holds a value whose readers never block its writer. A slow reader skips values.
type latest[T any] struct {
	writing sync.Mutex
	current atomic.Pointer[edition[T]]
}

type edition[T any] struct {
	value    T
	replaced chan struct{}
}

func newLatest[T any](value T) *latest[T] {
	l := new(latest[T])
	l.current.Store(&edition[T]{value, make(chan struct{})})
	return l
}

func (l *latest[T]) get() T { return l.current.Load().value }

// update replaces the value with what change makes of a copy.
func (l *latest[T]) update(change func(*T)) {
	l.writing.Lock()
	defer l.writing.Unlock()
	old := l.current.Load()
	next := &edition[T]{old.value, make(chan struct{})}
	change(&next.value)
	l.current.Store(next)
	close(old.replaced)
}

// follow yields the value now and after each change, until ctx ends.
func (l *latest[T]) follow(ctx context.Context) iter.Seq[T] {
	return func(yield func(T) bool) {
		for ctx.Err() == nil {
			e := l.current.Load()
			if !yield(e.value) {
				return
			}
			select {
			case <-e.replaced:
			case <-ctx.Done():
			}
		}
	}
}
