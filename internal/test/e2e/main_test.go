package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

func TestMain(m *testing.M) { noderig.Main(m) }

func sleeper(instances int) string {
	return fmt.Sprintf(`{"cmd": "sleep 1000", "cpus": 0.1, "mem": 32, "instances": %d}`, instances)
}

// wantSameTasks fails unless the app runs exactly the tasks that it ran before.
func wantSameTasks(t *testing.T, m *noderig.Member, appID string, before []noderig.Task) {
	t.Helper()
	if now := m.AwaitRunning(t, appID, len(before)); !slices.Equal(noderig.IDs(now), noderig.IDs(before)) {
		t.Fatalf("the tasks of %s changed from %v to %v", appID, noderig.IDs(before), noderig.IDs(now))
	}
}
