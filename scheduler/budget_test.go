package scheduler_test

import (
	"fmt"
	"strings"
	"testing"

	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// roundLimit is the documented size of a round, and one launch more.
const roundLimit = 25_000<<10 + bigEnv + 4<<10

const bigEnv = 200_000

func appWithEnv(id string, instances, envBytes int, more string) string {
	return fmt.Sprintf(`{"id":%q,"cmd":"serve","instances":%d,"cpus":0.001,"mem":1,"portDefinitions":[],"env":{"A":%q,"B":%[3]q}%s}`,
		id, instances, strings.Repeat("x", envBytes/2), more)
}

// nextRound plays until the core has answered offers with launches, and counts those by app.
func (w *world) nextRound() (launched map[string]int) {
	w.t.Helper()
	launched = map[string]int{}
	for range 100 {
		w.now = w.now.Add(scheduler.TickInterval)
		w.step(scheduler.Tick{})
		w.master.Advance(w.now)
		for _, output := range w.master.Outputs(nil) {
			frame, size := w.core.Step(w.intake(state.TimeOf(w.now), output.Event)), 0
			for _, call := range frame.Calls {
				size += len(call.Extra)
			}
			if size > roundLimit {
				w.t.Fatalf("one round has %d bytes of launches", size)
			}
			for _, change := range frame.Changes {
				if i, ok := change.Record.(*state.Instance); ok && size > 0 && output.Event.Type == mesosapi.Event_OFFERS {
					launched[i.RunID]++
				}
			}
			w.commit(frame)
		}
		if len(launched) > 0 {
			return launched
		}
	}
	w.t.Fatal("nothing is launched")
	return nil
}

func roomyWorld(t *testing.T) *world {
	w := newWorld(t)
	w.quiet = true
	commands["agents"](w, "4")
	w.settle()
	return w
}

func TestARoundIsBoundedInBytesAndShared(t *testing.T) {
	w := roomyWorld(t)
	commands["put"](w, appWithEnv("a", 5000, bigEnv, "")+appWithEnv("b", 5000, bigEnv, "")+appWithEnv("nowhere", 5000, 10, `,"disk":1e9`))
	w.nextRound()
	commands["put"](w, appWithEnv("small", 100, 10, ""))
	got := w.nextRound()
	if got["/small"] != 100 || got["/a"] < 60 || got["/b"] < 60 {
		t.Errorf("the round launched %v", got)
	}
}

func TestAppsThatEachExceedTheirShareTakeTurns(t *testing.T) {
	const apps = 150
	w := roomyWorld(t)
	for n := range apps {
		commands["put"](w, appWithEnv(fmt.Sprint("big", n), 1000, bigEnv, ""))
	}
	first, second := w.nextRound(), w.nextRound()
	if len(first) == apps {
		t.Fatal("one round has room for them all")
	}
	for n := range apps {
		if id := fmt.Sprint("/big", n); first[id]+second[id] == 0 {
			t.Errorf("%s had no turn in two rounds", id)
		}
	}
}

func TestRelaunchesOnReservationsAreBoundedToo(t *testing.T) {
	const instances = 160
	const volume = `,"container":{"type":"MESOS","volumes":[{"containerPath":"data","mode":"RW","persistent":{"size":1}}]}`
	w := roomyWorld(t)
	commands["put"](w, appWithEnv("db", instances, bigEnv, volume))
	w.settle()
	commands["put"](w, `{"id":"db","instances":0}`)
	w.settle()
	commands["put"](w, fmt.Sprintf(`{"id":"db","instances":%d}`, instances))
	for launched := 0; launched < instances; {
		launched += w.nextRound()["/db"]
	}
	w.settle()
	if c := w.journal.Counts("/db"); c.Running != instances || c.Records != instances {
		t.Errorf("it has %+v", c)
	}
}
