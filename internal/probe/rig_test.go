package probe

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// The members of a group. The first leads.
const (
	first  = "first:8080"
	second = "second:8080"
	third  = "third:8080"
)

// What a task can do besides answering with a status.
const (
	refuse = -iota - 1
	hang
)

// group is probers around a real core, on a network in memory, in a synctest bubble.
type group struct {
	t       *testing.T
	probers map[string]*Prober
	// jumped is how far the probers' wall clocks are ahead.
	jumped atomic.Int64

	sync.Mutex
	core    *scheduler.Core
	members []string
	view    *state.View
	changed chan struct{}
	// answer says what a member gets from the task on a port. It is called with the lock held.
	answer func(member string, port int) int
	// dialing, if set, comes before each connection, without the lock.
	dialing func(ctx context.Context, member string) error
	// lose says which reports never arrive.
	lose    func(scheduler.Report) bool
	probes  []sighting
	reports []scheduler.Report
	writes  int
}

// sighting is a probe as its task saw it.
type sighting struct {
	member, path string
	port         int
	at           time.Time
}

func inBubble(t *testing.T, test func(*testing.T, *group)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		g := &group{t: t, probers: map[string]*Prober{}, changed: make(chan struct{}), members: []string{first}}
		g.answer = func(string, int) int { return http.StatusOK }
		g.view = state.New().Freeze()
		g.newTerm(func(st *state.State) {
			put(st, &state.Framework{ID: "framework"}, &state.Agent{ID: "agent", Hostname: "127.0.0.1"})
		})
		test(t, g)
	})
}

func put(st *state.State, records ...state.Record) {
	for _, record := range records {
		st.Apply(state.Change{Record: record})
	}
}

// start runs a prober for each member, and the leader's clock.
func (g *group) start(concurrency int, members ...string) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	g.t.Cleanup(func() { cancel(); running.Wait() })
	g.setMembers(members...)
	for _, member := range members {
		p := New(Config{Member: member, Send: g.receive, Dial: g.dialer(member), Concurrency: concurrency, Log: slog.New(slog.DiscardHandler)})
		p.wall = func(now time.Time) state.Time { return state.TimeOf(now.Add(time.Duration(g.jumped.Load()))) }
		g.probers[member] = p
		running.Go(func() { p.Run(ctx, g.views(ctx)) })
	}
	running.Go(func() {
		for ticks := time.Tick(scheduler.TickInterval); ctx.Err() == nil; <-ticks {
			g.locked(func() { g.step(scheduler.Tick{}) })
		}
	})
}

func (g *group) locked(act func()) {
	g.Lock()
	defer g.Unlock()
	act()
}

func (g *group) setMembers(members ...string) {
	g.locked(func() {
		g.members = members
		g.step(scheduler.Members{Addresses: members})
	})
}

// newTerm starts a new core on the records, after a change to them.
func (g *group) newTerm(change func(*state.State)) {
	g.Lock()
	defer g.Unlock()
	st := state.New()
	put(st, slices.Collect(g.view.Records())...)
	change(st)
	config := scheduler.DefaultConfig()
	config.Member, config.Term = first, 1
	core, err := scheduler.New(config, st)
	if err != nil {
		g.t.Fatal(err)
	}
	g.core = core
	g.step(scheduler.Members{Addresses: g.members})
}

func (g *group) step(message scheduler.Message) {
	if frame := g.core.Step(scheduler.Input{At: state.TimeOf(time.Now()), Message: message}); len(frame.Changes) > 0 {
		g.writes++
		g.view = g.core.View()
		close(g.changed)
		g.changed = make(chan struct{})
	}
}

