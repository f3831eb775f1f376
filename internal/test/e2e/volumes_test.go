package e2e

import (
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

func TestAPodWithASlowExecutorIsReleasedOnRealMesos(t *testing.T) {
	cluster := mesosrig.Start(t, mesosrig.Options{Agents: make([]mesosrig.AgentOptions, 1)})
	m := noderig.Start(t, noderig.Options{Master: cluster.URL(), Args: []string{"--mesos_role", "db"}})
	reserved := func() []mesos.Resource {
		return slices.DeleteFunc(cluster.AgentStates(t)[0].TotalResources, func(r mesos.Resource) bool { return len(r.Reservations) == 0 })
	}
	m.Must(t, http.MethodPost, "/v2/pods", `{"id": "/db", "volumes": [{"name": "data", "persistent": {"size": 10}}], "containers": [{
		"name": "main", "resources": {"cpus": 0.1, "mem": 32}, "exec": {"command": {"shell": "exec sleep 1000"}},
		"volumeMounts": [{"name": "data", "mountPath": "data"}]}]}`)
	m.AwaitDeployments(t)

	// The agent watches the executor's parent, so while that is stopped the executor has not exited.
	var containers []struct {
		Status struct {
			PID int `json:"executor_pid"`
		}
	}
	noderig.NewClient(t, "http://"+cluster.Agents[0].Addr, "").Get(t, "/containers", &containers)
	if len(containers) != 1 || containers[0].Status.PID <= 1 || syscall.Kill(containers[0].Status.PID, syscall.SIGSTOP) != nil {
		t.Fatalf("cannot stop the executor among %+v", containers)
	}
	m.Must(t, http.MethodDelete, "/v2/pods/db", "")
	m.AwaitDeployments(t)
	time.Sleep(3 * time.Second)
	if !slices.ContainsFunc(reserved(), func(r mesos.Resource) bool { return r.GetDisk().GetPersistence() != nil }) {
		t.Fatal("the volume is gone already, so the executor was not held up")
	}
	if err := syscall.Kill(containers[0].Status.PID, syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	noderig.Eventually(t, "nothing is reserved", func() bool { return len(reserved()) == 0 })
	noderig.Eventually(t, "no volume is listed", func() bool {
		var volumes struct{ Total int }
		return m.Read("/ekiden/v1/volumes", &volumes) == nil && volumes.Total == 0
	})
}
