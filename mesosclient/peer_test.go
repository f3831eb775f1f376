package mesosclient

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
	"go.uber.org/goleak"

	"github.com/ekiden-mesos/ekiden/mesosclient/recordio"
)

// patience bounds every wait for something that should happen.
const patience = time.Minute

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A script is a master whose every byte a test chooses. By default it accepts
// subscriptions and calls.
type script struct {
	subscribe func(*peer)
	call      func(*peer)
	tls       *tls.Config
}

// A peer is the master's end of one connection, and the request it read last.
type peer struct {
	net.Conn
	in      *bufio.Reader
	request *http.Request
	call    *scheduler.Call
	stop    <-chan struct{} // closed when the test ends
}

// start serves the script on loopback until the test ends, and returns its address.
func (s script) start(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	if s.subscribe == nil {
		s.subscribe = func(p *peer) { p.subscribed(15) }
	}
	if s.call == nil {
		s.call = func(p *peer) { p.reply(http.StatusAccepted, "") }
	}
	var serving sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { s.serve(t.Context(), conn) })
		}
	})
	return listener.Addr().String()
}

func (s script) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	p := &peer{Conn: conn, stop: ctx.Done()}
	if s.tls != nil {
		p.Conn = tls.Server(conn, s.tls)
	}
	for p.in = bufio.NewReader(p.Conn); p.read(); {
		if p.call.Type == scheduler.Call_SUBSCRIBE {
			s.subscribe(p)
		} else {
			s.call(p)
		}
	}
}

// read reads the next request, and reports whether there was one.
func (p *peer) read() bool {
	request, err := http.ReadRequest(p.in)
	if err != nil {
		return false
	}
	body, err := io.ReadAll(request.Body)
	p.request, p.call = request, new(scheduler.Call)
	return err == nil && p.call.Unmarshal(body) == nil
}

func (p *peer) write(text string) bool {
	_, err := io.WriteString(p, text)
	return err == nil
}

func (p *peer) reply(code int, body string, headers ...string) {
	head := fmt.Sprintf("HTTP/1.1 %d %s\r\nContent-Length: %d\r\n", code, http.StatusText(code), len(body))
	for _, header := range headers {
		head += header + "\r\n"
	}
	p.write(head + "\r\n" + body)
}

func (p *peer) redirect(location string) {
	p.reply(http.StatusTemporaryRedirect, "", "Location: "+location)
}

func (p *peer) openStream() {
	p.write("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nMesos-Stream-Id: stream-1\r\n\r\n")
}

func (p *peer) chunk(data []byte) bool { return p.write(fmt.Sprintf("%x\r\n%s\r\n", len(data), data)) }

func (p *peer) event(event scheduler.Event) bool {
	record, _ := event.Marshal()
	return p.chunk(recordio.Append(nil, record))
}

func (p *peer) subscribed(heartbeatSeconds float64) {
	p.openStream()
	p.event(scheduler.Event{Type: scheduler.Event_SUBSCRIBED, Subscribed: &scheduler.Event_Subscribed{
		FrameworkID:              &mesos.FrameworkID{Value: "framework-1"},
		HeartbeatIntervalSeconds: &heartbeatSeconds,
	}})
}

func (p *peer) refuse(message string) {
	p.event(scheduler.Event{Type: scheduler.Event_ERROR, Error: &scheduler.Event_Error{Message: message}})
}

// await waits for signal or the end of the test.
func (p *peer) await(signal <-chan struct{}) {
	select {
	case <-signal:
	case <-p.stop:
	}
}

// freeze stops reading and writing but leaves the connection open.
func (p *peer) freeze() { <-p.stop }

// number returns the number of a call made by numbered.
func (p *peer) number() int {
	n, _ := strconv.Atoi(p.call.GetKill().TaskID.Value)
	return n
}

func numbered(n int) Call { return Call{Message: calls.Kill(strconv.Itoa(n), "")} }

func bulky(size int) Call {
	return Call{Message: calls.Message("agent", "executor", make([]byte, size))}
}

func subscribeCall() Call { return Call{Message: calls.Subscribe(&mesos.FrameworkInfo{Name: "test"})} }

// deadAddress returns the address of a master that drops every connection.
func deadAddress(t testing.TB) string {
	return script{subscribe: func(p *peer) { p.Close() }}.start(t)
}

func newClient(t testing.TB, config Config) *Client {
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	client, err := New(config)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

func testContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// open subscribes, and reads the SUBSCRIBED event.
func open(t testing.TB, client *Client) *Subscription {
	t.Helper()
	ctx := testContext(t)
	sub, err := client.Subscribe(ctx, subscribeCall())
	must(t, err)
	t.Cleanup(sub.Close)
	event, err := sub.Next(ctx)
	must(t, err)
	if event.Type != scheduler.Event_SUBSCRIBED {
		t.Fatalf("the first event is %v", event)
	}
	return sub
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Fatalf("got error %v, want %v", err, target)
		}
	}
}

func wantStatus(t testing.TB, err error, code int) {
	t.Helper()
	if status, ok := errors.AsType[*StatusError](err); !ok || status.Code != code {
		t.Fatalf("got error %v, want status %d", err, code)
	}
}

// wantEnd waits for sub to end, before the test's own deadline does it, and returns why.
func wantEnd(t testing.TB, sub *Subscription) error {
	t.Helper()
	<-sub.Context().Done()
	if errors.Is(context.Cause(sub.Context()), ErrDisconnected) {
		return sub.Err()
	}
	t.Fatal("the subscription did not end")
	return nil
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
