package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/alecthomas/kong"
	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api"
	"github.com/ekiden-mesos/ekiden/internal/node"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// TestMain keeps a developer's own cluster out of the tests.
func TestMain(m *testing.M) {
	for _, name := range []string{"EKIDEN_URL", "EKIDEN_CREDENTIALS", "EKIDEN_TOKEN", "EKIDEN_CA_FILE"} {
		os.Unsetenv(name)
	}
	m.Run()
}

// screen may be read while a command writes to it.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// shell runs commands against one URL.
type shell struct {
	t     testing.TB
	url   string
	stdin string
	live  bool
}

// job is a command that has been started.
type job struct {
	t         testing.TB
	line      string
	out, err  screen
	interrupt context.CancelFunc
	done      chan struct{}
	code      int
}

func (s shell) start(args ...string) *job {
	ctx, cancel := context.WithTimeout(context.Background(), noderig.Patience)
	j := &job{t: s.t, line: strings.Join(args, " "), interrupt: cancel, done: make(chan struct{})}
	if args[0] != "completion" {
		words := 1
		if args[0] == "quota" {
			words = 2
		}
		args = slices.Concat(args[:words], []string{"--url", s.url}, args[words:])
	}
	go func() {
		defer close(j.done)
		err := execute(ctx, args, &Terminal{In: strings.NewReader(s.stdin), Out: &j.out, Err: &j.err, Live: s.live, Colour: s.live})
		if err != nil {
			fmt.Fprintln(&j.err, "ekiden:", err)
			if j.code = 1; errors.As(err, new(*kong.ParseError)) {
				j.code = exitUsage
			} else if coded, ok := errors.AsType[exitError](err); ok {
				j.code = coded.code
			}
		}
	}()
	s.t.Cleanup(func() {
		cancel()
		<-j.done
	})
	return j
}

func execute(ctx context.Context, args []string, t *Terminal) error {
	parsed, err := kong.Must(new(Commands)).Parse(args)
	if err != nil {
		return err
	}
	parsed.BindTo(ctx, (*context.Context)(nil))
	return parsed.Run(t)
}

// ok runs a command that has to succeed.
func (s shell) ok(args ...string) *job {
	s.t.Helper()
	return s.start(args...).exits(0)
}

// given returns a shell whose commands read this text.
func (s shell) given(format string, args ...any) shell {
	s.stdin = fmt.Sprintf(format, args...)
	return s
}

func (j *job) String() string {
	return fmt.Sprintf("ekiden %s\nstdout:\n%.4000s\nstderr:\n%.4000s", j.line, &j.out, &j.err)
}

func (j *job) exits(code int) *job {
	j.t.Helper()
	if <-j.done; j.code != code {
		j.t.Fatalf("exit code %d, want %d: %s", j.code, code, j)
	}
	return j
}

// says checks both streams for each text.
func (j *job) says(texts ...string) *job {
	j.t.Helper()
	for _, text := range texts {
		if !strings.Contains(j.out.String()+j.err.String(), text) {
			j.t.Fatalf("want %q from %s", text, j)
		}
	}
	return j
}

func (j *job) omits(texts ...string) *job {
	j.t.Helper()
	for _, text := range texts {
		if strings.Contains(j.out.String()+j.err.String(), text) {
			j.t.Fatalf("want no %q from %s", text, j)
		}
	}
	return j
}

// prints checks all of stdout.
func (j *job) prints(text string) *job {
	j.t.Helper()
	if j.out.String() != text {
		j.t.Fatalf("want stdout\n%.4000s\nfrom %s", text, j)
	}
	return j
}

func (j *job) awaits(text string) *job {
	j.t.Helper()
	noderig.Eventually(j.t, fmt.Sprintf("`%s` says %q", j.line, text), func() bool {
		select {
		case <-j.done:
			j.says(text)
		default:
		}
		return strings.Contains(j.out.String()+j.err.String(), text)
	})
	return j
}

// decoded requires stdout to be one JSON document and nothing else.
func decoded[T any](j *job) (value T) {
	j.t.Helper()
	if err := json.Unmarshal([]byte(j.out.String()), &value); err != nil {
		j.t.Fatalf("%v in %s", err, j)
	}
	return value
}

func writeFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func scripted(t testing.TB, handler http.HandlerFunc) shell {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return shell{t: t, url: server.URL}
}

// deadURL is a loopback address at which nothing listens.
func deadURL() string {
	server := httptest.NewServer(nil)
	server.Close()
	return server.URL
}

// cluster is a real node on simulated agents.
type cluster struct {
	shell
	mesos *mesostest.Cluster
	api   *noderig.Client
}

// crashMessage has what a terminal would act on.
const crashMessage = "no such \x1b[2Jfile\nor directory"

func behave(task *mesos.TaskInfo) model.Behaviour {
	if task.GetCommand().GetValue() == "crash" {
		return model.Behaviour{LaunchError: crashMessage}
	}
	return model.Behaviour{}
}

// startCluster keeps Marathon's timing, to save time.
func startCluster(t testing.TB, agents int) *cluster {
	t.Helper()
	return startClusterWith(t, agents, spec.Defaults{})
}

func startClusterWith(t testing.TB, agents int, defaults spec.Defaults, changes ...func(*api.Config)) *cluster {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	masters := mesostest.New(t, mesostest.Config{Agents: agents, Model: model.Config{Behave: behave, ForgetTaskInfo: true}})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	addr, log := listener.Addr().String(), slog.New(slog.DiscardHandler)
	client, err := mesosclient.New(mesosclient.Config{Master: masters.URL(), Logger: log})
	if err != nil {
		t.Fatal(err)
	}
	config := node.Config{
		Store: store.InMemory(), Elector: election.Solo(addr), Mesos: client, Listeners: []net.Listener{listener},
		Scheduler: scheduler.DefaultConfig(), API: api.Config{Member: addr}, Log: log,
	}
	config.Scheduler.User, config.Scheduler.MaxServicePort = "nobody", 60_000
	config.Scheduler.Defaults, config.API.Defaults = defaults, defaults
	for _, change := range changes {
		change(&config.API)
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- node.New(config).Run(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
		client.Close()
	})
	c := &cluster{shell{t: t, url: "http://" + strings.TrimPrefix(config.API.Credentials+"@", "@") + addr}, masters, noderig.NewClient(t, "http://"+addr, config.API.Credentials)}
	c.api.AwaitReconciled(t)
	return c
}

// app returns a shell that reads a definition with any further lines of YAML.
func (c *cluster) app(id, cmd string, instances int, more ...string) shell {
	return c.given("id: %s\ncmd: %s\ninstances: %d\ncpus: 0.1\nmem: 32\n%s", id, cmd, instances, strings.Join(more, "\n"))
}

func (c *cluster) pod(id, cmd string, instances int) shell {
	return c.given("id: %s\nscaling: {kind: fixed, instances: %d}\ncontainers: [{name: main, resources: {cpus: 0.1, mem: 32}, exec: {command: {shell: %s}}}]", id, instances, cmd)
}

func (c *cluster) status(id string) serviceStatus {
	c.t.Helper()
	return decoded[serviceStatus](c.ok("status", "--json", id))
}

// tasks returns the ids of the running tasks, in index order.
func (c *cluster) tasks(id string) (ids []string) {
	c.t.Helper()
	for _, instance := range c.status(id).Instances {
		if instance.State == "TASK_RUNNING" {
			ids = append(ids, instance.Tasks[0].ID)
		}
	}
	return ids
}
