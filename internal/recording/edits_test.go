package recording

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

func TestWhatOperatorsDidIsReplayedWithoutThem(t *testing.T) {
	w := newWorld(t, Config{}, threeAgents()...)
	builtIn := w.intake
	ssd := []offers.Attribute{{Name: "disk", Text: "ssd"}}
	edits := map[string]offers.Edit{
		w.agents[0]: {Decline: offers.UnfulfilledConstraint, OwnReason: "Quarantined", Score: 9, Attributes: ssd},
		w.agents[1]: {Attributes: ssd},
		w.agents[2]: {Score: 5, Attributes: ssd},
	}
	w.intake = func(at state.Time, raw *mesosapi.Event) scheduler.Input {
		input := builtIn(at, raw)
		event := input.Message.(scheduler.Mesos).Event
		for i, offer := range event.Offers {
			edit := edits[offer.Agent.ID]
			edit.Operator, edit.Offer = "mine", i
			if err := event.Apply(edit); err != nil {
				t.Fatal(err)
			}
		}
		return input
	}
	w.deploy(`{"id":"/app","cmd":"serve","constraints":[["disk","IS","ssd"]]}`)
	if on := w.instance("/app").AgentID; on != w.agents[2] {
		t.Fatalf("the instance is on %s", on)
	}
	original := w.finish()
	for _, file := range [][]byte{original, strip(t, original)} {
		var text strings.Builder
		timeline := NewTimeline(&text)
		summary, err := Play(t.Context(), bytes.NewReader(file), Options{Watch: timeline.Step})
		if err = errors.Join(err, timeline.Flush()); err != nil || summary.Compared != w.steps {
			t.Fatalf("%+v, %v", summary, err)
		}
		for _, want := range []string{"; after mine: score 5, disk=ssd\n", "; after mine: declined as Quarantined,", ": Quarantined\n"} {
			if !strings.Contains(text.String(), want) {
				t.Errorf("the timeline lacks %q:\n%s", want, &text)
			}
		}
	}
}

func TestDamagedEditsAreAnError(t *testing.T) {
	for _, edits := range []string{`{`, `[{"offer":0}]`, `[{"offer":-1}]`, `[{"decline":"Tired"}]`} {
		var file bytes.Buffer
		w := replay.NewWriter(&file)
		(&start{AllRecords: true, Program: program, Config: scheduler.DefaultConfig()}).write(w, 1, &state.New().View)
		w.Annotate([]byte(edits))
		w.Event(time.UnixMilli(1), &mesosapi.Event{Type: mesosapi.Event_HEARTBEAT})
		if err := w.Flush(); err != nil {
			t.Fatal(err)
		}
		if _, err := play(t, file.Bytes()); !errors.As(err, new(*replay.Error)) || !strings.Contains(err.Error(), "edits") {
			t.Errorf("%s: %v", edits, err)
		}
	}
}
