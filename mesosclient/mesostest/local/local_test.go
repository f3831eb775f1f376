//go:build unix

package local

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/internal/sample"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

const frameworkID = "framework"

type rig struct {
	*sample.Driver
	t       *testing.T
	cluster *Cluster
	offer   mesos.Offer
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, cfg Config) *rig {
	t.Helper()
	c, err := Start(cfg)
	must(t, err)
	t.Cleanup(c.Close)
	d := sample.MustDial(t, mesosclient.Config{Master: c.URL(), Principal: c.Principal, Secret: c.Secret}, frameworkID)
	return &rig{Driver: d, t: t, cluster: c, offer: d.Offers()[0]}
}

func (r *rig) launch(task mesos.TaskInfo) { r.Call(sample.Accept(r.offer, sample.Launch(task))) }

func (r *rig) get(host, path string) (status int, body []byte) {
	r.t.Helper()
	address := r.offer.URL.Address
	request, err := http.NewRequestWithContext(r.Ctx, http.MethodGet, fmt.Sprintf("http://%s:%d%s", address.GetIP(), address.Port, path), nil)
	must(r.t, err)
	request.Host, request.Close = host, true
	response, err := http.DefaultClient.Do(request)
	must(r.t, err)
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	must(r.t, err)
	return response.StatusCode, body
}

func readPath(executor, file string) string {
	return "/files/read?path=" + url.QueryEscape("/frameworks/"+frameworkID+"/executors/"+executor+"/runs/latest/"+file)
}

func (r *rig) expectFile(executor, file, want string) {
	r.t.Helper()
	var got struct{ Data string }
	status, body := r.get("", readPath(executor, file)+"&offset=0")
	if err := json.Unmarshal(body, &got); err != nil || got.Data != want {
		r.t.Errorf("%s: %d %s, want %q", file, status, body, want)
	}
}

func TestATaskHasItsEnvironmentAndItsOutputCanBeRead(t *testing.T) {
	t.Setenv("PRIVATE", "leaked")
	r := start(t, Config{Dir: t.TempDir()})
	task := sample.Task("a", r.offer, `echo "$GREETING$PRIVATE"; test "$MESOS_SANDBOX" -ef . && echo here >&2; ln -s "$OUTSIDE" link; mkfifo pipe; exit 3`)
	outside := filepath.Join(t.TempDir(), "outside")
	must(t, os.WriteFile(outside, []byte("private"), 0o600))
	task.Command.Environment = &mesos.Environment{Variables: []mesos.Environment_Variable{
		{Name: "GREETING", Value: new(`"héllo" $(false)`)}, {Name: "OUTSIDE", Value: &outside},
	}}
	r.launch(task)
	if got := r.State(mesos.TASK_FAILED); got.GetMessage() != "Command exited with status 3" {
		t.Error(got.GetMessage())
	}
	r.expectFile("a", "stdout", "\"héllo\" $(false)\n")
	r.expectFile("a", "stderr", "here\n")
	for _, c := range []struct {
		host, path string
		status     int
		body       string
	}{
		{"", readPath("a", "stderr") + "&offset=-1", 200, `{"data":"","offset":5}`},
		{"", readPath("a", "stderr") + "&offset=1&length=2", 200, `{"data":"er","offset":1}`},
		{"", readPath("a", "stderr") + "&offset=9223372036854775807", 200, `"data":""`},
		{"", readPath("a", "stderr") + "&offset=-2", 400, ""},
		{"", readPath("a", "../../../../../../state.json"), 404, ""},
		{"", readPath("a", "link"), 404, ""},
		{"", readPath("a", "pipe"), 404, ""},
		{"rebound.example", readPath("a", "stdout"), 403, ""},
		{"", "/slave(1)/state", 200, `"completed_tasks":[{"id":"a"`},
	} {
		if status, body := r.get(c.host, c.path); status != c.status || !strings.Contains(string(body), c.body) {
			t.Errorf("%s: %d %s", c.path, status, body)
		}
	}
}

func TestArgumentsReachTheProgramUnsplit(t *testing.T) {
	r := start(t, Config{Dir: t.TempDir()})
	task := sample.Task("a", r.offer, "printf")
	task.Command.Shell, task.Command.Arguments = new(false), []string{"printf", "[%s]", "a b", "$HOME"}
	r.launch(task)
	r.State(mesos.TASK_FINISHED)
	r.expectFile("a", "stdout", "[a b][$HOME]")
}

