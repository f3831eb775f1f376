package sim

import (
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// clocks is what has been done to the members' wall clocks, and the true times that timers are judged by.
type clocks struct {
	// jumped is how far they have been moved in all, and ahead the sum of the jumps ahead.
	jumped, ahead time.Duration
	// accounted is the part of ahead that a leader has stored, or that is in unseen.
	accounted time.Duration
	// unseen are the jumps ahead that no leader could store before the next began, who takes them for time that has passed.
	unseen time.Duration
	// began has the true time at which a leader first started each timer.
	began map[string]state.Time
}

// jumpClocks moves the wall clocks of all members, as a correction of their time server would.
func jumpClocks(w *world) {
	moveClocks(w, pick(w.dice, 10*time.Second, time.Minute, time.Hour, 1000*time.Hour, -10*time.Second, -time.Hour))
}

func moveClocks(w *world, by time.Duration) {
	w.note("clock jump", by.String())
	w.clocks.jumped += by
	w.clocks.ahead += max(0, by)
}

func (c *clocks) beginTerm() { c.unseen, c.accounted = c.unseen+c.ahead-c.accounted, c.ahead }

// noteTimers notes those that the changes start.
func (w *world) noteTimers(changes []state.Change) {
	start := func(timer string) {
		if w.clocks.began[timer] == 0 {
			w.clocks.began[timer] = w.now
		}
	}
	for _, change := range changes {
		switch record := change.Record.(type) {
		case *state.Deployment:
			start(record.ID)
		case *state.JobRun:
			start(timerOf(record))
		case *state.Instance:
			if start(record.Tasks[0].ID); record.Kill != nil {
				start(drainOf(record))
			}
		}
	}
}

func drainOf(i *state.Instance) string { return "drain " + i.Tasks[0].ID }

// lasted reports whether a timer that began at a true time may have run out. A term's time can pass a hundredth faster.
func (w *world) lasted(since state.Time, length time.Duration) bool {
	return w.now.Add(w.weather.skew+w.clocks.unseen+length/100+time.Millisecond) >= since.Add(length)
}
