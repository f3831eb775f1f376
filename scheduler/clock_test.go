package scheduler_test

import (
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func TestTermClock(t *testing.T) {
	const s = time.Second
	start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	var c scheduler.TermClock
	for _, step := range []struct {
		name               string
		wall, uptime, want time.Duration
		news               int64 // -1 for none
	}{
		{"the start", 0, 5 * s, 0, -1},
		{"time passes", 10 * s, 15 * s, 10 * s, -1},
		{"a jump ahead", 70 * s, 15 * s, 10 * s, 61},
		{"catching up", 170 * s, 115 * s, 111 * s, 60},
		{"caught up", 10_170 * s, 10_115 * s, 10_170 * s, 0},
		{"a jump back", 100 * s, 10_215 * s, 10_269 * s, -1},
	} {
		if got, want := c.Read(start.Add(step.wall), step.uptime), state.TimeOf(start.Add(step.want)); got != want {
			t.Errorf("%s: got %s, want %s", step.name, got, want)
		}
		if lag, changed := c.News(); changed != (step.news >= 0) || changed && lag.Seconds != step.news {
			t.Errorf("%s: the news is %+v, %t", step.name, lag, changed)
		}
	}
}
