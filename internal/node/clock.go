package node

import (
	"sync"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// clock follows the wall clock, but runs on when that is set back. The core's time
// never falls, so its timers would otherwise stand still until the wall clock had caught up.
type clock struct {
	mu sync.Mutex
	// origin is the latest time at which the wall clock has implied that the process started.
	origin time.Time
}

func (c *clock) read(wall time.Time, uptime time.Duration) state.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if origin := wall.Round(0).Add(-uptime); origin.After(c.origin) {
		c.origin = origin
	}
	return state.TimeOf(c.origin.Add(uptime))
}

var (
	processStart = time.Now()
	processClock clock
)

func now() state.Time {
	wall := time.Now()
	return processClock.read(wall, wall.Sub(processStart))
}
