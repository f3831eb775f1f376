package events

import (
	"bufio"
	"context"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func TestWhoCountsAsSlow(t *testing.T) {
	for _, row := range []struct {
		name string
		// It takes a batch every so many seconds.
		published, every int
		cut              bool
	}{
		{"stalled but within the limit", 1000, 1000, false},
		{"stalled beyond the limit", 1100, 1000, true},
		{"far behind but moving", 50_000, 1, false},
		{"far behind and moving in fits", 50_000, 45, false},
		{"moving but too far behind", 1_100_000, 1, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			hub := NewHub(0)
			hub.Open()
			defer hub.Close()
			ctx, cancel := context.WithCancel(t.Context())
			r := &reader{cancel: cancel}
			hub.attach(r)
			for events := updates(100); row.published > 0; row.published -= 100 {
				hub.Publish(events)
			}
			for second := 1; second < 180; second++ {
				if time.Sleep(time.Second); second%row.every == 0 {
					r.position.Add(batchEvents)
				}
			}
			if got, want := ctx.Err() != nil, row.cut; got != want {
				t.Errorf("%s: %v, want %v", row.name+": cut off", got, want)
			}
		})
	}
}

func TestABacklogKeepsNoText(t *testing.T) {
	hub := NewHub(0)
	hub.Open()
	defer hub.Close()
	backlog := hub.attach(&reader{cancel: func() {}}).next
	hub.Publish(updates(10))
	text := string(backlog.render().Text)
	runtime.GC()
	if got, want := backlog.rendered.Value() != nil, false; got != want {
		t.Errorf("text is kept: %v, want %v", got, want)
	}
	if got, want := string(backlog.render().Text), text; got != want {
		t.Errorf("for a later reader: %v, want %v", got, want)
	}
}

func TestPublishingToNobodyIsFree(t *testing.T) {
	hub, events := NewHub(0), updates(1000)
	hub.Open()
	if got, want := testing.AllocsPerRun(10, func() { hub.Publish(events) }), 0.0; got != want {
		t.Errorf("allocations: %v, want %v", got, want)
	}
}

func updates(n int) []news.Event {
	instance := &state.Instance{ID: "a.instance-1", RunID: "/a", Version: 1, Tasks: []state.Task{{ID: strings.Repeat("t", 60)}}}
	return slices.Repeat([]news.Event{{Kind: news.TaskChanged, At: 1, Instance: instance}}, n)
}

func TestAStalledReaderIsCutOffAndTheOthersStay(t *testing.T) {
	const events = 100_000
	hub := NewHub(0)
	hub.stallAfter = time.Hour
	hub.Open()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, incoming *http.Request) {
		r := &rest.Request{Request: incoming, Out: w, Query: incoming.URL.Query()}
		r.Caller.Grants = permit.Everything()
		if answer, err := hub.Serve(t.Context(), r); err == nil {
			answer.Send(r)
		}
	}))
	defer server.Close()
	defer hub.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	listen := func(query string) *bufio.Scanner {
		call, _ := http.NewRequestWithContext(ctx, http.MethodGet, server.URL+query, nil)
		got, err := server.Client().Do(call)
		if err != nil {
			t.Fatal(err)
		}
		return bufio.NewScanner(got.Body)
	}
	// read returns how many events of a type came, up to the most or the end of the stream.
	read := func(lines *bufio.Scanner, eventType string, most int) (n int) {
		for n < most && lines.Scan() {
			if lines.Text() == "event: "+eventType {
				n++
			}
		}
		return n
	}
	stalled, prompt, witness := listen(""), listen(""), listen("?event_type=event_stream_detached")
	hub.Publish(updates(events))
	if n := read(prompt, "status_update_event", events); n != events {
		t.Fatalf("the prompt reader got %d events", n)
	}

	// Only once the others have caught up can a short limit catch nobody but the reader that has stalled.
	caughtUp := func() (n int) {
		hub.mu.Lock()
		defer hub.mu.Unlock()
		for r := range hub.readers {
			if r.position.Load() == hub.tail.start {
				n++
			}
		}
		return n
	}
	for caughtUp() < 2 && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	hub.mu.Lock()
	hub.stallAfter = 10 * time.Millisecond
	hub.inspection.Reset(0)
	hub.mu.Unlock()
	if read(witness, "event_stream_detached", 1) != 1 {
		t.Error("nobody was told that a reader was cut off")
	}
	if read(stalled, "status_update_event", events) == events || ctx.Err() != nil {
		t.Error("the stalled reader's stream stayed open")
	}
	if readers, dropped := hub.Stats(); readers != 2 || dropped != 1 {
		t.Errorf("%d readers are left and %d were dropped, want 2 and 1", readers, dropped)
	}
}
