package mesosclient

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
)

// sendAll sends n numbered calls and returns their results, in the order given.
func sendAll(t *testing.T, sub *Subscription, n int) (results []error) {
	ctx := testContext(t)
	done := func(call Call, err error) {
		if id := call.Message.Kill.TaskID.Value; id != strconv.Itoa(len(results)) {
			t.Errorf("result %d is for call %s", len(results), id)
		}
		results = append(results, err)
	}
	for i := range n {
		must(t, sub.SendFunc(ctx, numbered(i), done))
	}
	if err := sub.Flush(ctx); err != nil {
		wantError(t, err, ErrDisconnected)
	}
	if len(results) != n {
		t.Fatalf("%d calls have %d results", n, len(results))
	}
	return results
}

func TestCallsKeepTheirOrderAndTheirOwnResults(t *testing.T) {
	const n = 5000
	var next atomic.Int64
	client := newClient(t, Config{Window: 64, Master: script{call: func(p *peer) {
		if want := next.Add(1) - 1; p.number() != int(want) {
			t.Errorf("call %d came as number %d", p.number(), want)
		}
		if p.number()%7 == 3 {
			p.reply(http.StatusBadRequest, "bad "+strconv.Itoa(p.number()))
		} else {
			p.reply(http.StatusAccepted, "", "Date: "+strconv.Itoa(p.number()/100))
		}
	}}.start(t)})
	for i, err := range sendAll(t, open(t, client), n) {
		status, _ := errors.AsType[*StatusError](err)
		if i%7 == 3 && (status == nil || status.Body != "bad "+strconv.Itoa(i)) || i%7 != 3 && err != nil {
			t.Fatalf("call %d: %v", i, err)
		}
	}
	stats := client.Stats()
	if stats.CallConnections != 1 || stats.Calls[scheduler.Call_KILL] != n || stats.CallsRejected != (n+3)/7 || stats.CallsPending != 0 {
		t.Errorf("%+v", stats)
	}
}

func TestCallsArePipelinedUpToTheWindow(t *testing.T) {
	for _, window := range []int{1, 8} {
		full, release := make(chan struct{}), make(chan struct{})
		client := newClient(t, Config{Window: window, Master: script{call: func(p *peer) {
			for range window - 1 {
				p.read()
			}
			close(full)
			p.await(release)
			for range window {
				p.reply(http.StatusAccepted, "")
			}
		}}.start(t)})
		sub := open(t, client)
		for i := range window {
			must(t, sub.Send(testContext(t), numbered(i)))
		}
		<-full
		brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		wantError(t, sub.Send(brief, numbered(window)), context.DeadlineExceeded)
		cancel()
		close(release)
		must(t, sub.Flush(testContext(t)))
	}
}

func TestLargeCallsFillTheWindowSooner(t *testing.T) {
	sub := open(t, newClient(t, Config{Window: 8, Master: script{call: (*peer).freeze}.start(t)}))
	must(t, sub.Send(testContext(t), bulky(100*bytesPerUnit)))
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	wantError(t, sub.Send(brief, numbered(1)), context.DeadlineExceeded)
}

func TestCallsThatGatherShareAWrite(t *testing.T) {
	const n = 500
	release := make(chan struct{})
	client := newClient(t, Config{Window: 1 << 20, Master: script{call: func(p *peer) {
		p.await(release)
		p.reply(http.StatusAccepted, "")
	}}.start(t)})
	sub, ctx := open(t, client), testContext(t)
	// The master stops reading after one call, and the next outgrows the socket.
	must(t, sub.Send(ctx, numbered(0)))
	must(t, sub.Send(ctx, bulky(32<<20)))
	for i := range n {
		must(t, sub.Send(ctx, numbered(i)))
	}
	close(release)
	must(t, sub.Flush(ctx))
	if writes := client.Stats().Writes; writes > 3 {
		t.Errorf("%d calls took %d writes", n+2, writes)
	}
}

