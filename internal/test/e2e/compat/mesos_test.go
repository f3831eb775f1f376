package compat

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// onRealMesos returns a group with a cluster of its own, and a directory that its tasks can write to.
func onRealMesos(t *testing.T, masters int) (cluster *mesosrig.Cluster, group noderig.Group, dir string) {
	mesosrig.Require(t)
	dir = t.TempDir()
	// A pod's containers share a volume through the last of these isolators.
	agent := mesosrig.AgentOptions{Flags: []string{"--isolation=posix/cpu,posix/mem,volume/sandbox_path"}}
	cluster = mesosrig.Start(t, mesosrig.Options{Masters: masters, Agents: []mesosrig.AgentOptions{agent, agent}})
	return cluster, noderig.StartGroup(t, 2, groupOptions(t, cluster.URL(), "--mesos_role", "services")), dir
}

// awaitFile waits until a task has written whole lines to the file, n of them, and returns those.
func awaitFile(t *testing.T, path string, n int) (lines []string) {
	t.Helper()
	noderig.Eventually(t, fmt.Sprintf("%s has %d lines", path, n), func() bool {
		text, _ := os.ReadFile(path)
		lines = strings.Fields(string(text))
		return strings.Count(string(text), "\n") == n
	})
	return lines
}

func TestHealthGatesAnUpgradeOnRealMesos(t *testing.T) {
	t.Parallel()
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip("python3 is not installed")
	}
	cluster, group, dir := onRealMesos(t, 1)
	// Each check passes once its file exists: one is run by the agent, the other by a member.
	app := func(version string) string {
		return fmt.Sprintf(`{"cmd": "exec %[1]s -m http.server --bind $HOST --directory %[2]s $PORT0", "cpus": 0.1, "mem": 64, "instances": 2,
			"upgradeStrategy": {"minimumHealthCapacity": 1, "maximumOverCapacity": 0.5}, "healthChecks": [%[4]s,
			{"protocol": "COMMAND", "command": {"value": "test -e %[2]s/%[3]s-agent"}, "delaySeconds": 0, "intervalSeconds": 1, "timeoutSeconds": 60,
			 "gracePeriodSeconds": 0, "maxConsecutiveFailures": 0}]}`, python, dir, version, probe("/"+version+"-member"))
	}
	pass := func(name string) { check(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600)) }
	pass("v1-agent")
	pass("v1-member")
	group[0].Deploy(t, "/web", app("v1"))
	old := noderig.IDs(group[0].AwaitRunning(t, "/web", 2))

	group[0].Must(t, http.MethodPut, "/v2/apps/web", app("v2"))
	pass("v2-member")
	noderig.Eventually(t, "the new task passes one check and fails the other", func() bool {
		return slices.ContainsFunc(must(group[0].Tasks("/web"))(t), func(task noderig.Task) bool {
			results := task.HealthCheckResults
			return !slices.Contains(old, task.ID) && len(results) == 2 && results[0].Alive != results[1].Alive
		})
	})
	leader := failOver(t, group)
	leader.AwaitReconciled(t)
	held := noderig.IDs(leader.AwaitRunning(t, "/web", 3))
	equal(t, "old tasks gone while the new one is unhealthy", without(old, held), []string{})
	equal(t, "tasks that Mesos has ended meanwhile", len(cluster.CompletedTasks(t)), 0)

	pass("v2-agent")
	leader.AwaitDeployments(t)
	upgraded := leader.AwaitRunning(t, "/web", 2)
	equal(t, "old tasks gone in the end", without(old, noderig.IDs(upgraded)), old)
	for _, task := range upgraded {
		noderig.NewClient(t, fmt.Sprint("http://", task.Host, ":", task.Ports[0]), "").Must(t, http.MethodGet, "/v2-member", "")
	}
}

