package containers

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// patience is how long to wait for anything. Under emulation one launch can take minutes.
const patience = 10 * time.Minute

// cluster is what the tests share.
type cluster struct {
	mesos  *mesosrig.Cluster
	agent  *mesosrig.Agent
	member *noderig.Member
	// disks holds the agent's PATH and MOUNT disks.
	disks string
	// recording is the member's --record.
	recording string
}

func startCluster(t *testing.T) *cluster {
	ip := os.Getenv("EKIDEN_GUEST_IP")
	if ip == "" {
		t.Skip("real containers run only in the guest of `make test-containers`")
	}
	c := &cluster{disks: t.TempDir(), recording: filepath.Join(t.TempDir(), "recording")}
	runtimeDir := t.TempDir()
	c.mesos = mesosrig.Start(t, mesosrig.Options{
		Standalone:  true,
		MasterFlags: []string{"--allocation_interval=10secs", "--agent_ping_timeout=2mins"},
		Agents: []mesosrig.AgentOptions{{IP: ip, Resources: makeDisks(t, c.disks), Flags: []string{
			"--containerizers=docker,mesos",
			"--launcher=linux",
			"--runtime_dir=" + runtimeDir,
			"--isolation=cgroups/cpu,cgroups/mem,filesystem/linux,docker/runtime,volume/sandbox_path",
			"--image_providers=docker",
			"--image_provisioner_backend=overlay",
			"--docker_registry=" + makeImage(t),
			"--docker_store_dir=" + t.TempDir(),
			"--network_cni_config_dir=" + makeNetworks(t),
			"--network_cni_plugins_dir=/usr/lib/cni:" + os.Getenv("MESOS_BIN"),
			"--executor_registration_timeout=10mins",
		}}},
	})
	c.agent = c.mesos.Agents[0]
	t.Cleanup(func() { awaitEmptyAgent(t, runtimeDir) })
	keys := filepath.Join(t.TempDir(), "keys")
	shell(t, `umask 077; head -c 32 /dev/urandom | base64 >"$1"`, keys)
	c.member = noderig.Start(t, noderig.Options{Master: c.mesos.URL(), Args: []string{
		"--secrets_key_file", keys,
		"--record", c.recording,
		"--logging_level", "debug",
		"--mesos_role", "services",
		"--enable_features", "external_volumes",
		"--task_launch_timeout", fmt.Sprint(patience.Milliseconds()),
	}})
	return c
}

// run runs the ekiden command with this standard input.
func (c *cluster) run(t *testing.T, input string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var out, complaints strings.Builder
	cmd := noderig.Command(ctx, t, args...)
	cmd.Env = append(cmd.Env, "EKIDEN_URL="+c.member.URL)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &out, &complaints
	err = cmd.Run()
	return out.String(), complaints.String(), err
}

// must is run for a command that has to succeed.
func (c *cluster) must(t *testing.T, input string, args ...string) (stdout, stderr string) {
	t.Helper()
	stdout, stderr, err := c.run(t, input, args...)
	if err != nil {
		t.Fatalf("ekiden %s: %v\n%s%s", strings.Join(args, " "), err, tail(stdout), tail(stderr))
	}
	return stdout, stderr
}

// start deploys a new service until the test ends, and returns its instance once that is healthy.
func (c *cluster) start(t *testing.T, s service) instance {
	t.Helper()
	c.create(t, s)
	return c.awaitInstance(t, s)
}

// create is start without the wait.
func (c *cluster) create(t *testing.T, s service) {
	t.Helper()
	c.must(t, s.definition(), "apply", "--detach", "-")
	t.Cleanup(func() {
		if t.Failed() {
			c.showSandboxes(t, s)
		}
		c.remove(t, s)
	})
}

// remove deletes a service, if it exists, and waits until its tasks have ended.
func (c *cluster) remove(t *testing.T, s service) {
	t.Helper()
	response, err := c.member.Do(http.MethodDelete, s.path()+"?force=true", "")
	if err != nil || response.Status/100 != 2 && response.Status != http.StatusNotFound {
		t.Fatalf("deleting %s: %v, %v", s.id(), response, err)
	}
	await(t, "the tasks of "+s.id()+" have ended", func() bool {
		var page struct{ Items []wire.Deployment }
		c.member.Get(t, "/ekiden/v1/deployments?active=true&service="+s.id(), &page)
		return len(page.Items) == 0
	})
}

// awaitEmptyAgent waits until no container of either engine is left.
func awaitEmptyAgent(t *testing.T, runtimeDir string) {
	await(t, "every container is gone", func() bool {
		return shell(t, `docker ps --quiet; ls "$1"/containers 2>/dev/null || true`, runtimeDir) == ""
	})
}

func (c *cluster) instances(t *testing.T, s service) []wire.Instance {
	t.Helper()
	var page struct{ Items []wire.Instance }
	c.member.Get(t, "/ekiden/v1/instances?service="+s.id(), &page)
	return page.Items
}

func (c *cluster) detail(t *testing.T, s service) (detail wire.ServiceDetail) {
	t.Helper()
	c.member.Get(t, "/ekiden/v1/services"+s.id(), &detail)
	return detail
}

// awaitInstance waits until the service is deployed and has one instance, which is healthy
// and answers. It gives up as soon as a task of the service has failed.
func (c *cluster) awaitInstance(t *testing.T, s service) (found instance) {
	t.Helper()
	await(t, s.id()+" runs", func() bool {
		detail, all := c.detail(t, s), c.instances(t, s)
		if f := detail.LastFailure; f != nil && f.State != "TASK_KILLED" {
			t.Fatalf("%s ended as %s: %s", f.TaskID, f.State, f.Message)
		}
		if detail.Deployment != "" || len(all) != 1 || all[0].State != "TASK_RUNNING" || s.checks != "" && all[0].Health != "healthy" {
			return false
		}
		found = instanceOf(all[0])
		_, err := found.request(http.MethodGet, "/life", "")
		return err == nil
	})
	return found
}

// showSandboxes logs what the executors and tasks of a service have printed.
func (c *cluster) showSandboxes(t *testing.T, s service) {
	for _, below := range []string{"", "containers/*"} {
		paths, _ := filepath.Glob(filepath.Join(c.agent.WorkDir, "slaves/latest/frameworks/*/executors", "*"+s.name+".*", "runs/latest", below, "stderr"))
		for _, path := range paths[:min(len(paths), 3)] {
			t.Logf("%s ends:\n%s", path, tail(readFile(t, path)))
		}
	}
}

func tail(text string) string { return text[max(0, len(text)-2000):] }

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(4 * time.Second) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
