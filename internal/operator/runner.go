package operator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// refreshPause lies between the end of one Refresh and the start of the next.
	refreshPause = time.Second
	// reportPause spaces the log lines about one kind of failure of one operator.
	reportPause = time.Minute
	// slowMark is how long Mark may hold up the master's events before the log says so.
	slowMark = 10 * time.Second
)

// A Runner runs one operator for the life of a process.
type Runner struct {
	operator Operator
	log      *slog.Logger
	failures atomic.Uint64
	changed  chan struct{} // holds at most one signal; more are dropped

	// reasons are the operator's own so far. They belong to the caller of Mark.
	reasons map[string]bool

	mu       sync.Mutex
	reported map[string]time.Time // by message
}

// NewRunner returns the runner of an operator that has passed Check.
func NewRunner(o Operator, log *slog.Logger) *Runner {
	return &Runner{
		operator: o, log: log.With("operator", o.Name), changed: make(chan struct{}, 1),
		reasons: map[string]bool{}, reported: map[string]time.Time{},
	}
}

// Name is the operator's.
func (r *Runner) Name() string { return r.operator.Name }

// Failures counts the calls of Mark and Refresh that went wrong.
func (r *Runner) Failures() uint64 { return r.failures.Load() }

// Changes has a signal whenever the operator has changed its mind since the last was taken.
func (r *Runner) Changes() <-chan struct{} { return r.changed }

// Load makes the first call of Refresh, which has to succeed before any offer is marked.
func (r *Runner) Load(ctx context.Context) error {
	if _, err := r.refresh(ctx); err != nil {
		return fmt.Errorf("operator %q: %w", r.Name(), err)
	}
	return nil
}

// Follow makes the later calls of Refresh, until ctx ends.
func (r *Runner) Follow(ctx context.Context) {
	for r.operator.Refresh != nil {
		select {
		case <-time.After(refreshPause):
		case <-ctx.Done():
			return
		}
		changed, err := r.refresh(ctx)
		if err != nil && ctx.Err() == nil {
			r.fail("an operator could not refresh", "err", err)
		}
		if changed {
			select {
			case r.changed <- struct{}{}:
			default:
			}
		}
	}
}

func (r *Runner) refresh(ctx context.Context) (bool, error) {
	if r.operator.Refresh == nil {
		return false, nil
	}
	var changed atomic.Bool
	err := await(ctx, func() error {
		c, err := r.operator.Refresh(ctx)
		changed.Store(c)
		return err
	})
	return changed.Load(), err
}

func (r *Runner) fail(message string, attrs ...any) {
	r.failures.Add(1)
	r.mu.Lock()
	defer r.mu.Unlock()
	if last, ok := r.reported[message]; !ok || time.Since(last) >= reportPause {
		r.reported[message] = time.Now()
		r.log.Error(message, attrs...)
	}
}

// await stops waiting for f when ctx ends, so that an operator that hangs cannot keep
// the process alive after it has lost its leadership or been told to stop.
func await(ctx context.Context, f func() error) error {
	done := make(chan error, 1)
	go func() {
		err := errors.New("it ended its goroutine")
		defer func() { done <- err }()
		err = protect(f)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func protect(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	return f()
}
