package ha

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

const (
	// probedApp takes a number for its command, the port of its health check, and labels.
	probedApp = `{"cmd": "serve %[1]d", "cpus": 0.1, "mem": 32, "instances": 4, "labels": {%[3]s},
		"healthChecks": [{"protocol": "HTTP", "port": %[2]d, "intervalSeconds": 2, "timeoutSeconds": 1, "maxConsecutiveFailures": 0}]}`
	residentApp = `{"cmd": "store", "cpus": 0.1, "mem": 32,
		"container": {"type": "MESOS", "volumes": [{"containerPath": "data", "mode": "RW", "persistent": {"size": 10}}]}}`
)

const releasedCredentials = "operator:se,cret"

// releasedGroup is three members of the released binary, of which the first leads.
type releasedGroup struct {
	*group
	cluster *mesostest.Cluster
}

func startReleased(t *testing.T) releasedGroup {
	binary, url := noderig.Released(t), zkrig.Shared(t).URL(zkrig.FreshPath())
	cluster := mesostest.New(t, mesostest.Config{Agents: 3, Agent: func(int) model.AgentConfig { return model.AgentConfig{Hostname: "127.0.0.1"} }})
	g := releasedGroup{&group{mesos: simulated{cluster}, tree: connect(t, url)}, cluster}
	for i := range 3 {
		args := append(sessionFlag(longSession), "--mesos_role", "services")
		g.Group = append(g.Group, noderig.Start(t, noderig.Options{Binary: binary, Master: cluster.URL(), ZK: url, Credentials: releasedCredentials, Args: args}))
		g.awaitCandidates(t, i+1)
	}
	return g
}

// upgrade restarts a member as this checkout's binary.
func (g releasedGroup) upgrade(t *testing.T, m *noderig.Member) {
	t.Helper()
	if code := m.Stop(t); code != 0 {
		t.Fatalf("%s stopped with code %d", m.Addr, code)
	}
	m.Options.Binary = ""
	m.Restart(t)
	g.awaitCandidates(t, len(g.Group))
}

func (g releasedGroup) wantFormat(t *testing.T, want int) {
	t.Helper()
	if info := g.storeInfo(t); info.Format != want {
		t.Fatalf("the store is %+v, want format %d", info, want)
	}
}

// running returns what Mesos runs with this command, sorted.
func (g releasedGroup) running(cmd string) (ids []string) {
	for _, task := range g.cluster.Tasks() {
		if task.Info.GetCommand().GetValue() == cmd {
			ids = append(ids, task.ID)
		}
	}
	return slices.Sorted(slices.Values(ids))
}

// activity is how many tasks Mesos has launched and been asked to kill.
func (g releasedGroup) activity() [2]int {
	stats := g.cluster.Stats()
	return [2]int{stats.Launched, stats.Calls[scheduler.Call_KILL]}
}

// chronicle is what a member says of the present and the past.
type chronicle struct {
	FrameworkID string
	Tasks       []noderig.Task
	// Versions has the definitions of /web and the trees of the root group, by path.
	Versions    map[string]any
	Deployments []pastDeployment
}

type pastDeployment struct {
	ID, Version, Outcome, Ended string
	Promoted                    bool
	Affected                    []string
}

func readChronicle(t *testing.T, m *noderig.Member) chronicle {
	t.Helper()
	h := chronicle{Versions: map[string]any{}}
	read(t, m, "/v2/info", &struct{ FrameworkID *string }{&h.FrameworkID})
	read(t, m, "/v2/tasks", &struct{ Tasks *[]noderig.Task }{&h.Tasks})
	read(t, m, "/ekiden/v1/deployments", &struct{ Items *[]pastDeployment }{&h.Deployments})
	var ofRoot []string
	read(t, m, "/v2/groups/versions", &ofRoot)
	for prefix, versions := range map[string][]string{"/v2/apps/web/versions/": versionsOfWeb(t, m), "/v2/groups/versions/": ofRoot} {
		for _, version := range versions {
			var body any
			read(t, m, prefix+version, &body)
			h.Versions[prefix+version] = body
		}
	}
	return h
}

// versionsOfWeb are oldest first.
func versionsOfWeb(t *testing.T, m *noderig.Member) []string {
	t.Helper()
	var answer struct{ Versions []string }
	read(t, m, "/v2/apps/web/versions", &answer)
	return slices.Sorted(slices.Values(answer.Versions))
}

