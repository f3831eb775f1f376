// Package api is the HTTP server of one member. It joins Marathon's API (package v2)
// and Ekiden's own (package v1) in one table of routes, from which the OpenAPI
// document is made too.
//
// Every request passes through [Server.ServeHTTP], and reaches the records and the
// core through the methods of its [rest.Request].
//
// Reads come from immutable views and never wait for the core. A write is parsed
// and merged on the request's goroutine against a view, and the core applies it
// only if what it read is unchanged. A standby passes to the leader what only the
// leader can answer.
package api

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/access"
	"github.com/ekiden-mesos/ekiden/internal/api/budget"
	"github.com/ekiden-mesos/ekiden/internal/api/events"
	"github.com/ekiden-mesos/ekiden/internal/api/proxy"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
)

// Server is the API of one member. Serve it directly: an http.ServeMux in front
// would redirect the doubled slashes that clients send.
type Server struct {
	backend rest.Backend
	config  Config

	routes []*rest.Route
	extra  *http.ServeMux
	guard  access.Guard
	gate   access.Gate
	proxy  proxy.Proxy
	// setAside is for the uncounted routes, and memory for all others.
	memory, setAside *budget.Budget
	// inProgress holds a value for each counted request. When it is full, requests are refused.
	inProgress   chan struct{}
	closeStreams context.CancelFunc
	// lastUnknown is when an entry for an unknown caller was last stored.
	lastUnknown atomic.Pointer[time.Time]
}

// New returns a server that has no goroutines of its own.
func New(backend rest.Backend, config Config) *Server {
	config.Scheme = cmp.Or(config.Scheme, "http")
	config.LeaderWait = cmp.Or(config.LeaderWait, 2500*time.Millisecond)
	config.Timeout = cmp.Or(config.Timeout, 30*time.Second)
	config.MemoryBytes, config.MemoryWait = cmp.Or(config.MemoryBytes, 256<<20), cmp.Or(config.MemoryWait, 10*time.Second)
	config.Log = cmp.Or(config.Log, slog.Default())
	config.Events = cmp.Or(config.Events, events.NewHub(0))
	if config.Peers == nil {
		config.Peers = directTransport()
	}
	if config.Agents == nil {
		config.Agents = directTransport()
	}
	closed, closeStreams := context.WithCancel(context.Background())
	s := &Server{
		backend: backend, config: config, extra: http.NewServeMux(), closeStreams: closeStreams,
		memory: budget.New(config.MemoryBytes, config.MemoryWait), setAside: budget.New(config.MemoryBytes/4, config.MemoryWait),
		guard: access.Guard{Member: config.Member, Passwords: config.Passwords, AllowOrigins: config.AllowOrigins, AllowHosts: config.AllowHosts, Timeout: config.Timeout},
		gate:  access.Gate{MesosRole: config.Spec.MesosRole, EnforceNewGroups: config.EnforceNewGroups, Defaults: config.Defaults},
		proxy: proxy.Proxy{Member: config.Member, Key: config.MemberKey, Scheme: config.Scheme, Peers: config.Peers, LeaderWait: config.LeaderWait, Closed: closed, Log: config.Log},
	}
	s.routes = s.table(closed)
	if config.MaxConcurrent > 0 {
		s.inProgress = make(chan struct{}, config.MaxConcurrent)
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
	s.closeStreams()
	for _, transport := range []http.RoundTripper{s.config.Peers, s.config.Agents} {
		(&http.Client{Transport: transport}).CloseIdleConnections()
	}
}
