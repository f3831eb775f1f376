package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
)

// clientRun is a client command that has been started. Both of its streams go to one file.
type clientRun struct {
	t    *testing.T
	cmd  *exec.Cmd
	file string
}

func startClientCommand(t *testing.T, url, stdin string, args ...string) *clientRun {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*noderig.Patience)
	r := &clientRun{t, noderig.Command(ctx, t, args...), filepath.Join(t.TempDir(), "output")}
	out, err := os.Create(r.file)
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	r.cmd.Env = append(r.cmd.Env, "EKIDEN_URL="+url)
	r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = strings.NewReader(stdin), out, out
	if err := r.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cancel()
		_ = r.cmd.Wait() // the test may have waited already
		if t.Failed() {
			t.Logf("ekiden %s:\n%s", strings.Join(args, " "), r.output())
		}
	})
	return r
}

func (r *clientRun) output() string {
	text, _ := os.ReadFile(r.file)
	return string(text)
}

func (r *clientRun) await(text string) *clientRun {
	r.t.Helper()
	noderig.Eventually(r.t, fmt.Sprintf("`ekiden %s` says %q", r.cmd.Args[1], text), func() bool { return strings.Contains(r.output(), text) })
	return r
}

// end checks the exit code, and that the output is plain and has each text.
func (r *clientRun) end(code int, texts ...string) {
	r.t.Helper()
	_ = r.cmd.Wait() // the exit code tells
	lacks := func(text string) bool { return !strings.Contains(r.output(), text) }
	if r.cmd.ProcessState.ExitCode() != code || slices.ContainsFunc(texts, lacks) || !lacks("\x1b") {
		r.t.Fatalf("`ekiden %s` ended with %v; want code %d and plain output with %q", r.cmd.Args[1], r.cmd.ProcessState, code, texts)
	}
}

func TestABrokenReleaseRollsBackWithTheOldTasksUntouched(t *testing.T) {
	t.Parallel()
	dev, dir := noderig.Start(t, noderig.Options{}), t.TempDir()
	const definition = `
id: /web
cmd: %s
cpus: 0.1
instances: 3
healthChecks: [{protocol: COMMAND, command: {value: test -e ready}, delaySeconds: 0, intervalSeconds: 1}]
labels: {ekiden.deadline: %s}`
	good := "touch " + filepath.Join(dir, "$$-$MESOS_TASK_ID") + " ready; exec sleep 1000"
	startClientCommand(t, dev.URL, fmt.Sprintf(definition, good, "10m"), "apply", "-").end(0, "succeeded")
	before := dev.AwaitRunning(t, "/web", 3)

	for _, broken := range []string{"echo no such library >&2; exit 3", "sleep 1000"} {
		startClientCommand(t, dev.URL, fmt.Sprintf(definition, broken, "3s"), "apply", "-").end(2, "rolled back: /web missed its deadline of 3s")
		wantSameTasks(t, dev, "/web", before)
	}
	pids := launches(t, dir)
	for _, task := range before {
		if len(pids) != 3 || pids[task.ID] == 0 || syscall.Kill(pids[task.ID], 0) != nil {
			t.Errorf("the process of %s is not among %v, or is gone", task.ID, pids)
		}
	}
	startClientCommand(t, dev.URL, fmt.Sprintf(definition, good, "10m"), "plan", "-").end(0, "No app or pod changes.")
}

