package commit_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/commit"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// world is a journal and a member, and writes down in order all that reaches it.
type world struct {
	trace   []string
	seq     uint64
	deposed bool
	cluster election.Context
}

func (w *world) Context() election.Context { return w.cluster }

func (w *world) note(format string, args ...any) {
	w.trace = append(w.trace, fmt.Sprintf(format, args...))
}

func (w *world) Append(_ context.Context, entry []byte) (uint64, error) {
	changes, err := state.DecodeEntry(entry)
	if err != nil || w.deposed {
		return 0, errors.Join(err, election.ErrLost)
	}
	var ids []string
	for _, change := range changes {
		ids = append(ids, change.Record.(*state.Group).ID)
	}
	w.note("append %v", ids)
	w.seq++
	return w.seq, nil
}

func (w *world) Fence(context.Context) error {
	if w.deposed {
		return election.ErrLost
	}
	w.note("fence")
	return nil
}

func (w *world) Publish(_ commit.Batch, receipt commit.Receipt) { w.note("publish %d", receipt.Seq) }

type sink struct {
	*world
	name string
}

func (s sink) Send(_ context.Context, calls []mesosclient.Call) {
	for _, call := range calls {
		s.note("%s %v", s.name, call.Message.GetType())
	}
}

func event(kind mesos.Event_Type) scheduler.Input {
	return scheduler.Input{Message: scheduler.Mesos{Event: offers.Convert(&mesos.Event{Type: kind})}}
}

func frame(call mesos.Call_Type, groups ...string) (f scheduler.Frame) {
	if call != mesos.Call_UNKNOWN {
		f.Calls = []mesosclient.Call{{Message: &mesos.Call{Type: call}}}
	}
	for _, id := range groups {
		f.Changes = append(f.Changes, state.Change{Record: &state.Group{ID: id}})
	}
	return f
}

func update(call mesos.Call_Type, groups ...string) commit.Step {
	return commit.Step{Input: event(mesos.Event_UPDATE), Frame: frame(call, groups...)}
}

func disconnected(why error) commit.Step {
	return commit.Step{Input: scheduler.Input{Message: scheduler.Disconnected{}}, Ended: why}
}

func (w *world) subscribed(name string) commit.Step {
	return commit.Step{Input: event(mesos.Event_SUBSCRIBED), Frame: frame(mesos.Call_RECONCILE), Sink: sink{w, name}}
}

func (w *world) asked(message scheduler.Message, groups ...string) commit.Step {
	step := commit.Step{Input: scheduler.Input{Message: message}, Frame: frame(mesos.Call_UNKNOWN, groups...)}
	step.Frame.Reply, step.Answer = new(scheduler.Reply), func(*scheduler.Reply) { w.note("answer") }
	return step
}

var errFailedOver = fmt.Errorf("%w: %w", mesosclient.ErrDisconnected, &mesosclient.Refusal{Message: "Framework failed over"})

// subscribedWorld has 7 entries and the open subscription "first".
func subscribedWorld(t *testing.T) (*world, func(...commit.Step) error) {
	w := &world{seq: 7, cluster: election.Context{Leader: true, Term: 3}}
	committer := commit.New(w, 3, w, w.seq)
	run := func(steps ...commit.Step) error { return committer.Commit(t.Context(), commit.Batch{Steps: steps}) }
	if err := run(w.subscribed("first")); err != nil {
		t.Fatal(err)
	}
	w.trace = nil
	return w, run
}

