package api

import (
	"context"
	"net/http"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api/openapi"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

// presenceRoute is the other end of proxy.Peer.AwaitGone. Its answers end when closed does.
func (s *Server) presenceRoute(closed context.Context) *rest.Route {
	hold := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		w.Header().Set(wire.ProcessHeader, election.Fingerprint(s.config.MemberKey))
		_ = http.NewResponseController(w).Flush() // a failure ends the request's context
		select {
		case <-r.Context().Done():
		case <-closed.Done():
		}
	})
	handle := func(*rest.Request) (*rest.Response, error) { return rest.Delegate(hold) }
	return rest.Read(wire.PresencePath, "Hold a member's connection for as long as this process lives", handle, "", openapi.Media("text/plain")).
		With(rest.Uncounted | rest.Streamed).Needs(rest.Membership)
}
