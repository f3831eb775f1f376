package api

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api/events"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	v2 "github.com/ekiden-mesos/ekiden/internal/api/v2"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// cluster is the real core and a model master on a clock that only pass moves.
// Its members share the core, and differ in whether they lead.
type cluster struct {
	t testing.TB
	// member is the first one, which leads.
	*member

	mu      sync.Mutex
	now     time.Time
	core    *scheduler.Core
	intake  func(state.Time, *mesosapi.Event) scheduler.Input
	master  *model.Master
	stream  string
	current *state.View
	roster  election.Roster
	members []*member
}

// behaviours are chosen by a task's command.
var behaviours = map[string]model.Behaviour{
	"fail":     {LaunchError: "no such image"},
	"crash":    {RunFor: 5 * time.Second, ExitCode: 3},
	"slow":     {StartDelay: time.Hour},
	"stubborn": {IgnoreTerm: true, LoseKills: 1000},
}

func newCluster(t testing.TB, options ...func(*Config)) *cluster {
	c := &cluster{t: t, now: time.Now()}
	c.master = model.New(model.Config{Start: c.now, Region: "eu", Zone: "eu-1", Behave: func(task *mesos.TaskInfo) model.Behaviour {
		return behaviours[task.GetCommand().GetValue()]
	}})
	c.addAgent(model.AgentConfig{Hostname: "127.0.0.2", Attributes: "rack:a", Region: "eu", Zone: "eu-1"})
	c.addAgent(model.AgentConfig{Hostname: "127.0.0.3", Attributes: "rack:b", Region: "eu", Zone: "eu-2"})
	c.member = c.join(options...)
	c.elect(c.member)

	config := scheduler.DefaultConfig()
	config.Member, config.Term, config.Seed, config.Role, config.User, config.MaxDeployments = c.address, 1, 1, "web", "root", 50
	config.Defaults = c.defaults // Marathon's timing, unless an option sets others
	var err error
	c.core, err = scheduler.New(config, state.New())
	c.must(err)
	c.intake, c.current = scheduler.Intake(config), c.core.View()
	c.step(scheduler.Members{Addresses: []string{c.address}})
	c.stream = c.send(c.step(scheduler.Subscribing{}).Subscribe).Stream
	c.settle()
	return c
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) addAgent(config model.AgentConfig) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.master.AddAgent(config)
	c.must(err)
}

func (c *cluster) step(message scheduler.Message) *scheduler.Reply {
	return c.commit(c.core.Step(scheduler.Input{At: state.TimeOf(c.now), Message: message}))
}

func (c *cluster) commit(frame scheduler.Frame) *scheduler.Reply {
	c.must(frame.Fatal)
	if len(frame.Changes) > 0 {
		c.current = c.core.View()
	}
	for _, m := range c.members {
		m.hub.Publish(frame.Events)
	}
	for _, call := range frame.Calls {
		c.send(call)
	}
	return frame.Reply
}

func (c *cluster) send(call mesosclient.Call) model.Reply {
	if id := c.current.Framework().ID; id != "" {
		call.Message = new(*call.Message)
		call.Message.FrameworkID = &mesos.FrameworkID{Value: id}
	}
	body, err := call.Append(nil)
	c.must(err)
	request, err := model.DecodeRequest(body)
	c.must(err)
	request.Stream = c.stream
	return c.master.Handle(request)
}

// pass lets Mesos and the core work for a time.
func (c *cluster) pass(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for end := c.now.Add(d); c.now.Before(end); {
		c.now = c.now.Add(scheduler.TickInterval)
		c.step(scheduler.Tick{})
		for busy := true; busy; {
			c.master.Advance(c.now)
			outputs := c.master.Outputs(nil)
			for _, output := range outputs {
				c.commit(c.core.Step(c.intake(state.TimeOf(c.now), output.Event)))
			}
			busy = len(outputs) > 0
		}
	}
}

func (c *cluster) settle() { c.pass(5 * time.Second) }

// onMesos acts on the master.
func (c *cluster) onMesos(act func(*model.Master) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.must(act(c.master))
}

// taskIDs lists what Mesos runs, in order.
func (c *cluster) taskIDs() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(slices.Values(rest.Each(c.master.Tasks(), func(task model.Task) string { return task.ID })))
}

