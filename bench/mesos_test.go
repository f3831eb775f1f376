package bench

import (
	"net/http"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
)

// BenchmarkRealMesos launches 200 real processes on two agents of this machine.
func BenchmarkRealMesos(b *testing.B) {
	const instances = 200
	agent := mesosrig.AgentOptions{Resources: "cpus:64;mem:65536;disk:10000;ports:[40000-40999]"}
	mesos := mesosrig.Start(b, mesosrig.Options{Agents: []mesosrig.AgentOptions{agent, agent}})
	m := noderig.Start(b, noderig.Options{Master: mesos.URL(), ZK: mesos.ZooKeeper.URL(zkrig.FreshPath())})
	m.AwaitReconciled(b)
	w := workload{apps: 1, instances: instances}
	cpu, began := cpuSeconds(b, m.PID()), time.Now()
	m.Must(b, http.MethodPut, "/v2/apps", w.body("exec sleep 600"))
	for m.Metric("ekiden_instances_running") < instances && time.Since(began) < noderig.Patience {
		time.Sleep(100 * time.Millisecond)
	}
	took := time.Since(began).Seconds()
	report(b, m.Metric("ekiden_instances_running")/took, "launches/s")
	report(b, 100*(cpuSeconds(b, m.PID())-cpu)/took, "%-of-a-core")
}
