package compat

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

func ekiden(t *testing.T, m *noderig.Member, args ...string) string {
	t.Helper()
	output, err := noderig.Command(t.Context(), t, append(args, "--url", m.URL, "--credentials", m.Credentials)...).CombinedOutput()
	if err != nil {
		t.Fatalf("ekiden %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestAgentsUsageAndOldLogs(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) *noderig.Member{
		"in dev": func(t *testing.T) *noderig.Member {
			if _, err := os.Stat("/proc/self"); err != nil {
				t.Skip("the built-in agents measure only where there is /proc")
			}
			return noderig.Start(t, noderig.Options{})
		},
		"on real Mesos": func(t *testing.T) *noderig.Member {
			_, group, _ := onRealMesos(t, 1)
			return group[1]
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := start(t)
			m.Deploy(t, "/busy", `{"cmd":"echo I am $MESOS_TASK_ID; while :; do sleep 0.01; done","cpus":0.5,"mem":64}`)
			m.Must(t, http.MethodPost, "/v2/pods", `{"id":"/pod","containers":[{"name":"c","resources":{"cpus":0.1,"mem":32},"exec":{"command":{"shell":"sleep 600"}}}]}`)
			m.AwaitDeployments(t)
			noderig.Eventually(t, "both are measured, and the agents have that much less", func() bool {
				var usage wire.Usage
				var agents wire.Agents
				m.Get(t, "/ekiden/v1/usage", &usage)
				m.Get(t, "/ekiden/v1/agents", &agents)
				return len(usage.Items) == 2 && usage.Items[0].CPUs > 0 && usage.Items[0].RequestedCPUs == 0.5 && usage.Items[1].Mem > 0 &&
					agents.Capacity.Mem-agents.Free.Mem == usage.Items[0].RequestedMem+usage.Items[1].RequestedMem
			})
			task := m.AwaitRunning(t, "/busy", 1)[0]
			if top := ekiden(t, m, "top", "busy"); !strings.Contains(top, task.Host) {
				t.Errorf("top does not name the host:\n%s", top)
			}

			// Nothing of ours is left on any agent, and nobody has read this log before.
			m.Must(t, http.MethodDelete, "/v2/pods/pod", "")
			m.Deploy(t, "/busy", `{"instances":0}`)
			m.AwaitRunning(t, "/busy", 0)
			if log := ekiden(t, m, "logs", task.ID); !strings.Contains(log, "I am "+task.ID) {
				t.Errorf("the log of an ended task is:\n%s", log)
			}
		})
	}
}
