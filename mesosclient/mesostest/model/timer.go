package model

import (
	"container/heap"
	"time"
)

// A timer lives inside the thing that it belongs to. The zero value is stopped.
type timer struct {
	at    int64
	order uint64 // breaks ties: first set, first fired
	index int
	fire  func() // nil while stopped
}

func (t *timer) pending() bool { return t.fire != nil }

// longest bounds every wait, so that no sum of times overflows.
const longest = 100 * 365 * 24 * time.Hour

// after sets t, replacing what it was set to do.
func (m *Master) after(t *timer, wait time.Duration, fire func()) {
	m.stop(t)
	m.timers.count++
	t.at, t.order, t.fire = m.now+int64(min(max(wait, 0), longest)), m.timers.count, fire
	heap.Push(&m.timers, t)
}

// soon is after, except that with nothing to wait for it acts at once.
func (m *Master) soon(t *timer, wait time.Duration, fire func()) {
	if wait > 0 {
		m.after(t, wait, fire)
		return
	}
	m.stop(t)
	fire()
}

func (m *Master) stop(t *timer) {
	if t.pending() {
		heap.Remove(&m.timers, t.index)
		t.fire = nil
	}
}

// Seconds converts one of Mesos's floating-point durations without overflow.
// Negative values and NaN give zero.
func Seconds(s float64) time.Duration {
	if s > 0 {
		return time.Duration(min(s, longest.Seconds()) * float64(time.Second))
	}
	return 0
}

type timers struct {
	queue []*timer
	count uint64
}

func (h *timers) Len() int { return len(h.queue) }

func (h *timers) Less(i, j int) bool {
	a, b := h.queue[i], h.queue[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

func (h *timers) Swap(i, j int) {
	q := h.queue
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (h *timers) Push(x any) {
	t := x.(*timer)
	t.index = len(h.queue)
	h.queue = append(h.queue, t)
}

func (h *timers) Pop() any {
	last := len(h.queue) - 1
	t := h.queue[last]
	h.queue[last] = nil
	h.queue = h.queue[:last]
	return t
}
