package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
)

func TestAStoreThatIsPutBackKillsNoNewerTask(t *testing.T) {
	t.Parallel()
	cluster, older := mesostest.New(t, mesostest.Config{Agents: 2}), filepath.Join(t.TempDir(), "older")
	m := noderig.Start(t, noderig.Options{Master: cluster.URL()})
	m.Deploy(t, "/web", sleeper(6))
	m.Stop(t)
	if err := os.CopyFS(older, os.DirFS(m.Options.DataDir)); err != nil {
		t.Fatal(err)
	}
	m.Restart(t)
	m.Deploy(t, "/web", `{"instances": 8}`)
	m.Deploy(t, "/new", sleeper(1))
	web, added := m.AwaitRunning(t, "/web", 8), m.AwaitRunning(t, "/new", 1)
	m.Stop(t)

	m.Options.DataDir = older
	m.Restart(t)
	noderig.Eventually(t, "the task of the lost app is held", func() bool { return m.Metric("ekiden_unknown_tasks_held") == 1 })
	if !strings.Contains(m.Log(), "newer than the store") {
		t.Error("the log does not say that the store has gone back")
	}
	wantSameTasks(t, m, "/web", web)

	m.Deploy(t, "/web", `{"instances": 8}`)
	m.Deploy(t, "/new", sleeper(1))
	noderig.Eventually(t, "the takeover is over", func() bool {
		var status struct{ Takeover bool }
		return m.Read("/ekiden/v1/cluster", &status) == nil && !status.Takeover
	})
	wantSameTasks(t, m, "/web", web)
	wantSameTasks(t, m, "/new", added)
}