func TestACanaryHoldsThroughAFailoverAndIsPromoted(t *testing.T) {
	t.Parallel()
	cluster, zk := mesostest.New(t, mesostest.Config{Agents: 3}), zkrig.Shared(t)
	group := noderig.StartGroup(t, 3, noderig.Options{Master: cluster.URL(), ZK: zk.URL(zkrig.FreshPath()), Args: []string{"--zk_session_timeout", "4000"}})
	first := group.Leader(t)
	urls := strings.Join([]string{first.URL, group[1].URL, group[2].URL}, ",")
	const definition = "{id: web, cmd: %s, cpus: 0.1, instances: 4, labels: {ekiden.canary: 25%%}}"
	running := func(cmd string) (ids []string) {
		for _, task := range cluster.Tasks() {
			if task.Info.GetCommand().GetValue() == cmd {
				ids = append(ids, task.ID)
			}
		}
		return ids
	}
	startClientCommand(t, urls, "---\n"+fmt.Sprintf(definition, "old"), "apply", "-").end(0, "succeeded")
	apply := startClientCommand(t, urls, "---\n"+fmt.Sprintf(definition, "new"), "apply", "--through_canary", "-").await("the canary is up")
	held, canary := first.AwaitRunning(t, "/web", 4), running("new")

	first.Kill()
	next := group.Leader(t)
	next.AwaitReconciled(t)
	// Another app's launch shows that the new leader has had offers, and has acted.
	startClientCommand(t, urls, "id: other\ncmd: other", "apply", "-").end(0)
	startClientCommand(t, urls, "", "wait", "web").end(0, "holds at its canary")
	wantSameTasks(t, next, "/web", held)
	if len(canary) != 1 || !slices.Equal(running("new"), canary) || len(running("old")) != 3 {
		t.Fatalf("the canary was %v; now %v are new and %v old", canary, running("new"), running("old"))
	}

	startClientCommand(t, urls, "", "promote", "web").end(0, "succeeded")
	apply.end(0, "succeeded")
	if now := running("new"); len(now) != 4 || !slices.Contains(now, canary[0]) || len(running("old")) != 0 {
		t.Errorf("%v are new and %v old", now, running("old"))
	}
}

