package budget

import (
	"slices"
	"sync"
	"time"
)

// Watch follows a transfer to or from a client.
type Watch struct {
	limit time.Duration
	// timer is nil if the account holds nothing.
	timer *time.Timer

	mu      sync.Mutex
	moved   time.Time
	stopped bool
}

// Watch calls cut if the transfer has not moved for a third of the budget's patience,
// while another request waits for memory that this one holds.
func (a *Account) Watch(cut func()) *Watch {
	w := &Watch{limit: a.budget.patience / 3, moved: time.Now()}
	held := slices.DeleteFunc([]hold{a.body, a.work, a.turn, a.answer}, func(h hold) bool { return h.pool == nil })
	if len(held) == 0 {
		return w
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(w.limit, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		switch {
		case w.stopped:
		case time.Since(w.moved) >= w.limit && slices.ContainsFunc(held, func(h hold) bool { return h.pool.waiting.Load() > 0 }):
			cut()
		default:
			w.timer.Reset(w.limit / 10)
		}
	})
	return w
}

// Moved says that some bytes have passed.
func (w *Watch) Moved() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.moved = time.Now()
}

// Stop returns once cut can no longer be called.
func (w *Watch) Stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped = true; w.timer != nil {
		w.timer.Stop()
	}
}