func (g *group) views(ctx context.Context) func(func(*state.View) bool) {
	return func(yield func(*state.View) bool) {
		for ctx.Err() == nil {
			g.Lock()
			view, changed := g.view, g.changed
			g.Unlock()
			if !yield(view) {
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
}

func (g *group) receive(_ context.Context, sent scheduler.Report) error {
	var report scheduler.Report
	body, err := json.Marshal(sent)
	if err = errors.Join(err, json.Unmarshal(body, &report)); err != nil {
		g.t.Error(err)
	}
	g.Lock()
	defer g.Unlock()
	if g.lose == nil || !g.lose(report) {
		g.reports = append(g.reports, report)
		g.step(report)
	}
	return nil
}

func (g *group) dialer(member string) Dialer {
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		var port, status int
		if _, err := fmt.Sscanf(address, "127.0.0.1:%d", &port); err != nil {
			return nil, err
		}
		g.Lock()
		dialing := g.dialing
		g.Unlock()
		if dialing != nil {
			if err := dialing(ctx, member); err != nil {
				return nil, err
			}
		}
		g.Lock()
		defer g.Unlock()
		n := len(g.probes)
		g.probes = append(g.probes, sighting{member: member, port: port, at: time.Now()})
		if status = g.answer(member, port); status == refuse {
			return nil, errors.New("connection refused")
		}
		near, far := net.Pipe()
		go func() {
			request, err := http.ReadRequest(bufio.NewReader(far))
			if err != nil {
				return
			}
			g.locked(func() { g.probes[n].path = request.URL.Path })
			if status != hang {
				fmt.Fprintf(far, "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\n\r\nbody \xff%d", status, http.StatusText(status), status)
				far.Close()
			}
		}()
		return near, nil
	}
}

// after lets time pass, and returns the records.
func (g *group) after(d time.Duration) (view *state.View) {
	time.Sleep(d)
	synctest.Wait()
	g.locked(func() { view = g.view })
	return view
}

func (g *group) answerWith(status int) {
	g.locked(func() { g.answer = func(string, int) int { return status } })
}

// seen returns the probes since the last call.
func (g *group) seen() (probes []sighting) {
	synctest.Wait()
	g.locked(func() { probes, g.probes = g.probes, nil })
	return probes
}

func parse(t testing.TB, id, fields string) *spec.Run {
	t.Helper()
	run, _, err := marathon.ParseApp([]byte(`{"cmd":"serve",`+fields+`}`), id, nil, marathon.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return run.At(1, 1, 1)
}

// running returns an instance that has just started, on port n.
func running(run *spec.Run, n int) *state.Instance {
	var uuid [16]byte
	binary.BigEndian.PutUint32(uuid[:], uint32(n))
	id, now := spec.InstanceID(run.ID, uuid), state.TimeOf(time.Now())
	return &state.Instance{
		ID: id, RunID: run.ID, Version: run.Version, Config: run.ConfigVersion, Incarnation: 1,
		AgentID: "agent", Host: "127.0.0.1", Ports: []int{n}, Since: now, Probes: make([]state.Health, len(run.Probes)),
		Tasks: []state.Task{{ID: spec.TaskID(id, spec.AppContainer, 1), State: mesos.TASK_RUNNING, StartedAt: now}},
	}
}

// addApp stores an app with n instances, on ports from 1 up, and returns their ids.
func addApp(st *state.State, run *spec.Run, n int) (ids []string) {
	put(st, (*state.Definition)(run.Scaled(n)), &state.Service{ID: run.ID, Spec: run.Version, Target: run.Version})
	for index := range n {
		i := running(run, index+1)
		i.Index = index
		put(st, i)
		ids = append(ids, i.ID)
	}
	return ids
}

func (g *group) addApp(id, fields string, n int) (ids []string) {
	g.newTerm(func(st *state.State) { ids = addApp(st, parse(g.t, id, fields), n) })
	return ids
}

func (g *group) edit(id string, change func(*state.Instance)) {
	g.newTerm(func(st *state.State) {
		next := st.Instance(id).Clone()
		change(next)
		put(st, next)
	})
}

// appOf returns an id whose shard the member owns.
func (g *group) appOf(member string) string {
	view := g.after(0)
	for n := 0; ; n++ {
		if id := fmt.Sprint("/app-", n); view.Shard(state.ShardOf(id)).Member == member {
			return id
		}
	}
}