func TestWhatCannotRunFailsAndSaysWhy(t *testing.T) {
	var fetched atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Store(true) }))
	defer server.Close()
	mount := func(path string) func(*mesos.TaskInfo) {
		return func(task *mesos.TaskInfo) {
			task.Container = &mesos.ContainerInfo{Type: mesos.ContainerInfo_MESOS.Enum(), Volumes: []mesos.Volume{
				{ContainerPath: path, HostPath: new("scratch"), Mode: mesos.RW.Enum()},
			}}
		}
	}
	for why, edit := range map[string]func(*mesos.TaskInfo){
		"cannot fetch URIs": func(task *mesos.TaskInfo) { task.Command.URIs = []mesos.CommandInfo_URI{{Value: server.URL}} },
		"cannot run container images": func(task *mesos.TaskInfo) {
			task.Container = &mesos.ContainerInfo{Type: mesos.ContainerInfo_DOCKER.Enum(), Docker: &mesos.ContainerInfo_DockerInfo{Image: "image"}}
		},
		"not found":           func(task *mesos.TaskInfo) { task.Command.Shell = new(false) },
		"outside the sandbox": mount(filepath.Join(t.TempDir(), "data")),
		`"../data"`:           mount("../data"),
	} {
		r := start(t, Config{Dir: t.TempDir()})
		task := sample.Task("a", r.offer, "no-such-program")
		edit(&task)
		r.launch(task)
		if got := r.State(mesos.TASK_FAILED); !strings.Contains(got.GetMessage(), why) || got.GetReason() != mesos.REASON_CONTAINER_LAUNCH_FAILED {
			t.Errorf("%s: %s %s", why, got.GetReason(), got.GetMessage())
		}
		r.cluster.Close()
	}
	if fetched.Load() {
		t.Error("a URI was fetched")
	}
}

func TestChecks(t *testing.T) {
	for _, kind := range []mesos.HealthCheck_Type{mesos.HealthCheck_COMMAND, mesos.HealthCheck_HTTP, mesos.HealthCheck_TCP} {
		t.Run(kind.String(), func(t *testing.T) {
			r := start(t, Config{Dir: t.TempDir()})
			port := uint32(sample.FirstPort(r.offer))
			listener, err := net.Listen("tcp", address(mesos.IPv4, port))
			must(t, err)
			server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.RedirectHandler("/loop", http.StatusFound)}}
			server.Start()
			defer server.Close()
			flag := t.TempDir()
			task := sample.Task("a", r.offer, "sleep 120")
			task.HealthCheck = &mesos.HealthCheck{
				Type: kind, DelaySeconds: new(0.0), IntervalSeconds: new(0.02), ConsecutiveFailures: new(uint32(2)),
				Command: &mesos.CommandInfo{Value: new("test -f stdout -a -d " + strconv.Quote(flag))},
				HTTP:    &mesos.HealthCheck_HTTPCheckInfo{Port: port}, TCP: &mesos.HealthCheck_TCPCheckInfo{Port: port},
			}
			task.Check = &mesos.CheckInfo{Type: mesos.CheckInfo_HTTP, HTTP: &mesos.CheckInfo_Http{Port: port}, DelaySeconds: new(0.0)}
			r.launch(task)
			r.Status(func(s mesos.TaskStatus) bool {
				return s.GetHealthy() && s.CheckStatus.HTTP.GetStatusCode() == http.StatusFound
			})
			server.Close()
			must(t, os.Remove(flag))
			if got := r.State(mesos.TASK_KILLED); got.Healthy == nil || *got.Healthy {
				t.Errorf("killed with %v", got)
			}
		})
	}
}

