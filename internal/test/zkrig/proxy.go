package zkrig

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	opCheck        = 13
	opMulti        = 14
	maxPacketBytes = 64 << 20
	// firstResultAt is where the reply to a multi has the type of its first result, which is -1 after a refusal.
	firstResultAt = 16
)

// Proxy stands between clients and every server of an ensemble. It reads
// ZooKeeper's packets, so it does not carry TLS.
type Proxy struct {
	addrs       []string
	partitioned atomic.Bool
	largest     atomic.Int64
	applied     atomic.Int64
	rate        atomic.Int64 // bytes of requests a second; 0 for no limit
	running     sync.WaitGroup

	mu    sync.Mutex
	links map[*link]struct{}
	fault *fault
}

// fault strikes one write.
type fault struct {
	marker  []byte
	applied bool // the server gets the request, and the reply is lost
	lasting bool // a partition begins with the lost reply
	struck  chan struct{}
}

// link is one client connection and its server connection.
type link struct {
	client, server net.Conn
	writes         sync.Map // for the xid of each unanswered multi, its *fault, which may be nil
}

// Proxy starts a proxy that lasts until the test ends. Give each client that
// should fail on its own a proxy of its own.
func (e *Ensemble) Proxy(t testing.TB) *Proxy {
	t.Helper()
	return e.proxy(t, func(*Server) string { return "127.0.0.1:0" })
}

// ProxyAt is a Proxy that has the servers' own ports, at another loopback address.
func (e *Ensemble) ProxyAt(t testing.TB, ip string) *Proxy {
	t.Helper()
	return e.proxy(t, func(s *Server) string {
		_, port, _ := net.SplitHostPort(s.Addr)
		return net.JoinHostPort(ip, port)
	})
}

func (e *Ensemble) proxy(t testing.TB, addrFor func(*Server) string) *Proxy {
	t.Helper()
	p := &Proxy{links: map[*link]struct{}{}}
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(func() {
		stop()
		p.running.Wait()
	})
	for _, s := range e.Servers {
		listener, err := net.Listen("tcp", addrFor(s))
		require(t, err)
		context.AfterFunc(ctx, func() { _ = listener.Close() })
		p.addrs = append(p.addrs, listener.Addr().String())
		p.running.Go(func() {
			for {
				client, err := listener.Accept()
				if err != nil {
					return
				}
				p.running.Go(func() { p.serve(ctx, client, s.Addr) })
			}
		})
	}
	return p
}

// Addrs returns the host:port that stands for each server.
func (p *Proxy) Addrs() []string { return p.addrs }

// URL returns the zk:// URL of a path, through the proxy.
func (p *Proxy) URL(path string) string { return zkURL(p.addrs, path) }

// Partition discards all traffic until Heal. Connections stay open and new ones
// are accepted, so clients see only silence.
func (p *Proxy) Partition() { p.partitioned.Store(true) }

// Heal ends a partition. Connections that lived through it have lost packets, and are closed.
func (p *Proxy) Heal() {
	p.Cut()
	p.partitioned.Store(false)
}

// Cut closes every connection. Clients may reconnect at once.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.close()
	}
}

// LoseReply lets the next write that contains marker (a piece of a path,
// or "" for any) reach the server, and closes the connection in place of the
// reply. The channel is closed when that has happened.
func (p *Proxy) LoseReply(marker string) <-chan struct{} {
	return p.arm(fault{marker: []byte(marker), applied: true})
}

// PartitionAtReply is like LoseReply, but a Partition begins in place of the reply.
func (p *Proxy) PartitionAtReply(marker string) <-chan struct{} {
	return p.arm(fault{marker: []byte(marker), applied: true, lasting: true})
}

// LoseRequest is like LoseReply, but the request never reaches the server.
func (p *Proxy) LoseRequest(marker string) <-chan struct{} {
	return p.arm(fault{marker: []byte(marker)})
}