// Every case that writes is run a second time under a deposed leader, when nothing may leave.
func TestOrder(t *testing.T) {
	type steps = []commit.Step
	for _, c := range []struct {
		name  string
		steps func(*world) steps
		want  string
	}{
		{"a batch is one entry, stored before anything leaves", func(w *world) steps {
			return steps{update(mesos.Call_DECLINE), update(mesos.Call_ACCEPT, "/a"), w.asked(scheduler.Kill{}, "/b", "/c")}
		}, "append [/a /b /c], publish 8, answer, first DECLINE, first ACCEPT"},
		{"frames that change nothing need no write", func(*world) steps {
			return steps{update(mesos.Call_ACKNOWLEDGE)}
		}, "publish 7, first ACKNOWLEDGE"},
		{"a command that changes nothing is fenced", func(w *world) steps {
			return steps{w.asked(scheduler.Deploy{})}
		}, "fence, publish 7, answer"},
		{"a fence precedes SUBSCRIBE", func(w *world) steps {
			return steps{w.asked(scheduler.Subscribing{})}
		}, "fence, publish 7, answer"},
		{"a fence follows SUBSCRIBED", func(w *world) steps {
			return steps{w.subscribed("second")}
		}, "fence, publish 7, second RECONCILE"},
		{"an entry serves as the fence", func(w *world) steps {
			return steps{w.subscribed("second"), update(mesos.Call_UNKNOWN, "/a")}
		}, "append [/a], publish 8, second RECONCILE"},
		{"a failover tests the fence", func(*world) steps {
			return steps{disconnected(errFailedOver)}
		}, "fence, publish 7"},
		{"calls never reach a later subscription", func(w *world) steps {
			return steps{update(mesos.Call_ACCEPT), disconnected(mesosclient.ErrSilentMaster), update(mesos.Call_KILL), w.subscribed("second")}
		}, "fence, publish 7, first ACCEPT, second RECONCILE"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w, run := subscribedWorld(t)
			if err := run(c.steps(w)...); err != nil || strings.Join(w.trace, ", ") != c.want {
				t.Errorf("got %q, %v; want %q", w.trace, err, c.want)
			}
			if strings.HasPrefix(c.want, "publish") {
				return
			}
			w, run = subscribedWorld(t)
			w.deposed = true
			if err := run(c.steps(w)...); !errors.Is(err, election.ErrNotLeader) || len(w.trace) > 0 {
				t.Errorf("a deposed leader let out %q and returned %v", w.trace, err)
			}
		})
	}
}

func TestNothingLeavesAfterAFailedWrite(t *testing.T) {
	w, run := subscribedWorld(t)
	w.deposed = true
	failure := run(update(mesos.Call_ACKNOWLEDGE, "/a"))
	w.deposed = false
	// The core takes a repeat of that update for one it has stored.
	if err := run(update(mesos.Call_ACKNOWLEDGE)); failure == nil || !errors.Is(err, failure) || len(w.trace) > 0 {
		t.Errorf("after %v: let out %q and returned %v", failure, w.trace, err)
	}
}

func TestNothingLeavesOutsideTheTerm(t *testing.T) {
	for _, cluster := range []election.Context{{}, {Leader: true, Term: 4}} {
		w, run := subscribedWorld(t)
		w.cluster = cluster
		if err := run(update(mesos.Call_KILL)); !errors.Is(err, election.ErrNotLeader) || len(w.trace) > 0 {
			t.Errorf("in %+v: let out %q and returned %v", cluster, w.trace, err)
		}
	}
}

func TestFatalFrameEndsTheTerm(t *testing.T) {
	w, run := subscribedWorld(t)
	fatal := errors.New("fatal")
	if err := run(update(mesos.Call_KILL, "/a"), commit.Step{Frame: scheduler.Frame{Fatal: fatal}}); !errors.Is(err, fatal) || len(w.trace) > 0 {
		t.Errorf("let out %q and returned %v", w.trace, err)
	}
}

func TestRival(t *testing.T) {
	for gap, want := range map[time.Duration]error{time.Second: commit.ErrRival, 20 * time.Second: nil} {
		_, run := subscribedWorld(t)
		var err error
		for i := range 20 {
			step := disconnected(errFailedOver)
			step.Input.At = state.Time(0).Add(time.Duration(i) * gap)
			if err = run(step); err != nil && i < 2 {
				t.Errorf("gave up after %d failovers, which deposed leaders explain", i+1)
			}
		}
		if !errors.Is(err, want) {
			t.Errorf("failing over every %v: got %v, want %v", gap, err, want)
		}
	}
}
