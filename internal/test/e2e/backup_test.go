package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/backup"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// freshStore returns the options of a member on a new store, and the flags that name it.
func freshStore(t *testing.T, onZooKeeper bool) (noderig.Options, []string) {
	if onZooKeeper {
		url := zkrig.Shared(t).URL(zkrig.FreshPath())
		return noderig.Options{ZK: url}, []string{"--zk", url}
	}
	dir := t.TempDir()
	return noderig.Options{DataDir: dir}, []string{"--data_dir", dir}
}

func bodyOf(t *testing.T, m *noderig.Member, path string) string {
	t.Helper()
	return string(m.Must(t, http.MethodGet, path, "").Body)
}

func populate(t *testing.T, m *noderig.Member) {
	m.Deploy(t, "/web", sleeper(3))
	m.Deploy(t, "/churn", sleeper(2))
	m.Deploy(t, "/db", `{"cmd": "store", "cpus": 0.1, "container": {"type": "MESOS", "volumes": [{"containerPath": "data", "mode": "RW", "persistent": {"size": 10}}]}}`)
	m.Must(t, http.MethodPost, "/v2/pods", `{"id": "/pod", "containers": [{"name": "a", "exec": {"command": {"shell": "a"}}, "resources": {"cpus": 0.1, "mem": 32}}]}`)
	m.AwaitDeployments(t)
}

