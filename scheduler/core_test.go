package scheduler_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func Example() {
	core, _ := scheduler.New(scheduler.DefaultConfig(), state.New())
	run, _, _ := marathon.ParseApp([]byte(`{"id": "web", "cmd": "serve", "instances": 3}`), "", nil, marathon.Options{})

	frame := core.Step(scheduler.Input{At: 1, Message: scheduler.Deploy{Put: []*spec.Run{run}}})
	// A real caller stores frame.Changes here, and only then replies and sends frame.Calls.
	fmt.Println(frame.Reply.Deployment.Steps)
	for waiting := range core.Outlook().Queue() {
		fmt.Println(waiting.RunID, "waits for", waiting.Count)
	}
	// Output:
	// [[StartApplication] [ScaleApplication]]
	// /web waits for 3
}

func subscribed(frameworkID string) *mesosapi.Event {
	return &mesosapi.Event{Type: mesosapi.Event_SUBSCRIBED, Subscribed: &mesosapi.Event_Subscribed{FrameworkID: &mesos.FrameworkID{Value: frameworkID}}}
}

func runningWorld(t *testing.T) *world {
	w := newWorld(t)
	commands["agents"](w, "1")
	commands["put"](w, `{"id":"web","cmd":"serve"}`)
	w.settle()
	return w
}

func TestInstancesWithoutAFrameworkIDStopTheStart(t *testing.T) {
	w := runningWorld(t)
	w.journal.Apply(state.Change{Record: &state.Framework{}, Remove: true})
	if _, err := scheduler.New(w.config, w.journal); !errors.Is(err, scheduler.ErrNoFrameworkID) {
		t.Errorf("got %v", err)
	}
}

func TestFrameworkIDIsKept(t *testing.T) {
	w := runningWorld(t)
	id := w.journal.Framework().ID
	call := w.step(scheduler.Subscribing{}).Subscribe.Message
	if info := call.Subscribe.FrameworkInfo; call.FrameworkID.GetValue() != id || info.ID.GetValue() != id || info.GetFailoverTimeout() != 315360000 {
		t.Errorf("SUBSCRIBE is %v", call)
	}
	frame := w.core.Step(w.intake(state.TimeOf(w.now), subscribed("another")))
	if frame.Fatal == nil || len(frame.Changes)+len(frame.Calls) > 0 {
		t.Errorf("another framework id gave %+v", frame)
	}
}

func TestStaleExpectationsChangeNothing(t *testing.T) {
	w := runningWorld(t)
	run := w.journal.Run("/web")
	for _, expected := range []scheduler.Expectation{{ID: "/web"}, {ID: "/web", Version: run.Version - 1}, {ID: "/", Group: true}} {
		deploy := scheduler.Deploy{Put: []*spec.Run{run.Scaled(2)}, Expect: []scheduler.Expectation{expected}}
		if frame := w.core.Step(scheduler.Input{Message: deploy}); !errors.Is(frame.Reply.Err, scheduler.ErrStale) || len(frame.Changes) > 0 {
			t.Errorf("%+v: %v, with %d changes", expected, frame.Reply.Err, len(frame.Changes))
		}
	}
}

func TestHistoryIsBounded(t *testing.T) {
	w := runningWorld(t)
	launched := w.journal.Run("/web").Version
	for i := range 400 {
		commands["put"](w, fmt.Sprintf(`{"id":"web","labels":{"ekiden.drain":"%ds"}}`, i+1))
	}
	records := 0
	for range w.journal.Records() {
		records++
	}
	if records > 500 || w.journal.RunAt("/web", launched) == nil {
		t.Errorf("%d records; the running instance's version is %v", records, w.journal.RunAt("/web", launched))
	}
}

func TestEventsWithoutABodyAreIgnored(t *testing.T) {
	w := runningWorld(t)
	for kind := mesosapi.Event_Type(0); kind < 20; kind++ {
		if kind == mesosapi.Event_SUBSCRIBED {
			continue
		}
		if frame := w.core.Step(w.intake(state.TimeOf(w.now), &mesosapi.Event{Type: kind})); len(frame.Changes)+len(frame.Calls) > 0 {
			t.Errorf("%s gave %+v", kind, frame)
		}
	}
}

func TestLargeLaunchesComeInEvenRounds(t *testing.T) {
	w := newWorld(t)
	w.quiet = true
	commands["agents"](w, "10 cpus:1000;mem:100000")
	w.deliver()
	commands["put"](w, `{"id":"web","cmd":"serve","cpus":0.01,"mem":1,"portDefinitions":[],"instances":30000}`)
	var rounds []int
	for range 2 {
		w.master.Advance(w.now)
		for _, output := range w.master.Outputs(nil) {
			if output.Event.GetType() == mesosapi.Event_OFFERS {
				w.commit(w.core.Step(w.intake(state.TimeOf(w.now), output.Event)))
				rounds = append(rounds, w.journal.NumInstances())
			}
		}
	}
	byAgent := map[string]int{}
	for instance := range w.journal.AllInstances() {
		byAgent[instance.AgentID]++
	}
	if !slices.Equal(rounds, []int{25_000, 30_000}) || slices.Max(slices.Collect(maps.Values(byAgent))) != 3000 {
		t.Errorf("%v instances after each round, and by agent %v", rounds, byAgent)
	}
}

func TestFirstOffersIsOnlyForSmallUnrankedLaunches(t *testing.T) {
	for extra, want := range map[string]bool{
		`"instances":2`: true, `"constraints":[["hostname","UNIQUE"]]`: true, `"instances":0`: false, `"instances":500`: false,
		`"constraints":[["rack","GROUP_BY"]]`: false, `"labels":{"ekiden.placement":"binpack"}`: false, `"labels":{"ekiden.prefer":"rack:IS:a"}`: false,
	} {
		w := newWorld(t)
		commands["put"](w, `{"id":"web","cmd":"serve",`+extra+`}`)
		if got := w.core.Outlook().FirstOffers(w.core.View()); got > 0 != want {
			t.Errorf("%s: %d", extra, got)
		}
	}
}
