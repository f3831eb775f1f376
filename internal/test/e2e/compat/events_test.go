package compat

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
)

// stream reads the api_post_event events of one member.
type stream struct {
	via    *noderig.Member
	latest atomic.Value // the data line
	closed chan struct{}
}

func listen(t *testing.T, m *noderig.Member) *stream {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, m.URL+"/v2/events?event_type=api_post_event", nil))(t)
	request.SetBasicAuth(apiUser, apiPassword)
	// The transport offers gzip, which is one way for an event to be held back.
	response := must(new(http.Transport).RoundTrip(request))(t) //nolint:bodyclose // the reader closes it
	equal(t, "the status of /v2/events", response.StatusCode, http.StatusOK)
	s := &stream{via: m, closed: make(chan struct{})}
	go func() {
		defer close(s.closed)
		defer response.Body.Close()
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if strings.HasPrefix(lines.Text(), "data: ") {
				s.latest.Store(lines.Text())
			}
		}
	}()
	return s
}

// wantLoneEvent causes one event and no other, and waits until each stream has it.
func wantLoneEvent(t *testing.T, leader *noderig.Member, appID string, streams ...*stream) {
	t.Helper()
	leader.Must(t, http.MethodPut, "/v2/apps"+appID, sleeper(0))
	for _, s := range streams {
		noderig.Eventually(t, "the event has come through "+s.via.Addr, func() bool { return strings.Contains(fmt.Sprint(s.latest.Load()), appID) })
	}
}

func wantClosed(t *testing.T, streams ...*stream) {
	t.Helper()
	for _, s := range streams {
		noderig.Eventually(t, "the stream from "+s.via.Addr+" has closed", func() bool { return isClosed(s.closed) })
	}
}

func TestEventStreamsAreNeitherBufferedNorLeftSilent(t *testing.T) {
	t.Parallel()
	group := noderig.StartGroup(t, 3, groupOptions(t, mesostest.New(t, mesostest.Config{}).URL()))
	a, b, c := group[0], group[1], group[2]
	onA, onB, onC := listen(t, a), listen(t, b), listen(t, c)
	wantLoneEvent(t, a, "/first", onA, onB, onC)

	// A standby's restart ends its own streams and no others.
	c.Stop(t)
	wantClosed(t, onC)
	c.Restart(t)
	noderig.Eventually(t, "it stands again", func() bool { return c.Metric("ekiden_members") == 3 })
	onC = listen(t, c)
	wantLoneEvent(t, a, "/second", onA, onB, onC)

	failOver(t, group)
	wantClosed(t, onA, onB, onC)
	onB, onC = listen(t, b), listen(t, c)
	wantLoneEvent(t, b, "/third", onB, onC)

	// A frozen leader closes nothing, so the standby has to, and the leader itself when it wakes.
	b.Freeze(t)
	depose(t, b)
	wantClosed(t, onC)
	b.Thaw(t)
	wantClosed(t, onB)
	wantLoneEvent(t, group.Without(b).Leader(t), "/fourth", listen(t, c))
}
