package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

func TestAFailedMigrationStopsARelease(t *testing.T) {
	t.Parallel()
	testMigration(t, noderig.Start(t, noderig.Options{}))
}

func TestAFailedMigrationStopsAReleaseOnRealMesos(t *testing.T) {
	cluster := mesosrig.Start(t, mesosrig.Options{Agents: make([]mesosrig.AgentOptions, 1)})
	testMigration(t, noderig.Start(t, noderig.Options{Master: cluster.URL()}))
}

func testMigration(t *testing.T, m *noderig.Member) {
	journal := filepath.Join(t.TempDir(), "journal")
	want := func(code int, says string, command string, args ...string) {
		t.Helper()
		if output, got := runTool(t, append([]string{command, "--url", m.URL}, args...)...); got != code || !strings.Contains(output, says) {
			t.Fatalf("%s %q: exit %d, want %d and %q:\n%s", command, args, got, code, says, output)
		}
	}
	release := func(version string, code int) string {
		return writeFile(t, fmt.Appendf(nil, `[
			{"id": "/migrate", "cmd": "echo migrate $V >> %[1]s; echo schema $V; echo trouble $((40+%[3]d)) >&2; exit %[3]d", "cpus": 0.1, "mem": 32,
				"env": {"V": %[2]q}, "labels": {"ekiden.mode": "job"}},
			{"id": "/web", "cmd": "echo web $V >> %[1]s; exec sleep 1000", "cpus": 0.1, "mem": 32, "env": {"V": %[2]q}, "dependencies": ["/migrate"]}]`,
			journal, version, code))
	}
	want(0, "the job runs now", "apply", release("v1", 0))
	before := noderig.IDs(m.AwaitRunning(t, "/web", 1))
	want(2, "trouble 43", "apply", release("v2", 3))
	want(0, "failed", "status", "/migrate")
	// The tasks of `ekiden dev` end with it.
	if m.Options.Master != "" {
		m.Restart(t)
		m.AwaitReconciled(t)
	}
	if after := noderig.IDs(m.AwaitRunning(t, "/web", 1)); !slices.Equal(after, before) {
		t.Errorf("the tasks went from %v to %v", before, after)
	}

	want(3, "schema v2", "run", "/migrate")
	want(0, "schema v2", "logs", "/migrate")
	want(0, "schema v1", "runs", "/migrate", "1")
	want(0, "exited with status 3", "runs", "/migrate")
	want(7, "a,b $V v1 /web no port", "run", "/web", "--", "sh", "-c", `echo "$0" $V $MARATHON_APP_ID ${PORT0:-no port}; exit 7`, "a,b $V")
	want(125, "timed out", "run", "/web", "--timeout", "1s", "--", "sleep 1000")
	want(0, "Run 3 of /web has started", "run", "/web", "--detach", "--", "sleep 1000")
	want(0, "being stopped", "runs", "/web", "3", "--stop")
	want(125, "stopped", "runs", "/web", "3")
	want(125, "is not a job", "run", "/web")

	want(0, "succeeded", "apply", release("v3", 0))
	want(0, "No app or pod changes", "apply", release("v3", 0))
	var text []byte
	noderig.Eventually(t, "the last version has started", func() bool {
		text, _ = os.ReadFile(journal)
		return strings.Contains(string(text), "web v3")
	})
	if want := "migrate v1\nweb v1\nmigrate v2\nmigrate v2\nmigrate v3\nweb v3\n"; string(text) != want {
		t.Errorf("what ran:\n%swant:\n%s", text, want)
	}
}
