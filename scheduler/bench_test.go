package scheduler_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"golang.org/x/sys/unix"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const benchAgents = 5000

func benchWorld(b *testing.B) *world {
	w := newWorld(b)
	w.quiet, w.config.MaxServicePort = true, 65535
	w.lead()
	w.deliver()
	for rack := range 50 {
		commands["agents"](w, fmt.Sprintf("%d cpus:32;mem:65536;ports:[31000-32000] rack:r%d", benchAgents/50, rack))
	}
	return w
}

// waitingWorld has apps waiting, and returns the event that offers it all the agents.
func waitingWorld(b *testing.B, apps, instances int, extra string) (*world, *mesosapi.Event) {
	w := benchWorld(b)
	var definitions strings.Builder
	for i := range apps {
		fmt.Fprintf(&definitions, `{"id":"team%d/app%d","cmd":"serve","cpus":0.1,"instances":%d%s}`, i%10, i, instances, extra)
	}
	commands["put"](w, definitions.String())
	return w, w.allOffers()
}

// allOffers returns an event that offers every agent, which the core has not seen.
func (w *world) allOffers() *mesosapi.Event {
	w.master.Advance(w.now.Add(time.Second))
	all := &mesosapi.Event{Type: mesosapi.Event_OFFERS, Offers: &mesosapi.Event_Offers{}}
	for _, output := range w.master.Outputs(nil) {
		all.Offers.Offers = append(all.Offers.Offers, output.Event.GetOffers().GetOffers()...)
	}
	return all
}

// cpuTime includes the garbage collector's.
func cpuTime(b *testing.B, work func()) time.Duration {
	var before, after unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &before)
	work()
	if err != nil || unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &after) != nil {
		b.Fatal("no CPU clock")
	}
	return time.Duration(after.Nano() - before.Nano())
}

// BenchmarkPlacement covers everything from an OFFERS event to the records and the ACCEPT calls.
func BenchmarkPlacement(b *testing.B) {
	for _, row := range []struct {
		name            string
		apps, instances int
		extra           string
	}{
		{"plain", 1000, 100, ""},
		{"binpack", 1000, 100, `,"labels":{"ekiden.placement":"binpack"}`},
		{"unique", 1000, 100, `,"constraints":[["hostname","UNIQUE"]]`},
		{"group_by", 1000, 100, `,"constraints":[["rack","GROUP_BY","50"]]`},
		{"one_app", 1, 100_000, ""},
		{"one_instance_each", 20_000, 1, ""},
	} {
		b.Run(row.name, func(b *testing.B) {
			w, event := waitingWorld(b, row.apps, row.instances, row.extra)
			memory, want := w.core.Memory(), row.apps*row.instances
			var spent time.Duration
			for b.Loop() {
				core, err := scheduler.Restore(w.config, w.journal.Fork(), memory)
				w.must(err)
				spent += cpuTime(b, func() { offerUntilPlaced(w, core, event) })
				if placed := core.View().NumInstances(); placed != want {
					b.Fatalf("placed %d of %d", placed, want)
				}
			}
			b.ReportMetric(float64(want*b.N)/spent.Seconds(), "placements/cpu-s")
		})
	}
}

func launchedWorld(b *testing.B) *world {
	w, event := waitingWorld(b, 1000, 100, "")
	offerUntilPlaced(w, w.core, event)
	return w
}

// offerUntilPlaced repeats the event, since one frame has a limit on its launches.
func offerUntilPlaced(w *world, core *scheduler.Core, event *mesosapi.Event) {
	for placing := true; placing; {
		frame := core.Step(w.intake(state.TimeOf(w.now), event))
		placing = len(frame.Changes) > 0 && core.Outlook().Status.Waiting > 0
	}
}

// BenchmarkUpdates takes 100,000 instances from STAGING to RUNNING, with a view every 500 updates.
func BenchmarkUpdates(b *testing.B) {
	w := launchedWorld(b)
	var stored bytes.Buffer
	w.must(w.core.View().WriteSnapshot(&stored))
	var inputs []scheduler.Input
	for i := range w.core.View().AllInstances() {
		status := mesos.TaskStatus{
			TaskID: mesos.TaskID{Value: i.Tasks[0].ID}, AgentID: &mesos.AgentID{Value: i.AgentID},
			State: mesos.TASK_RUNNING.Enum(), UUID: make([]byte, 16),
		}
		inputs = append(inputs, w.intake(state.TimeOf(w.now), &mesosapi.Event{Type: mesosapi.Event_UPDATE, Update: &mesosapi.Event_Update{Status: status}}))
	}
	loaded, err := state.ReadSnapshot(&stored)
	w.must(err)
	memory := w.core.Memory()
	var spent time.Duration
	for b.Loop() {
		core, err := scheduler.Restore(w.config, loaded.Fork(), memory)
		w.must(err)
		spent += cpuTime(b, func() {
			// A stride, because updates do not come in the order of their ids.
			for n := range inputs {
				if core.Step(inputs[n*7919%len(inputs)]); n%500 == 0 {
					core.View()
				}
			}
		})
	}
	b.ReportMetric(float64(len(inputs)*b.N)/spent.Seconds(), "updates/cpu-s")
}

// BenchmarkTakeover is what a new leader does with 100,000 instances: load is
// needed only at a cold start, and the rest before it takes a write or subscribes.
func BenchmarkTakeover(b *testing.B) {
	w := launchedWorld(b)
	var stored bytes.Buffer
	w.must(w.core.View().WriteSnapshot(&stored))
	loaded, err := state.ReadSnapshot(bytes.NewReader(stored.Bytes()))
	w.must(err)
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			_, err := state.ReadSnapshot(bytes.NewReader(stored.Bytes()))
			w.must(err)
		}
	})
	b.Run("index_and_subscribe", func(b *testing.B) {
		for b.Loop() {
			core, err := scheduler.New(w.config, loaded.Fork())
			w.must(err)
			core.Step(scheduler.Input{Message: scheduler.Subscribing{}})
			core.Step(w.intake(state.TimeOf(w.now), subscribed(loaded.Framework().ID)))
		}
	})
}
