package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// tampered returns a recording in which the first frame that change accepts is changed, and that step.
func tampered(t *testing.T, change func(*scheduler.Frame) bool) (file []byte, step uint64) {
	w := newWorld(t, Config{}, threeAgents()...)
	w.tamper = func(frame *scheduler.Frame) {
		frame.Calls, frame.Changes = slices.Clone(frame.Calls), slices.Clone(frame.Changes)
		if step == 0 && change(frame) {
			step = w.steps + 1
		}
	}
	w.story(func() {})
	return w.finish(), step
}

func isCall(frame *scheduler.Frame, kind mesosapi.Call_Type) bool {
	return len(frame.Calls) > 0 && frame.Calls[0].Message.Type == kind
}

var differences = []struct {
	name               string
	change             func(*scheduler.Frame) bool
	recorded, replayed string
}{
	{"a call that was not made", func(f *scheduler.Frame) bool {
		if !isCall(f, mesosapi.Call_KILL) {
			return false
		}
		f.Calls = f.Calls[1:]
		return true
	}, "nothing in its place", "> KILL db."},
	{"a field deep in a launch", func(f *scheduler.Frame) bool {
		if !isCall(f, mesosapi.Call_ACCEPT) {
			return false
		}
		f.Calls[0].Extra = bytes.Replace(f.Calls[0].Extra, []byte("web.shop"), []byte("www.shop"), 1)
		return true
	}, `name: "www.shop"`, `name: "web.shop"`},
	{"a record", func(f *scheduler.Frame) bool {
		for i, change := range f.Changes {
			if instance, ok := change.Record.(*state.Instance); ok {
				instance = instance.Clone()
				instance.Incarnation, f.Changes[i].Record = 77, instance
				return true
			}
		}
		return false
	}, `"Incarnation": 77`, `"Incarnation": 1`},
	{"a refusal", func(f *scheduler.Frame) bool {
		if f.Reply == nil || f.Reply.Err == nil {
			return false
		}
		f.Reply = &scheduler.Reply{}
		return true
	}, "nothing in its place", "x refused: "},
}

func TestTheFirstDifferenceEndsTheReplayAndShowsBothSides(t *testing.T) {
	for _, row := range differences {
		original, step := tampered(t, row.change)
		for name, file := range map[string][]byte{row.name: original, row.name + ", stripped": strip(t, original)} {
			t.Run(name, func(t *testing.T) {
				got, err := play(t, file)
				difference, ok := errors.AsType[*Difference](err)
				if !ok || difference.Step != step || got.Compared != step-1 {
					t.Fatalf("got %+v, %v; want a difference at step %d", got, err, step)
				}
				var out strings.Builder
				timeline := NewTimeline(&out)
				timeline.Difference(difference)
				_ = timeline.Flush()
				recorded, replayed, _ := strings.Cut(out.String(), "replayed:")
				if !strings.Contains(recorded, row.recorded) || !strings.Contains(replayed, row.replayed) {
					t.Errorf("want %s and then %s in\n%s", row.recorded, row.replayed, &out)
				}
			})
		}
	}
}

func TestAPanicOfTheCoreNamesItsStep(t *testing.T) {
	_, file := storyRecording(t)
	_, err := Play(t.Context(), bytes.NewReader(file), Options{Watch: func(m *Moment) error {
		if m.Step == 1 {
			m.Core = nil
		}
		return nil
	}})
	if crash, ok := errors.AsType[*Crash](err); !ok || crash.Step != 2 || crash.Input != "subscribing" || !strings.Contains(crash.Stack, "Step") {
		t.Errorf("got %v", err)
	}
}

func TestFilesThatAreNotOursAreRefusedWithTheOffset(t *testing.T) {
	ours := func(w io.Writer) error {
		_ = json.NewEncoder(w).Encode(start{AllRecords: true, Program: program, Memory: []byte("{}")})
		return state.New().WriteSnapshot(w)
	}
	text := func(text string) func(io.Writer) error {
		return func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		}
	}
	var never time.Time
	for want, write := range map[string]func(*replay.Writer){
		"ends before its starting state": func(*replay.Writer) {},
		"has no starting state":          func(w *replay.Writer) { w.Input(never, []byte("tick")) },
		"another framework":              func(w *replay.Writer) { w.Start(never, text("jobs=3")) },
		"block 1 of the snapshot":        func(w *replay.Writer) { w.Start(never, text(`{"Program":"ekiden"}`)) },
		`"dance" is unknown`:             func(w *replay.Writer) { w.Start(never, ours); w.Input(never, []byte("dance")) },
		"a null in a list":               func(w *replay.Writer) { w.Start(never, ours); w.Input(never, []byte(`deploy {"Put":[null]}`)) },
	} {
		var file bytes.Buffer
		w := replay.NewWriter(&file)
		write(w)
		_ = w.Flush()
		if _, err := play(t, file.Bytes()); !errors.As(err, new(*replay.Error)) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

var writeFixture = flag.Bool("fixture", false, "create the recording in testdata if it is missing")

// The decisions in the file are those of the release that wrote it, so a later
// core may differ from them. All of it must stay readable.
func TestFormat1StaysReadable(t *testing.T) {
	const path = "testdata/format1.recording"
	if _, err := os.Stat(path); err != nil && *writeFixture {
		w := newWorld(t, Config{}, threeAgents()...)
		w.story(func() { w.recorder.startDue.Store(true) })
		_ = os.WriteFile(path, w.finish(), 0o644)
	}
	file := must(os.ReadFile(path))
	source, kinds := recorded{reader: must(replay.NewReader(bytes.NewReader(file)))}, map[string]bool{}
	for {
		c, err := source.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if c.start != nil {
			kinds["start with instances"] = must(c.start.core(c.records)).View().NumInstances() > 0
		}
		name, _, _ := bytes.Cut(c.Input, []byte(" "))
		kinds[string(name)] = true
		for _, change := range must(decodeOutcome(c.Outcome)).changes {
			kinds[change.Kind()] = true
		}
		for _, wire := range c.Calls {
			kinds[strings.Fields(describer{}.call(wire)[0].Text)[0]] = true
		}
	}
	for kind := range strings.SplitSeq("start with instances,tick,deploy,report,adopt,kill,instance,definition,token,SUBSCRIBE,ACCEPT,KILL", ",") {
		if !kinds[kind] {
			t.Errorf("found no %s", kind)
		}
	}
	if got, err := play(t, file); got.Compared == 0 || err != nil && !errors.As(err, new(*Difference)) {
		t.Errorf("got %+v, %v", got, err)
	}
}
