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
}

// Serve answers with the events from now on, until the term or closed ends.
func (h *Hub) Serve(closed context.Context, r *rest.Request) (*rest.Response, error) {
	ctx, cancel := context.WithCancel(r.Context())
	c := &cursor{reader: &reader{address: r.ClientAddress(), cancel: cancel}, types: map[string]bool{}}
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
			_, err = out.Write([]byte(keepAlive))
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
		stream := c.next.render()
		c.next = c.next.next
		c.position.Store(c.next.start)
		if err := cmp.Or(c.write(out, stream), ctx.Err()); err != nil {
			return err
		}
	}
}

func (c *cursor) write(out *bufio.Writer, stream *render.Stream) (err error) {
	if len(c.types) == 0 {
		_, err = out.Write(stream.Text)
		return err
	}
	start := 0
	for _, span := range stream.Spans {
		if c.types[span.Type] {
			_, err = out.Write(stream.Text[start:span.End]) // a bufio.Writer keeps its first error
		}
		start = span.End
	}
	return err
}
