package ha

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// gate is one member's way to a master. It can delay a SUBSCRIBE, and counts the other calls.
type gate struct {
	url string
	// Once holding is set, the next SUBSCRIBE closes held and waits for release to be closed.
	holding       atomic.Bool
	held, release chan struct{}
	calls         atomic.Int64
}

func newGate(t *testing.T, master string) *gate {
	target, err := url.Parse(master)
	must(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.FlushInterval, forward.ErrorLog = -1, log.New(io.Discard, "", 0)
	g := &gate{held: make(chan struct{}), release: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		if r.Header.Get("Mesos-Stream-Id") != "" {
			g.calls.Add(1)
		} else if g.holding.Swap(false) {
			close(g.held)
			select {
			case <-g.release:
			case <-t.Context().Done():
			}
			// Like a packet on its way, it arrives even if its sender has given up.
			r = r.WithContext(t.Context())
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	g.url = server.URL
	return g
}

// Mesos gives the framework to whoever subscribed last. Here that is a leader which
// passed its fence, lost its term while the SUBSCRIBE was on its way, and cannot find out.
func TestADeposedLeaderSubscribesLate(t *testing.T) {
	t.Parallel()
	mesos := simulate(t, 10)
	gate := newGate(t, mesos.URL())
	g := start(t, setup{mesos: mesos, firstMaster: gate.url})
	old, successor, traffic := g.Group[0], g.Group[1], startTraffic(t, g)
	gate.holding.Store(true)
	mesos.DropStreams()
	await(t, "the leader subscribes again", gate.held)

	// Work that it would start with its next subscription, and that the successor starts too.
	old.Must(t, http.MethodPut, "/v2/apps/pending", sleeper(3))
	g.links[old].Partition()
	g.depose(t, old)
	noderig.Group{successor}.Leader(t).AwaitReconciled(t)
	successor.AwaitRunning(t, "/pending", 3)

	calls, subscriptions := gate.calls.Load(), successor.Metric("ekiden_mesos_subscriptions_total")
	close(gate.release)
	noderig.Eventually(t, "the successor has taken the subscription back", func() bool {
		return successor.Metric("ekiden_mesos_subscriptions_total") > subscriptions
	})
	traffic.awaitWrites(t, g.Without(old)...)
	g.links[old].Heal()
	wantExit(t, old, exitLostLeadership)
	if now := gate.calls.Load(); now != calls || calls == 0 {
		t.Errorf("the old leader made %d calls in its term, and %d after it", calls, now-calls)
	}
	old.Restart(t)
	traffic.wantNothingLost(t)
	g.wantTerms(t, 2)
}
