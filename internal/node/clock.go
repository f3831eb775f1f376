package node

import (
	"sync"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Clock reads the wall clock, and a monotonic one that counts from any fixed moment.
type Clock func() (wall time.Time, uptime time.Duration)

func systemClock() Clock {
	start := time.Now()
	return func() (time.Time, time.Duration) {
		now := time.Now()
		return now, now.Sub(start)
	}
}

func (c Clock) uptime() time.Duration {
	_, uptime := c()
	return uptime
}

// termClock gives the stages of a term their time.
type termClock struct {
	read Clock
	mu   sync.Mutex
	term scheduler.TermClock
}

func (c *termClock) now() state.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.term.Read(c.read())
}

func (c *termClock) lag() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.term.Lag()
}

// tick returns a tick, after any news of the lag.
func (c *termClock) tick() (inputs []scheduler.Input) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := c.term.Read(c.read())
	if lag, changed := c.term.News(); changed {
		inputs = append(inputs, scheduler.Input{At: at, Message: lag})
	}
	return append(inputs, scheduler.Input{At: at, Message: scheduler.Tick{}})
}