func TestAPodOnRealMesos(t *testing.T) {
	t.Parallel()
	cluster, group, dir := onRealMesos(t, 1)
	m := group[0]
	// The writer passes its port through the pod's volume, and the reader is healthy once it has that.
	m.Must(t, http.MethodPost, "/v2/pods", fmt.Sprintf(`{"id": "/pair", "volumes": [{"name": "shared"}], "containers": [
		{"name": "writer", "resources": {"cpus": 0.1, "mem": 32}, "endpoints": [{"name": "api", "hostPort": 0}],
		 "volumeMounts": [{"name": "shared", "mountPath": "out"}],
		 "exec": {"command": {"shell": "echo $ENDPOINT_API > out/port; echo $$ >> %[1]s/writers; exec sleep 1000"}}},
		{"name": "reader", "resources": {"cpus": 0.1, "mem": 32}, "volumeMounts": [{"name": "shared", "mountPath": "in"}],
		 "exec": {"command": {"shell": "until test -s in/port; do sleep 0.1; done; cat in/port >> %[1]s/ports; exec sleep 1000"}},
		 "healthCheck": {"exec": {"command": {"shell": "test -s in/port"}}, "delaySeconds": 0, "intervalSeconds": 5, "timeoutSeconds": 4, "maxConsecutiveFailures": 0}}]}`, dir))
	var status struct {
		Status    string
		Instances []struct {
			ID         string
			Containers []struct {
				Endpoints []struct{ AllocatedHostPort int }
			}
		}
	}
	awaitStable := func(launches int) {
		t.Helper()
		port := awaitFile(t, filepath.Join(dir, "ports"), launches)[launches-1]
		noderig.Eventually(t, "the pod is stable", func() bool {
			m.Get(t, "/v2/pods/pair::status", &status)
			return status.Status == "STABLE" && len(status.Instances) == 1
		})
		equal(t, "the writer's port", strconv.Itoa(status.Instances[0].Containers[0].Endpoints[0].AllocatedHostPort), port)
	}
	awaitStable(1)
	if tasks := cluster.Tasks(t); len(tasks) != 2 || tasks[0].ExecutorID.Value != tasks[1].ExecutorID.Value {
		t.Fatalf("Mesos runs %v", tasks)
	}

	// When one container dies, both start again.
	writer := must(strconv.Atoi(awaitFile(t, filepath.Join(dir, "writers"), 1)[0]))(t)
	check(t, syscall.Kill(writer, syscall.SIGKILL))
	awaitStable(2)
	m.Must(t, http.MethodDelete, "/v2/pods/pair?force=true", "")
	noderig.Eventually(t, "Mesos runs nothing", func() bool { return len(cluster.Tasks(t)) == 0 })
}

func TestAVolumeKeepsItsDataOnRealMesos(t *testing.T) {
	t.Parallel()
	cluster, group, dir := onRealMesos(t, 3)
	// Each launch adds its task id to the volume, and shows what is there.
	group[0].Deploy(t, "/db", fmt.Sprintf(`{"cmd": "echo $MESOS_TASK_ID >> data/launches; cp data/launches %s; exec sleep 1000", "cpus": 0.1, "mem": 32,
		"container": {"type": "MESOS", "volumes": [{"containerPath": "data", "mode": "RW", "persistent": {"size": 10}}]}}`, dir))
	var launches []string
	awaitLaunch := func(m *noderig.Member) {
		t.Helper()
		seen := awaitFile(t, filepath.Join(dir, "launches"), len(launches)+1)
		launches = append(launches, m.AwaitRunning(t, "/db", 1)[0].ID)
		equal(t, "the volume's content", seen, launches)
	}
	awaitLaunch(group[0])
	group[0].Must(t, http.MethodDelete, "/v2/apps/db/tasks", "")
	awaitLaunch(group[0])

	cluster.KillLeader(t)
	leader := failOver(t, group)
	leader.AwaitReconciled(t)
	equal(t, "the task after both failovers", noderig.IDs(leader.AwaitRunning(t, "/db", 1)), launches[1:])
	leader.Deploy(t, "/db", `{"env": {"VERSION": "2"}}`)
	awaitLaunch(leader)

	reserved := func() (n int) {
		for _, agent := range cluster.AgentStates(t) {
			for _, resource := range agent.TotalResources {
				n += len(resource.Reservations)
			}
		}
		return n
	}
	if reserved() == 0 {
		t.Fatal("no agent shows the reservation")
	}
	leader.Must(t, http.MethodDelete, "/v2/apps/db", "")
	noderig.Eventually(t, "nothing is reserved", func() bool { return reserved() == 0 })
}
