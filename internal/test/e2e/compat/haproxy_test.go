package compat

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
)

// haproxyConfig knows nothing of the app but its name, and hides no failure by trying again.
const haproxyConfig = `
defaults
  mode http
  retries 0
  timeout connect 30s
  timeout client 30s
  timeout server 30s
resolvers ekiden
%s  accepted_payload_size 8192
frontend front
  bind %s
  default_backend web
backend web
  server-template web 20 _web-shop._tcp.marathon.mesos resolvers ekiden init-addr none
`

// taskServer answers with its task's id, and exits at once on SIGTERM.
const taskServer = `{"cmd": "echo -n $MESOS_TASK_ID > index.html; exec %s -m http.server --bind $HOST $PORT0", "env": {"RELEASE": "%d"},
	"cpus": 0.1, "mem": 64, "instances": 4, "healthChecks": [%s]}`

func TestHAProxyLosesNoRequestOnRealMesos(t *testing.T) {
	t.Parallel()
	mesosrig.Require(t)
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip("python3 is not installed")
	}
	cmd, address := program(t, "haproxy", "-f", "haproxy.cfg"), freeAddress(t)
	cluster := mesosrig.Start(t, mesosrig.Options{Masters: 1, Agents: make([]mesosrig.AgentOptions, 2)})
	options, nameservers := groupOptions(t, cluster.URL()), ""
	options.SafeDefaults = true
	var group noderig.Group
	for n := range 3 {
		port, own := must(zkrig.FreePort())(t), options
		own.Args = append(slices.Clone(own.Args), "--dns_port", fmt.Sprint(port))
		group, nameservers = append(group, noderig.Start(t, own)), nameservers+fmt.Sprintf("  nameserver m%d 127.0.0.1:%d\n", n, port)
	}
	release := func(n int) {
		group.Leader(t).Deploy(t, "/shop/web", fmt.Sprintf(taskServer, python, n, probe("/")))
	}
	release(1)
	check(t, os.WriteFile(filepath.Join(cmd.Dir, "haproxy.cfg"), fmt.Appendf(nil, haproxyConfig, nameservers, address), 0o600))
	daemon(t, cmd)
	front := noderig.NewClient(t, "http://"+address, "")
	noderig.Eventually(t, "HAProxy has a server", func() bool { return front.Read("/", nil) == nil })
	user := startTraffic(t, front)
	settle := func() []noderig.Task {
		tasks := group.Leader(t).AwaitRunning(t, "/shop/web", 4)
		user.awaitAnswers(t, tasks, 20)
		return tasks
	}
	settle()

	release(2)
	host := settle()[0].Host
	ekiden(t, group.Leader(t), "drain", host)
	if slices.ContainsFunc(settle(), func(task noderig.Task) bool { return task.Host == host }) {
		t.Errorf("a task is still on %s", host)
	}
	ekiden(t, group.Leader(t), "undrain", host)

	killed := group.Leader(t)
	killed.Must(t, http.MethodPut, "/v2/apps/shop/web", fmt.Sprintf(taskServer, python, 3, probe("/")))
	killed.Kill()
	group.Leader(t).AwaitDeployments(t)
	settle()
	user.wantNoFailure(t)
}
