package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

// attempts answers each request with the next of its outcomes: an error, or the fingerprint of who answers.
type attempts struct {
	outcomes []any
	runOut   context.CancelFunc
}

func (a *attempts) RoundTrip(*http.Request) (*http.Response, error) {
	if len(a.outcomes) == 0 {
		a.runOut()
		return nil, context.Canceled
	}
	outcome := a.outcomes[0]
	a.outcomes = a.outcomes[1:]
	if err, failed := outcome.(error); failed {
		return nil, err
	}
	return &http.Response{Header: http.Header{wire.ProcessHeader: {outcome.(string)}}, Body: io.NopCloser(strings.NewReader(""))}, nil
}

func TestWhatShowsThatAProcessIsGone(t *testing.T) {
	const leader, other, nameless = "L", "O", ""
	for name, c := range map[string]struct {
		outcomes []any
		gone     bool
	}{
		"its port refuses after a connection":        {[]any{leader, syscall.ECONNREFUSED}, true},
		"its port resets while it dies":              {[]any{leader, syscall.ECONNRESET, syscall.ECONNREFUSED}, true},
		"another process has taken its address":      {[]any{leader, other}, true},
		"its port has always refused":                {[]any{syscall.ECONNREFUSED, syscall.ECONNREFUSED}, false},
		"its address has always led elsewhere":       {[]any{other, syscall.ECONNREFUSED}, false},
		"it is of a release without the route":       {[]any{nameless, syscall.ECONNREFUSED}, false},
		"it answers again":                           {[]any{leader, leader}, false},
		"it is silent or out of reach":               {[]any{leader, os.ErrDeadlineExceeded, syscall.EHOSTUNREACH}, false},
		"something answers with an error of its own": {[]any{leader, nameless}, false},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		err := Peer{Scheme: "http", Transport: &attempts{c.outcomes, cancel}}.AwaitGone(ctx, "127.0.0.1:1", leader, func() {})
		if c.gone && err != nil || !c.gone && !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v, want gone=%v", name, err, c.gone)
		}
	}
}
