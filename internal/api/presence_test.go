package api

import (
	"io"
	"net/http"
	"testing"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

func TestOnlyAMemberMayHoldAConnectionAndItEndsWithTheServer(t *testing.T) {
	const route = "GET " + wire.PresencePath
	c := newCluster(t, closed)
	c.do(route, "", rest.MemberKeyHeader, "guess").is(401)

	call, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+c.address+wire.PresencePath, nil)
	c.must(err)
	call.Header.Set(rest.MemberKeyHeader, memberKey)
	got, err := http.DefaultTransport.RoundTrip(call)
	c.must(err)
	defer got.Body.Close()
	reply{t: t, what: route, status: got.StatusCode, header: got.Header}.is(200).sets(wire.ProcessHeader, election.Fingerprint(memberKey))
	answered.Store(route, true)
	c.server.Close()
	_, err = io.Copy(io.Discard, got.Body)
	c.must(err)
}
