package rest

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"
)

// streamBuffer caps a stream's socket buffer. Left to grow to megabytes, it hides a slow
// reader's progress, and those of some hundred readers exhaust the kernel's memory for TCP.
const streamBuffer = 128 << 10

// BufferingHeader, set to "no", makes nginx pass a stream on at once.
const BufferingHeader = "X-Accel-Buffering"

type connKey struct{}

// ConnContext belongs in the field of that name of the http.Server that serves the API.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, connKey{}, conn)
}

// LimitBuffer is for a request whose answer has no end.
func LimitBuffer(ctx context.Context) {
	if conn, ok := ctx.Value(connKey{}).(*net.TCPConn); ok {
		_ = conn.SetWriteBuffer(streamBuffer) // fails only if the client has gone
	}
}

// StreamWriter sends each write at once. A write that is blocked fails when the
// context ends or the client has not read for transferTimeout.
type StreamWriter struct {
	w       http.ResponseWriter
	control *http.ResponseController
	ctx     context.Context
}

// NewStreamWriter also returns a function that the handler must call before it returns.
func NewStreamWriter(ctx context.Context, w http.ResponseWriter) (*StreamWriter, func()) {
	p := &StreamWriter{w, http.NewResponseController(w), ctx}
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

func (p *StreamWriter) Write(data []byte) (int, error) {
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
