// Package zkconn is a process's one ZooKeeper connection.
//
// A Conn outlives sessions: after an expiry it opens another. Every call takes a
// context and waits for a session. Reads are repeated until they are answered.
// Writes are never repeated, and one that was sent may be applied under a later
// session, so a write that depends on an ephemeral node must check that node.
//
// Paths are relative to the URL's path: "" is that node and "/a" its child.
package zkconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

// DefaultSessionTimeout is Marathon's default.
const DefaultSessionTimeout = 10 * time.Second

// Config describes a connection. Only URL is required.
type Config struct {
	URL            URL
	SessionTimeout time.Duration // what to ask for; the server may clamp it
	TLS            *tls.Config   // nil for plain TCP
	Log            *slog.Logger

	resolver *net.Resolver // nil for the system's
}

// Conn is safe for concurrent use.
type Conn struct {
	cfg  Config
	acl  []zk.ACL
	stop context.CancelFunc
	done chan struct{} // closed when the last client has been closed

	mu        sync.Mutex
	state     State
	client    *zk.Conn      // set while state.Connected
	changed   chan struct{} // closed and replaced when state changes
	dialError error         // the latest since the last session
}

// Open starts connecting and returns at once; Await waits for a session.
func Open(cfg Config) (*Conn, error) {
	if len(cfg.URL.Hosts) == 0 {
		return nil, badURL("it has no host")
	}
	cfg.SessionTimeout = cmp.Or(cfg.SessionTimeout, DefaultSessionTimeout)
	if cfg.SessionTimeout < 100*time.Millisecond || cfg.SessionTimeout > 24*time.Hour {
		return nil, fmt.Errorf("ZooKeeper session timeout %v is outside 100ms to 24h", cfg.SessionTimeout)
	}
	cfg.Log = cmp.Or(cfg.Log, slog.Default()).With("zk", cfg.URL.String())
	ctx, stop := context.WithCancel(context.Background())
	c := &Conn{
		cfg: cfg, acl: zk.WorldACL(zk.PermAll), stop: stop,
		done: make(chan struct{}), changed: make(chan struct{}),
		state: State{Since: time.Now(), Timeout: cfg.SessionTimeout},
	}
	if user, password, ok := strings.Cut(cfg.URL.digest, ":"); ok {
		c.acl = zk.DigestACL(zk.PermAll, user, password)
	}
	go func() {
		defer close(c.done)
		for ctx.Err() == nil {
			c.runClient(ctx)
		}
	}()
	return c, nil
}

// URL returns where the connection points.
func (c *Conn) URL() URL { return c.cfg.URL }

// Close ends the session, which removes its ephemeral nodes if a server is in reach.
func (c *Conn) Close() {
	c.stop()
	<-c.done
}

// runClient runs one library client until ctx ends or the client is better replaced.
func (c *Conn) runClient(ctx context.Context) {
	dialing, stopDialing := context.WithCancel(context.Background())
	defer stopDialing()
	d := &dialer{ctx: dialing, tls: c.cfg.TLS, resolver: c.cfg.resolver, limit: max(c.cfg.SessionTimeout/3, time.Second), onError: c.noteDialError}
	link := &link{log: c.cfg.Log, wake: make(chan struct{}, 1)}
	// Connect fails only on an empty host list, which Open has refused.
	client, _, _ := zk.Connect(c.cfg.URL.Hosts, c.cfg.SessionTimeout,
		zk.WithHostProvider(d), zk.WithDialer(d.dial), zk.WithLogger(link), zk.WithEventCallback(link.onEvent))
	closeClient := sync.OnceFunc(func() {
		stopDialing()
		client.Close()
	})
	defer context.AfterFunc(ctx, closeClient)()
	c.track(ctx, client, link)
	c.publish(nil, State{Since: time.Now(), Timeout: c.cfg.SessionTimeout})
	closeClient()
}

// track publishes the client's state. It gives up on a client that has had no
// connection for two timeouts: servers that were wiped or restored refuse it for
// ever, since it has seen later transactions than they have.
func (c *Conn) track(ctx context.Context, client *zk.Conn, link *link) {
	authenticated := c.cfg.URL.digest == ""
	var giveUp <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-giveUp:
			return
		case <-link.wake:
		}
		state := link.current()
		if state.Connected && !authenticated {
			// The library sends accepted credentials again on each later connection.
			err := client.AddAuth("digest", []byte(c.cfg.URL.digest))
			if err != nil {
				c.noteDialError(err)
			}
			if authenticated = err == nil && link.current() == state; !authenticated {
				continue
			}
		}
		c.publish(client, state)
		giveUp = nil
		if !state.Connected {
			giveUp = time.After(2*state.Timeout - time.Since(state.Since))
		}
	}
}

func (c *Conn) publish(client *zk.Conn, state State) {
	c.mu.Lock()
	before := c.state
	c.state, c.client = state, client
	if state.Connected {
		c.dialError = nil
	}
	close(c.changed)
	c.changed = make(chan struct{})
	c.mu.Unlock()

	switch {
	case state.Connected:
		c.cfg.Log.Info("connected to ZooKeeper", "session", fmt.Sprintf("%#x", uint64(state.Session)), "timeout", state.Timeout)
	case before.Connected && client != nil:
		c.cfg.Log.Warn("disconnected from ZooKeeper")
	}
}

// noteDialError logs the first failure of an outage and keeps the latest for Await.
func (c *Conn) noteDialError(err error) {
	if errors.Is(err, context.Canceled) {
		return
	}
	c.mu.Lock()
	first := c.dialError == nil
	c.dialError = err
	c.mu.Unlock()
	if first {
		c.cfg.Log.Warn("cannot reach a ZooKeeper server; still trying", "err", err)
	}
}

// Log returns the logger that the connection was given.
func (c *Conn) Log() *slog.Logger { return c.cfg.Log }
