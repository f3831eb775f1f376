package probe

import (
	"math/rand/v2"
	"time"
)

const (
	// firstWithin is the latest that a check's first probe comes. It must stay
	// well below the leader's TokenTimeout.
	firstWithin  = 5 * time.Second
	firstSpacing = 500 * time.Microsecond
)

// pacer times first probes: a few new checks start at once, and a crowd is spread out.
type pacer struct {
	free time.Time
}

func (p *pacer) next(now time.Time, interval time.Duration) time.Time {
	window, wait := min(interval, firstWithin), max(0, p.free.Sub(now))
	if wait >= window {
		return now.Add(rand.N(window))
	}
	p.free = now.Add(wait + firstSpacing)
	return now.Add(wait)
}
