package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

func webFile(t *testing.T, cmd, more string) string {
	return writeFile(t, fmt.Appendf(nil, `{"id": "/web", "cmd": %q, "cpus": 0.1, "instances": 2, "backoffSeconds": 0%s}`, cmd, more))
}

func TestAFailedApplyShowsTheEndOfStderr(t *testing.T) {
	t.Parallel()
	m := noderig.Start(t, noderig.Options{SafeDefaults: true})
	m.Deploy(t, "/web", `{"cmd": "sleep 1000", "cpus": 0.1, "instances": 2}`)
	before := noderig.IDs(m.AwaitRunning(t, "/web", 2))
	output, code := runTool(t, "apply", "--url", m.URL, webFile(t, "echo no $((6*7)) >&2; exit 3", ""))
	if code != 2 || !strings.Contains(output, "no 42") || !strings.Contains(output, "was rolled back") {
		t.Errorf("exit %d:\n%s", code, output)
	}
	if after := noderig.IDs(m.AwaitRunning(t, "/web", 2)); !slices.Equal(after, before) {
		t.Errorf("the tasks went from %v to %v", before, after)
	}
}

func TestAfterARestoreApplyReplacesWhatTheBackupNeverKnew(t *testing.T) {
	const canary = `, "labels": {"ekiden.canary": "1"}`
	for name, labels := range map[string]string{"at rest": "", "in a rollout": canary} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster, file := mesostest.New(t, mesostest.Config{Agents: 2}), filepath.Join(t.TempDir(), "backup")
			options, flags := freshStore(t, false)
			options.Master = cluster.URL()
			m := noderig.Start(t, options)
			run := func(command string, args ...string) string {
				return mustRunTool(t, append([]string{command, "--url", m.URL}, args...)...)
			}
			run("apply", webFile(t, "first", ""))
			run("apply", webFile(t, "old", labels))
			run("backup", file)
			run("apply", "--force", webFile(t, "new", ""))
			newer := noderig.IDs(m.AwaitRunning(t, "/web", 2))
			m.Stop(t)
			mustRunTool(t, append([]string{"restore", "--force", file}, flags...)...)
			m.Restart(t)

			noderig.Eventually(t, "status marks mixed versions", func() bool { return strings.Contains(run("status"), "mixed versions") })
			m.AwaitReconciled(t)
			if now := noderig.IDs(m.AwaitRunning(t, "/web", 2)); !slices.Equal(now, newer) {
				t.Fatalf("the restore turned %v into %v", newer, now)
			}
			output := run("apply", webFile(t, "old", ""))
			other := func(task model.Task) bool { return !task.Ended() && task.Info.GetCommand().GetValue() != "old" }
			if m.AwaitRunning(t, "/web", 2); !strings.Contains(output, "replaces 2 instances") || slices.ContainsFunc(cluster.Tasks(), other) {
				t.Errorf("Mesos has %v after:\n%s", cluster.Tasks(), output)
			}
		})
	}
}