func wantChronicle(t *testing.T, want chronicle, members ...*noderig.Member) {
	t.Helper()
	for _, m := range members {
		// The release leaves out a task's healthCheckResults where they are now an empty list.
		unchecked := cmp.Comparer(slices.Equal[[]struct{ Alive bool }])
		if diff := cmp.Diff(want, readChronicle(t, m), unchecked); diff != "" {
			t.Fatalf("%s differs from the released leader (-released +now):\n%s", m.Addr, diff)
		}
	}
}

func awaitOwnShard(t *testing.T, m *noderig.Member) {
	t.Helper()
	type shard struct {
		Member  string
		Claimed bool
	}
	noderig.Eventually(t, "the leader has taken a claim from "+m.Addr, func() bool {
		var answer struct{ Shards []shard }
		return m.Read("/ekiden/v1/assignments", &answer) == nil && slices.Contains(answer.Shards, shard{m.Addr, true})
	})
}

func run(t *testing.T, binary string, args ...string) string {
	t.Helper()
	output, err := noderig.CommandOf(patient(t), binary, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("ekiden %q: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestAnUpgradeFromTheReleaseInTheMiddleOfACanary(t *testing.T) {
	t.Parallel()
	g := startReleased(t)
	old, standbys := g.Group[0], g.Group[1:]
	health := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(health.Close)
	port := health.Listener.Addr().(*net.TCPAddr).Port

	old.Deploy(t, "/db", residentApp)
	old.Deploy(t, "/web", fmt.Sprintf(probedApp, 1, port, ""))
	old.Deploy(t, "/web", fmt.Sprintf(probedApp, 2, port, ""))
	var canary struct{ DeploymentID string }
	must(t, json.Unmarshal(old.Must(t, http.MethodPut, "/v2/apps/web", fmt.Sprintf(probedApp, 3, port, `"ekiden.canary": "25%"`)).Body, &canary))
	awaitCanary := func(binary string, m *noderig.Member) {
		t.Helper()
		if said := run(t, binary, "wait", "--credentials", releasedCredentials, "--url", m.URL, "web"); !strings.Contains(said, "holds at its canary") {
			t.Fatalf("`ekiden wait` says %q", said)
		}
	}
	awaitCanary(noderig.Released(t), old)
	noderig.Eventually(t, "the canary has replaced one task", func() bool { return len(g.running("serve 2")) == 3 })
	old.AwaitRunning(t, "/web", 4)
	stable, activity := g.running("serve 2"), g.activity()

	// Each new standby loads the old leader's journal, passes it a write, and follows the entries for that.
	for i, standby := range standbys {
		g.upgrade(t, standby)
		standby.Must(t, http.MethodPut, fmt.Sprint("/v2/apps/meanwhile-", i), sleeper(0))
		noderig.Eventually(t, "only the canary is in progress", func() bool {
			var deployments []struct{}
			return standby.Read("/v2/deployments", &deployments) == nil && len(deployments) == 1
		})
		awaitOwnShard(t, standby)
		wantChronicle(t, readChronicle(t, old), standby)
	}
	g.wantFormat(t, 1)
	g.wantTerms(t, 1)
	before := readChronicle(t, old)
	if len(before.Tasks) != 5 || len(before.Deployments) != 6 || len(before.Versions) != 3+6 || before.FrameworkID == "" {
		t.Fatalf("the released leader has %+v", before)
	}

	g.upgrade(t, old)
	leader := g.Leader(t)
	leader.AwaitReconciled(t)
	g.wantFormat(t, store.Format)
	awaitCanary(noderig.Binary(t), leader)
	wantChronicle(t, before, g.Group...)
	// A launch shows that the new leader has had offers, and has acted.
	leader.Must(t, http.MethodPut, "/v2/apps/afterwards", sleeper(1))
	leader.AwaitRunning(t, "/afterwards", 1)
	if activity[0]++; g.activity() != activity {
		t.Fatalf("launches and kills are %v, want %v", g.activity(), activity)
	}

	// This member starts from a journal that has both formats.
	old.Stop(t)
	old.Restart(t)
	if tasks := readTasks(t, old); !slices.Equal(tasks, readTasks(t, leader)) || len(tasks) != 6 {
		t.Errorf("after a restart a member has the tasks %v", tasks)
	}

	leader.Must(t, http.MethodPost, "/ekiden/v1/deployments/"+canary.DeploymentID+"/rollback", "")
	leader.AwaitDeployments(t)
	if now := g.running("serve 2"); len(now) != 4 || len(difference(now, stable)) != 1 || len(g.running("serve 3")) != 0 {
		t.Errorf("the rollback led from %v to %v, and left %v", stable, now, g.running("serve 3"))
	}
	leader.Deploy(t, "/web", fmt.Sprintf(`{"version": %q}`, versionsOfWeb(t, leader)[0]))
	if first := g.running("serve 1"); len(first) != 4 {
		t.Errorf("the first version runs as %v", first)
	}
	g.wantResidentToReturn(t, leader)
	g.wantTerms(t, 2)
}

// wantResidentToReturn kills the task of /db, and fails unless the next has the same data.
func (g releasedGroup) wantResidentToReturn(t *testing.T, leader *noderig.Member) {
	t.Helper()
	resident := func() (found model.Task) {
		for _, task := range g.cluster.Tasks() {
			if len(task.Volumes) > 0 {
				found = task
			}
		}
		return found
	}
	before := resident()
	leader.Must(t, http.MethodDelete, "/v2/apps/db/tasks/"+before.ID, "")
	var after model.Task
	noderig.Eventually(t, "the resident task is back", func() bool {
		after = resident()
		return after.ID != "" && after.ID != before.ID
	})
	if after.AgentID != before.AgentID || !slices.Equal(after.Volumes, before.Volumes) {
		t.Errorf("the resident task went from %+v to %+v", before, after)
	}
}

func TestAReleasedMemberStopsAtFormat2AndABackupLeadsBack(t *testing.T) {
	t.Parallel()
	g, released := startReleased(t), noderig.Released(t)
	first, successor, forgotten := g.Group[0], g.Group[1], g.Group[2]
	first.Deploy(t, steadyApp, sleeper(steadyTasks))
	tasks, activity := readTasks(t, first), g.activity()
	// The new command takes it, as it would where the package has been upgraded already.
	file := filepath.Join(t.TempDir(), "backup")
	run(t, noderig.Binary(t), "backup", "--credentials", releasedCredentials, "--url", first.URL, file)

	g.upgrade(t, successor)
	forgotten.Stop(t) // so that it is last in the queue
	forgotten.Restart(t)
	g.awaitCandidates(t, 3)
	first.Stop(t)
	successor.AwaitReconciled(t)
	successor.Deploy(t, "/later", sleeper(0))
	refusal := []string{"written by a newer Ekiden", "format 2", "run the newer version"}
	wantExit(t, forgotten, exitStore, refusal...)
	successor.Stop(t)

	// With nobody ahead of it, it still takes no term and does not subscribe.
	info, subscribes := g.storeInfo(t), g.cluster.Stats().Calls[scheduler.Call_SUBSCRIBE]
	forgotten.Relaunch(t)
	wantExit(t, forgotten, exitStore, refusal...)
	if now, stats := g.storeInfo(t), g.cluster.Stats(); now != info || stats.Calls[scheduler.Call_SUBSCRIBE] != subscribes {
		t.Errorf("the store went from %+v to %+v, and after %d SUBSCRIBE calls the master counted %+v", info, now, subscribes, stats)
	}
	if left := g.candidates(t); len(left) > 0 {
		t.Errorf("the election is held up by %v", left)
	}

	run(t, released, "restore", "--force", "--zk", first.Options.ZK, file)
	g.wantFormat(t, 1)
	first.Restart(t)
	first.AwaitReconciled(t)
	if now := readTasks(t, first); !slices.Equal(now, tasks) || g.activity() != activity {
		t.Errorf("the tasks went from %v to %v, and launches and kills from %v to %v", tasks, now, activity, g.activity())
	}
}

// The release would not deny a report, so no standby makes one. Nor can it be a standby of a later leader.
func TestAReleasedLeaderIsLeftToExpire(t *testing.T) {
	t.Parallel()
	g := startReleased(t)
	first, second, third := g.Group[0], g.Group[1], g.Group[2]
	g.upgrade(t, second)
	g.upgrade(t, third)
	first.Deploy(t, steadyApp, sleeper(steadyTasks))
	first.Kill()
	wantUnavailable(t, second, http.MethodPut, "/v2/apps/meanwhile", sleeper(0))
	if node, err := g.tree.Get(patient(t), g.nodeOf(t, first)); err != nil || node.Version != 0 {
		t.Errorf("the released leader's node is %+v, %v; want it untouched", node, err)
	}
	g.depose(t, first)
	second.AwaitReconciled(t)
	second.AwaitRunning(t, steadyApp, steadyTasks)
	g.wantTerms(t, 2)
}
