package events

import (
	"bufio"
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// keepAlive has no blank line, which some clients would take for an empty event.
	// marathon-lb hangs up on a stream of less than a byte a second.
	keepAlive         = ": keep-alive, no event\r\n"
	keepAliveInterval = 10 * time.Second
)

// cursor is a reader's side of the list. Nothing else refers to the
// batches that it has passed.
type cursor struct {
	*reader
	next *batch
	// types is empty if every event is wanted.
	types map[string]bool
	// latest returns the records, which show all that the events so far report.
	latest func() *state.View
}

// Serve answers with the events from now on, until the term or closed ends.
func (h *Hub) Serve(closed context.Context, r *rest.Request) (*rest.Response, error) {
	ctx, cancel := context.WithCancel(r.Context())
	c := &cursor{reader: &reader{address: r.ClientAddress(), caller: r.Caller, cancel: cancel}, types: map[string]bool{}}
	c.latest = func() *state.View { return r.Backend.Latest() }
	for _, eventType := range r.Query["event_type"] {
		c.types[eventType] = true
	}
	if c.next = h.attach(c.reader); c.next == nil {
		cancel()
		return nil, election.ErrNotLeader
	}
	return rest.Delegate(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		defer h.detach(c.reader)
		defer context.AfterFunc(closed, cancel)()
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set(rest.BufferingHeader, "no")
		rest.LimitBuffer(ctx)
		out, done := rest.NewStreamWriter(ctx, w)
		defer done()
		c.stream(ctx, out)
	}))
}

func (c *cursor) stream(ctx context.Context, out *rest.StreamWriter) {
	ticker := time.NewTicker(keepAliveInterval)
	defer ticker.Stop()
	_, err := out.Write([]byte(keepAlive))
	for err == nil {
		select {
		case <-c.next.ready:
			err = c.catchUp(ctx, out)
		case <-ticker.C:
			if err = c.checkToken(); err == nil {
				_, err = out.Write([]byte(keepAlive))
			}
		case <-ctx.Done():
			return
		}
	}
}

func (c *cursor) catchUp(ctx context.Context, w *rest.StreamWriter) error {
	out, release := rest.Buffered(w)
	defer release()
	for {
		select {
		case <-c.next.ready:
		default:
			return out.Flush()
		}
		b := c.next
		c.next = b.next
		c.position.Store(c.next.start)
		if err := c.checkToken(); err != nil {
			return cmp.Or(out.Flush(), err)
		}
		if err := cmp.Or(c.deliver(out, b), ctx.Err()); err != nil {
			return err
		}
	}
}

func (c *cursor) checkToken() error {
	if c.caller.Token != nil && c.caller.Revoked(c.latest()) {
		return rest.ErrRevoked
	}
	return nil
}

// deliver shares the batch's text with the other readers, for each event that this one is shown whole.
func (c *cursor) deliver(out *bufio.Writer, b *batch) (err error) {
	if b.write != nil {
		var own render.Stream
		b.write(&own, c.reader)
		return c.write(out, &own, 0, len(own.Spans))
	}
	if c.caller.May(permit.Deploy, spec.Root) {
		shared := b.render()
		return c.write(out, &shared.Stream, 0, len(shared.Spans))
	}
	view := c.latest().Narrow(c.caller.Grants)
	var shared *rendering
	for i := 0; i < len(b.events) && err == nil; i++ {
		switch event := shown(view, &b.events[i]); event {
		case nil:
		case &b.events[i]:
			if shared == nil {
				shared = b.render()
			}
			from := 0
			if i > 0 {
				from = shared.ends[i-1]
			}
			err = c.write(out, &shared.Stream, from, shared.ends[i])
		default:
			var own render.Stream
			own.Add(event)
			err = c.write(out, &own, 0, len(own.Spans))
		}
	}
	return err
}

// write sends the wanted ones among the spans from one index up to, and without, another.
func (c *cursor) write(out *bufio.Writer, stream *render.Stream, from, to int) (err error) {
	if from == to {
		return nil
	}
	start := 0
	if from > 0 {
		start = stream.Spans[from-1].End
	}
	if len(c.types) == 0 {
		_, err = out.Write(stream.Text[start:stream.Spans[to-1].End])
		return err
	}
	for _, span := range stream.Spans[from:to] {
		if c.types[span.Type] {
			_, err = out.Write(stream.Text[start:span.End]) // a bufio.Writer keeps its first error
		}
		start = span.End
	}
	return err
}
