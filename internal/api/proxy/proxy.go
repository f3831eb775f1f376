// Package proxy has the leader answer a request, whichever member it came to. No
// write is ever repeated unless it certainly had no effect.
package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
)

const (
	// DeclinedHeader tells a standby that the member it asked does not lead, and did nothing.
	DeclinedHeader = "Ekiden-Not-Leader"

	leaderPoll = 10 * time.Millisecond
	// deposedGrace is how long an answer is awaited from a member that no longer leads.
	deposedGrace = time.Second
	// streamWaits is how many times LeaderWait an event stream waits, to outlast a
	// dead leader's session. After a 503, Traefik stays away for 5 s or more and
	// misses the next leader's first events.
	streamWaits = 12
)

// Proxy is one member's way to the leader.
type Proxy struct {
	// Member is this process's host:port, and Scheme how members reach each other.
	Member, Scheme string
	// Key proves to the leader that this is a member.
	Key string
	// Peers carries requests to the leader.
	Peers http.RoundTripper
	// LeaderWait is how long a request waits for a leader.
	LeaderWait time.Duration
	// Closed ends the streams that are passed on.
	Closed context.Context
	Log    *slog.Logger
}

// OnLeader has the leader answer, here or by proxy. It tries again for as long
// as the request has certainly had no effect, up to LeaderWait or, for a stream, longer.
func (p *Proxy) OnLeader(r *rest.Request) (*rest.Response, error) {
	proxied := r.Header.Get(rest.ViaHeader) != ""
	giveUp := time.Now().Add(p.LeaderWait)
	isStream := r.Route.Flags&rest.Streamed != 0
	if isStream {
		giveUp = time.Now().Add(streamWaits * p.LeaderWait)
	}
	for {
		answer, err := (*rest.Response)(nil), election.ErrNotLeader
		cluster, leader := r.Backend.Context(), r.Backend.Roster().Leader
		switch {
		case cluster.Leader && cluster.LeaderReady:
			r.Out.Header().Set(rest.LeaderHeader, p.Scheme+"://"+p.Member)
			answer, err = r.Route.Handle(r)
		case cluster.Leader || leader == p.Member:
			// This member is about to lead, or has just ceased to.
		case proxied:
			// Passing it on again could go round in circles.
			giveUp = time.Time{}
		case leader != "":
			answer, err = p.forward(r, leader)
		}
		if !errors.Is(err, election.ErrNotLeader) {
			return answer, err
		}
		if time.Now().After(giveUp) || isStream && p.Closed.Err() != nil || !pause(r.Ctx, leaderPoll) {
			r.Out.Header().Set(DeclinedHeader, "true")
			return nil, rest.Unavailable("No leader is available at the moment.")
		}
	}
}

func pause(ctx context.Context, d time.Duration) (whole bool) {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// forward fails with election.ErrNotLeader if the request may be sent again.
func (p *Proxy) forward(r *rest.Request, leader string) (*rest.Response, error) {
	ctx, stop := p.whileLeading(r, leader)
	disarm := context.AfterFunc(r.Ctx, stop)
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		// net/http looks for a second connection only if it wrote nothing to the first.
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})

	reply, err := p.send(ctx, r, leader)
	disarm()
	if err != nil {
		stop()
		if !connected.Load() || r.Reads() {
			p.Log.Debug("the leader cannot be reached", "member", leader, "err", err)
			return nil, election.ErrNotLeader
		}
		return nil, rest.Refuse(http.StatusBadGateway, "The leader %s did not answer, and may have applied the request: %v", leader, err)
	}
	finish := func() {
		_ = reply.Body.Close()
		stop()
	}
	if reply.Header.Get(DeclinedHeader) != "" {
		_, _ = io.Copy(io.Discard, reply.Body) // keeps the connection
		finish()
		return nil, election.ErrNotLeader
	}
	r.Trail.Relayed = true
	return rest.Delegate(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		defer finish()
		p.relay(ctx, r, reply)
	}))
}

// send passes on only the headers that it knows. An Idempotency-Key, for one,
// would allow net/http to repeat a write.
func (p *Proxy) send(ctx context.Context, r *rest.Request, leader string) (*http.Response, error) {
	target := url.URL{Scheme: p.Scheme, Host: leader, Path: r.URL.Path, RawQuery: r.URL.RawQuery}
	out, err := http.NewRequestWithContext(ctx, r.Method, target.String(), bytes.NewReader(r.Content))
	if err != nil {
		return nil, err
	}
	out.Header.Set("Accept-Encoding", "identity")
	copyHeaders(out.Header, r.Header, "Accept", "Accept-Encoding", "Content-Type")
	out.Header.Set(rest.ViaHeader, "1.1 "+p.Member)
	out.Header.Set(rest.ForwardedHeader, r.ClientAddress())
	r.PassCredentials(out.Header, p.Key)
	return p.Peers.RoundTrip(out)
}

func copyHeaders(to, from http.Header, names ...string) {
	for _, name := range names {
		if values := from.Values(name); values != nil {
			to[name] = values
		}
	}
}

// whileLeading returns a context that ends soon after the roster names another
// leader. A frozen leader closes no connection, and its streams would stay silent.
func (p *Proxy) whileLeading(r *rest.Request, leader string) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer cancel()
		for r.Backend.Roster().Leader == leader {
			if !pause(ctx, deposedGrace/2) {
				return
			}
		}
		pause(ctx, deposedGrace)
	})
	release := func() bool { return false }
	if r.Route.Flags&rest.Streamed != 0 {
		rest.LimitBuffer(ctx)
		release = context.AfterFunc(p.Closed, cancel)
	}
	return ctx, func() {
		release()
		cancel()
		watcher.Wait()
	}
}

// relay flushes whatever the leader has sent at once, since it may be an event.
func (p *Proxy) relay(ctx context.Context, r *rest.Request, reply *http.Response) {
	header := r.Out.Header()
	copyHeaders(header, reply.Header, "Content-Type", "Content-Encoding", "Content-Length", "Retry-After", "Warning",
		"Www-Authenticate", rest.BufferingHeader, rest.DeploymentHeader, rest.LeaderHeader)
	header.Add("Vary", "Accept-Encoding")
	header.Set(rest.ViaHeader, "1.1 "+p.Member)
	if location, err := reply.Location(); err == nil {
		header.Set("Location", r.Absolute(location.Path))
	}
	r.Out.WriteHeader(reply.StatusCode)

	out, done := rest.NewStreamWriter(ctx, r.Out)
	defer done()
	if _, err := out.Write(nil); err == nil {
		// An answer that breaks off is shorter than its Content-Length, which tells the client.
		_, _ = io.Copy(out, reply.Body)
	}
}
