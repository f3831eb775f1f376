// Package dns tells clients where the instances of an app or pod are, under the names that Mesos-DNS gives them.
//
// It answers from the last view that it was given, and asks neither the store nor the
// leader. It is authoritative for its two zones, and refuses every other name.
package dns

import (
	"context"
	"errors"
	"iter"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// maxConnections keeps clients over TCP from using up the member's file descriptors.
const maxConnections = 256

// Config says what the names end in, and how long an answer may be kept.
type Config struct {
	Framework, Domain string
	TTL               time.Duration
	// Resolve finds the addresses of an agent whose host name is not one. It is the machine's resolver if nil.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
}

// Server answers queries. It is safe for concurrent use.
type Server struct {
	ttl uint32
	// zone has the addresses at which tasks are reached, and agentZone those of their agents.
	zone, agentZone string
	hosts           *hosts
	view            atomic.Pointer[state.View]
	directory       directory
}

// New returns a server that answers SERVFAIL until it has a view.
func New(config Config) (*Server, error) {
	framework, domain := labels(config.Framework), labels(config.Domain)
	if framework == "" || domain == "" {
		return nil, errors.New("the framework's name and the domain each need a letter or a digit")
	}
	s := &Server{
		ttl: uint32(config.TTL / time.Second), hosts: newHosts(config.Resolve),
		zone: framework + "." + domain + ".", agentZone: framework + ".slave." + domain + ".",
	}
	if _, ok := dns.IsDomainName(s.agentZone); !ok {
		return nil, errors.New("the framework's name and the domain are too long together")
	}
	return s, nil
}

// Zone is what the names end in.
func (s *Server) Zone() string { return s.zone }

// Show makes a view the one that is answered from.
func (s *Server) Show(view *state.View) { s.view.Store(view) }

// Sockets are the two that a server listens on.
type Sockets struct {
	UDP net.PacketConn
	TCP net.Listener
}

// Listen opens both sockets at one address.
func Listen(address string) (*Sockets, error) {
	tcp, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	udp, err := net.ListenPacket("udp", tcp.Addr().String())
	if err != nil {
		return nil, errors.Join(err, tcp.Close())
	}
	return &Sockets{udp, tcp}, nil
}

// Close may be called more than once.
func (s *Sockets) Close() {
	_ = s.UDP.Close()
	_ = s.TCP.Close()
}

// Serve answers until ctx ends, which must also end views, or a socket fails.
func (s *Server) Serve(ctx context.Context, sockets *Sockets, views func(context.Context) iter.Seq[*state.View]) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.Go(func() error {
		for view := range views(ctx) {
			s.Show(view)
		}
		return nil
	})
	for _, server := range []*dns.Server{{PacketConn: sockets.UDP}, {Listener: netutil.LimitListener(sockets.TCP, maxConnections)}} {
		server.Handler = s
		server.NotifyStartedFunc = func() {
			workers.Go(func() error {
				<-ctx.Done()
				return server.Shutdown()
			})
		}
		workers.Go(server.ActivateAndServe)
	}
	return workers.Wait()
}

// ServeDNS makes Server a handler of the DNS library.
func (s *Server) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	_, overTCP := w.RemoteAddr().(*net.TCPAddr)
	buffer := buffers.Get().(*[maxDatagram]byte)
	defer buffers.Put(buffer)
	if packed, err := s.Answer(query, overTCP).PackBuffer(buffer[:]); err == nil {
		_, _ = w.Write(packed) // a client that has gone asks again
	}
}

// buffers take the bytes of a reply, which would otherwise be most of what a query leaves to the collector.
var buffers = sync.Pool{New: func() any { return new([maxDatagram]byte) }}
