package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// The apps have no label and no check, and the member has its default flags.
func TestACrashingReleaseReplacesNothingOnRealMesos(t *testing.T) {
	t.Parallel()
	cluster := mesosrig.Start(t, mesosrig.Options{Agents: make([]mesosrig.AgentOptions, 2)})
	m := noderig.Start(t, noderig.Options{Master: cluster.URL(), SafeDefaults: true})
	for when, broken := range map[string]string{"at-once": crash, "after-5s": "sleep 5; " + crash} {
		for how, release := range map[string]func(*testing.T, *noderig.Member, string, string){"apply": crashByApply, "v2": crashThroughV2} {
			t.Run(how+"/"+when, func(t *testing.T) {
				t.Parallel()
				appID, dir := "/"+how+"-"+when, t.TempDir()
				good := "touch " + filepath.Join(dir, "$$-$MESOS_TASK_ID") + "; exec sleep 1000"
				m.Must(t, http.MethodPost, "/v2/apps", plainApp(appID, good))
				before := m.AwaitRunning(t, appID, 3)
				startClientCommand(t, m.URL, "", "wait", appID).end(0)

				release(t, m, appID, plainApp(appID, broken))
				wantSameTasks(t, m, appID, before)
				pids := launches(t, dir)
				if started := slices.Sorted(maps.Keys(pids)); !slices.Equal(started, noderig.IDs(before)) {
					t.Errorf("the good version has started as %v, want only %v", started, noderig.IDs(before))
				}
				for task, pid := range pids {
					if syscall.Kill(pid, 0) != nil {
						t.Errorf("the process of %s is gone", task)
					}
				}
			})
		}
	}
}

// The last words of crash are not in its text, so only its stderr can show them.
const crash, lastWords = "echo cannot load lib$((6*7)) >&2; exit 3", "cannot load lib42"

func plainApp(id, cmd string) string {
	return fmt.Sprintf(`{"id": %q, "cmd": %q, "cpus": 0.1, "mem": 32, "instances": 3}`, id, cmd)
}

func crashByApply(t *testing.T, m *noderig.Member, _, definition string) {
	startClientCommand(t, m.URL, definition, "apply", "-").end(2, "rolled back", "has failed 3 times", "exited with status 3", lastWords)
}

// crashThroughV2 cancels the deployment in the end, as a user of Marathon would.
func crashThroughV2(t *testing.T, m *noderig.Member, appID, definition string) {
	var started struct{ DeploymentID string }
	if err := json.Unmarshal(m.Must(t, http.MethodPut, "/v2/apps"+appID, definition).Body, &started); err != nil {
		t.Fatal(err)
	}
	startClientCommand(t, m.URL, "", "wait", appID).end(2, "is failing, and stays in progress", "exited with status 3")
	if listed := m.Must(t, http.MethodGet, "/v2/deployments", ""); !strings.Contains(string(listed.Body), started.DeploymentID) {
		t.Fatalf("the failing deployment has vanished from %v", listed)
	}
	m.Must(t, http.MethodDelete, "/v2/deployments/"+started.DeploymentID, "")
	startClientCommand(t, m.URL, "", "wait", appID).end(2, "The rollback succeeded")
}
