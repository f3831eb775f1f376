package scheduler

import (
	"fmt"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// slewDivisor limits how much faster or slower than a monotonic clock a term's time may pass.
const slewDivisor = 100

// TermClock works out the time of a term's inputs. It starts at the wall clock's time and
// then follows a monotonic clock, so a jump of the wall clock ends no timer early and holds
// none up. It closes the gap by running a hundredth faster or slower. The zero value is ready.
type TermClock struct {
	now    time.Time
	uptime time.Duration
	lag    time.Duration
	told   ClockLag
}

// Read takes a reading of both clocks, and returns the term's time.
func (c *TermClock) Read(wall time.Time, uptime time.Duration) state.Time {
	if wall = wall.Round(0); c.now.IsZero() {
		c.now, c.uptime = wall, uptime
	}
	elapsed := uptime - c.uptime
	c.now, c.uptime = c.now.Add(elapsed), uptime
	c.now = c.now.Add(max(-elapsed/slewDivisor, min(wall.Sub(c.now), elapsed/slewDivisor)))
	c.lag = wall.Sub(c.now)
	return state.TimeOf(c.now)
}

// Lag is how far the term's time was behind the wall clock when it was last read. It is negative if it was ahead.
func (c *TermClock) Lag() time.Duration { return c.lag }

// News returns an input for the core, if the lag has changed enough since the last one.
func (c *TermClock) News() (lag ClockLag, changed bool) {
	if c.lag >= time.Second {
		lag.Seconds = int64(c.lag/time.Second) + 1
	}
	changed, c.told = lag != c.told, lag
	return lag, changed
}

// ClockLag says that the term's time is at most so far behind the wall clock, which has jumped ahead.
// The core stores that for the next leader, who would otherwise take it for time that has passed.
type ClockLag struct {
	Seconds int64
}

func (in ClockLag) handle(c *Core) {
	lag := time.Duration(in.Seconds) * time.Second
	if lag > c.step.State.Framework().ClockLag+time.Second {
		c.step.Notice(news.ClockJumped, "", "", fmt.Sprintf("timers are not affected, but the times that this term gives are %s behind the clock", lag))
	}
	c.storeLag(lag)
}

func (c *Core) storeLag(lag time.Duration) {
	framework := c.step.State.Framework()
	if framework.ClockLag, framework.ClockTerm = lag, c.config.Term; lag == 0 {
		framework.ClockTerm = 0
	}
	if framework != c.step.State.Framework() {
		c.step.Put(&framework)
		c.fleet.TouchJobs()
	}
}

// inheritTimers moves the timers of an earlier term by its lag. It must come before this term starts any.
func (c *Core) inheritTimers() {
	if framework := c.step.State.Framework(); framework.ClockLag > 0 && framework.ClockTerm != c.config.Term {
		c.deployer.Postpone(framework.ClockLag)
		c.fleet.Postpone(framework.ClockLag)
		c.storeLag(0)
	}
}
