package recording

import (
	"bytes"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func TestRecordingReplaysToTheSameDecisions(t *testing.T) {
	w, file := storyRecording(t)
	seen := map[reflect.Type]bool{}
	var last bytes.Buffer
	got, err := Play(t.Context(), bytes.NewReader(file), Options{Watch: func(m *Moment) error {
		seen[reflect.TypeOf(m.input.Message)] = true
		last.Reset()
		return m.Core.View().WriteSnapshot(&last)
	}})
	if want := (Summary{Release: "test", Steps: w.steps, Compared: w.steps, Calls: w.calls, LastStep: w.steps}); err != nil || got != want {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
	var want bytes.Buffer
	if err := w.core.View().WriteSnapshot(&want); err != nil || !bytes.Equal(last.Bytes(), want.Bytes()) {
		t.Errorf("the replay ends in another state (%v)", err)
	}
	for kind, name := range messageNames {
		if !seen[kind] {
			t.Errorf("the story has no %s", name)
		}
	}
	if info := must(os.Stat(w.path)); info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestEveryMessageOfTheCoreHasAStoredForm(t *testing.T) {
	stored := map[string]bool{"Mesos": true}
	for kind := range messageNames {
		stored[kind.Name()] = true
	}
	found := 0
	for _, path := range must(filepath.Glob("../../scheduler/*.go")) {
		for _, declaration := range must(parser.ParseFile(token.NewFileSet(), path, nil, 0)).Decls {
			f, ok := declaration.(*ast.FuncDecl)
			if !ok || f.Name.Name != "handle" || f.Recv == nil || strings.HasSuffix(path, "_test.go") {
				continue
			}
			if found++; !stored[f.Recv.List[0].Type.(*ast.Ident).Name] {
				t.Errorf("%s is missing from the table of messages", f.Recv.List[0].Type)
			}
		}
	}
	if found != len(stored) {
		t.Errorf("the core has %d messages, and %d are stored", found, len(stored))
	}
}

func TestEachPartReplaysAloneAndTogetherTheyMissNothing(t *testing.T) {
	w := newWorld(t, Config{Limit: 4}, threeAgents()...)
	var parts [][]byte
	// So small a limit keeps only the last earlier part, so each is collected when it appears.
	known := map[string]bool{}
	collect := func() {
		w.drain()
		for _, name := range must(filepath.Glob(w.path + ".*")) {
			if !known[name] {
				known[name], parts = true, append(parts, must(os.ReadFile(name)))
			}
		}
	}
	w.tamper = func(*scheduler.Frame) { collect() }
	w.story(func() {})
	collect()
	parts = append(parts, w.finish())
	if len(parts) < 4 {
		t.Fatalf("only %d parts", len(parts))
	}
	var steps uint64
	for i, part := range parts {
		_, err := Play(t.Context(), bytes.NewReader(part), Options{Watch: func(m *Moment) error {
			if m.start == nil {
				steps++
			}
			if m.Step != steps {
				t.Fatalf("part %d has step %d where %d is due", i, m.Step, steps)
			}
			return nil
		}})
		if err != nil {
			t.Fatalf("part %d: %v", i, err)
		}
	}
	if steps != w.steps {
		t.Errorf("the parts hold %d of %d steps", steps, w.steps)
	}
}

func TestAStartAtAnyStepReplays(t *testing.T) {
	w := newWorld(t, Config{}, threeAgents()...)
	w.tamper = func(*scheduler.Frame) { w.recorder.startDue.Store(true) }
	w.story(func() {})
	if got, err := play(t, w.finish()); err != nil || got.Compared != w.steps {
		t.Errorf("compared %d of %d: %v", got.Compared, w.steps, err)
	}
}

func TestASlowDiskLeavesAGapAndTheRestReplays(t *testing.T) {
	w := newWorld(t, Config{Backlog: 20}, threeAgents()...)
	w.story(w.drain)
	got, err := play(t, w.finish())
	if err != nil || got.Compared < 20 || got.Compared >= w.steps || !strings.Contains(w.log.String(), "has a gap") {
		t.Errorf("compared %d of %d: %v\n%s", got.Compared, w.steps, err, &w.log)
	}
}

func TestAFailingDiskStopsOnlyTheRecording(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "gone")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	w := newWorld(t, Config{Path: filepath.Join(dir, "recording"), Limit: 4}, threeAgents()...)
	w.drain()
	if err := os.Rename(dir, dir+".not"); err != nil {
		t.Fatal(err)
	}
	w.story(w.drain)
	w.recorder.Close()
	if running := w.core.View().Counts("/pod").Running; running != 1 || !w.recorder.Failed() {
		t.Errorf("%d running; the recorder failed: %t", running, w.recorder.Failed())
	}
	if n := strings.Count(w.log.String(), "recording has stopped"); n != 1 || len(w.recorder.queue) > 3 {
		t.Errorf("logged %d times, and %d entries are still queued", n, len(w.recorder.queue))
	}
}

func TestTheRecordingGoesOnOnceTheDiskIsBack(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "gone")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	w := newWorld(t, Config{Path: filepath.Join(dir, "recording"), Limit: 4, RetryAfter: time.Millisecond}, threeAgents()...)
	w.drain()
	for _, move := range []struct {
		from, to string
		failed   bool
	}{{dir, dir + ".not", true}, {dir + ".not", dir, false}} {
		if err := os.Rename(move.from, move.to); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); w.recorder.Failed() != move.failed; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("Failed is not yet %t", move.failed)
			}
			w.deploy(storyApp, 1)
		}
	}
	w.drain()
	w.deploy(storyApp, 2)
	if got, err := play(t, w.finish()); err != nil || got.LastStep != w.steps {
		t.Errorf("the last part ends at step %d of %d: %v", got.LastStep, w.steps, err)
	}
	for _, line := range []string{"recording has stopped", "recording again"} {
		if n := strings.Count(w.log.String(), line); n != 1 {
			t.Errorf("%d lines say %q", n, line)
		}
	}
}

