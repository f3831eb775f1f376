package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

func newSecretsKey() []byte {
	return []byte(base64.StdEncoding.EncodeToString([]byte((rand.Text() + rand.Text())[:32])) + "\n")
}

// withInput runs the program, and returns all that it printed.
func withInput(t *testing.T, m *noderig.Member, input string, args ...string) (string, error) {
	command := noderig.Command(t.Context(), t, args...)
	command.Stdin, command.Env = strings.NewReader(input), append(command.Env, "EKIDEN_URL="+m.URL)
	out, err := command.CombinedOutput()
	return string(out), err
}

func mustWithInput(t *testing.T, m *noderig.Member, input string, args ...string) string {
	t.Helper()
	out, err := withInput(t, m, input, args...)
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, out)
	}
	return out
}

// secretsReachTasks has an app and a pod copy what they are given, and then looks for the value everywhere else.
func secretsReachTasks(t *testing.T, options noderig.Options) {
	out, kept := t.TempDir(), t.TempDir()
	marker, blob := rand.Text(), "\x00\xff"+strings.Repeat("\x01", 32<<10-2)
	value := "'\"$x\\ é\n" + marker + "\n"
	options.Args = append(options.Args, "--record", filepath.Join(kept, "recording"), "--logging_level", "debug")
	m := noderig.Start(t, options)
	said := mustWithInput(t, m, value, "secret", "set", "/shop/db") + mustWithInput(t, m, blob, "secret", "set", "/blob")

	copies := func(name string) string {
		return fmt.Sprintf(`(printf %%s \"$DB\"; cat conf/db blob) > %s.new; mv %[1]s.new %[1]s; exec sleep 1000`, filepath.Join(out, name))
	}
	const uses = `"secrets":{"db":{"source":"/shop/db"},"blob":{"source":"blob"}}`
	m.Deploy(t, "/shop/app", `{"cmd":"`+copies("app")+`","cpus":0.1,"mem":64,`+uses+`,"env":{"DB":{"secret":"db"}},
		"container":{"type":"MESOS","volumes":[{"containerPath":"conf/db","secret":"db"},{"containerPath":"blob","secret":"blob"}]}}`)
	m.Must(t, http.MethodPost, "/v2/pods", `{"id":"/shop/a/pod",`+uses+`,"environment":{"DB":{"secret":"db"}},"volumes":[{"name":"db","secret":"db"},{"name":"blob","secret":"blob"}],
		"containers":[{"name":"main","resources":{"cpus":0.1,"mem":64},"exec":{"command":{"shell":"`+copies("pod")+`"}},
		"volumeMounts":[{"name":"db","mountPath":"conf/db"},{"name":"blob","mountPath":"blob"}]}]}`)
	await := func(value string) {
		t.Helper()
		for _, name := range []string{"app", "pod"} {
			noderig.Eventually(t, "the "+name+" has its secrets", func() bool {
				got, _ := os.ReadFile(filepath.Join(out, name))
				return string(got) == value+value+blob
			})
		}
	}
	await(value)
	m.AwaitDeployments(t)
	said += mustWithInput(t, m, "second "+marker+"\n", "secret", "set", "/shop/db", "--restart")
	await("second " + marker)

	places := map[string][]byte{"the command line": []byte(said + mustWithInput(t, m, "", "secret", "list", "--json"))}
	lists, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, list := range lists {
		places[list], _ = os.ReadFile(list)
	}
	backup, recording, stripped := filepath.Join(kept, "backup"), filepath.Join(kept, "recording"), filepath.Join(kept, "stripped")
	mustWithInput(t, m, "", "backup", backup)
	m.Stop(t)
	// These open whatever the files have compressed. A recording replays without the key.
	for _, args := range [][]string{
		{"state", "--backup", backup, "dump"}, {"state", "--data_dir", m.Options.DataDir, "dump"},
		{"replay", recording, "--all", "--json"}, {"replay", recording, "--strip", stripped}, {"replay", stripped},
	} {
		places[strings.Join(args, " ")] = []byte(mustWithInput(t, m, "", args...))
	}
	places["the log"] = []byte(m.Log())
	for _, dir := range []string{kept, m.Options.DataDir} {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
			if entry.Name() == "cluster" {
				return fs.SkipDir // dev's agents
			}
			places[path], _ = os.ReadFile(path)
			return nil
		})
	}
	for place, data := range places {
		if bytes.Contains(data, []byte(marker)) {
			t.Errorf("the value is in %s", place)
		}
	}

	wrong := writeFile(t, newSecretsKey())
	if said, err := withInput(t, m, "", "restore", backup, "--data_dir", t.TempDir(), "--secrets_key_file", wrong); err == nil || !strings.Contains(said, "seals 2 of the 2 secrets") {
		t.Errorf("a restore with the wrong key says %q", said)
	}
	if said := mustWithInput(t, m, "", "restore", backup, "--data_dir", t.TempDir()); !strings.Contains(said, "needs the key") {
		t.Errorf("a restore without a key says %q", said)
	}
}

func TestSecretsInDev(t *testing.T) {
	t.Parallel()
	secretsReachTasks(t, noderig.Options{})
}

func TestSecretsOnRealMesos(t *testing.T) {
	cluster := mesosrig.Start(t, mesosrig.Options{Agents: make([]mesosrig.AgentOptions, 1)})
	secretsReachTasks(t, noderig.Options{Master: cluster.URL(), Args: []string{"--secrets_key_file", writeFile(t, newSecretsKey())}})
}

