package node

import (
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func TestClockRunsOnWhenSetBack(t *testing.T) {
	start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	var c clock
	for _, step := range []struct{ wall, uptime, want time.Duration }{
		{0, 0, 0},
		{-time.Hour, time.Second, time.Second},
		{-time.Hour + time.Second, 2 * time.Second, 2 * time.Second},
		{time.Hour, 3 * time.Second, time.Hour},
	} {
		if got, want := c.read(start.Add(step.wall), step.uptime), state.TimeOf(start.Add(step.want)); got != want {
			t.Errorf("after %s: got %s, want %s", step.uptime, got, want)
		}
	}
}
