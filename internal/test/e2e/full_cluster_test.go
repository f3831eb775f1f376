package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

func TestAFullClusterOnRealMesos(t *testing.T) {
	cluster := mesosrig.Start(t, mesosrig.Options{Agents: make([]mesosrig.AgentOptions, 1)})
	m := noderig.Start(t, noderig.Options{Master: cluster.URL(), Args: []string{"--mesos_role", "shop"}})
	app := func(cpus, instances, priority int) string {
		return fmt.Sprintf(`{"cmd": "exec sleep 1000", "cpus": %d, "mem": 32, "instances": %d, "labels": {"ekiden.priority": "%d", "ekiden.drain": "1s"}}`, cpus, instances, priority)
	}
	explains := func(id, text string) {
		t.Helper()
		noderig.Eventually(t, "the explanation of "+id+" has "+text, func() bool {
			var e struct{ Sentence string }
			return m.Read("/ekiden/v1/explain"+id, &e) == nil && strings.Contains(e.Sentence, text)
		})
	}
	// Each start adds a line to the volume, and copies all of them out.
	seen := filepath.Join(t.TempDir(), "seen")
	hasSeen := func(want string) {
		t.Helper()
		noderig.Eventually(t, fmt.Sprintf("the volume has %q", want), func() bool {
			text, _ := os.ReadFile(seen)
			return string(text) == want
		})
	}
	reservedCPUs := func(want float64) {
		t.Helper()
		noderig.Eventually(t, fmt.Sprint(want, " cpus are reserved"), func() bool {
			sum := 0.0
			for _, r := range cluster.AgentStates(t)[0].TotalResources {
				if r.Name == "cpus" && len(r.Reservations) > 0 {
					sum += r.GetScalar().GetValue()
				}
			}
			return sum == want
		})
	}
	m.Deploy(t, "/db", fmt.Sprintf(`{"cmd": "echo $MARATHON_APP_RESOURCE_CPUS $MARATHON_APP_RESOURCE_MEM >> data/starts; cat data/starts > %s; exec sleep 1000",
		"cpus": 2, "mem": 32, "labels": {"ekiden.priority": "0", "ekiden.drain": "0s"},
		"container": {"type": "MESOS", "volumes": [{"containerPath": "data", "mode": "RW", "persistent": {"size": 10}}]}}`, seen))
	m.Deploy(t, "/batch", app(2, 2, 10))
	m.Deploy(t, "/web", app(2, 1, 50))
	db, web := m.AwaitRunning(t, "/db", 1), m.AwaitRunning(t, "/web", 1)

	t.Log("An important app evicts its way in.")
	m.Deploy(t, "/vip", app(2, 1, 90))
	m.AwaitRunning(t, "/vip", 1)
	m.AwaitRunning(t, "/batch", 1)
	wantSameTasks(t, m, "/db", db)
	wantSameTasks(t, m, "/web", web)
	explains("/batch", "it lost 1 instance to eviction for /vip")
	explains("/vip", "it evicted 1 instance of /batch")

	t.Log("A resident task waits for room, still running, and then restarts on its volume.")
	m.Must(t, http.MethodPut, "/v2/apps/db", `{"cpus": 3, "mem": 64}`)
	explains("/db", "runs as it is")
	wantSameTasks(t, m, "/db", db)
	m.Must(t, http.MethodDelete, "/v2/apps/batch", "")
	m.AwaitDeployments(t)
	hasSeen("2.0 32.0\n3.0 64.0\n")
	reservedCPUs(3)

	t.Log("A smaller one gives the rest back.")
	m.Deploy(t, "/db", `{"cpus": 1}`)
	hasSeen("2.0 32.0\n3.0 64.0\n1.0 64.0\n")
	reservedCPUs(1)
}
