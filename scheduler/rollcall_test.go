package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// A roll call puts off its work on quiet services, and asking a core for its memory has it catch up.
// The simulator's clusters are too small to show a difference, since one tick asks about all of them.
func TestARollCallDecidesTheSameHoweverLateItsWorkIsDone(t *testing.T) {
	w := newWorld(t)
	w.quiet = true
	commands["agents"](w, "20 cpus:600;mem:1000000;ports:[31000-32000]")
	var definitions string
	for n := range 55 {
		definitions += fmt.Sprintf(`{"id":"app%d","cmd":"serve","instances":200}`, n)
	}
	commands["put"](w, definitions)
	w.settle()
	instances := slices.Collect(w.journal.AllInstances())
	if running := w.journal.Totals(spec.Root).Running; running != 11_000 {
		t.Fatalf("%d instances are running", running)
	}
	w.config.Term++

	for seed := range uint64(3) {
		late, err := scheduler.New(w.config, w.journal.Fork())
		w.must(err)
		early, err := scheduler.New(w.config, w.journal.Fork())
		w.must(err)
		now, asked, random := state.TimeOf(w.now), 0, rand.New(rand.NewPCG(seed, 0))
		give := func(message scheduler.Message) {
			t.Helper()
			input := scheduler.Input{At: now, Message: message}
			got, want := late.Step(input), early.Step(input)
			if !reflect.DeepEqual(got, want) || late.Outlook().Status != early.Outlook().Status {
				t.Fatalf("seed %d: the cores differ after %T: %+v and %+v", seed, message, late.Outlook().Status, early.Outlook().Status)
			}
			for _, call := range got.Calls {
				asked += len(call.Message.GetReconcile().GetTasks())
			}
		}
		subscribe := func() {
			give(scheduler.Subscribing{})
			give(w.intake(now, subscribed(w.journal.Framework().ID)).Message)
			early.Memory()
		}
		subscribe()
		for tick := range 16 {
			for range 6 {
				give(w.disturb(random, instances[random.IntN(len(instances))]))
			}
			if tick == 0 && seed == 1 {
				subscribe()
			} else if tick == 0 && seed == 2 {
				give(scheduler.ExitSafeMode{})
			}
			now = now.Add(scheduler.TickInterval)
			give(scheduler.Tick{})
		}
		if asked < len(instances) {
			t.Errorf("seed %d: only %d questions were asked", seed, asked)
		}
	}
}

// disturb returns something that can happen to an instance.
func (w *world) disturb(random *rand.Rand, i *state.Instance) scheduler.Message {
	switch random.IntN(4) {
	case 0:
		return scheduler.Kill{Instances: []string{i.ID}}
	case 1:
		return scheduler.Deploy{Put: []*spec.Run{w.journal.Run(i.RunID).Scaled(random.IntN(3))}, Force: true}
	}
	states := []mesos.TaskState{mesos.TASK_RUNNING, mesos.TASK_UNREACHABLE, mesos.TASK_GONE}
	status := mesos.TaskStatus{
		TaskID: mesos.TaskID{Value: i.Tasks[0].ID}, AgentID: &mesos.AgentID{Value: i.AgentID},
		State: &states[random.IntN(len(states))], Reason: mesos.REASON_RECONCILIATION.Enum(),
	}
	event := &mesosapi.Event{Type: mesosapi.Event_UPDATE, Update: &mesosapi.Event_Update{Status: status}}
	return w.intake(state.TimeOf(w.now.Add(time.Second)), event).Message
}