// elect makes a member the leader. nil leaves the group without one.
func (c *cluster) elect(leader *member) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.roster.Leader = ""
	for _, m := range c.members {
		if m.leads = m == leader; m.leads {
			c.roster.Leader = m.address
			m.hub.Open()
		} else {
			m.hub.Close()
		}
	}
}

// name changes the roster alone, as a member sees it that is behind.
func (c *cluster) name(leader string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.roster.Leader = leader
}

// member is a Backend with its server.
type member struct {
	c        *cluster
	address  string
	server   *Server
	hub      *events.Hub
	defaults spec.Defaults
	// The remaining fields belong to the cluster's mutex.
	leads bool
	// unreadable is the error of View.
	unreadable error
	// intercept runs before each Submit, which fails with its error.
	intercept func(scheduler.Command) error
}

func (c *cluster) join(options ...func(*Config)) *member {
	listener := httptest.NewUnstartedServer(nil)
	m := &member{c: c, address: listener.Listener.Addr().String(), hub: events.NewHub(0)}
	config := Config{
		Member: m.address, MemberKey: memberKey, Events: m.hub, Log: slog.New(slog.DiscardHandler), LeaderWait: time.Minute, Timeout: time.Minute,
		Spec: marathon.Options{MesosRole: "web", Features: []string{marathon.FeatureSecrets, marathon.FeatureExternalVolumes, marathon.FeatureGPUs}},
		Info: v2.Info{Version: "1.2.3", Marathon: v2.MarathonConfig{FrameworkName: "marathon"}},
		AskMaster: func(context.Context, master.Call_Type) (*master.Response, error) {
			return nil, errors.New("it has no operator API")
		},
	}
	for _, option := range options {
		option(&config)
	}
	m.server, m.defaults = New(m, config), config.Defaults
	listener.Config.Handler = m.server
	listener.Start()
	c.t.Cleanup(func() {
		m.server.Close()
		listener.Close()
		http.DefaultClient.CloseIdleConnections()
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members, c.roster.Members = append(c.members, m), append(slices.Clone(c.roster.Members), m.address)
	return m
}

func (m *member) onSubmit(intercept func(scheduler.Command) error) {
	m.c.mu.Lock()
	defer m.c.mu.Unlock()
	m.intercept = intercept
}

func (m *member) View(context.Context) (*state.View, error) {
	m.c.mu.Lock()
	defer m.c.mu.Unlock()
	return m.c.current, m.unreadable
}

func (m *member) Latest() *state.View {
	m.c.mu.Lock()
	defer m.c.mu.Unlock()
	return m.c.current
}

// memberKey is every member's.
const memberKey = "key"

func (*member) IsMember(key string) bool { return key == memberKey }

// asLeader runs do under the cluster's mutex, if the member leads.
func (m *member) asLeader(do func()) error {
	m.c.mu.Lock()
	defer m.c.mu.Unlock()
	if !m.leads {
		return election.ErrNotLeader
	}
	do()
	return nil
}

func (m *member) Outlook(context.Context) (view *state.View, outlook *scheduler.Outlook, err error) {
	err = m.asLeader(func() { view, outlook = m.c.current, m.c.core.Outlook() })
	return view, outlook, err
}

func (m *member) Submit(_ context.Context, command scheduler.Command, sequel scheduler.Sequel) (reply *scheduler.Reply, err error) {
	m.c.mu.Lock()
	intercept := m.intercept
	m.c.mu.Unlock()
	if _, audits := command.(scheduler.Audit); intercept != nil && !audits {
		if err := intercept(command); err != nil {
			return nil, err
		}
	}
	err = m.asLeader(func() {
		if reply = m.c.step(command); sequel != nil {
			if next := sequel(reply); next != nil {
				m.c.step(next)
			}
		}
	})
	return reply, err
}

func (m *member) Report(_ context.Context, report scheduler.Report) error {
	return m.asLeader(func() { m.c.step(report) })
}

func (m *member) StepDown() error {
	return m.asLeader(func() { m.leads, m.c.roster.Leader = false, "" })
}

func (m *member) Context() election.Context {
	m.c.mu.Lock()
	defer m.c.mu.Unlock()
	return election.Context{Leader: m.leads, LeaderReady: m.leads, Term: 1}
}

func (m *member) Roster() election.Roster {
	m.c.mu.Lock()
	defer m.c.mu.Unlock()
	return m.c.roster
}
