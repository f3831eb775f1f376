package api

import (
	"bufio"
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
)

const (
	// keepAlive has no blank line, which some clients would take for an empty event.
	// marathon-lb hangs up on a stream of less than a byte a second.
	keepAlive         = ": keep-alive, no event\n"
	keepAliveInterval = 10 * time.Second
	bufferingHeader   = "X-Accel-Buffering"
)

// subscription is a reader's side of the list. Nothing else refers to the
// batches that it has passed.
type subscription struct {
	*reader
	next *batch
	// types is empty if every event is wanted.
	types map[string]bool
}

func (s *Server) events(r *request) (*response, error) {
	ctx, cancel := context.WithCancel(r.Context())
	sub := &subscription{reader: &reader{address: r.clientAddress(), cancel: cancel}, types: map[string]bool{}}
	for _, eventType := range r.query["event_type"] {
		sub.types[eventType] = true
	}
	if sub.next = s.config.Events.attach(sub.reader); sub.next == nil {
		cancel()
		return nil, election.ErrNotLeader
	}
	return delegate(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		defer s.config.Events.detach(sub.reader)
		defer context.AfterFunc(s.closed, cancel)()
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set(bufferingHeader, "no")
		limitBuffer(ctx)
		out, done := newPushWriter(ctx, w)
		defer done()
		sub.stream(ctx, out)
	}))
}

func (sub *subscription) stream(ctx context.Context, out *pushWriter) {
	ticker := time.NewTicker(keepAliveInterval)
	defer ticker.Stop()
	_, err := out.Write([]byte(keepAlive))
	for err == nil {
		select {
		case <-sub.next.ready:
			err = sub.catchUp(out)
		case <-ticker.C:
			_, err = out.Write([]byte(keepAlive))
		case <-ctx.Done():
			return
		}
	}
}

func (sub *subscription) catchUp(w *pushWriter) error {
	out, release := buffered(w)
	defer release()
	for {
		select {
		case <-sub.next.ready:
		default:
			return out.Flush()
		}
		stream := sub.next.render()
		sub.next = sub.next.next
		sub.position.Store(sub.next.start)
		if err := cmp.Or(sub.write(out, stream), w.ctx.Err()); err != nil {
			return err
		}
	}
}

func (sub *subscription) write(out *bufio.Writer, stream *render.Stream) (err error) {
	if len(sub.types) == 0 {
		_, err = out.Write(stream.Text)
		return err
	}
	start := 0
	for _, span := range stream.Spans {
		if sub.types[span.Type] {
			_, err = out.Write(stream.Text[start:span.End]) // a bufio.Writer keeps its first error
		}
		start = span.End
	}
	return err
}