func TestAPodSharesVolumesAndFailsTogether(t *testing.T) {
	r := start(t, Config{Dir: t.TempDir()})
	tasks := []mesos.TaskInfo{
		sample.Task("writer", r.offer, "echo shared > in/new; mv in/new in/file; sleep 120"),
		sample.Task("reader", r.offer, "until cat in/file; do sleep 0.05; done; exit 1"),
	}
	for i := range tasks {
		tasks[i].Container = &mesos.ContainerInfo{Type: mesos.ContainerInfo_MESOS.Enum(), Volumes: []mesos.Volume{{
			ContainerPath: "in", Mode: mesos.RW.Enum(),
			Source: &mesos.Volume_Source{SandboxPath: &mesos.Volume_Source_SandboxPath{Type: mesos.Volume_Source_SandboxPath_PARENT, Path: "data"}},
		}}}
	}
	pod := sample.LaunchGroup("pod", tasks...)
	pod.LaunchGroup.Executor.Resources = append(pod.LaunchGroup.Executor.Resources, sample.Volume("v"))
	r.Call(sample.Accept(r.offer, append(sample.Create("v"), pod)...))
	if got := r.State(mesos.TASK_KILLED); got.TaskID.Value != "writer" {
		t.Errorf("%s was killed", got.TaskID.Value)
	}
	r.expectFile("pod", "tasks/reader/stdout", "shared\n")
	_, err := os.Stat(filepath.Join(r.cluster.agents[0].disk.volumePath(new(sample.Volume("v"))), "file"))
	must(t, err)
}

func TestARestartKeepsVolumesAndSaysThatTasksAreGone(t *testing.T) {
	cfg := Config{Dir: t.TempDir()}
	r := start(t, cfg)
	r.Call(sample.Accept(r.offer, append(sample.Create("v"), sample.Launch(sample.Task("a", r.offer, "echo kept > data/file; echo old", sample.Volume("v"))))...))
	agent := r.State(mesos.TASK_FINISHED).AgentID.Value
	if _, err := Start(cfg); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Fatalf("a second cluster in the directory: %v", err)
	}
	r.cluster.Close()

	r = start(t, cfg)
	r.Call(sample.Reconcile("a", agent))
	r.State(mesos.TASK_GONE)
	r.launch(sample.Task("b", r.offer, "cat data/file", sample.Volume("v")))
	r.State(mesos.TASK_FINISHED)
	r.expectFile("a", "stdout", "old\n")
	r.expectFile("b", "stdout", "kept\n")
	r.cluster.Close()

	cfg.Simulate = true
	r = start(t, cfg)
	must(t, r.Do(r.Ctx, r.Sign(sample.Accept(r.offer, sample.Destroy("v")...))))
	if left, err := os.ReadDir(filepath.Join(cfg.Dir, "agent0", "volumes", sample.Role)); err != nil || len(left) > 0 {
		t.Errorf("volumes left: %v, %v", left, err)
	}
}

func TestAnUnreadableStateStopsTheStart(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "agent0"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "agent0", "state.json"), []byte("{"), 0o600))
	if _, err := Start(Config{Dir: dir}); err == nil || !strings.Contains(err.Error(), "state.json") {
		t.Fatal(err)
	}
}

func TestBlocksAreExclusiveAndLeaveOutBusyPorts(t *testing.T) {
	first, err := claimBlock(loopback, 0)
	must(t, err)
	defer first.listener.Close()
	second, err := claimBlock(loopback, first.first)
	must(t, err)
	if second.first == first.first {
		t.Fatal("two agents have one block")
	}
	port, _, _ := strings.Cut(second.free, "-")
	busy, err := net.Listen("tcp", loopback+":"+port)
	must(t, err)
	defer busy.Close()
	must(t, second.listener.Close())
	again, err := claimBlock(loopback, second.first)
	must(t, err)
	defer again.listener.Close()
	if strings.Contains(again.free, port) {
		t.Errorf("port %s is in use and offered", port)
	}
}

func TestOldSandboxesAreDeletedAndLiveOnesKept(t *testing.T) {
	s, err := openSandboxes(t.TempDir())
	must(t, err)
	for i := range keptSandboxes + 6 {
		box, err := s.open(model.Launch{
			Framework: *sample.Framework(frameworkID), Container: mesos.ContainerID{Value: "container"},
			Task: new(sample.Task(strconv.Itoa(i), mesos.Offer{}, "")),
		})
		must(t, err)
		if i > 0 {
			s.close(box)
		}
	}
	left, err := os.ReadDir(filepath.Join(s.dir, frameworkID, "executors"))
	must(t, err)
	if len(left) != keptSandboxes+1 || left[0].Name() != "0" || left[1].Name() != "10" {
		t.Errorf("%d are left, beginning with %v", len(left), left[:2])
	}
}
