package zkconn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

// ErrSessionLost is what Hold returns for a session that can no longer be trusted.
var ErrSessionLost = errors.New("ZooKeeper session lost")

// State is the connection at one moment.
type State struct {
	Connected bool
	Session   int64         // kept while disconnected; 0 before the first session and after an expiry
	Since     time.Time     // when Connected last changed
	Timeout   time.Duration // as granted by the server
}

// State returns the current state and a channel that is closed when it changes.
func (c *Conn) State() (State, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state, c.changed
}

// Await waits until there is a connection with a session.
func (c *Conn) Await(ctx context.Context) (State, error) {
	_, state, _, err := c.await(ctx)
	return state, err
}

func (c *Conn) await(ctx context.Context) (*zk.Conn, State, <-chan struct{}, error) {
	for {
		c.mu.Lock()
		client, state, changed, dialError := c.client, c.state, c.changed, c.dialError
		c.mu.Unlock()
		switch {
		case ctx.Err() != nil && dialError != nil:
			return nil, state, nil, fmt.Errorf("no session with %v (%v): %w", c.cfg.URL, dialError, context.Cause(ctx))
		case ctx.Err() != nil:
			return nil, state, nil, fmt.Errorf("waiting for %v: %w", c.cfg.URL, context.Cause(ctx))
		case state.Connected:
			return client, state, changed, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-c.done:
			return nil, state, nil, ErrClosed
		}
	}
}

// Hold blocks while the session can be trusted. It returns ErrSessionLost once
// the session has ended or has been disconnected for a third of its timeout: a
// silent link is noticed after two thirds, and a client that is cut off never
// hears of its expiry.
func (c *Conn) Hold(ctx context.Context, session int64) error {
	for {
		state, changed := c.State()
		if state.Session != session {
			return fmt.Errorf("%w: it has ended", ErrSessionLost)
		}
		var deadline <-chan time.Time
		if !state.Connected {
			deadline = time.After(state.Timeout/3 - time.Since(state.Since))
		}
		select {
		case <-changed:
		case <-deadline:
			return fmt.Errorf("%w: no connection for %v", ErrSessionLost, (state.Timeout / 3).Round(time.Millisecond))
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// link gathers one library client's state from its callbacks, without blocking them.
type link struct {
	log  *slog.Logger
	wake chan struct{} // holds one; a wake-up that finds it full is not needed

	mu    sync.Mutex
	state State
}

func (l *link) current() State {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

func (l *link) set(state State) {
	l.mu.Lock()
	l.state = state
	l.mu.Unlock()
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *link) onEvent(event zk.Event) {
	if event.Type != zk.EventSession {
		return
	}
	state := l.current()
	switch {
	case event.State == zk.StateExpired:
		state.Session = 0
		l.set(state)
	case event.State == zk.StateDisconnected && state.Connected:
		state.Connected, state.Since = false, time.Now()
		l.set(state)
	}
}

// Printf takes the library's log. One line of it is the only place where the
// granted timeout appears.
func (l *link) Printf(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	var session, timeoutMs int64
	if _, err := fmt.Sscanf(line, "authenticated: id=%d, timeout=%d", &session, &timeoutMs); err == nil {
		l.set(State{Connected: true, Session: session, Since: time.Now(), Timeout: time.Duration(timeoutMs) * time.Millisecond})
	}
	l.log.Debug("ZooKeeper client", "line", line)
}
