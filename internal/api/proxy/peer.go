package proxy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
)

// Peer is how one member calls another.
type Peer struct {
	// Scheme is "http" or "https".
	Scheme    string
	Transport http.RoundTripper
	// Key proves that the caller is a member. User and Password, if set, serve until the other has heard of it.
	Key, User, Password string
}

// Post sends a body of the member's own to a route that answers with 204.
func (p Peer) Post(ctx context.Context, member, path string, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	response, err := p.call(ctx, http.MethodPost, member, path, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusNoContent {
		return errors.New(response.Status)
	}
	return nil
}

func (p Peer) call(ctx context.Context, method, member, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, p.Scheme+"://"+member+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(rest.MemberKeyHeader, p.Key)
	if p.User != "" {
		request.SetBasicAuth(p.User, p.Password)
	}
	return p.Transport.RoundTrip(request)
}
