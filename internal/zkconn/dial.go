package zkconn

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"
)

// Pauses between rounds over the hosts. They start short, because a leader has
// only a third of the session timeout to get back.
const (
	firstPause = 20 * time.Millisecond
	lastPause  = time.Second
)

// dialer is the client library's host provider and dialer. It hands out names,
// so each attempt resolves afresh and TLS verifies the name. Only the library's
// connection goroutine calls it.
type dialer struct {
	ctx      context.Context // ends when the client is closed
	tls      *tls.Config
	resolver *net.Resolver
	limit    time.Duration // for connecting, and again for the session handshake
	onError  func(error)

	hosts     []string
	next      int
	failures  int // attempts since the last session
	pause     time.Duration
	conn      net.Conn
	handshake *time.Timer
}

func (d *dialer) Init(hosts []string) error {
	d.hosts = hosts
	return nil
}

func (d *dialer) Len() int { return len(d.hosts) }

// Next reports a new round only after Close. That is the one moment at which
// the library notices Close, and at any other it would sleep for a whole second.
func (d *dialer) Next() (host string, retryStart bool) {
	if d.failures > 0 && d.failures%len(d.hosts) == 0 {
		d.pause = min(max(firstPause, d.pause+d.pause/4), lastPause)
		select {
		case <-time.After(d.pause):
		case <-d.ctx.Done():
		}
	}
	d.failures++
	d.next = (d.next + 1) % len(d.hosts)
	return d.hosts[d.next], d.ctx.Err() != nil
}

func (d *dialer) Connected() {
	d.handshake.Stop()
	d.failures, d.pause = 0, 0
}

func (d *dialer) dial(network, address string, _ time.Duration) (net.Conn, error) {
	if d.conn != nil {
		// The library leaves the socket open when it learns of an expiry.
		d.handshake.Stop()
		_ = d.conn.Close()
	}
	plain := &net.Dialer{Timeout: d.limit, Resolver: d.resolver}
	dial := plain.DialContext
	if d.tls != nil {
		dial = (&tls.Dialer{NetDialer: plain, Config: d.tls}).DialContext
	}
	conn, err := dial(d.ctx, network, address)
	if err != nil {
		d.onError(err)
		return nil, err
	}
	// The library would wait almost seven session timeouts for a silent server.
	d.conn, d.handshake = conn, time.AfterFunc(d.limit, func() { _ = conn.Close() })
	return newRewatchingConn(&checkedConn{Conn: conn, onError: d.onError}), nil
}

// checkedConn refuses a server whose first byte cannot begin ZooKeeper's short
// handshake. The library would take "HTTP" for a length and allocate a gigabyte.
type checkedConn struct {
	net.Conn
	onError func(error)
	checked bool
}

func (c *checkedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && !c.checked {
		if p[0] != 0 {
			err = fmt.Errorf("%v does not answer as ZooKeeper does; check the port, and whether it needs TLS", c.RemoteAddr())
			c.onError(err)
			return 0, err
		}
		c.checked = true
	}
	return n, err
}
