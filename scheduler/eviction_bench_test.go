package scheduler_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// BenchmarkEviction is the whole tick in which victims are chosen, among 100,000 instances
// of many sizes and priorities that could all be evicted.
func BenchmarkEviction(b *testing.B) {
	w := benchWorld(b)
	var definitions strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&definitions, `{"id":"app%d","cmd":"serve","cpus":%g,"mem":%d,"instances":100,"labels":{"ekiden.priority":"%d"}}`,
			i, 0.5+float64(i%7)/4, 128<<(i%5), i*37%80)
	}
	commands["put"](w, definitions.String())
	offered := w.allOffers()
	offerUntilPlaced(w, w.core, offered)
	for i := range w.core.View().AllInstances() {
		status := mesos.TaskStatus{TaskID: mesos.TaskID{Value: i.Tasks[0].ID}, State: mesos.TASK_RUNNING.Enum()}
		w.core.Step(w.intake(state.TimeOf(w.now), &mesosapi.Event{Type: mesosapi.Event_UPDATE, Update: &mesosapi.Event_Update{Status: status}}))
	}
	for i := range offered.Offers.Offers {
		offer := &offered.Offers.Offers[i]
		offer.Resources = slices.DeleteFunc(offer.Resources, func(r mesos.Resource) bool { return r.Name != "ports" })
	}
	if n := w.core.View().Totals("/").Running; n != 100_000 {
		b.Fatalf("%d instances run", n)
	}
	records, memory := w.core.View(), w.core.Memory()
	for _, row := range []struct {
		name, size string
		victims    int
	}{{"one_victim", `"cpus":1,"mem":512`, 1}, {"five_victims", `"cpus":8.5,"mem":4096`, 5}} {
		b.Run(row.name, func(b *testing.B) {
			vip := w.parse(`{"id":"vip","cmd":"serve","labels":{"ekiden.priority":"90"},` + row.size + `}`)
			var spent time.Duration
			for b.Loop() {
				st := state.New()
				for record := range records.Records() {
					st.Apply(state.Change{Record: record})
				}
				core, err := scheduler.Restore(w.config, st, memory)
				w.must(err)
				after := func(seconds int) state.Time { return state.TimeOf(w.now).Add(time.Duration(seconds) * time.Second) }
				core.Step(scheduler.Input{At: after(0), Message: scheduler.Deploy{Put: vip}})
				core.Step(scheduler.Input{At: after(2), Message: scheduler.Tick{}})
				core.Step(w.intake(after(3), offered))
				runtime.GC()
				var frame scheduler.Frame
				spent += cpuTime(b, func() { frame = core.Step(scheduler.Input{At: after(7), Message: scheduler.Tick{}}) })
				if len(frame.Notices) != row.victims {
					b.Fatalf("want %d evictions, and got %v", row.victims, frame.Notices)
				}
			}
			b.ReportMetric(float64(spent.Microseconds())/1000/float64(b.N), "cpu-ms/choice")
		})
	}
}
