package probe

import (
	"context"
	"runtime"
	"sync"
	"time"
)

const (
	beatEvery = 100 * time.Millisecond
	// longestGap between beats is well below the shortest timeout of a check, which is a second.
	longestGap = 300 * time.Millisecond
)

// pulse measures the time in which this process has not been running: stopped,
// swapped out or starved of CPU. That time is not held against a task.
type pulse struct {
	mu   sync.Mutex
	beat time.Time     // the latest
	gaps time.Duration // the sum of those before beat
}

func (p *pulse) run(ctx context.Context) {
	p.record(time.Now())
	beats := time.NewTicker(beatEvery)
	defer beats.Stop()
	for {
		select {
		case <-beats.C:
			// A goroutine that a timer wakes jumps the queue in which the probes wait.
			runtime.Gosched()
			p.record(time.Now())
		case <-ctx.Done():
			return
		}
	}
}

func (p *pulse) record(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.beat, p.gaps = now, p.gaps+p.gapUntil(now)
}

func (p *pulse) gapUntil(now time.Time) time.Duration {
	if gap := now.Sub(p.beat); !p.beat.IsZero() && gap > longestGap {
		return gap
	}
	return 0
}

// lost is the sum of all gaps. After a freeze the caller may wake before
// the pulse does, so a beat that is overdue counts too.
func (p *pulse) lost() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.gaps + p.gapUntil(time.Now())
}

// withTimeout is like context.WithTimeout, but counts only time in which the process ran.
func (p *pulse) withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	var wait func(time.Duration, time.Duration)
	wait = func(d, lostBefore time.Duration) {
		timer := time.AfterFunc(d, func() {
			// A gap that outlasts the timer is owed only up to the timer's own length.
			if lost := p.lost(); lost > lostBefore {
				wait(min(lost-lostBefore, d), lost)
			} else {
				cancel()
			}
		})
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	wait(timeout, p.lost())
	return ctx, cancel
}
