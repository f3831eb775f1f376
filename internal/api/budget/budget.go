// Package budget bounds the memory that a member spends on requests and answers.
//
// A request takes memory for its body, then for the work on it, then for its answer. Each
// stage has its own share, so that no request waits for one that waits for it. Each share
// has a pool for small amounts and one for large, so that the small never queue behind the
// large. A client that has stalled is cut off once another request needs what it holds.
//
// The amounts are estimates of live memory, to which the garbage collector adds its slack.
// One that exceeds its whole pool is let in alone. An answer's size is known only once it
// is written, so large ones are written in turns, and those few are beyond the bound.
package budget

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// Free is the size up to which a body or an answer is not counted, like a connection's buffers.
	Free = 64 << 10
	// smallAtOnce is how many of the largest small amounts their pool holds.
	smallAtOnce = 16
	largeTurns  = 2
)

var (
	// ErrFull means that no memory became free in time.
	ErrFull = errors.New("the memory for requests is taken")
	// ErrRepeat tells a read to drop its answer, call AwaitTurn and start again.
	ErrRepeat = errors.New("the answer has to wait for its turn")
)

// Budget is safe for concurrent use.
type Budget struct {
	bodies, work, answers, turns share
	patience                     time.Duration
}

// New divides so many bytes. A request waits up to patience at each stage.
func New(bytes int, patience time.Duration) *Budget {
	part := func(sixteenths int) *pool { return newPool(bytes / 16 * sixteenths) }
	return &Budget{
		bodies: share{part(1), part(2)}, work: share{part(2), part(6)}, answers: share{part(1), part(4)},
		turns: share{newPool(smallAtOnce), newPool(largeTurns)}, patience: patience,
	}
}

type share struct{ small, large *pool }

func (s share) isLarge(amount int) bool { return amount > s.small.size/smallAtOnce }

func (s share) poolFor(amount int) *pool {
	if s.isLarge(amount) {
		return s.large
	}
	return s.small
}

// pool serves those who wait in the order in which they came.
type pool struct {
	size    int
	free    *semaphore.Weighted
	waiting atomic.Int32
}

func newPool(size int) *pool { return &pool{size: size, free: semaphore.NewWeighted(int64(size))} }

// hold is an amount taken from a pool. The zero value is none.
type hold struct {
	pool   *pool
	amount int64
}

// try takes an amount in the place of what is held, if that needs no waiting.
func (h *hold) try(p *pool, amount int) bool {
	next := hold{p, int64(min(amount, p.size))}
	if !p.free.TryAcquire(next.amount) {
		return false
	}
	h.release()
	*h = next
	return true
}

// await gives up what is held, unless the amount is there at once.
func (h *hold) await(ctx context.Context, patience time.Duration, p *pool, amount int) error {
	if h.try(p, amount) {
		return nil
	}
	h.release()
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	next := hold{p, int64(min(amount, p.size))}
	if p.free.Acquire(ctx, next.amount) != nil {
		return ErrFull
	}
	*h = next
	return nil
}

func (h *hold) release() {
	if h.pool != nil {
		h.pool.free.Release(h.amount)
	}
	*h = hold{}
}