func TestStepsReachTheFileWithoutClose(t *testing.T) {
	w := newWorld(t, Config{}, threeAgents()...)
	w.deploy(storyApp, 1)
	w.drain()
	if got, err := play(t, must(os.ReadFile(w.path))); err != nil || got.Compared != w.steps {
		t.Errorf("compared %d of %d: %v", got.Compared, w.steps, err)
	}
}

func TestAFileCutAnywhereReplaysUpToTheCut(t *testing.T) {
	w := newWorld(t, Config{}, threeAgents()...)
	whole := map[int]uint64{}
	w.story(func() {
		w.drain()
		whole[int(must(os.Stat(w.path)).Size())] = w.steps
	})
	file := w.finish()
	for size, steps := range whole {
		if got, err := play(t, file[:size]); err != nil || got.Compared != steps {
			t.Errorf("the first %d bytes give %d of %d steps: %v", size, got.Compared, steps, err)
		}
		got, err := play(t, file[:size+5])
		if where, ok := errors.AsType[*replay.Error](err); !ok || !errors.Is(err, replay.ErrTruncated) || where.Offset != int64(size) || got.Compared != steps {
			t.Errorf("5 bytes more than %d give %d of %d steps: %v", size, got.Compared, steps, err)
		}
	}
}

func TestAnInputThatGotNoAnswerIsRecordedAndReplayed(t *testing.T) {
	w := newWorld(t, Config{}, threeAgents()...)
	w.recorder.Input(scheduler.Input{At: state.TimeOf(w.now.Add(time.Second)), Message: scheduler.Steer{ID: "last", Move: scheduler.Pause}})
	var last *cue
	got, err := Play(t.Context(), bytes.NewReader(w.finish()), Options{Watch: func(m *Moment) error {
		last = m.cue
		return nil
	}})
	if err != nil || got.Steps != w.steps+1 || got.Compared != w.steps || last.input.Message != (scheduler.Steer{ID: "last", Move: scheduler.Pause}) {
		t.Errorf("got %+v, %v, ending in %+v", got, err, last.input)
	}
}
