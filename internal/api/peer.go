package api

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

// askMember reads a small answer from another member, with the credentials of the request that it serves.
func (s *Server) askMember(r *rest.Request, member, path string, into any) error {
	request, err := http.NewRequestWithContext(r.Ctx, http.MethodGet, s.config.Scheme+"://"+member+path, nil)
	if err != nil {
		return err
	}
	r.PassCredentials(request.Header, s.config.MemberKey)
	response, err := s.config.Peers.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body := json.NewDecoder(io.LimitReader(response.Body, 1<<20))
	if response.StatusCode == http.StatusOK {
		return body.Decode(into)
	}
	refusal := wire.Error{Message: response.Status}
	_ = body.Decode(&refusal) // the status will do
	return errors.New(refusal.Message)
}