// Throttle lets each connection send no more than this many bytes a second.
func (p *Proxy) Throttle(bytesPerSecond int) { p.rate.Store(int64(bytesPerSecond)) }

// AppliedWrites returns how many writes the servers have answered with success.
func (p *Proxy) AppliedWrites() int { return int(p.applied.Load()) }

// LargestRequest returns the size in bytes of the largest request so far.
func (p *Proxy) LargestRequest() int { return int(p.largest.Load()) }

func (p *Proxy) arm(f fault) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	f.struck, p.fault = make(chan struct{}), &f
	return f.struck
}

// inspect notes a request's size and returns the fault that strikes it, if any.
func (p *Proxy) inspect(request []byte) *fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.largest.Store(max(p.largest.Load(), int64(len(request))))
	f := p.fault
	if f == nil || !isWrite(request) || !bytes.Contains(request, f.marker) {
		return nil
	}
	p.fault = nil
	return f
}

func (p *Proxy) serve(ctx context.Context, client net.Conn, target string) {
	server, err := net.Dial("tcp", target)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server}
	defer context.AfterFunc(ctx, l.close)()
	p.mu.Lock()
	p.links[l] = struct{}{}
	p.mu.Unlock()

	p.running.Go(func() {
		p.relay(server, client, func(reply []byte) bool { return p.passReply(l, reply) })
		if !p.partitioned.Load() {
			l.close()
		}
	})
	p.relay(client, server, func(request []byte) bool { return p.passRequest(l, request) })
	l.close()

	p.mu.Lock()
	delete(p.links, l)
	p.mu.Unlock()
}

// relay copies packets until a connection ends or pass refuses one. The first
// packet is the session handshake, which pass does not see.
func (p *Proxy) relay(from, to net.Conn, pass func(body []byte) bool) {
	for first := true; ; first = false {
		var length [4]byte
		if _, err := io.ReadFull(from, length[:]); err != nil {
			return
		}
		size := binary.BigEndian.Uint32(length[:])
		if size < 8 || size > maxPacketBytes {
			return
		}
		body := make([]byte, size)
		if _, err := io.ReadFull(from, body); err != nil {
			return
		}
		if p.partitioned.Load() {
			continue
		}
		if !first && !pass(body) {
			return
		}
		if _, err := (&net.Buffers{length[:], body}).WriteTo(to); err != nil {
			return
		}
	}
}

func xid(packet []byte) uint32 { return binary.BigEndian.Uint32(packet) }

// isWrite reports whether a request is a multi, other than the lone check with which a client syncs.
func isWrite(request []byte) bool {
	// A check is a header, a path after its length, and a version. One more header ends a multi.
	const firstOpAt, header = 8, 9
	number := func(at int) int { return int(binary.BigEndian.Uint32(request[at:])) }
	if number(4) != opMulti {
		return false
	}
	return number(firstOpAt) != opCheck || len(request) != firstOpAt+header+4+number(firstOpAt+header)+4+header
}

func (p *Proxy) passRequest(l *link, request []byte) bool {
	if rate := p.rate.Load(); rate > 0 {
		time.Sleep(time.Duration(len(request)) * time.Second / time.Duration(rate))
	}
	f := p.inspect(request)
	if f != nil && !f.applied {
		close(f.struck)
		return false
	}
	if isWrite(request) {
		l.writes.Store(xid(request), f)
	}
	return true
}

func (p *Proxy) passReply(l *link, reply []byte) bool {
	write, ok := l.writes.LoadAndDelete(xid(reply))
	if !ok {
		return true
	}
	if len(reply) > firstResultAt && reply[firstResultAt] == 0 {
		p.applied.Add(1)
	}
	f := write.(*fault)
	if f == nil {
		return true
	}
	if f.lasting {
		p.Partition()
	}
	close(f.struck)
	return false
}

func (l *link) close() {
	_ = l.client.Close()
	_ = l.server.Close()
}
