package api

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api/proxy"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func impatient(config *Config) { config.LeaderWait = 50 * time.Millisecond }

// impostor is a server that the roster names as the leader.
func (c *cluster) impostor(handle http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handle)
	c.t.Cleanup(server.Close)
	c.elect(nil)
	c.name(server.Listener.Addr().String())
	return server
}

func TestStandbyAnswersReadsAndPassesOnTheRest(t *testing.T) {
	credentials := func(config *Config) { config.Credentials = "user:secret" }
	c := newCluster(t, credentials)
	standby, auth := c.join(credentials), []string{"Authorization", "Basic dXNlcjpzZWNyZXQ="}
	via := "1.1 " + standby.address
	created := standby.do("POST /v2/apps/", `{"id":"a","cmd":"x","cpu":1}`, auth...).is(201).sets(rest.ViaHeader, via).
		sets("Location", "http://"+standby.address+"/v2/apps/a").sets(rest.LeaderHeader, "http://"+c.address)
	created.sets(rest.DeploymentHeader, created.str("deployments.0.id"))
	equal(t, "number of warnings", len(created.header.Values("Warning")), 1)
	standby.do("GET /v2/apps/a", "", auth...).is(200).sets(rest.ViaHeader, "")
	standby.do("GET /v2/queue", "", auth...).is(200).sets(rest.ViaHeader, via).has("queue.#", "1")
	standby.do("PUT /v2/apps/a", `{"mem":1}`, auth...).is(409)
	standby.do("DELETE /v2/queue/a/delay", "", auth...).is(204)
	standby.do("POST /ekiden/v1/reports", `{"member":"m"}`, auth...).is(503)
	standby.do("GET /ekiden/v1/status", "", auth...).has("leader", "false", "leaderAddress", q(c.address))
	standby.get("/ekiden/v1/ready")
	standby.do("DELETE /v2/leader", "", auth...).is(200)
	equal(t, "leads after stepping down", c.Context().Leader, false)
}

func TestWithoutALeader(t *testing.T) {
	c := newCluster(t, impatient)
	c.apply(`{"id":"/a","cmd":"x"}`)
	c.elect(nil)
	for _, line := range []string{"DELETE /v2/apps/a", "GET /v2/queue", "GET /v2/events", "GET /ekiden/v1/ready"} {
		c.do(line, "").is(503).sets("Retry-After", "1")
	}
	c.do("GET /v2/leader", "").is(404)
	c.get("/v2/apps").has("apps.0.tasksRunning", "1")
	c.get("/v2/info").has("elected", "false")
	c.get("/ekiden/v1/live")
}

func TestAnEventStreamWaitsLongerForALeaderThanAWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := New(leaderless{}, Config{Member: "127.0.0.1:1"})
		waited := func(line string) time.Duration {
			start := time.Now()
			equal(t, "the status of "+line, fetch(server, line, "", "").Code, http.StatusServiceUnavailable)
			return time.Since(start).Truncate(time.Second / 2)
		}
		equal(t, "a write's wait", waited("DELETE /v2/apps/a"), 2500*time.Millisecond)
		equal(t, "a stream's wait", waited("GET /v2/events"), 30*time.Second)
		time.AfterFunc(time.Second, server.Close)
		equal(t, "a stream's wait on a member that stops", waited("GET /v2/events"), time.Second)
	})
}

// leaderless is a member of a group that has no leader.
type leaderless struct{ rest.Backend }

func (leaderless) Latest() *state.View       { return state.New().Freeze() }
func (leaderless) Context() election.Context { return election.Context{} }
func (leaderless) Roster() election.Roster   { return election.Roster{} }

func TestAWriteThatMissedItsTermGoesToTheNextLeader(t *testing.T) {
	for _, through := range []string{"the old leader", "a standby", "the next leader"} {
		t.Run(through, func(t *testing.T) {
			c := newCluster(t)
			next := c.join()
			entry := map[string]*member{"the old leader": c.member, "a standby": c.join(), "the next leader": next}[through]
			c.onSubmit(func(scheduler.Command) error {
				c.elect(next)
				return election.ErrNotLeader
			})
			entry.do("POST /v2/apps", `{"id":"a","cmd":"x"}`).is(201).sets(rest.LeaderHeader, "http://"+next.address)
		})
	}
}

func TestReadsThatAMemberCannotAnswer(t *testing.T) {
	c := newCluster(t)
	c.apply(anApp)
	c.elect(c.join())
	failWith := func(err error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.unreadable = err
	}
	failWith(election.ErrLost)
	c.get("/v2/apps?embed=apps.tasks").sets(rest.ViaHeader, "1.1 "+c.address).has("apps.0.tasks.#", "1")
	c.do("GET /ekiden/v1/ready", "").is(503)
	failWith(errors.New("no session"))
	c.do("GET /v2/apps", "").is(503).sets("Retry-After", "1")
}

func TestAWriteWaitsOutADeadLeader(t *testing.T) {
	refused := make(chan struct{}, 1)
	c := newCluster(t, func(config *Config) {
		direct := directTransport()
		config.Peers = roundTripper(func(r *http.Request) (*http.Response, error) {
			reply, err := direct.RoundTrip(r)
			if err != nil && len(refused) == 0 {
				refused <- struct{}{}
			}
			return reply, err
		})
	})
	c.impostor(nil).Close()
	go func() {
		<-refused
		c.elect(c.member)
	}()
	c.do("POST /v2/apps", `{"id":"a","cmd":"x"}`).is(201)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAWriteWithAnUnknownOutcomeIsNeverRepeated(t *testing.T) {
	c := newCluster(t)
	var attempts atomic.Int32
	c.onSubmit(func(scheduler.Command) error {
		attempts.Add(1)
		return errors.New("the reply was lost")
	})
	c.join().do("POST /v2/apps", `{"id":"a","cmd":"x"}`).is(504).sets("Retry-After", "").says("message", "may or may not")
	equal(t, "attempts at the core", attempts.Swap(0), 1)

	c.impostor(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write([]byte(`{"queue":[]}`))
			return
		}
		if attempts.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
	})
	c.get("/v2/queue") // leaves an idle connection, on which net/http is most willing to try again
	c.do("POST /v2/apps/a/restart", "", "Idempotency-Key", "1").is(502).says("message", "may have applied")
	equal(t, "attempts at the leader", attempts.Load(), 1)
}

func TestRequestsAreNotPassedOnTwice(t *testing.T) {
	c := newCluster(t, impatient)
	var passed atomic.Int32
	c.impostor(func(http.ResponseWriter, *http.Request) { passed.Add(1) })
	c.do("DELETE /v2/apps/a", "", rest.ViaHeader, "1.1 other:8080").is(503).sets(proxy.DeclinedHeader, "true")
	equal(t, "requests passed on", passed.Load(), 0)
}

func TestAFrozenLeaderIsGivenUpOnceItIsDeposed(t *testing.T) {
	c := newCluster(t)
	c.impostor(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v2/events" {
			w.Header().Set("Content-Type", "text/event-stream")
			_ = http.NewResponseController(w).Flush()
		} else {
			c.elect(c.member)
		}
		<-r.Context().Done()
	})
	stream := c.listen("")
	c.get("/v2/queue").has("queue", "[]")
	stream.ends()
}
