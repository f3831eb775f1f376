package mesostest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
	"go.uber.org/goleak"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/internal/sample"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

func dial(tb testing.TB, c *Cluster, id string) *sample.Driver {
	return sample.MustDial(tb, mesosclient.Config{Master: c.URL()}, id)
}

// launchAll runs tasks on every agent and waits until all updates are acknowledged.
func launchAll(tb testing.TB, c *Cluster, perAgent int) {
	d := dial(tb, c, "")
	offers := d.Offers()
	d.Call(calls.Suppress())
	for i, o := range offers {
		tasks := make([]mesos.TaskInfo, perAgent)
		for j := range tasks {
			tasks[j] = sample.Task(strconv.Itoa(i*perAgent+j), o, "true", sample.Port(31000+uint64(j)))
		}
		d.Call(sample.Accept(o, sample.Launch(tasks...)))
	}
	total := len(offers) * perAgent
	for range total {
		d.State(mesos.TASK_RUNNING)
	}
	err := c.Await(d.Ctx, func(m *model.Master) bool { return m.Stats().Running == total && m.Stats().Acknowledged == 2*total })
	if err != nil {
		tb.Fatal(err)
	}
}

func TestManyTasksOverOneConnectionLeaveNoGoroutine(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
	c := New(t, Config{Agents: 500, RoundTrip: 2 * time.Millisecond})
	launchAll(t, c, 4)
	if got, want := c.Connections(), (Connections{Open: 2, Accepted: 2, Calls: 1, Subscriptions: 1}); got != want || len(c.Tasks()) != 2000 {
		t.Errorf("%d tasks, connections %+v", len(c.Tasks()), got)
	}
}

func TestTheRoundTripDelaysRepliesButNotTheCallsBehindThem(t *testing.T) {
	c := New(t, Config{})
	d := dial(t, c, "")
	c.Do(func(*model.Master) { c.cfg.RoundTrip = time.Hour })
	answered := make(chan error, 100)
	for range cap(answered) {
		if err := d.SendFunc(d.Ctx, d.Sign(calls.Revive()), func(_ mesosclient.Call, err error) { answered <- err }); err != nil {
			t.Fatal(err)
		}
	}
	if err := c.Await(d.Ctx, func(m *model.Master) bool { return m.Stats().Calls[scheduler.Call_REVIVE] == cap(answered) }); err != nil {
		t.Fatal(err)
	}
	if len(answered) > 0 {
		t.Error("a reply was not delayed")
	}
}

func TestTasksOutliveAFailover(t *testing.T) {
	for _, masters := range []int{1, 3} {
		c := New(t, Config{Masters: masters, Agents: 1})
		d := dial(t, c, "")
		o := d.Offers()[0]
		d.Call(sample.Accept(o, sample.Launch(sample.Task("a", o, "true"))))
		d.State(mesos.TASK_RUNNING)
		c.Failover(nil)
		if err := d.End(); !errors.Is(err, mesosclient.ErrDisconnected) {
			t.Fatal(err)
		}
		d = dial(t, c, d.FrameworkID())
		d.Call(sample.Reconcile("a", ""))
		d.State(mesos.TASK_RUNNING)
		if leader := c.Leader(); leader != 1%masters || !slices.Contains([]string{c.URLs()[leader], c.Addrs()[leader]}, d.Master()) {
			t.Errorf("master %d of %q leads, and the client is at %s", leader, c.Addrs(), d.Master())
		}
	}
}

func TestWithoutALivingLeaderNobodySubscribes(t *testing.T) {
	for name, act := range map[string]func(*Cluster){
		"dead":   func(c *Cluster) { c.KillLeader(nil) },
		"frozen": func(c *Cluster) { c.FreezeLeader(nil) },
		"none":   func(c *Cluster) { c.Elect(-1) },
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Config{Masters: 2})
			act(c)
			_, err := sample.Dial(t, mesosclient.Config{Master: c.URLs()[1], ConnectTimeout: 200 * time.Millisecond}, "")
			if !errors.Is(err, mesosclient.ErrNoMaster) {
				t.Fatal(err)
			}
			c.Elect(1)
			c.Restart(0)
			dial(t, c, "")
		})
	}
}