// followLogs checks `logs -f` on whatever agents the member has.
func followLogs(t *testing.T, m *noderig.Member) {
	gate := filepath.Join(t.TempDir(), "gate")
	definition := fmt.Sprintf(`
id: talk
cmd: echo "héllo from $MESOS_TASK_ID"; until test -e %s; do sleep 0.1; done; echo 駅伝 >&2; sleep 1000
---
id: duet
containers:
- {name: left, resources: {cpus: 0.1, mem: 32}, exec: {command: {shell: echo ping; sleep 1000}}}
- {name: right, resources: {cpus: 0.1, mem: 32}, exec: {command: {shell: echo pong; sleep 1000}}}`, gate)
	startClientCommand(t, m.URL, definition, "apply", "-").end(0)
	talk := startClientCommand(t, m.URL, "", "logs", "-f", "talk").await("héllo from " + m.AwaitRunning(t, "/talk", 1)[0].ID + "\n")
	if err := os.WriteFile(gate, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	talk.await("駅伝\n")
	startClientCommand(t, m.URL, "", "restart", "talk").end(0)
	talk.await("héllo from " + m.AwaitRunning(t, "/talk", 1)[0].ID + "\n")
	if err := talk.cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	talk.end(0)

	duet := startClientCommand(t, m.URL, "", "logs", "-f", "duet").await("[0 left] ping\n").await("[0 right] pong\n")
	startClientCommand(t, m.URL, "", "delete", "duet").end(0)
	duet.end(0)

	startClientCommand(t, m.URL, "id: crash\ncmd: echo last words; exit 1\nbackoffSeconds: 300", "apply", "--detach", "-").end(0)
	noderig.Eventually(t, "the task has failed", func() bool {
		var service struct{ LastFailure *struct{} }
		return m.Read("/ekiden/v1/services/crash", &service) == nil && service.LastFailure != nil
	})
	startClientCommand(t, m.URL, "", "logs", "--failed", "crash").end(0, "last words\n")
}

func TestFollowingLogsInDev(t *testing.T) {
	t.Parallel()
	followLogs(t, noderig.Start(t, noderig.Options{}))
}

func TestFollowingLogsOnRealMesos(t *testing.T) {
	t.Parallel()
	cluster := mesosrig.Start(t, mesosrig.Options{Agents: make([]mesosrig.AgentOptions, 1)})
	followLogs(t, noderig.Start(t, noderig.Options{Master: cluster.URL()}))
}

// The tasks keep a ledger of when they begin and cease to be healthy, so the
// test does not take the scheduler's word, and misses no moment.
func TestAMaintenanceWindowEmptiesARealAgentAtFullCapacity(t *testing.T) {
	t.Parallel()
	cluster := mesosrig.Start(t, mesosrig.Options{Agents: make([]mesosrig.AgentOptions, 2)})
	m, ledger := noderig.Start(t, noderig.Options{Master: cluster.URL()}), filepath.Join(t.TempDir(), "ledger")
	const instances = 4
	startClientCommand(t, m.URL, fmt.Sprintf(`
id: web
cmd: trap 'printf - >> %s; exit' TERM; sleep 2; printf + >> %[1]s; touch ready; sleep 1000 & wait
cpus: 0.1
mem: 32
instances: %d
healthChecks: [{protocol: COMMAND, command: {value: test -e ready}, delaySeconds: 0, intervalSeconds: 1}]`, ledger, instances), "apply", "-").end(0)

	before := m.AwaitRunning(t, "/web", instances)
	agent := cluster.Agents[slices.IndexFunc(cluster.Agents, func(a *mesosrig.Agent) bool { return a.ID == before[0].AgentID })]
	staying := slices.DeleteFunc(slices.Clone(before), func(task noderig.Task) bool { return task.AgentID == agent.ID })
	cluster.ScheduleMaintenance(t, time.Now().Add(10*time.Minute), time.Hour, agent)
	noderig.Eventually(t, "the agent is empty", func() bool {
		for _, task := range cluster.Tasks(t) {
			if task.AgentID.Value == agent.ID {
				return false
			}
		}
		return true
	})

	after := noderig.IDs(m.AwaitRunning(t, "/web", instances))
	for _, task := range staying {
		if !slices.Contains(after, task.ID) {
			t.Errorf("%s on the other agent was replaced", task.ID)
		}
	}
	entries, err := os.ReadFile(ledger)
	if moved := instances - len(staying); err != nil || len(entries) != instances+2*moved {
		t.Fatalf("the ledger is %q after %d moves: %v", entries, moved, err)
	}
	for n := instances; n <= len(entries); n++ {
		if healthy := n - 2*strings.Count(string(entries[:n]), "-"); healthy < instances {
			t.Fatalf("only %d were healthy after entry %d of %q", healthy, n, entries)
		}
	}
}

func TestCompletionInShells(t *testing.T) {
	t.Parallel()
	dev := noderig.Start(t, noderig.Options{Args: []string{"--simulate"}})
	dev.Deploy(t, "/shop/web", sleeper(1))
	bin := t.TempDir()
	if err := os.Symlink(noderig.Binary(t), filepath.Join(bin, "ekiden")); err != nil {
		t.Fatal(err)
	}
	for shell, script := range map[string]string{
		"bash": `source <(ekiden completion bash); COMP_LINE='ekiden logs /shop/w -f' COMP_POINT=19; _ekiden; echo "${COMPREPLY[@]}"`,
		"zsh":  `compdef() {}; compadd() { echo ${(P)2} }; source <(ekiden completion zsh); words=(ekiden logs /shop/w -f) CURRENT=3 PREFIX=/shop/w; _ekiden`,
		"fish": `ekiden completion fish | source; complete -C 'ekiden logs /shop/w'`,
	} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip(err)
			}
			cmd := exec.CommandContext(t.Context(), shell, "-c", script)
			cmd.Env, cmd.Stderr = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "EKIDEN_URL=" + dev.URL}, t.Output()
			if got, err := cmd.Output(); err != nil || string(got) != "/shop/web\n" {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}
