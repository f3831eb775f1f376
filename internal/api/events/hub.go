// Package events streams the leader's events to the readers of /v2/events.
package events

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const (
	// batchEvents is how many events are rendered at a time.
	batchEvents        = 128
	inspectionInterval = 500 * time.Millisecond
)

// Hub hands the leader's events to the readers of /v2/events.
//
// Events join one list, which each reader walks at its own pace and the garbage
// collector trims. Its length is bounded by cutting off readers: one that is
// maxBehind events behind, and one that is maxOutstanding behind and has stalled.
// A count alone would cut off everybody when a single frame starts 100,000 tasks,
// and a reader that is merely slow can seem stalled for many seconds, since TCP
// reopens its window in large steps.
type Hub struct {
	maxOutstanding, maxBehind uint64
	stallAfter                time.Duration

	mu      sync.Mutex
	open    bool
	readers map[*reader]struct{}
	// tail is the empty batch that the next events go into.
	tail    *batch
	dropped uint64
	// inspection is set while a look at the readers is due.
	inspection *time.Timer
}

// batch is a link of the list. Its fields are set before ready is closed.
type batch struct {
	// start counts the events before it.
	start uint64
	ready chan struct{}
	next  *batch
	// A batch has events of the core, or else one of the hub's own, which write adds if a reader may see it.
	events []news.Event
	write  func(*render.Stream, *reader)

	// rendered is shared by the readers that pass at about the same time. It is
	// weak, so that one far behind does not keep the text of all it has yet to read.
	mu       sync.Mutex
	rendered weak.Pointer[rendering]
}

// rendering is the text of a batch's events. The spans of the nth end before ends[n].
type rendering struct {
	render.Stream
	ends []int
}

func (b *batch) render() *rendering {
	const usualEventSize = 450
	b.mu.Lock()
	defer b.mu.Unlock()
	stream := b.rendered.Value()
	if stream == nil {
		count := len(b.events)
		stream = &rendering{render.Stream{Text: make([]byte, 0, count*usualEventSize), Spans: make([]render.Span, 0, count)}, make([]int, count)}
		for i := range b.events {
			stream.Add(&b.events[i])
			stream.ends[i] = len(stream.Spans)
		}
		b.rendered = weak.Make(stream)
	}
	return stream
}

type reader struct {
	address string
	caller  rest.Caller
	cancel  context.CancelFunc
	// position counts the events that it has taken.
	position atomic.Uint64
	// seen is its position at the last inspection, and since when it has been stuck there.
	seen  uint64
	since time.Time
}

// NewHub returns a closed hub. A maxOutstanding of 0 is 1,024.
func NewHub(maxOutstanding int) *Hub {
	return &Hub{
		maxOutstanding: uint64(cmp.Or(maxOutstanding, 1024)), maxBehind: uint64(max(maxOutstanding, 1_000_000)),
		stallAfter: time.Minute,
		readers:    map[*reader]struct{}{}, tail: &batch{ready: make(chan struct{})},
	}
}

// Open admits readers. It belongs at the start of a term.
func (h *Hub) Open() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.open = true
}

// Close ends all streams, so that their readers go to the next leader.
func (h *Hub) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.open = false
	for r := range h.readers {
		r.cancel()
	}
	clear(h.readers)
}

// Stats returns the number of readers, and of those ever cut off for being slow.
func (h *Hub) Stats() (subscribers int, dropped uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.readers), h.dropped
}

// Publish sends committed events, once reads show what they report. It keeps
// the slice and never waits for a reader.
func (h *Hub) Publish(events []news.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.readers) == 0 {
		return
	}
	for part := range slices.Chunk(events, batchEvents) {
		h.append(part, nil)
	}
}

// Refused reports a change that the core turned down, which is in no frame's events.
func (h *Hub) Refused(groupID string, reason error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if at := rest.Now(); len(h.readers) > 0 {
		h.append(nil, func(stream *render.Stream, to *reader) {
			if to.caller.May(permit.Read, groupID) {
				stream.AddRefusal(groupID, to.caller.Conceal(reason.Error()), at)
			}
		})
	}
}

// Review wakes the readers, so that those whose token has been revoked leave.
func (h *Hub) Review() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.append(nil, func(*render.Stream, *reader) {})
}

func (h *Hub) append(events []news.Event, write func(*render.Stream, *reader)) {
	b := h.tail
	h.tail = &batch{start: b.start + uint64(max(1, len(events))), ready: make(chan struct{})}
	b.next, b.events, b.write = h.tail, events, write
	close(b.ready)
	if h.inspection == nil {
		h.inspection = time.AfterFunc(inspectionInterval, h.inspect)
	}
}

// inspect cuts off slow readers. It runs again while any reader is too far behind.
func (h *Hub) inspect() {
	h.mu.Lock()
	defer h.mu.Unlock()
	lagging := false
	for r := range h.readers {
		position := r.position.Load()
		behind := h.tail.start - position
		if behind <= h.maxOutstanding {
			r.since = time.Time{}
			continue
		}
		if position != r.seen || r.since.IsZero() {
			r.seen, r.since = position, time.Now()
		}
		if lagging = true; behind > h.maxBehind || time.Since(r.since) >= h.stallAfter {
			h.dropped++
			h.remove(r)
		}
	}
	if lagging {
		h.inspection.Reset(inspectionInterval)
	} else {
		h.inspection = nil
	}
}

// attach returns the reader's first batch, or nil if the hub is closed.
func (h *Hub) attach(r *reader) *batch {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.open {
		return nil
	}
	head := h.tail
	r.position.Store(head.start)
	h.readers[r] = struct{}{}
	h.announce(r, true)
	return head
}

func (h *Hub) detach(r *reader) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.remove(r)
}

func (h *Hub) remove(r *reader) {
	r.cancel()
	if _, attached := h.readers[r]; attached {
		delete(h.readers, r)
		h.announce(r, false)
	}
}

func (h *Hub) announce(r *reader, attached bool) {
	at := rest.Now()
	h.append(nil, func(stream *render.Stream, to *reader) {
		if to.caller.May(permit.Read, spec.Root) || to.caller.Name == r.caller.Name {
			stream.AddReader(r.address, attached, at)
		}
	})
}
