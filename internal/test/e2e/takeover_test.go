package e2e

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/uuid"
	"github.com/mesos/mesos-go/api/v1/lib/master"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
)

// ground is a cluster, and the truth about what runs on it.
type ground struct {
	master, command string
	// processes identifies the process of each live task, by task id.
	processes func() map[string]string
	// data identifies the content of a task's volume; it is empty until the task has looked.
	data func(taskID string) string
}

func simulatedGround(t *testing.T) ground {
	cluster := mesostest.New(t, mesostest.Config{Agents: 2})
	return ground{
		master: cluster.URL(), command: "sleep 1000",
		processes: func() map[string]string {
			containers := map[string]string{}
			for _, task := range cluster.Tasks() {
				containers[task.ID] = task.ContainerID
			}
			return containers
		},
		data: func(taskID string) string {
			for _, task := range cluster.Tasks() {
				if task.ID == taskID && len(task.Volumes) > 0 {
					return fmt.Sprint(task.Volumes)
				}
			}
			return ""
		},
	}
}

func realGround(t *testing.T) ground {
	cluster := mesosrig.Start(t, mesosrig.Options{Agents: make([]mesosrig.AgentOptions, 2)})
	pids, seen := t.TempDir(), t.TempDir()
	return ground{
		master: cluster.URL(),
		// The first task on a volume signs it, and each one reports the signature.
		command: fmt.Sprintf(`if [ -d data ]; then [ -e data/first ] || echo $MESOS_TASK_ID > data/first; cp data/first %s/$MESOS_TASK_ID; fi; `+
			`touch %s/$$-$MESOS_TASK_ID; exec sleep 1000`, seen, pids),
		processes: func() map[string]string {
			alive := map[string]string{}
			for id, pid := range launches(t, pids) {
				if syscall.Kill(pid, 0) == nil {
					alive[id] = fmt.Sprint(pid)
				}
			}
			return alive
		},
		data: func(taskID string) string {
			signature, _ := os.ReadFile(filepath.Join(seen, taskID))
			return string(signature)
		},
	}
}

// volumes returns what the tasks of /db find in their volumes, sorted.
func (g ground) volumes(t *testing.T, taskIDs []string) (contents []string) {
	for _, id := range taskIDs {
		noderig.Eventually(t, id+" has read its volume", func() bool { return g.data(id) != "" })
		contents = append(contents, g.data(id))
	}
	slices.Sort(contents)
	return contents
}

func (g ground) awaitProcesses(t *testing.T, n int) (processes map[string]string) {
	t.Helper()
	noderig.Eventually(t, fmt.Sprint(n, " processes run"), func() bool {
		processes = g.processes()
		return len(processes) == n
	})
	return processes
}

// runTool runs a command of ekiden to its end.
func runTool(t *testing.T, args ...string) (output string, code int) {
	t.Helper()
	cmd := noderig.Command(t.Context(), t, args...)
	printed, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(printed), cmd.ProcessState.ExitCode()
}

func mustRunTool(t *testing.T, args ...string) string {
	t.Helper()
	output, code := runTool(t, args...)
	if code != 0 {
		t.Fatalf("ekiden %s: exit %d\n%s", args[0], code, output)
	}
	return output
}

func wantToolRefusal(t *testing.T, mention string, args ...string) {
	t.Helper()
	if output, code := runTool(t, args...); code == 0 || !strings.Contains(output, mention) {
		t.Fatalf("ekiden %s: exit %d without %q:\n%s", args[0], code, mention, output)
	}
}

// importInto imports a Marathon and restores it into a new data directory.
func importInto(t *testing.T, m *playedMarathon) (dataDir string) {
	file, dataDir := filepath.Join(t.TempDir(), "marathon.backup"), t.TempDir()
	if report := mustRunTool(t, "import", "--from", m.url, file); strings.Contains(report, "Note") {
		t.Fatalf("the import has reservations:\n%s", report)
	}
	mustRunTool(t, "restore", "--data_dir", dataDir, file)
	return dataDir
}