// backUpUnderLoad takes a backup while one client rewrites a group and another kills tasks.
// It returns what /v2/groups said after each write, from the last one before the backup began.
func backUpUnderLoad(t *testing.T, writeTo, readFrom *noderig.Member, file string) (trees []string) {
	const mostWrites = 5000
	var writes atomic.Int64
	var load sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer load.Wait()
	defer stop()
	repeat := func(step func(n int) error) {
		load.Go(func() {
			for n := 0; n < mostWrites && ctx.Err() == nil; n++ {
				if err := step(n); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	repeat(func(n int) error {
		app := fmt.Sprintf(`"cmd": "step %d", "instances": 0`, n)
		if reply, err := writeTo.Do(http.MethodPut, "/v2/groups/load?force=true", `{"apps": [{"id": "a", `+app+`}, {"id": "b", `+app+`}]}`); err != nil || reply.Status != http.StatusOK {
			return fmt.Errorf("write %d: %v, %v", n, reply, err)
		}
		tree, err := writeTo.Do(http.MethodGet, "/v2/groups", "")
		trees = append(trees, string(tree.Body))
		writes.Add(1)
		return err
	})
	repeat(func(int) error {
		_, err := writeTo.Do(http.MethodDelete, "/v2/apps/churn/tasks", "")
		return err
	})
	noderig.Eventually(t, "the load has begun", func() bool { return writes.Load() >= 10 })
	acknowledged := writes.Load()
	mustRunTool(t, "backup", "--url", readFrom.URL, file)
	stop()
	load.Wait()
	return trees[acknowledged-1:]
}

func TestABackupRestoresIntoTheOtherKindOfStore(t *testing.T) {
	for name, fromZooKeeper := range map[string]bool{"ZooKeeper to bbolt": true, "bbolt to ZooKeeper": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster, file := mesostest.New(t, mesostest.Config{Agents: 2}), filepath.Join(t.TempDir(), "backup")
			from, fromFlags := freshStore(t, fromZooKeeper)
			to, toFlags := freshStore(t, !fromZooKeeper)
			from.Master, from.Args = cluster.URL(), []string{"--mesos_role", "services"}
			leader := noderig.Start(t, from)
			reader := leader
			if fromZooKeeper {
				reader = noderig.Start(t, from)
			}
			populate(t, leader)
			trees := backUpUnderLoad(t, leader, reader, file)

			// A master that never leads keeps the copy as it was restored.
			leaderless := mesostest.New(t, mesostest.Config{})
			leaderless.Elect(-1)
			to.Master = leaderless.URL()
			restore := slices.Concat([]string{"restore", file}, toFlags)
			mustRunTool(t, restore...)
			copied := noderig.Start(t, to)
			if tree := bodyOf(t, copied, "/v2/groups"); !slices.Contains(trees, tree) {
				t.Errorf("the copy has a tree that the source did not have during the backup:\n%s\nThe first was:\n%s", tree, trees[0])
			}
			wantSameAnswers(t, leader, copied, "/v2/apps/web", "/v2/apps/db", "/v2/pods", "/v2/pods/pod::versions")
			wantToolRefusal(t, "in use", append(restore, "--force")...)
			copied.Stop(t)
			wantToolRefusal(t, "--force", restore...)

			// With the source at rest, every answer is the same, whether the store is read through a member or directly.
			leader.AwaitRunning(t, "/churn", 2)
			tasks := cluster.Tasks()
			wantAll := answersOf(t, leader, everyAnswer...)
			if reader != leader {
				reader.Stop(t)
			}
			leader.Stop(t)
			mustRunTool(t, slices.Concat([]string{"backup", file}, fromFlags)...)
			mustRunTool(t, append(restore, "--force")...)
			copied.Restart(t)
			wantAnswers(t, copied, wantAll)

			copied.Stop(t)
			copied.Options.Master = cluster.URL()
			copied.Restart(t)
			copied.Deploy(t, "/after", sleeper(1))
			wantAnswers(t, copied, map[string]string{"/v2/apps/web": wantAll["/v2/apps/web"]})
			if now := cluster.Tasks(); len(now) != len(tasks)+1 || slices.ContainsFunc(now, func(task model.Task) bool { return task.Kills > 0 }) {
				t.Errorf("the tasks went from %v to %v", tasks, now)
			}
		})
	}
}

var everyAnswer = []string{
	"/v2/apps?embed=apps.tasks&embed=apps.lastTaskFailure", "/v2/apps/web", "/v2/tasks", "/v2/groups", "/v2/groups/versions",
	"/v2/apps/load/a/versions", "/v2/pods", "/v2/deployments",
}

func answersOf(t *testing.T, m *noderig.Member, paths ...string) map[string]string {
	answers := map[string]string{}
	for _, path := range paths {
		answers[path] = bodyOf(t, m, path)
	}
	return answers
}

func wantAnswers(t *testing.T, m *noderig.Member, want map[string]string) {
	t.Helper()
	for path := range want {
		if got := bodyOf(t, m, path); got != want[path] {
			t.Errorf("%s is\n%s\nand was\n%s", path, got, want[path])
		}
	}
}

func wantSameAnswers(t *testing.T, source, copied *noderig.Member, paths ...string) {
	t.Helper()
	wantAnswers(t, copied, answersOf(t, source, paths...))
}

// bulkyBackup writes a backup of apps that do not compress, 64 KiB each.
func bulkyBackup(t *testing.T, frameworkID string, apps int) (file string) {
	records, random := state.New(), rand.NewChaCha8([32]byte{})
	records.Apply(state.Change{Record: &state.Framework{ID: frameworkID, Takeover: true}})
	for i := range apps {
		noise := make([]byte, 32<<10)
		_, _ = random.Read(noise)
		run, _, err := marathon.ParseApp(fmt.Appendf(nil, `{"id": "/app%d", "cmd": "%x"}`, i, noise), "", nil, marathon.Options{})
		if err != nil {
			t.Fatal(err)
		}
		records.Apply(state.Change{Record: (*state.Definition)(run.At(1, 1, 1))}, state.Change{Record: &state.Service{ID: run.ID, Spec: 1, Target: 1}})
	}
	file = filepath.Join(t.TempDir(), frameworkID)
	if err := (backup.Backup{View: records.Freeze()}).Save(file); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestAKilledRestoreLeavesTheOldStateOrTheNew(t *testing.T) {
	t.Parallel()
	old, next := bulkyBackup(t, "old", 2), bulkyBackup(t, "new", 64)
	dump := func(t *testing.T, flags ...string) string {
		// A restore counts itself.
		return strings.Replace(mustRunTool(t, append([]string{"state", "dump"}, flags...)...), `"Restores":1,`, "", 1)
	}
	oldRecords, nextRecords := dump(t, "--backup", old), dump(t, "--backup", next)
	// interrupt kills a restore through the flags in via, once the function that arm returns is true.
	interrupt := func(t *testing.T, flags, via []string, arm func() (halfway func() bool)) {
		mustRunTool(t, append([]string{"restore", old}, flags...)...)
		halfway, restore := arm(), noderig.Command(t.Context(), t, append([]string{"restore", "--force", next}, via...)...)
		if err := restore.Start(); err != nil {
			t.Fatal(err)
		}
		noderig.Eventually(t, "the restore is halfway", halfway)
		t.Log("killed:", restore.Process.Kill(), restore.Wait())
		found := dump(t, flags...)
		if t.Log("the old state is left:", found == oldRecords); found != oldRecords && found != nextRecords {
			t.Fatalf("the store has neither state: %.300s", found)
		}
		mustRunTool(t, append([]string{"restore", "--force", next}, flags...)...)
		if dump(t, flags...) != nextRecords {
			t.Fatal("a second restore did not finish the job")
		}
	}
	t.Run("ZooKeeper", func(t *testing.T) {
		ensemble, path := zkrig.Shared(t), zkrig.FreshPath()
		proxy := ensemble.Proxy(t)
		interrupt(t, []string{"--zk", ensemble.URL(path)}, []string{"--zk", proxy.URL(path)}, func() func() bool {
			eighthChunk := proxy.LoseReply("/000007")
			return func() bool {
				select {
				case <-eighthChunk:
					return true
				default:
					return false
				}
			}
		})
	})
	t.Run("bbolt", func(t *testing.T) {
		options, flags := freshStore(t, false)
		interrupt(t, flags, flags, func() func() bool {
			return func() bool {
				info, err := os.Stat(filepath.Join(options.DataDir, store.FileName))
				return err == nil && info.Size() > 1<<20
			}
		})
	})
}

func TestADamagedBackupChangesNothing(t *testing.T) {
	t.Parallel()
	whole, err := os.ReadFile(bulkyBackup(t, "fw", 1))
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "data")
	wantToolRefusal(t, "damaged", "restore", "--data_dir", dir, writeFile(t, whole[:len(whole)/2]))
	wantToolRefusal(t, "not an Ekiden backup", "restore", "--data_dir", dir, writeFile(t, []byte("{}")))
	wantToolRefusal(t, "--zk or --data_dir", "restore", writeFile(t, whole))
	wantToolRefusal(t, "no such file", "state", "--data_dir", dir)
	wantToolRefusal(t, "no such file", "state", "forget-framework", "--yes", "--data_dir", dir)
	if _, err := os.Stat(dir); err == nil {
		t.Error("a refused command made the data directory")
	}
}

func TestTheRepairForARemovedFrameworkKeepsAppsAndVolumes(t *testing.T) {
	t.Parallel()
	cluster := mesostest.New(t, mesostest.Config{Agents: 2})
	options, flags := freshStore(t, false)
	options.Master, options.Args = cluster.URL(), []string{"--mesos_role", "services"}
	m := noderig.Start(t, options)
	populate(t, m)
	volumes := func() (data []uint64) {
		for _, task := range cluster.Tasks() {
			data = append(data, task.Volumes...)
		}
		return data
	}
	inspect := func() (summary backup.Summary) {
		if err := json.Unmarshal([]byte(mustRunTool(t, append([]string{"state", "--json"}, flags...)...)), &summary); err != nil {
			t.Fatal(err)
		}
		return summary
	}
	forget, data := append([]string{"state", "forget-framework"}, flags...), volumes()
	wantToolRefusal(t, "in use", append(forget, "--yes")...)
	if err := mesostest.Get(cluster, func(m *model.Master) error { return m.Teardown(m.Frameworks()[0].Info.ID.Value) }); err != nil {
		t.Fatal(err)
	}
	wantExit(t, m, 110, "ekiden state forget-framework")
	wantToolRefusal(t, "--yes", forget...)
	if before := inspect(); before.FrameworkID == "" || before.Tasks != 7 {
		t.Fatalf("before the repair: %#v", before)
	}
	mustRunTool(t, append(forget, "--yes")...)
	if after := inspect(); after.FrameworkID != "" || after.Tasks != 0 || after.Apps != 3 || after.Volumes != 1 {
		t.Fatalf("after the repair: %#v", after)
	}
	m.Restart(t)
	m.AwaitRunning(t, "/web", 3)
	if m.AwaitRunning(t, "/db", 1); len(data) != 1 || !slices.Equal(volumes(), data) {
		t.Errorf("the volumes were %v and are %v", data, volumes())
	}
}

func TestBackupAndRestoreThroughAPipeWithCredentials(t *testing.T) {
	t.Parallel()
	const credentials = "operator:hunter2"
	m := noderig.Start(t, noderig.Options{Master: mesostest.New(t, mesostest.Config{Agents: 1}).URL(), Credentials: credentials})
	m.Deploy(t, "/web", sleeper(1))
	if response, err := noderig.NewClient(t, m.URL, "").Do(http.MethodGet, backup.Path, ""); err != nil || response.Status != http.StatusUnauthorized {
		t.Errorf("without credentials: %v, %v", response, err)
	}
	file, err := noderig.Command(t.Context(), t, "backup", "--url", m.URL, "--credentials", credentials, "-").Output()
	if err != nil {
		t.Fatal(err)
	}
	restore := noderig.Command(t.Context(), t, "restore", "--data_dir", t.TempDir(), "-")
	restore.Stdin = bytes.NewReader(file)
	if output, err := restore.CombinedOutput(); err != nil || !strings.Contains(string(output), "apps 1, pods 0, versions 1, tasks 1") {
		t.Errorf("%s, %v", output, err)
	}
}