func TestRoleQuotaOnRealMesos(t *testing.T) {
	cluster := mesosrig.Start(t, mesosrig.Options{Agents: make([]mesosrig.AgentOptions, 1)})
	master := noderig.NewClient(t, "http://"+cluster.Addrs()[0], "")
	master.Must(t, http.MethodPost, "/api/v1", `{"type":"UPDATE_QUOTA","update_quota":{"quota_configs":[{"role":"shop","limits":{"cpus":{"value":1.5}}}]}}`)
	m := noderig.Start(t, noderig.Options{Master: cluster.URL()})
	m.Must(t, http.MethodPut, "/v2/apps/shop/web", `{"cmd":"sleep 1000","role":"shop","cpus":1,"mem":64,"instances":2}`)
	awaitExplanation(t, m, "/shop/web", "Mesos's quota for the role shop is used up: it allows 1.5 cpus, of which 1 are taken, and an instance needs 1")
}

func TestKeyRotationUnderLoad(t *testing.T) {
	t.Parallel()
	var launches, wrong atomic.Int64
	masters := mesostest.New(t, mesostest.Config{Agents: 2, Model: model.Config{Behave: func(task *mesos.TaskInfo) model.Behaviour {
		launches.Add(1)
		if !slices.ContainsFunc(task.Command.Environment.Variables, func(v mesos.Environment_Variable) bool { return v.Name == "DB" && v.GetValue() == "hunter2" }) {
			wrong.Add(1)
		}
		return model.Behaviour{}
	}}})
	zk, old, next := zkrig.Shared(t).URL(zkrig.FreshPath()), newSecretsKey(), newSecretsKey()
	var group noderig.Group
	for range 3 {
		group = append(group, noderig.Start(t, noderig.Options{Master: masters.URL(), ZK: zk, Args: []string{"--secrets_key_file", writeFile(t, old)}}))
	}
	give := func(m *noderig.Member, keys ...[]byte) {
		path := m.Options.Args[1]
		if os.WriteFile(path+".new", bytes.Join(keys, nil), 0o600) != nil || os.Rename(path+".new", path) != nil {
			t.Fatal("cannot write", path)
		}
	}
	const app = `{"cmd":"serve","cpus":0.01,"mem":8,"instances":2,"secrets":{"s":{"source":"/db"}},"env":{"DB":{"secret":"s"}}}`
	leader := group.Leader(t)
	leader.Must(t, http.MethodPut, "/ekiden/v1/secrets/db", `{"value":"hunter2"}`)
	leader.Deploy(t, "/steady", app)
	leader.Deploy(t, "/churn", app)
	steady := leader.AwaitRunning(t, "/steady", 2)

	var load sync.WaitGroup
	var requests atomic.Int64
	var done atomic.Bool
	stop := func() { done.Store(true); load.Wait() }
	defer stop()
	for i, m := range group {
		load.Go(func() {
			for n := 0; n < 2000 && !done.Load(); n++ {
				for _, request := range [][3]string{
					{http.MethodPut, fmt.Sprintf("/ekiden/v1/secrets/m%d-%d", i, n%20), `{"value":"hunter2"}`}, {http.MethodPut, "/ekiden/v1/secrets/db", `{"value":"hunter2"}`},
					{http.MethodDelete, "/v2/apps/churn/tasks", ""}, {http.MethodGet, "/ekiden/v1/secrets", ""},
				} {
					if answer, err := m.Do(request[0], request[1], request[2]); err != nil || answer.Status != http.StatusOK {
						t.Errorf("%s %s: %v %v", request[0], request[1], answer, err)
						return
					}
					requests.Add(1)
				}
			}
		})
	}
	loaded := func() {
		before := launches.Load()
		noderig.Eventually(t, "more tasks are launched", func() bool { return launches.Load() >= before+2 })
	}
	for i, m := range append(noderig.Group{leader}, group.Without(leader)...) {
		loaded()
		if said, err := withInput(t, m, "", "secret", "rotate"); i > 0 && (err == nil || !strings.Contains(said, "lacks the key")) {
			t.Fatalf("a rotation before every member has the key says %q", said)
		}
		give(m, old, next)
	}
	mustWithInput(t, group[2], "", "secret", "rotate")
	for _, m := range group {
		give(m, next)
	}
	loaded()
	stop()
	t.Logf("%d requests and %d launches", requests.Load(), launches.Load())

	// The next leader has never seen the old key. Then it has only that one for a while.
	rest := group.Without(leader)
	rest[0].Stop(t)
	rest[0].Restart(t)
	rest[1].Stop(t)
	leader.Stop(t)
	rest[0].AwaitReconciled(t)
	rest[0].Deploy(t, "/after", app)
	if strings.Contains(rest[0].Log(), "--secrets_key_file") {
		t.Errorf("a secret was left with the old key:\n%s", rest[0].Log())
	}
	give(rest[0], old)
	awaitExplanation(t, rest[0], "/after", "--secrets_key_file lacks")
	rest[0].Must(t, http.MethodPut, "/v2/apps/late", app)
	awaitExplanation(t, rest[0], "/late", "--secrets_key_file lacks")
	give(rest[0], next)
	rest[0].AwaitRunning(t, "/late", 2)
	wantSameTasks(t, rest[0], "/steady", steady)
	if wrong.Load() > 0 {
		t.Errorf("%d of %d launches lacked the value", wrong.Load(), launches.Load())
	}
}
