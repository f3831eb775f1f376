package compat

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

const (
	apiUser, apiPassword = "operator", "secret"
	credentials          = apiUser + ":" + apiPassword
)

func TestMain(m *testing.M) { noderig.Main(m) }

// groupOptions describes members of a new group. Their sessions are too long for
// a busy machine to end one, so tests end them with depose.
func groupOptions(t testing.TB, master string, args ...string) noderig.Options {
	return noderig.Options{
		Master: master, ZK: zkrig.Shared(t).URL(zkrig.FreshPath()), Credentials: credentials,
		Args: append([]string{"--zk_session_timeout", "60000", "--zk_timeout", "60000", "--min_revive_offers_interval", "50"}, args...),
	}
}

// depose removes a member's place in the election, as the expiry of its session does.
func depose(t testing.TB, m *noderig.Member) {
	t.Helper()
	address := must(zkconn.ParseURL(m.Options.ZK))(t)
	conn := must(zkconn.Open(zkconn.Config{URL: address, SessionTimeout: noderig.Patience}))(t)
	defer conn.Close()
	names := must(conn.Children(t.Context(), election.MembersPath))(t)
	at := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, url.PathEscape(m.Addr)+",") })
	if at < 0 {
		t.Fatalf("%s is not among the candidates %v", m.Addr, names)
	}
	must(conn.Multi(t.Context(), zkconn.Delete(election.MembersPath+"/"+names[at])))(t)
}

// failOver kills the leader with SIGKILL and returns its successor, once every member knows it.
func failOver(t testing.TB, group noderig.Group) *noderig.Member {
	t.Helper()
	old := group.Leader(t)
	old.Kill()
	depose(t, old)
	next := group.Leader(t)
	for _, m := range group {
		noderig.Eventually(t, m.Addr+" knows the new leader", func() bool { return !m.Running() || m.Read("/v2/queue", nil) == nil })
	}
	return next
}

// must turns a call's error into a test failure: must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s, -want +got:\n%s", what, diff)
	}
}

func without(ids, others []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(others, id) })
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func sleeper(instances int) string {
	return fmt.Sprintf(`{"cmd": "sleep 1000", "cpus": 0.1, "mem": 32, "instances": %d}`, instances)
}

// wantUntouched fails unless the master has launched n tasks in all, and has never been asked to kill one.
func wantUntouched(t *testing.T, cluster *mesostest.Cluster, n int) {
	t.Helper()
	if stats := cluster.Stats(); stats.Launched != n || stats.Running != n || stats.Calls[mesosapi.Call_KILL] != 0 {
		t.Errorf("%d tasks launched, %d running, %d kills; want %d, none killed", stats.Launched, stats.Running, stats.Calls[mesosapi.Call_KILL], n)
	}
}

// farm is a simulated cluster whose tasks answer HTTP on their ports, for as long as
// their processes would live. A task answers with its id.
//
// Paths under /health/ answer 200 unless the test has set another status for them.
type farm struct {
	*mesostest.Cluster
	health sync.Map // of path to status
}

// silence is a status in farm.health for no answer at all.
const silence = 0

func newFarm(t testing.TB, agents, portsEach int) *farm {
	f := &farm{}
	server := &http.Server{Handler: f}
	t.Cleanup(func() { server.Close() })
	var listeners []net.Listener
	f.Cluster = mesostest.New(t, mesostest.Config{Agents: agents, Agent: func(i int) model.AgentConfig {
		host, ranges := fmt.Sprint("127.0.0.", i+1), []string{}
		for range portsEach {
			listener := must(net.Listen("tcp", host+":0"))(t)
			listeners = append(listeners, listener)
			ranges = append(ranges, fmt.Sprintf("%d-%[1]d", listener.Addr().(*net.TCPAddr).Port))
		}
		return model.AgentConfig{Hostname: host, Resources: "cpus:64;mem:65536;disk:10000;ports:[" + strings.Join(ranges, ",") + "]"}
	}})
	for _, listener := range listeners {
		go server.Serve(listener) //nolint:errcheck // it ends with Close
	}
	return f
}

func (f *farm) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/health/") {
		if status, set := f.health.Load(r.URL.Path); status == silence {
			<-r.Context().Done()
		} else if set {
			w.WriteHeader(status.(int))
		}
		return
	}
	address := r.Context().Value(http.LocalAddrContextKey).(net.Addr).String()
	tasks := f.Tasks()
	at := slices.IndexFunc(tasks, func(task model.Task) bool { return task.State != mesos.TASK_STAGING && addressOf(task) == address })
	switch {
	case at < 0:
		panic(http.ErrAbortHandler)
	case r.URL.Path == "/metrics":
		fmt.Fprintf(w, "served{by=%q} 1\n", tasks[at].ID)
	default:
		fmt.Fprint(w, tasks[at].ID)
	}
}

// addressOf returns the host:port of the task's first port.
func addressOf(task model.Task) string {
	ports := task.Info.GetDiscovery().GetPorts().GetPorts()
	if len(ports) == 0 {
		return ""
	}
	return fmt.Sprint(task.Hostname, ":", ports[0].Number)
}

// behave sets what tasks launched from now on do.
func (f *farm) behave(behaviour model.Behaviour) {
	f.Do(func(m *model.Master) { m.SetBehave(func(*mesos.TaskInfo) model.Behaviour { return behaviour }) })
}

// probe is a health check that never kills, with a timeout that load does not reach.
func probe(path string) string {
	return fmt.Sprintf(`{"protocol": "HTTP", "path": %q, "intervalSeconds": 60, "timeoutSeconds": 59, "maxConsecutiveFailures": 0}`, path)
}

// program returns a command for another project's program, or skips the test without it.
// Its environment is empty, so no proxy or setting of the user's sends it beyond loopback.
func program(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("%s is not installed; `make tools` installs it", name)
	}
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Dir = t.TempDir()
	cmd.Env, cmd.SysProcAttr = []string{"HOME=" + cmd.Dir}, zkrig.DieWithParent()
	return cmd
}

// daemon runs the command until the test ends, and returns a function that reads its output.
func daemon(t testing.TB, cmd *exec.Cmd) (output func() string) {
	t.Helper()
	log := must(os.Create(filepath.Join(cmd.Dir, "log")))(t)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	check(t, cmd.Start())
	output = func() string { return string(must(os.ReadFile(log.Name()))(t)) }
	t.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		if text := output(); t.Failed() {
			t.Logf("the output of %s ends:\n%s", cmd.Path, text[max(0, len(text)-4096):])
		}
	})
	return output
}

func freeAddress(t testing.TB) string { return fmt.Sprint("127.0.0.1:", must(zkrig.FreePort())(t)) }

func urlsOf(members ...*noderig.Member) (urls []string) {
	for _, m := range members {
		urls = append(urls, m.URL)
	}
	return urls
}
