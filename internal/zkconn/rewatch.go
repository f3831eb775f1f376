package zkconn

import (
	"encoding/binary"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Places in a packet, which starts with its length.
const (
	handshakeTimeoutAt = 16
	handshakeSessionAt = 20
	requestOperationAt = 8
)

const (
	operationAuthenticate = 100
	operationSetWatches   = 101
)

// rewatchingConn keeps replies back until the library has sent a resumed session's watches.
// The library sends them as of the latest reply, so after a call that overtook them, they
// would miss what changed during the outage. A call that was queued in the library when the
// link broke can do that, so it is not enough to keep new calls back.
//
// With no watch, nothing is sent, so the wait ends a twentieth of the session timeout after
// the server's handshake, or a second if that is less.
type rewatchingConn struct {
	net.Conn
	released chan struct{}
	release  func()
	called   atomic.Bool

	// The library shakes hands before it starts its reader and its writer.
	greeted, answered bool
	patience          time.Duration
}

func newRewatchingConn(conn net.Conn) *rewatchingConn {
	released := make(chan struct{})
	return &rewatchingConn{Conn: conn, released: released, release: sync.OnceFunc(func() { close(released) })}
}

// Write is given one whole packet at a time.
func (c *rewatchingConn) Write(packet []byte) (int, error) {
	if c.greeted {
		c.noteRequest(packet)
	} else {
		c.noteHandshake(packet)
	}
	return c.Conn.Write(packet)
}

func (c *rewatchingConn) noteHandshake(packet []byte) {
	timeout := time.Duration(binary.BigEndian.Uint32(packet[handshakeTimeoutAt:])) * time.Millisecond
	c.greeted, c.patience = true, min(timeout/20, time.Second)
	if binary.BigEndian.Uint64(packet[handshakeSessionAt:]) == 0 {
		c.release() // a new session has no watches
	}
}

func (c *rewatchingConn) noteRequest(packet []byte) {
	switch binary.BigEndian.Uint32(packet[requestOperationAt:]) {
	case operationSetWatches:
		c.release()
	case operationAuthenticate:
		// The library sends no watches until this is answered, and the answer names no transaction.
	default:
		c.called.Store(true)
	}
}

func (c *rewatchingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if !c.answered {
		c.answered = true
		time.AfterFunc(c.patience, c.release)
	}
	if n > 0 && c.called.Load() {
		<-c.released
	}
	return n, err
}