func TestStreamFaults(t *testing.T) {
	for name, fault := range map[string]struct {
		act    func(*Cluster)
		silent bool
	}{
		"drop":    {func(c *Cluster) { c.DropStreams() }, false},
		"corrupt": {func(c *Cluster) { c.CorruptStreams([]byte("junk\n")) }, false},
		"stall":   {func(c *Cluster) { c.StallStreams() }, true},
		"freeze":  {func(c *Cluster) { c.FreezeLeader(nil) }, true},
		"filter":  {func(c *Cluster) { c.FilterEvents(func(*scheduler.Event) bool { return false }) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			heartbeat := time.Minute
			if fault.silent {
				heartbeat = 50 * time.Millisecond
			}
			c := New(t, Config{Model: model.Config{HeartbeatInterval: heartbeat}})
			d := dial(t, c, "")
			fault.act(c)
			if err := d.End(); !errors.Is(err, mesosclient.ErrDisconnected) || errors.Is(err, mesosclient.ErrSilentMaster) != fault.silent {
				t.Fatal(err)
			}
			if err := c.Await(d.Ctx, func(m *model.Master) bool { return m.Frameworks()[0].Stream == "" }); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestCallFaults(t *testing.T) {
	for _, row := range []struct {
		fault  Fault
		failed bool
		seen   int
	}{
		{Fault{}, false, 1},
		{Fault{Status: http.StatusAccepted}, false, 0},
		{Fault{Status: http.StatusServiceUnavailable}, true, 0},
		{Fault{Hangup: true}, true, 1},
		{Fault{Status: http.StatusAccepted, Hangup: true}, true, 0},
	} {
		c := New(t, Config{})
		d := dial(t, c, "")
		c.Intercept(func(*scheduler.Call) Fault { return row.fault })
		err := d.Do(d.Ctx, d.Sign(calls.Revive()))
		if seen := c.Stats().Calls[scheduler.Call_REVIVE]; (err != nil) != row.failed || seen != row.seen {
			t.Errorf("%+v: seen %d times, error %v", row.fault, seen, err)
		}
	}
}

func TestStalledCallsGoOnWhenResumed(t *testing.T) {
	c := New(t, Config{})
	d := dial(t, c, "")
	if err := d.Do(d.Ctx, d.Sign(calls.Suppress())); err != nil {
		t.Fatal(err)
	}
	resume := c.StallCalls()
	d.Call(calls.Revive())
	sample.MustDial(t, mesosclient.Config{Master: c.URL()}, "another")
	if c.Stats().Calls[scheduler.Call_REVIVE] != 0 {
		t.Error("a stalled call was handled")
	}
	resume()
	if err := d.Flush(d.Ctx); err != nil || c.Stats().Calls[scheduler.Call_REVIVE] != 1 {
		t.Errorf("%v, %+v", err, c.Stats())
	}
}

func TestTLSAndCredentials(t *testing.T) {
	c := New(t, Config{Masters: 2, TLS: true, Credentials: map[string]string{"alice": "secret"}})
	good := mesosclient.Config{Master: c.URLs()[1], TLS: c.ClientTLS(), Principal: "alice", Secret: "secret"}
	d := sample.MustDial(t, good, "")
	if err := d.Do(d.Ctx, d.Sign(calls.Revive())); err != nil {
		t.Fatal(err)
	}
	wrongSecret, nobody, distrustful := good, good, good
	wrongSecret.Secret, nobody.Principal, nobody.Secret, distrustful.TLS = "guess", "", "", nil
	for i, cfg := range []mesosclient.Config{wrongSecret, nobody, distrustful} {
		if _, err := sample.Dial(t, cfg, ""); err == nil {
			t.Errorf("configuration %d was let in", i)
		}
	}
}

func BenchmarkLaunch(b *testing.B) {
	const perAgent = 10
	for _, agents := range []int{1000, 10_000} {
		b.Run(fmt.Sprint("tasks=", agents*perAgent), func(b *testing.B) {
			for b.Loop() {
				c := New(b, Config{Agents: agents, Model: model.Config{ForgetTaskInfo: true}})
				launchAll(b, c, perAgent)
				c.Close()
			}
			b.ReportMetric(float64(b.N*agents*perAgent)/b.Elapsed().Seconds(), "tasks/s")
		})
	}
}

func BenchmarkCalls(b *testing.B) {
	d := dial(b, New(b, Config{}), "")
	call := sample.Acknowledge(mesos.TaskStatus{AgentID: &mesos.AgentID{}, UUID: uuid.NameSpaceDNS[:]})
	b.ReportAllocs()
	for b.Loop() {
		d.Call(call)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
}
