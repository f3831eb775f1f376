package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
)

const (
	viaHeader       = "X-Marathon-Via"
	forwardedHeader = "X-Forwarded-For"
	// declinedHeader tells a standby that the member it asked does not lead, and did nothing.
	declinedHeader = "Ekiden-Not-Leader"

	leaderPoll = 10 * time.Millisecond
	// deposedGrace is how long an answer is awaited from a member that no longer leads.
	deposedGrace = time.Second
	// streamWaits is how many times LeaderWait an event stream waits, to outlast a
	// dead leader's session. After a 503, Traefik stays away for 5 s or more and
	// misses the next leader's first events.
	streamWaits = 12
)

// onLeader has the leader answer, here or by proxy. It tries again for as long
// as the request has certainly had no effect, up to LeaderWait or, for a stream, longer.
func (s *Server) onLeader(r *request) (*response, error) {
	proxied := r.Header.Get(viaHeader) != ""
	giveUp := time.Now().Add(s.config.LeaderWait)
	isStream := r.route.flags&endless != 0
	if isStream {
		giveUp = time.Now().Add(streamWaits * s.config.LeaderWait)
	}
	for {
		answer, err := (*response)(nil), election.ErrNotLeader
		cluster, leader := s.backend.Context(), s.backend.Roster().Leader
		switch {
		case cluster.Leader && cluster.LeaderReady:
			r.out.Header().Set(leaderHeader, s.config.Scheme+"://"+s.config.Member)
			answer, err = r.route.handle(s, r)
		case cluster.Leader || leader == s.config.Member:
			// This member is about to lead, or has just ceased to.
		case proxied:
			// Passing it on again could go round in circles.
			giveUp = time.Time{}
		case leader != "":
			answer, err = s.forward(r, leader)
		}
		if !errors.Is(err, election.ErrNotLeader) {
			return answer, err
		}
		if time.Now().After(giveUp) || isStream && s.closed.Err() != nil || !pause(r.ctx, leaderPoll) {
			r.out.Header().Set(declinedHeader, "true")
			return nil, unavailable("No leader is available at the moment.")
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
func (s *Server) forward(r *request, leader string) (*response, error) {
	ctx, stop := s.whileLeading(r, leader)
	disarm := context.AfterFunc(r.ctx, stop)
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		// net/http looks for a second connection only if it wrote nothing to the first.
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})

	reply, err := s.send(ctx, r, leader)
	disarm()
	if err != nil {
		stop()
		if !connected.Load() || r.Method == http.MethodGet || r.Method == http.MethodHead {
			s.config.Log.Debug("the leader cannot be reached", "member", leader, "err", err)
			return nil, election.ErrNotLeader
		}
		return nil, refuse(http.StatusBadGateway, "The leader %s did not answer, and may have applied the request: %v", leader, err)
	}
	finish := func() {
		_ = reply.Body.Close()
		stop()
	}
	if reply.Header.Get(declinedHeader) != "" {
		_, _ = io.Copy(io.Discard, reply.Body) // keeps the connection
		finish()
		return nil, election.ErrNotLeader
	}
	return delegate(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		defer finish()
		s.relay(ctx, r, reply)
	}))
}

// send passes on only the headers that it knows. An Idempotency-Key, for one,
// would allow net/http to repeat a write.
func (s *Server) send(ctx context.Context, r *request, leader string) (*http.Response, error) {
	target := url.URL{Scheme: s.config.Scheme, Host: leader, Path: r.path, RawQuery: r.URL.RawQuery}
	out, err := http.NewRequestWithContext(ctx, r.Method, target.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	out.Header.Set("Accept-Encoding", "identity")
	copyHeaders(out.Header, r.Header, "Accept", "Accept-Encoding", "Authorization", "Content-Type")
	out.Header.Set(viaHeader, "1.1 "+s.config.Member)
	out.Header.Set(forwardedHeader, r.clientAddress())
	return s.config.Peers.RoundTrip(out)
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
func (s *Server) whileLeading(r *request, leader string) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer cancel()
		for s.backend.Roster().Leader == leader {
			if !pause(ctx, deposedGrace/2) {
				return
			}
		}
		pause(ctx, deposedGrace)
	})
	release := func() bool { return false }
	if r.route.flags&endless != 0 {
		limitBuffer(ctx)
		release = context.AfterFunc(s.closed, cancel)
	}
	return ctx, func() {
		release()
		cancel()
		watcher.Wait()
	}
}

// relay flushes whatever the leader has sent at once, since it may be an event.
func (s *Server) relay(ctx context.Context, r *request, reply *http.Response) {
	header := r.out.Header()
	copyHeaders(header, reply.Header, "Content-Type", "Content-Encoding", "Content-Length", "Retry-After", "Warning",
		"Www-Authenticate", bufferingHeader, deploymentHeader, leaderHeader)
	header.Add("Vary", "Accept-Encoding")
	header.Set(viaHeader, "1.1 "+s.config.Member)
	if location, err := reply.Location(); err == nil {
		header.Set("Location", r.absolute(location.Path))
	}
	r.out.WriteHeader(reply.StatusCode)

	out, done := newPushWriter(ctx, r.out)
	defer done()
	if _, err := out.Write(nil); err == nil {
		// An answer that breaks off is shorter than its Content-Length, which tells the client.
		_, _ = io.Copy(out, reply.Body)
	}
}
