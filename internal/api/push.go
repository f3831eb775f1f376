package api

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"
)

// pushBuffer caps a stream's socket buffer. Left to grow to megabytes, it hides a slow
// reader's progress, and those of some hundred readers exhaust the kernel's memory for TCP.
const pushBuffer = 128 << 10

type connKey struct{}

// ConnContext belongs in the field of that name of the http.Server that serves the API.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, connKey{}, conn)
}

// limitBuffer is for a request whose answer has no end.
func limitBuffer(ctx context.Context) {
	if conn, ok := ctx.Value(connKey{}).(*net.TCPConn); ok {
		_ = conn.SetWriteBuffer(pushBuffer) // fails only if the client has gone
	}
}

// pushWriter sends each write at once. A write that is blocked fails when the
// context ends or the client has not read for transferTimeout.
type pushWriter struct {
	w       http.ResponseWriter
	control *http.ResponseController
	ctx     context.Context
}

// newPushWriter also returns a function that the handler must call before it returns.
func newPushWriter(ctx context.Context, w http.ResponseWriter) (*pushWriter, func()) {
	p := &pushWriter{w, http.NewResponseController(w), ctx}
	interrupted := make(chan struct{})
	release := context.AfterFunc(ctx, func() {
		// Enough time to end the response properly, unless the client has stalled.
		_ = p.control.SetWriteDeadline(time.Now().Add(time.Second))
		close(interrupted)
	})
	return p, func() {
		if !release() {
			<-interrupted
		}
	}
}

func (p *pushWriter) Write(data []byte) (int, error) {
	if err := p.ctx.Err(); err != nil {
		return 0, err
	}
	_ = p.control.SetWriteDeadline(time.Now().Add(transferTimeout))
	// The context may have ended just now, and its deadline been overwritten.
	if err := p.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := p.w.Write(data)
	if err == nil {
		err = p.control.Flush()
	}
	return n, err
}