// stop ends the subscription, and waits until the master has noticed.
func (m *playedMarathon) stop() {
	m.sub.Close()
	noderig.Eventually(m.t, "Marathon is disconnected", func() bool {
		answer, err := m.client.Query(m.t.Context(), master.Call_GET_FRAMEWORKS)
		return err == nil && !answer.GetFrameworks.Frameworks[0].Connected
	})
}

func awaitCluster(t *testing.T, m *noderig.Member, what string, done func(wire.Cluster) bool) {
	t.Helper()
	noderig.Eventually(t, what, func() bool {
		var cluster wire.Cluster
		return m.Read("/ekiden/v1/cluster", &cluster) == nil && done(cluster)
	})
}

func TestTakeoverOnMesostest(t *testing.T) {
	t.Parallel()
	testTakeover(t, simulatedGround(t))
}

func TestTakeoverOnRealMesos(t *testing.T) {
	t.Parallel()
	testTakeover(t, realGround(t))
}

func testTakeover(t *testing.T, g ground) {
	marathon := playMarathon(t, g.master, g.command)
	var web []*playedTask
	for _, form := range []string{".instance-%s._app.1", ".instance-%s._app.7", ".marathon-%s._app.2", ".instance-%s.$anon", ".%s", "_%s"} {
		web = append(web, marathon.launchApp("/prod/web", "prod_web"+fmt.Sprintf(form, uuid.NewString())))
	}
	legacy, current := "db."+uuid.NewString(), "db.instance-"+uuid.NewString()
	marathon.launchResident("/db", legacy, legacy+".1")
	resident := marathon.launchResident("/db", current, current+"._app.1")
	pod := marathon.launchPod("/pair")
	written := g.volumes(t, []string{legacy + ".1", resident.id})
	dataDir := importInto(t, marathon)

	// Marathon goes on working after the import.
	marathon.kill(web[0])
	marathon.launchApp("/prod/web", "prod_web.instance-"+uuid.NewString()+"._app.1")
	marathon.relaunchResident(resident, current+"._app.2")
	marathon.kill(pod...)
	marathon.launchPod("/pair")
	stray := marathon.launchApp("/stray", "stray.instance-"+uuid.NewString()+"._app.1")
	before := g.awaitProcesses(t, len(marathon.listed()))

	ekiden := noderig.Launch(t, noderig.Options{Master: g.master, DataDir: dataDir})
	wantExit(t, ekiden, 106, "a Marathon is still subscribed")
	if err := marathon.sub.Err(); err != nil {
		t.Fatalf("Marathon lost its subscription: %v", err)
	}
	marathon.stop()
	ekiden.Restart(t)
	awaitCluster(t, ekiden, "the stray task is held", func(c wire.Cluster) bool {
		return c.UnknownHeld && c.UnknownTasks == 1 && c.Takeover && c.FrameworkID == marathon.frameworkID
	})
	wantAdopted(t, ekiden, marathon)
	if after := g.processes(); !maps.Equal(after, before) {
		t.Fatalf("the processes went from %v to %v", before, after)
	}

	scaleAndUpgrade(t, ekiden, g, before)
	if found := g.volumes(t, noderig.IDs(ekiden.AwaitRunning(t, "/db", 2))); !slices.Equal(found, written) || found[0] == found[1] {
		t.Errorf("the volumes held %q and now hold %q", written, found)
	}
	for id := range g.awaitProcesses(t, 3+2+4+1) {
		if _, old := before[id]; old != (id == stray.id) {
			t.Errorf("%s runs after the upgrades", id)
		}
	}
	ekiden.Must(t, http.MethodPost, "/ekiden/v1/unknown-tasks/kill", "")
	g.awaitProcesses(t, 3+2+4)
	awaitCluster(t, ekiden, "the takeover is over", func(c wire.Cluster) bool { return !c.Takeover })
}

