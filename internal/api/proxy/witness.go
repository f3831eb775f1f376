package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"syscall"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

// The pause between attempts to get in touch doubles from the first to the last.
const firstRedial, lastRedial = 10 * time.Millisecond, 2 * time.Second

// AwaitGone holds a connection to the process with this fingerprint, and calls inTouch whenever it has made one.
// It returns nil once one has ended and the member's port then refuses, or belongs to another process.
// Nothing else is evidence, so it goes on trying until ctx ends.
func (p Peer) AwaitGone(ctx context.Context, member, fingerprint string, inTouch func()) error {
	known := false
	for delay := firstRedial; ; delay = min(2*delay, lastRedial) {
		response, err := p.call(ctx, http.MethodGet, member, wire.PresencePath, nil)
		process := ""
		if err == nil {
			if process = response.Header.Get(wire.ProcessHeader); process == fingerprint {
				known, delay = true, firstRedial
				inTouch()
				_, _ = io.Copy(io.Discard, response.Body) // how it ends tells nothing
			}
			_ = response.Body.Close()
		}
		if known && (errors.Is(err, syscall.ECONNREFUSED) || process != "" && process != fingerprint) {
			return nil
		}
		if !pause(ctx, delay) {
			return context.Cause(ctx)
		}
	}
}
