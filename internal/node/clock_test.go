package node_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/node"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// clock is the machine's, plus offsets that a test sets.
type clock struct {
	// jumped moves the wall clock alone, and passed both.
	jumped, passed atomic.Int64
}

func (c *clock) install(config *node.Config) {
	start := time.Now()
	config.Clock = func() (time.Time, time.Duration) {
		now := time.Now().Add(time.Duration(c.passed.Load()))
		return now.Add(time.Duration(c.jumped.Load())), now.Sub(start)
	}
}

func (m *member) view(t *testing.T) *state.View {
	t.Helper()
	view, err := m.View(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return view
}

func TestAJumpOfTheClockEndsNoDeadline(t *testing.T) {
	var c clock
	tr, cluster := newTree(t), threeAgents(t)
	leader := start(t, tr, cluster, c.install)
	leader.Must(t, http.MethodPut, "/v2/apps/web", `{"cmd": "serve", "cpus": 1000, "labels": {"ekiden.deadline": "30m"}}`)
	deployment := leader.view(t).Service("/web").Deployment
	outcome := func(m *member) state.Outcome { return m.view(t).Deployment(deployment).Outcome }

	c.jumped.Add(int64(time.Hour))
	noderig.Eventually(t, "the lag is stored", func() bool { return leader.view(t).Framework().ClockLag > 59*time.Minute })
	leader.Must(t, http.MethodPut, "/v2/apps/other", sleeper)
	leader.AwaitRunning(t, "/other", 3)
	if lag := leader.Metric("ekiden_clock_lag_seconds"); outcome(leader) != state.InProgress || lag < 3500 {
		t.Fatalf("after the jump the deployment is %s, and the lag %v s", outcome(leader), lag)
	}

	leader.stop(t)
	next := start(t, tr, cluster, c.install)
	c.passed.Add(int64(20 * time.Minute))
	next.Must(t, http.MethodPut, "/v2/apps/third", sleeper)
	next.AwaitRunning(t, "/third", 3)
	if lag := next.view(t).Framework().ClockLag; outcome(next) != state.InProgress || lag != 0 {
		t.Fatalf("under the next leader the deployment is %s, and the lag %v", outcome(next), lag)
	}
	c.passed.Add(int64(11 * time.Minute))
	noderig.Eventually(t, "the deadline is missed", func() bool { return outcome(next) != state.InProgress })
}

// brake is a recorder that holds the core up while it is on.
type brake struct {
	on       atomic.Bool
	released chan struct{}
}

func (b *brake) Input(scheduler.Input) {
	if b.on.Load() {
		<-b.released
	}
}

func (*brake) Begin(scheduler.Config, *scheduler.Core) {}
func (*brake) Frame(scheduler.Frame)                   {}
func (*brake) Close()                                  {}
func (*brake) Failed() bool                            { return false }

func TestALeaderWhoseCoreIsStuckIsNotReady(t *testing.T) {
	var c clock
	b := &brake{released: make(chan struct{})}
	m := start(t, newTree(t), threeAgents(t), c.install, func(config *node.Config) { config.Recorder = b })
	answers := func(path string, status int) func() bool {
		return func() bool {
			response, err := m.Do(http.MethodGet, path, "")
			return err == nil && response.Status == status
		}
	}
	noderig.Eventually(t, "it is ready", answers("/ekiden/v1/ready", http.StatusOK))
	func() {
		defer close(b.released)
		b.on.Store(true)
		noderig.Eventually(t, "it is not ready", func() bool {
			c.passed.Add(int64(time.Second))
			return answers("/ekiden/v1/ready", http.StatusServiceUnavailable)()
		})
		noderig.Eventually(t, "it is live", answers("/ekiden/v1/live", http.StatusOK))
	}()
	noderig.Eventually(t, "it is ready again", answers("/ekiden/v1/ready", http.StatusOK))
}
