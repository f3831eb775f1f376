package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// launches returns the process id of every task that has ever started, by task id.
func launches(t *testing.T, dir string) map[string]int {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	pids := map[string]int{}
	for _, entry := range entries {
		pid, task, _ := strings.Cut(entry.Name(), "-")
		if pids[task], err = strconv.Atoi(pid); err != nil {
			t.Fatal(err)
		}
	}
	return pids
}

func TestOnRealMesos(t *testing.T) {
	cluster := mesosrig.Start(t, mesosrig.Options{Masters: 3, Agents: make([]mesosrig.AgentOptions, 2)})
	m, dir := noderig.Start(t, noderig.Options{Master: cluster.URL()}), t.TempDir()
	awaitLaunches := func(n int) map[string]int {
		noderig.Eventually(t, fmt.Sprint(n, " tasks have started"), func() bool { return len(launches(t, dir)) >= n })
		return launches(t, dir)
	}
	m.Deploy(t, "/app", fmt.Sprintf(`{"cmd": "touch %s; exec sleep 1000", "cpus": 0.1, "mem": 32, "instances": 2}`, filepath.Join(dir, "$$-$MESOS_TASK_ID")))
	m.Deploy(t, "/app", `{"instances": 4}`)
	awaitLaunches(4)
	m.Deploy(t, "/app", `{"instances": 3}`)

	victim := m.AwaitRunning(t, "/app", 3)[0].ID
	pid := launches(t, dir)[victim]
	if pid == 0 || syscall.Kill(pid, syscall.SIGKILL) != nil {
		t.Fatalf("task %s has no process", victim)
	}
	pids := awaitLaunches(5)
	tasks := m.AwaitRunning(t, "/app", 3)

	wantNoRestart := func() {
		t.Helper()
		m.AwaitReconciled(t)
		wantSameTasks(t, m, "/app", tasks)
		for _, task := range tasks {
			if task.ID == victim || pids[task.ID] == 0 || syscall.Kill(pids[task.ID], 0) != nil {
				t.Fatalf("the process of %s is gone", task.ID)
			}
		}
		if now := launches(t, dir); !maps.Equal(now, pids) {
			t.Fatalf("launches went from %v to %v", pids, now)
		}
	}
	cluster.KillLeader(t)
	noderig.Eventually(t, "it has found the next master", func() bool { return m.Metric(`ekiden_mesos_events_total{type="SUBSCRIBED"}`) >= 2 })
	m.Deploy(t, "/after-master", sleeper(1))
	wantNoRestart()
	m.Restart(t)
	m.Deploy(t, "/after-kill", sleeper(1))
	wantNoRestart()
	if frameworks, live := cluster.Frameworks(t), cluster.Tasks(t); len(frameworks) != 1 || len(live) != 5 {
		t.Errorf("Mesos has %d frameworks and %d tasks", len(frameworks), len(live))
	}
}
