package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api/budget"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
)

// ServeHTTP is the one way in. Every request is routed, checked by the guard,
// counted, read, answered here or by the leader, and audited, in this order.
func (s *Server) ServeHTTP(w http.ResponseWriter, incoming *http.Request) {
	started := time.Now()
	out := &statusWriter{ResponseWriter: w, status: http.StatusOK}
	r := &rest.Request{Request: incoming, Out: out, Backend: s.backend, Gate: &s.gate}
	r.Route = s.match(r)
	r.Memory = s.budgetOf(r.Route).Open(r.Context())
	defer r.Memory.Close()
	s.setHeaders(w.Header())
	if s.config.Observe != nil {
		defer func() { s.config.Observe(r.Route.Name, out.status, time.Since(started)) }()
	}

	badQuery := r.ReadQuery()
	answer, err := s.guard.Check(r)
	if answer == nil && err == nil {
		err = badQuery
	}
	if answer == nil && err == nil {
		var leave func()
		if leave, err = s.admit(r); err == nil {
			defer leave() // after the answer, which holds memory until it is sent
			answer, err = s.dispatch(r)
		}
	}
	if err != nil {
		r.Content = nil
		r.Memory.Close()
		answer = s.failure(r, err)
	}
	s.audit(r, err)
	answer.Send(r)
}

func (s *Server) budgetOf(route *rest.Route) *budget.Budget {
	if route.Flags&rest.Uncounted != 0 {
		return s.setAside
	}
	return s.memory
}

// admit counts a request against MaxConcurrent until leave is called.
func (s *Server) admit(r *rest.Request) (leave func(), _ error) {
	if s.inProgress == nil || r.Route.Flags&rest.Uncounted != 0 {
		return func() {}, nil
	}
	select {
	case s.inProgress <- struct{}{}:
		return func() { <-s.inProgress }, nil
	default:
		return nil, rest.Unavailable("Too many concurrent requests; the limit is %d.", cap(s.inProgress))
	}
}

func (s *Server) dispatch(r *rest.Request) (*rest.Response, error) {
	if r.Route.Body != nil {
		if err := r.ReadBody(); err != nil {
			return nil, err
		}
	}
	var cancel context.CancelFunc
	r.Ctx, cancel = context.WithTimeout(r.Context(), s.config.Timeout)
	defer cancel()
	for {
		answer, err := s.handle(r)
		if r.Content = nil; err == nil {
			err = answer.Admit(r)
		}
		if !errors.Is(err, budget.ErrRepeat) {
			return answer, err
		}
		if err := r.Memory.AwaitTurn(); err != nil {
			return nil, err
		}
	}
}

func (s *Server) handle(r *rest.Request) (*rest.Response, error) {
	if r.Route.Flags&rest.LeaderOnly == 0 {
		if answer, err := r.Route.Handle(r); !errors.Is(err, election.ErrNotLeader) {
			return answer, err
		}
	}
	return s.proxy.OnLeader(r)
}

func (s *Server) setHeaders(header http.Header) {
	header.Set("Cache-Control", "no-cache, no-store, must-revalidate")
	header.Set("Pragma", "no-cache")
	header.Set("Expires", "0")
	header.Set("X-Frame-Options", "DENY")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Xss-Protection", "1; mode=block")
	if leader := s.backend.Roster().Leader; leader != "" {
		header.Set(rest.LeaderHeader, s.config.Scheme+"://"+leader)
	}
}

func (s *Server) failure(r *rest.Request, err error) *rest.Response {
	status, answer := rest.Classify(err)
	switch status {
	case http.StatusUnauthorized:
		r.Out.Header().Set("WWW-Authenticate", challenge(r))
	case http.StatusServiceUnavailable:
		r.Out.Header().Set("Retry-After", "1")
	case http.StatusInternalServerError:
		s.config.Log.Error("request failed", "route", r.Route.Name, "err", err)
	}
	return &rest.Response{Status: status, Body: rest.JSONBody(answer)}
}

// challenge keeps a browser from putting its own dialog in front of a page that has a form for signing in.
func challenge(r *rest.Request) string {
	if r.Header.Get("X-Requested-With") == "ekiden-ui" {
		return `Bearer realm="Ekiden"`
	}
	return `Basic realm="Ekiden", charset="UTF-8"`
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