func TestRepliesAreReadWhileAWriteIsStalled(t *testing.T) {
	sub := open(t, newClient(t, Config{Window: 1 << 20, CallTimeout: time.Hour, Master: script{call: func(p *peer) {
		_, _ = p.in.Peek(1) // the large call is being written
		p.reply(http.StatusAccepted, "")
		p.freeze()
	}}.start(t)}))
	results := make(chan error, 2)
	for _, call := range []Call{numbered(0), bulky(32 << 20)} {
		must(t, sub.SendFunc(testContext(t), call, func(_ Call, err error) { results <- err }))
	}
	must(t, <-results)
	sub.Close()
	wantError(t, <-results, ErrDisconnected, ErrClosed)
}

func TestUnansweredCallTimesOut(t *testing.T) {
	for name, row := range map[string]struct {
		call   Call
		master func(*peer)
	}{
		"no reply":      {numbered(1), (*peer).freeze},
		"stalled write": {bulky(32 << 20), (*peer).freeze},
		"endless reply": {numbered(1), func(p *peer) {
			for p.write("HTTP/1.1 100 Continue\r\n\r\n") {
				time.Sleep(5 * time.Millisecond)
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			sub := open(t, newClient(t, Config{Window: 1 << 20, CallTimeout: 100 * time.Millisecond, Master: script{call: row.master}.start(t)}))
			must(t, sub.Send(testContext(t), numbered(0)))
			wantError(t, sub.Do(testContext(t), row.call), ErrDisconnected, ErrSilentMaster)
		})
	}
}

func TestIdleConnectionOutlivesTheCallTimeout(t *testing.T) {
	client := newClient(t, Config{CallTimeout: time.Second, Master: script{}.start(t)})
	sub := open(t, client)
	must(t, sub.Do(testContext(t), numbered(0)))
	time.Sleep(1200 * time.Millisecond) // the idle time
	must(t, sub.Do(testContext(t), numbered(1)))
	if stats := client.Stats(); stats.CallConnections != 1 {
		t.Errorf("%+v", stats)
	}
}

func TestConnectionClosedWhileIdleIsReopened(t *testing.T) {
	for _, farewell := range []string{"", "HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n"} {
		client := newClient(t, Config{Master: script{call: func(p *peer) {
			p.reply(http.StatusAccepted, "")
			p.write(farewell)
			p.Close()
		}}.start(t)})
		sub := open(t, client)
		for i := range 3 {
			must(t, sub.Do(testContext(t), numbered(i)))
			eventually(t, "the close is noticed", func() bool { return !sub.sink.replaced(nil) })
		}
		if stats := client.Stats(); stats.CallConnections != 3 {
			t.Errorf("%+v", stats)
		}
	}
}

func TestWindowOfOneServesAProxyThatCannotPipeline(t *testing.T) {
	proxy := script{call: func(p *peer) {
		p.reply(http.StatusAccepted, "", "Connection: close")
		p.Close()
	}}
	if err := errors.Join(sendAll(t, open(t, newClient(t, Config{Window: 1, Master: proxy.start(t)})), 50)...); err != nil {
		t.Error(err)
	}
}

func TestConnectionLostWithCallsInFlightEndsTheSubscription(t *testing.T) {
	for name, fail := range map[string]func(*peer){
		"closed":          func(p *peer) { p.reply(http.StatusAccepted, ""); p.Close() },
		"announced close": func(p *peer) { p.reply(http.StatusAccepted, "", "Connection: close") },
		"not HTTP":        func(p *peer) { p.reply(http.StatusAccepted, ""); p.write("garbage\r\n") },
		"huge reply": func(p *peer) {
			p.reply(http.StatusAccepted, "")
			p.reply(http.StatusBadRequest, strings.Repeat("x", 2*maxReplySize))
		},
	} {
		t.Run(name, func(t *testing.T) {
			client := newClient(t, Config{CallTimeout: time.Hour, Master: script{call: func(p *peer) {
				p.read()
				p.read()
				fail(p)
			}}.start(t)})
			sub := open(t, client)
			results := sendAll(t, sub, 3)
			must(t, results[0])
			wantError(t, results[1], ErrDisconnected)
			wantError(t, results[2], ErrDisconnected)
			_, err := sub.Next(testContext(t))
			wantError(t, err, wantEnd(t, sub))
			if stats := client.Stats(); stats.CallsLost != 2 || stats.CallConnections != 1 {
				t.Errorf("%+v", stats)
			}
		})
	}
}

func TestWhichRepliesEndTheSubscription(t *testing.T) {
	for _, row := range []struct {
		code int
		body string
		ends bool
	}{
		{http.StatusTemporaryRedirect, "", true},
		{http.StatusUnauthorized, "", true},
		{http.StatusForbidden, "Framework is not subscribed", true},
		{http.StatusBadRequest, "The stream ID 'a' included in this request didn't match the stream ID currently associated with framework ID b", true},
		{http.StatusBadRequest, "Framework cannot be found", true},
		{http.StatusBadGateway, "", true},
		{http.StatusServiceUnavailable, "No leader elected", true},
		{http.StatusBadRequest, "Failed to validate scheduler::Call: Not a valid UUID", false},
		{http.StatusConflict, "", false},
		{http.StatusInternalServerError, "", false},
	} {
		sub := open(t, newClient(t, Config{Master: script{call: func(p *peer) { p.reply(row.code, row.body) }}.start(t)}))
		err := sub.Do(testContext(t), numbered(1))
		wantStatus(t, err, row.code)
		if errors.Is(err, ErrDisconnected) != row.ends || (sub.Err() != nil) != row.ends {
			t.Errorf("%+v: the call gave %v and the subscription %v", row, err, sub.Err())
		}
	}
}

func TestCallsThatWouldHarmTheMasterAreNotSent(t *testing.T) {
	client := newClient(t, Config{Master: script{}.start(t)})
	sub := open(t, client)
	for name, call := range map[string]Call{
		"no message":      {},
		"no type":         {Message: &scheduler.Call{}},
		"unknown type":    {Message: &scheduler.Call{Type: 99}},
		"type overridden": {Message: calls.Revive(), Extra: []byte{callTypeField << 3, 0}},
		"broken extra":    {Message: calls.Revive(), Extra: []byte{0x1a, 5, 0}},
		"SUBSCRIBE":       subscribeCall(),
	} {
		if err := sub.Do(testContext(t), call); !errors.Is(err, ErrInvalidCall) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	must(t, sub.Do(testContext(t), numbered(1)))
	if stats := client.Stats(); stats.Writes != 1 {
		t.Errorf("%+v", stats)
	}
}

func TestExtraFieldsMergeIntoTheCall(t *testing.T) {
	decline := calls.Decline(mesos.OfferID{Value: "a"}).With(calls.Framework("own"))
	call := Call{Message: decline, Extra: inField(5, inField(1, inField(1, []byte("b"))))}
	want := calls.Decline(mesos.OfferID{Value: "a"}, mesos.OfferID{Value: "b"}).With(calls.Framework("own"))
	decoded, err := call.Decode()
	must(t, err)

	received := make(chan *scheduler.Call, 1)
	sub := open(t, newClient(t, Config{Master: script{call: func(p *peer) { received <- p.call; p.reply(http.StatusOK, "") }}.start(t)}))
	must(t, sub.Do(testContext(t), call))
	if got := <-received; !got.Equal(want) || !decoded.Equal(want) {
		t.Errorf("sent %v, decoded %v, want %v", got, decoded, want)
	}
}

func TestEveryQueuedCallGetsOneResultWhenCloseRacesSenders(t *testing.T) {
	client := newClient(t, Config{Window: 4, Master: script{}.start(t)})
	for round := range 20 {
		sub, ctx := open(t, client), testContext(t)
		var queued, results atomic.Int64
		var senders sync.WaitGroup
		for range 8 {
			senders.Go(func() {
				for sub.SendFunc(ctx, numbered(1), func(Call, error) { results.Add(1) }) == nil {
					queued.Add(1)
				}
			})
		}
		eventually(t, "calls flow", func() bool { return results.Load() > int64(round) })
		sub.Close()
		atClose := results.Load()
		senders.Wait()
		if counts := []int64{atClose, results.Load(), queued.Load()}; slices.Min(counts) != slices.Max(counts) || ctx.Err() != nil {
			t.Fatalf("results at Close, results in the end, calls queued: %v (%v)", counts, ctx.Err())
		}
	}
}
