package scheduler_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// slowPattern takes over a thousand steps for a node's name, and hopelessPattern is given up.
	slowPattern     = `(?!.*gpu)([a-z0-9]+[-.]?)*\.zone%d`
	hopelessPattern = `(.*)(.*)(.*)(.*)(.*)(.*)\1\2\3\4\5\6x%d`
)

// nodeWorld has agents whose attribute `node` is a long name, in zones from 1 up.
func nodeWorld(t testing.TB, agents int) *world {
	w := newWorld(t)
	w.quiet = true
	w.deliver()
	for n := range agents {
		commands["agents"](w, fmt.Sprintf("1 cpus:4;mem:4096;ports:[31000-32000] node:ip-10-120-33-%d.eu-central-1.compute.zone%d", n, n+1))
	}
	return w
}

// patternList returns n constraints on `node`, whose patterns have the numbers from first up.
func patternList(op spec.Operator, pattern string, first, n int) string {
	var list [][]string
	for i := range n {
		list = append(list, []string{"node", string(op), fmt.Sprintf(pattern, first+i)})
	}
	text, _ := json.Marshal(list)
	return string(text)
}

func preferring(id, list string) string {
	return fmt.Sprintf(`{"id":%q,"cmd":"serve","cpus":0.1,"labels":{"ekiden.prefer":%q}}`, id, list)
}

func (w *world) wantRunning(id string, n int) {
	w.t.Helper()
	if got := w.journal.Counts(id).Running; got != n {
		w.t.Fatalf("%s has %d running, want %d", id, got, n)
	}
}

func TestSlowPreferencesAreMatchedOverSeveralSteps(t *testing.T) {
	w := nodeWorld(t, 100)
	commands["put"](w, preferring("slow", patternList(spec.Like, slowPattern, 70, 30)))
	w.pass(scheduler.TickInterval)
	w.wantRunning("/slow", 0)

	// A restored core must go on from the same point, or a recording would not replay.
	restored, err := scheduler.Restore(w.config, w.journal.Fork(), w.core.Memory())
	w.must(err)
	w.core = restored
	w.pass(3 * time.Second)
	w.wantRunning("/slow", 1)
	for i := range w.journal.Instances("/slow") {
		if i.AgentID != w.agents[69] {
			t.Errorf("it runs on %s, and its first preference is a70", w.agentName(i.AgentID))
		}
	}
	w.checkJournal()
}

func TestHopelessPatternsDelayNoOtherApp(t *testing.T) {
	w := nodeWorld(t, 100)
	for n := range 20 {
		commands["put"](w, preferring(fmt.Sprint("hostile", n), patternList(spec.Like, hopelessPattern, 100*n, 30)))
	}
	w.pass(2 * time.Second)
	commands["put"](w, `{"id":"web","cmd":"serve","cpus":0.1,"constraints":[["node","LIKE","(?!gpu).*zone7"]]}`)
	w.pass(2 * time.Second)
	w.wantRunning("/web", 1)
	w.wantRunning("/hostile0", 0)
	if sentence := w.core.Outlook().Explain(w.core.View(), "/hostile0", state.TimeOf(w.now)).Sentence; !strings.Contains(sentence, "patterns are slow") {
		t.Errorf("explain says %q", sentence)
	}
	w.checkJournal()

	for n := range 20 {
		commands["delete"](w, fmt.Sprint("hostile", n))
	}
	w.pass(15 * time.Second)
	var parts, core map[string]json.RawMessage
	w.must(json.Unmarshal(w.core.Memory(), &parts))
	w.must(json.Unmarshal(parts["Core"], &core))
	// The agents that have been seen have that text in their hostnames.
	delete(parts, "Core")
	delete(core, "Seen")
	if memory := fmt.Sprintf("%s %s", parts, core); strings.Contains(memory, "eu-central") {
		t.Errorf("the core keeps answers that nothing needs: %.300s", memory)
	}
}

func TestADaemonWaitsForItsPatterns(t *testing.T) {
	w := nodeWorld(t, 100)
	daemon := func(constraints string) {
		commands["put"](w, `{"id":"logs","cmd":"serve","cpus":0.1,"labels":{"ekiden.mode":"daemon"},"constraints":`+constraints+`}`)
		for w.pass(time.Second); w.journal.Deployment(w.deployment).Outcome == state.InProgress; w.pass(scheduler.TickInterval) {
			if w.now.Minute() > 2 {
				t.Fatal("the deployment does not end")
			}
		}
	}
	daemon(patternList(spec.Unlike, slowPattern, 91, 256))
	w.wantRunning("/logs", 90)
	daemon(patternList(spec.Unlike, "(?s)"+slowPattern, 81, 256))
	w.wantRunning("/logs", 80)
}

// BenchmarkSlowPatterns reports the longest step while apps with 30 preferences each are being matched.
func BenchmarkSlowPatterns(b *testing.B) {
	for _, row := range []struct {
		name, pattern string
		apps, agents  int
	}{
		{"slow", slowPattern, 1, 100}, {"slow", slowPattern, 10, 1000}, {"slow", slowPattern, 10, 5000}, {"hopeless", hopelessPattern, 100, 1000},
	} {
		b.Run(fmt.Sprintf("%d %s apps on %d agents", row.apps, row.name, row.agents), func(b *testing.B) {
			w := nodeWorld(b, row.agents)
			for n := range row.apps {
				commands["put"](w, preferring(fmt.Sprint("app", n), patternList(spec.Like, row.pattern, 30*n, 30)))
			}
			offers, memory := w.intake(state.TimeOf(w.now), w.allOffers()), w.core.Memory()
			var longest time.Duration
			for b.Loop() {
				core, err := scheduler.Restore(w.config, w.journal.Fork(), memory)
				w.must(err)
				for range 10 {
					longest = max(longest, cpuTime(b, func() { core.Step(offers) }), cpuTime(b, func() { core.Step(scheduler.Input{Message: scheduler.Tick{}}) }))
				}
			}
			b.ReportMetric(longest.Seconds()*1000, "longest-step-ms")
		})
	}
}

// BenchmarkWaitingApps is the cost of offers from 5,000 agents, beside apps that each want a host which is not there.
func BenchmarkWaitingApps(b *testing.B) {
	for _, apps := range []int{500, 5000} {
		for _, constraint := range []string{`"IS","gone-%d"`, `"LIKE","gone-%d-.*"`} {
			b.Run(fmt.Sprint(apps, " ", strings.Split(constraint, `"`)[1]), func(b *testing.B) {
				w := nodeWorld(b, benchAgents)
				var definitions strings.Builder
				for n := range apps {
					fmt.Fprintf(&definitions, `{"id":"app%d","cmd":"serve","constraints":[["hostname",`+constraint+`]]}`, n, n)
				}
				commands["put"](w, definitions.String())
				offers := w.intake(state.TimeOf(w.now), w.allOffers())
				w.core.Step(offers)
				for range apps / 20 {
					w.core.Step(scheduler.Input{Message: scheduler.Tick{}})
				}
				var spent time.Duration
				for b.Loop() {
					spent += cpuTime(b, func() { w.core.Step(offers) })
				}
				if w.core.Outlook().Waiting(fmt.Sprint("/app", apps-1)).Tally.Unused == 0 {
					b.Fatal("the last app has not been judged")
				}
				b.ReportMetric(spent.Seconds()*1000/float64(b.N), "cpu-ms/round")
			})
		}
	}
}
