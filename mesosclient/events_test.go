package mesosclient

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient/recordio"
	"github.com/ekiden-mesos/ekiden/streams"
)

func messageEvent(size int) scheduler.Event {
	return scheduler.Event{Type: scheduler.Event_MESSAGE, Message: &scheduler.Event_Message{Data: make([]byte, size)}}
}

func TestLargeAndUnknownEventsArrive(t *testing.T) {
	client := newClient(t, Config{Master: script{subscribe: func(p *peer) {
		p.subscribed(15)
		p.event(messageEvent(5 << 20))
		p.event(scheduler.Event{Type: 99})
	}}.start(t)})
	sub := open(t, client)
	large, err := sub.Next(testContext(t))
	must(t, err)
	unknown, err := sub.Next(testContext(t))
	must(t, err)
	counts := client.Stats().Events
	if len(large.Message.Data) != 5<<20 || unknown.Type != 99 || counts[scheduler.Event_MESSAGE] != 1 || counts[scheduler.Event_UNKNOWN] != 1 {
		t.Errorf("got %d bytes, then %v; counted %v", len(large.Message.Data), unknown, counts)
	}
}

func TestBrokenStreamEndsTheSubscription(t *testing.T) {
	for name, row := range map[string]struct {
		breakIt func(*peer)
		want    string
	}{
		"closed":         {func(p *peer) { p.Close() }, "closed the connection"},
		"final chunk":    {func(p *peer) { p.chunk(nil) }, "closed the connection"},
		"cut record":     {func(p *peer) { p.chunk([]byte("10\nabc")); p.Close() }, "closed the connection"},
		"bad chunk":      {func(p *peer) { p.write("zz\r\n") }, "chunk"},
		"bad length":     {func(p *peer) { p.chunk([]byte("1x\n")) }, "malformed length"},
		"over the limit": {func(p *peer) { p.chunk([]byte("1001\n")) }, "the limit is 1000 bytes"},
		"bad protobuf":   {func(p *peer) { p.chunk(recordio.Append(nil, overflowingEvent)) }, "corrupt event at byte"},
		"ERROR":          {func(p *peer) { p.refuse("Framework failed over") }, "Framework failed over"},
	} {
		t.Run(name, func(t *testing.T) {
			master := script{subscribe: func(p *peer) { p.subscribed(15); row.breakIt(p) }}.start(t)
			sub := open(t, newClient(t, Config{Master: master, MaxEventSize: 1000}))
			_, err := sub.Next(testContext(t))
			wantError(t, err, ErrDisconnected)
			if !strings.Contains(err.Error(), row.want) || errors.Is(err, io.EOF) {
				t.Errorf("got %v, want %q", err, row.want)
			}
			wantError(t, sub.Send(testContext(t), numbered(1)), ErrDisconnected)
		})
	}
}

func TestWatchdogEndsASilentStream(t *testing.T) {
	sub := open(t, newClient(t, Config{Master: script{subscribe: func(p *peer) { p.subscribed(0.01) }}.start(t)}))
	_, err := sub.Next(testContext(t))
	wantError(t, err, ErrDisconnected, ErrSilentMaster)
}

func TestWatchdogDoesNotCountASlowConsumer(t *testing.T) {
	const allowed = 750 * time.Millisecond
	begun, sent := make(chan struct{}), make(chan struct{})
	master := script{subscribe: func(p *peer) {
		p.subscribed(allowed.Seconds())
		p.await(begun)
		p.event(scheduler.Event{Type: scheduler.Event_HEARTBEAT})
		close(sent)
	}}.start(t)
	sub := open(t, newClient(t, Config{Master: master, MissedHeartbeats: 1}))
	close(begun)
	<-sent
	time.Sleep(allowed * 3 / 2) // the consumer's stall
	_, err := sub.Next(testContext(t))
	must(t, err)
}

func TestNextEndsWithItsContextOrClose(t *testing.T) {
	client := newClient(t, Config{Master: script{subscribe: func(p *peer) { p.subscribed(3600) }}.start(t)})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := open(t, client).Next(ctx)
	wantError(t, err, ErrDisconnected, context.DeadlineExceeded)

	sub := open(t, client)
	time.AfterFunc(20*time.Millisecond, sub.Close)
	_, err = sub.Next(testContext(t))
	wantError(t, err, ErrDisconnected, ErrClosed)
}

func TestStalledSinkStopsReading(t *testing.T) {
	const window, events = 4, 2000
	var written atomic.Int32
	blocked := make(chan struct{})
	client := newClient(t, Config{Window: window, CallTimeout: time.Hour, Master: script{
		subscribe: func(p *peer) {
			defer close(blocked)
			p.subscribed(15)
			for written.Load() < events && p.SetWriteDeadline(time.Now().Add(300*time.Millisecond)) == nil && p.event(messageEvent(256<<10)) {
				written.Add(1)
			}
		},
		call: (*peer).freeze,
	}.start(t)})
	sub := open(t, client)
	result := make(chan error)
	go func() {
		answers := streams.Map(streams.From(sub.Next), func(*scheduler.Event) Call { return numbered(1) })
		result <- answers.Run(sub.Context(), sub.Send)
	}()
	<-blocked
	read := client.Stats().Events[scheduler.Event_MESSAGE]
	sub.Close()
	wantError(t, <-result, ErrClosed)
	if written.Load() == events || read > window+4 {
		t.Errorf("the master wrote %d events and the client read %d", written.Load(), read)
	}
}
