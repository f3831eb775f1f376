package probe

import (
	"math/rand/v2"
	"time"
)

// queue is a container/heap of checks by due time.
type queue []*check

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].due.Before(q[j].due) }

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].position, q[j].position = i+1, j+1
}

func (q *queue) Push(x any) {
	c := x.(*check)
	*q = append(*q, c)
	c.position = len(*q)
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	c := (*q)[last]
	(*q)[last], *q, c.position = nil, (*q)[:last], 0
	return c
}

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
