// Package api serves Marathon's HTTP API under /v2, and Ekiden's own under /ekiden/v1.
//
// Reads come from immutable views and never wait for the core. A write is parsed
// and merged on the request's goroutine against a view, and the core applies it
// only if what it read is unchanged. A standby passes to the leader what only the
// leader can answer. No write is ever repeated unless it certainly had no effect.
package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
)

// Server is the API of one member. Serve it directly: an http.ServeMux in front
// would redirect the doubled slashes that clients send.
type Server struct {
	backend Backend
	config  Config

	routes      []*route
	extra       *http.ServeMux
	credentials [sha256.Size]byte
	// slots holds a value for each counted request in progress. When it is full, requests are refused.
	slots     chan struct{}
	listings  listings
	document  func() *body
	sandboxes recentSandboxes
	levels    levelTimer

	closed context.Context
	close  context.CancelFunc
}

// New returns a server that has no goroutines of its own.
func New(backend Backend, config Config) *Server {
	config.Scheme = cmp.Or(config.Scheme, "http")
	config.LeaderWait = cmp.Or(config.LeaderWait, 2500*time.Millisecond)
	config.Timeout = cmp.Or(config.Timeout, 30*time.Second)
	config.Log = cmp.Or(config.Log, slog.Default())
	config.Events = cmp.Or(config.Events, NewHub(0))
	if config.Peers == nil {
		config.Peers = directTransport()
	}
	if config.Agents == nil {
		config.Agents = directTransport()
	}
	s := &Server{
		backend: backend, config: config, routes: routes(), extra: http.NewServeMux(),
		credentials: sha256.Sum256([]byte(config.Credentials)),
	}
	s.document = sync.OnceValue(func() *body { return jsonBody(s.describe()) })
	s.closed, s.close = context.WithCancel(context.Background())
	if config.MaxConcurrent > 0 {
		s.slots = make(chan struct{}, config.MaxConcurrent)
	}
	for pattern, handler := range config.Routes {
		s.extra.Handle(pattern, handler)
	}
	return s
}

func directTransport() *http.Transport {
	return &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: 30 * time.Second}
}

// Close ends the event streams, which would keep http.Server.Shutdown waiting,
// and closes idle outgoing connections. Other requests are still served.
func (s *Server) Close() {
	s.close()
	for _, transport := range []http.RoundTripper{s.config.Peers, s.config.Agents} {
		(&http.Client{Transport: transport}).CloseIdleConnections()
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, incoming *http.Request) {
	started := time.Now()
	out := &statusWriter{ResponseWriter: w, status: http.StatusOK}
	r := &request{Request: incoming, out: out}
	r.route = s.match(r)
	s.setHeaders(w.Header())
	if s.config.Observe != nil {
		defer func() { s.config.Observe(r.route.name, out.status, time.Since(started)) }()
	}

	if answer := s.guard(r); answer != nil {
		answer.send(r)
		return
	}
	if s.slots != nil && r.route.flags&uncounted == 0 {
		select {
		case s.slots <- struct{}{}:
			defer func() { <-s.slots }()
		default:
			s.failure(r, unavailable("Too many concurrent requests; the limit is %d.", cap(s.slots))).send(r)
			return
		}
	}
	answer, err := s.dispatch(r)
	if err != nil {
		answer = s.failure(r, err)
	}
	answer.send(r)
}

func (s *Server) setHeaders(header http.Header) {
	header.Set("Cache-Control", "no-cache, no-store, must-revalidate")
	header.Set("Pragma", "no-cache")
	header.Set("Expires", "0")
	header.Set("X-Frame-Options", "DENY")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Xss-Protection", "1; mode=block")
	if leader := s.backend.Roster().Leader; leader != "" {
		header.Set(leaderHeader, s.config.Scheme+"://"+leader)
	}
}

func (s *Server) dispatch(r *request) (*response, error) {
	if err := r.readQuery(); err != nil {
		return nil, err
	}
	if r.route.body != nil {
		if err := r.readBody(); err != nil {
			return nil, err
		}
	}
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeout(r.Context(), s.config.Timeout)
	defer cancel()
	if r.route.flags&leaderOnly == 0 {
		if answer, err := r.route.handle(s, r); !errors.Is(err, election.ErrNotLeader) {
			return answer, err
		}
	}
	return s.onLeader(r)
}

// statusWriter remembers the status, for metrics.
type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap is for http.ResponseController.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
