package recording

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
)

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%.6000s", want, text)
		}
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if at := strings.Index(text, part); at >= 0 {
			t.Errorf("%q is in %q", part, text[max(0, at-200):at+len(part)])
		}
	}
}

func TestTheTimelineTellsInputsDecisionsAndReasons(t *testing.T) {
	w, file := storyRecording(t)
	text := timeline(t, file, Options{}, nil)
	contains(t, text, "start of a recording by 127.0.0.1:8080, term 7, release test",
		"< put /shop/web: 2 x cpus:0.5 mem:64 in role web", "> LAUNCH shop_web.instance-", "> LAUNCH_GROUP executor instance-pod.",
		"> RESERVE on", "> CREATE on", "> DESTROY on", ": InsufficientCpus", "? /huge has 1 to launch", "killed: requested",
		"x refused: ", "> RECONCILE pod.", "< inverse offer", ": AgentMaintenance", "! deployment_ended", "changes to shards and their tokens: 128", `bad \xff\x1b[2J`)
	lacks(t, text, "\x1b", "\xff", "%!", "= shard")
	steps := func(text string) uint64 { return uint64(strings.Count(text, "\n#")) }
	if all := timeline(t, file, Options{}, func(t *Timeline) { t.All = true }); steps(all) != w.steps || steps(text) >= w.steps {
		t.Errorf("of %d steps, %d are shown, and %d with All", w.steps, steps(text), steps(all))
	}
}

func TestFilters(t *testing.T) {
	w, file := storyRecording(t)
	filtered := func(f Filter) string { return timeline(t, file, Options{}, func(t *Timeline) { t.Filter = f }) }

	group := filtered(Filter{App: "shop"})
	contains(t, group, "> LAUNCH shop_web.", "= deployment ", "SUBSCRIBED", "disconnected")
	lacks(t, group, "db.instance", "pod.instance", "put /huge", "= shard")

	starved := filtered(Filter{App: "/huge"})
	contains(t, starved, ": InsufficientCpus", "? /huge has 1 to launch")
	lacks(t, starved, "LAUNCH", "ACKNOWLEDGE")
	lacks(t, filtered(Filter{App: "/sho"}), "shop")

	pod := w.instance("/pod")
	task := filtered(Filter{Task: pod.Tasks[0].ID})
	contains(t, task, "> LAUNCH_GROUP "+pod.Tasks[0].ID, "= instance "+pod.ID+": TASK_RUNNING", "> ACKNOWLEDGE "+pod.Tasks[0].ID)
	lacks(t, task, "shop_web", "DECLINE")
}

func TestJSONHasOneObjectForEachStepShown(t *testing.T) {
	_, file := storyRecording(t)
	lines, reasons := 0, map[string]bool{}
	for line := range strings.Lines(timeline(t, file, Options{}, func(t *Timeline) { t.JSON = true })) {
		var entry Entry
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Input == "" {
			t.Fatalf("%s: %v", line, err)
		}
		for _, l := range entry.Lines {
			reasons[l.Reason] = l.Offer != "" && l.Host != ""
		}
		lines++
	}
	if want := 1 + strings.Count(timeline(t, file, Options{}, nil), "\n#"); lines != want || !reasons["InsufficientCpus"] {
		t.Errorf("%d objects for %d steps, with the reasons %v", lines, want, reasons)
	}
}

func TestState(t *testing.T) {
	w := newWorld(t, Config{}, threeAgents()...)
	w.deploy(storyRest)
	chosen, db := w.steps, w.instance("/db")
	w.deploy(storyApp, 1)
	file := w.finish()
	state := func(setup func(*Timeline)) string {
		var out strings.Builder
		printer := NewTimeline(&out)
		setup(printer)
		must(Play(t.Context(), bytes.NewReader(file), Options{Watch: func(m *Moment) error {
			if m.Step == chosen {
				return printer.State(m)
			}
			return nil
		}}))
		_ = printer.Flush()
		return out.String()
	}
	text := state(func(*Timeline) {})
	contains(t, text, "state: subscribed", "= instance "+db.ID+": TASK_RUNNING on "+db.Host, "? /huge has 1 to launch")
	lacks(t, text, "shop")

	one := state(func(t *Timeline) { t.JSON, t.Filter.App = true, "/db" })
	contains(t, one, `"State":"TASK_RUNNING"`, `"cmd":"store"`)
	lacks(t, one, "pod.instance")
}

func BenchmarkTimeline(b *testing.B) {
	file, steps := launchRecording(b, 10_000)
	for b.Loop() {
		must(Play(b.Context(), bytes.NewReader(file), Options{Watch: NewTimeline(io.Discard).Step}))
	}
	b.ReportMetric(float64(steps)*float64(b.N)/b.Elapsed().Seconds(), "inputs/s")
}
