package mesostest

import (
	"io"
	"sync"
	"time"
)

// maxUnsentReplies is the backlog at which a connection stops being read.
// Events have no bound, as in Mesos.
const maxUnsentReplies = 1 << 20

// An outbox holds a connection's bytes until they are due, and writes all that
// are due at once.
type outbox struct {
	mu      sync.Mutex
	changed sync.Cond
	pending []byte
	marks   []mark
	stalled bool
	ending  bool // close once pending is written
	closed  bool
	done    chan struct{}
}

// A mark says when the next size bytes may be written.
type mark struct {
	size int
	due  time.Time
}

func newOutbox() *outbox {
	o := &outbox{done: make(chan struct{})}
	o.changed.L = &o.mu
	return o
}

func (o *outbox) update(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
	o.changed.Broadcast()
}

func (o *outbox) add(data []byte, delay time.Duration) {
	o.update(func() {
		if !o.closed {
			o.pending = append(o.pending, data...)
			o.marks = append(o.marks, mark{len(data), time.Now().Add(delay)})
		}
	})
}

func (o *outbox) stall(stalled bool) { o.update(func() { o.stalled = stalled }) }

func (o *outbox) end() { o.update(func() { o.ending = true }) }

func (o *outbox) close() {
	o.update(func() {
		if !o.closed {
			o.closed = true
			close(o.done)
		}
	})
}

// awaitRoom blocks while the outbox is stalled or full. It says whether the
// outbox is still open.
func (o *outbox) awaitRoom() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for !o.closed && (o.stalled || len(o.pending) > maxUnsentReplies) {
		o.changed.Wait()
	}
	return !o.closed
}

// writeTo returns when the outbox closes or ends, or a write fails.
func (o *outbox) writeTo(w io.Writer) {
	var spare []byte
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for {
		data, wait, open := o.take(spare[:0])
		if !open {
			return
		}
		if spare = data; wait > 0 {
			timer.Reset(wait)
			select {
			case <-timer.C:
			case <-o.done:
			}
		} else if _, err := w.Write(data); err != nil {
			return
		}
	}
}

// take returns the bytes that are due, or else how long until some are.
func (o *outbox) take(buf []byte) (data []byte, wait time.Duration, open bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for !o.closed && (o.stalled || len(o.marks) == 0 && !o.ending) {
		o.changed.Wait()
	}
	if o.closed || len(o.marks) == 0 {
		return nil, 0, false
	}
	now := time.Now()
	size, due := 0, 0
	for ; due < len(o.marks) && !o.marks[due].due.After(now); due++ {
		size += o.marks[due].size
	}
	if due == 0 {
		return buf, o.marks[0].due.Sub(now), true
	}
	data, o.pending = o.pending[:size], append(buf, o.pending[size:]...)
	o.marks = append(o.marks[:0], o.marks[due:]...)
	o.changed.Broadcast()
	return data, 0, true
}