// wantAdopted checks that Ekiden shows Marathon's tasks where Marathon put them.
func wantAdopted(t *testing.T, ekiden *noderig.Member, marathon *playedMarathon) {
	t.Helper()
	shown := map[string]noderig.Task{}
	for _, task := range slices.Concat(ekiden.AwaitRunning(t, "/prod/web", 6), ekiden.AwaitRunning(t, "/db", 2)) {
		shown[task.ID] = task
	}
	pods := string(ekiden.Must(t, http.MethodGet, "/v2/pods/pair::status", "").Body)
	tasks := string(ekiden.Must(t, http.MethodGet, "/v2/tasks", "").Body)
	for _, want := range marathon.listed() {
		got := shown[want.id]
		switch {
		case want.runID == "/stray":
		case want.instance != "":
			if !strings.Contains(pods, want.id) || want.port != 0 && !strings.Contains(pods, fmt.Sprint(`"allocatedHostPort":`, want.port)) {
				t.Errorf("the pod's status lacks %+v: %s", want, pods)
			}
		case got.Host != want.host || got.AgentID != want.agentID || got.Version != playedVersion,
			want.port != 0 && !slices.Equal(got.Ports, []int{int(want.port)}), !strings.Contains(tasks, want.volume):
			t.Errorf("%+v is shown as %+v", want, got)
		}
	}
	var info struct {
		Config struct {
			Name string `json:"framework_name"`
			Role string `json:"mesos_role"`
		} `json:"marathon_config"`
	}
	if ekiden.Get(t, "/v2/info", &info); info.Config.Name != "old-marathon" || info.Config.Role != playedRole || !strings.Contains(tasks, `"servicePorts":[10042]`) {
		t.Errorf("the settings are %+v, and the tasks %s", info, tasks)
	}
}

func scaleAndUpgrade(t *testing.T, ekiden *noderig.Member, g ground, before map[string]string) {
	ekiden.Deploy(t, "/prod/web", `{"instances": 7}`)
	pod := string(ekiden.Must(t, http.MethodGet, "/v2/pods/pair", "").Body)
	pod = strings.Replace(pod, `"instances":1`, `"instances":2`, 1)
	// The role is left out, as in a file written for the old Marathon.
	pod = strings.Replace(pod, `,"role":"`+playedRole+`"`, "", 1)
	ekiden.Must(t, http.MethodPut, "/v2/pods/pair", pod)
	ekiden.AwaitDeployments(t)
	scaled := g.awaitProcesses(t, len(before)+3)
	for id, process := range before {
		if scaled[id] != process {
			t.Fatalf("scaling up restarted %s", id)
		}
	}
	ekiden.Deploy(t, "/prod/web", `{"instances": 3}`)
	ekiden.Must(t, http.MethodPut, "/v2/apps", `[{"id": "/prod/web", "env": {"RELEASE": "2"}}, {"id": "/db", "env": {"RELEASE": "2"}}]`)
	ekiden.Must(t, http.MethodPut, "/v2/pods/pair", `{"environment": {"RELEASE": "2"},`+pod[1:])
	ekiden.AwaitDeployments(t)
}

func TestTakeoverYieldsToAMarathonThatReturns(t *testing.T) {
	t.Parallel()
	g := simulatedGround(t)
	marathon := playMarathon(t, g.master, g.command)
	marathon.launchApp("/prod/web", "prod_web."+uuid.NewString())
	marathon.launchPod("/pair")
	dataDir := importInto(t, marathon)
	// The stray task keeps the takeover going, however slowly the test runs.
	marathon.launchApp("/stray", "stray."+uuid.NewString())
	before := g.processes()
	marathon.stop()

	// The member that is frozen stays connected, and must not be taken for a Marathon.
	frozen := noderig.Start(t, noderig.Options{Master: g.master, DataDir: dataDir})
	frozen.AwaitReconciled(t)
	file, nextDir := filepath.Join(t.TempDir(), "backup"), t.TempDir()
	mustRunTool(t, "backup", "--url", frozen.URL, file)
	mustRunTool(t, "restore", "--data_dir", nextDir, file)
	frozen.Freeze(t)
	next := noderig.Start(t, noderig.Options{Master: g.master, DataDir: nextDir})
	next.AwaitReconciled(t)
	frozen.Kill()

	marathon.subscribe()
	wantExit(t, next, 106, "a Marathon is still subscribed")
	if err := marathon.sub.Err(); errors.Is(err, mesosclient.ErrDisconnected) || !maps.Equal(g.processes(), before) {
		t.Errorf("Marathon's subscription: %v; the processes went from %v to %v", err, before, g.processes())
	}
}
