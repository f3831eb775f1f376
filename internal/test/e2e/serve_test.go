package e2e

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// wantExit fails unless the member exits with this code, and its last line has the mention.
func wantExit(t *testing.T, m *noderig.Member, code int, mention string) {
	t.Helper()
	got := m.Wait(t)
	log := strings.TrimSpace(m.Log())
	if last := log[strings.LastIndex(log, "\n")+1:]; got != code || !strings.Contains(last, mention) {
		t.Errorf("exit code %d after %q; want %d and %q", got, last, code, mention)
	}
}

func writeFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestServeOutlivesMasterAndItself(t *testing.T) {
	cluster := mesostest.New(t, mesostest.Config{Masters: 3, Agents: 3})
	m := noderig.Start(t, noderig.Options{Master: strings.Join(cluster.Addrs(), ",")})
	m.Deploy(t, "/app", sleeper(5))
	tasks := m.AwaitRunning(t, "/app", 5)

	for _, mishap := range []func(){
		func() { cluster.Failover(nil) },
		func() { cluster.CorruptStreams([]byte("junk")) },
		func() { m.Restart(t) },
	} {
		before := cluster.Connections().Subscriptions
		mishap()
		noderig.Eventually(t, "it has subscribed again", func() bool { return cluster.Connections().Subscriptions > before })
		m.AwaitReconciled(t)
		wantSameTasks(t, m, "/app", tasks)
	}
	m.Deploy(t, "/app", sleeper(6))
	if stats := cluster.Stats(); stats.Launched != 6 || stats.Running != 6 {
		t.Errorf("the master counted %+v", stats)
	}
}

func TestUnreachableMasterIsOneLine(t *testing.T) {
	cluster := mesostest.New(t, mesostest.Config{Agents: 1})
	cluster.KillLeader(nil)
	m := noderig.Start(t, noderig.Options{Master: cluster.URL(), Args: []string{"--launch_tokens", "5"}})
	noderig.Eventually(t, "it has tried three times", func() bool { return m.Metric("ekiden_mesos_subscribe_failures_total") >= 3 })
	for _, line := range []string{"check the master address", "--launch_tokens has no effect"} {
		if got := strings.Count(m.Log(), line); got != 1 {
			t.Errorf("%d lines say %q", got, line)
		}
	}
	cluster.Elect(0)
	m.Deploy(t, "/app", sleeper(1))
}

func TestSecuredMaster(t *testing.T) {
	cluster := mesostest.New(t, mesostest.Config{Agents: 1, TLS: true, Credentials: map[string]string{"ekiden": "hunter2-mesos"}})
	options := noderig.Options{Master: cluster.URL(), Credentials: "user:hunter2-api", Args: []string{
		"--logging_level", "debug", "--mesos_ssl_ca_file", writeFile(t, cluster.CertificatePEM()), "--mesos_authentication_principal", "ekiden",
	}, Env: []string{"MARATHON_MESOS_AUTHENTICATION_SECRET=hunter2-wrong"}}
	m := noderig.Launch(t, options)
	wantExit(t, m, 106, "principal and secret")

	m.Options.Env = []string{"MARATHON_MESOS_AUTHENTICATION_SECRET_FILE=" + writeFile(t, []byte("hunter2-mesos\n"))}
	m.Restart(t)
	m.Deploy(t, "/app", sleeper(1))
	if shown := m.Log() + string(m.Must(t, http.MethodGet, "/v2/info", "").Body); strings.Contains(shown, "hunter2") {
		t.Errorf("a secret is in the log or /v2/info:\n%s", shown)
	}
	if response, err := noderig.NewClient(t, m.URL, "").Do(http.MethodGet, "/v2/apps", ""); response.Status != http.StatusUnauthorized {
		t.Errorf("without credentials: %v, %v", response, err)
	}
}

func TestRefusesARemovedFramework(t *testing.T) {
	cluster := mesostest.New(t, mesostest.Config{Agents: 1})
	m := noderig.Start(t, noderig.Options{Master: cluster.URL()})
	m.Deploy(t, "/app", sleeper(1))
	if err := mesostest.Get(cluster, func(m *model.Master) error { return m.Teardown(m.Frameworks()[0].Info.ID.Value) }); err != nil {
		t.Fatal(err)
	}
	wantExit(t, m, 110, "ekiden state")
	m.Relaunch(t)
	wantExit(t, m, 110, "ekiden state")
	if frameworks := mesostest.Get(cluster, (*model.Master).Frameworks); len(frameworks) != 1 {
		t.Errorf("the id was replaced: %+v", frameworks)
	}
}

func TestRefusesTasksWithoutAFrameworkID(t *testing.T) {
	m := noderig.Start(t, noderig.Options{Master: mesostest.New(t, mesostest.Config{Agents: 1}).URL()})
	m.Deploy(t, "/app", sleeper(1))
	m.Kill()
	file, err := store.OpenFile(m.Options.DataDir)
	if err != nil {
		t.Fatal(err)
	}
	err = election.Solo(m.Addr).Lead(t.Context(), func(ctx context.Context, term election.Term) error {
		writer, err := file.Open(ctx, term)
		if err != nil {
			return err
		}
		entry, _ := state.AppendEntry(nil, state.Change{Record: new(state.Framework), Remove: true})
		_, err = writer.Append(ctx, entry)
		return err
	})
	if err := errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
	m.Relaunch(t)
	wantExit(t, m, 108, "ekiden restore")
}

func TestRefusesADataDirInUse(t *testing.T) {
	first := noderig.Start(t, noderig.Options{Master: mesostest.New(t, mesostest.Config{}).URL()})
	wantExit(t, noderig.Launch(t, first.Options), 100, "another process")
}

func TestRefusesMarathonsPath(t *testing.T) {
	address := zkrig.Shared(t).URL(zkrig.FreshPath())
	parsed, err := zkconn.ParseURL(address)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := zkconn.Open(zkconn.Config{URL: parsed})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.Ensure(t.Context(), "/state"); err != nil {
		t.Fatal(err)
	}
	wantExit(t, noderig.Launch(t, noderig.Options{Master: mesostest.New(t, mesostest.Config{}).URL(), ZK: address}), 100, "ekiden import")
	if names, err := conn.Children(t.Context(), ""); err != nil || len(names) != 1 {
		t.Errorf("Marathon's path now holds %v (%v)", names, err)
	}
}

// The sessions last a minute, so a hand-over that waited for one to expire would outlast the client's single request.
func TestHandOver(t *testing.T) {
	cluster := mesostest.New(t, mesostest.Config{Agents: 3})
	zk := strings.Replace(zkrig.Shared(t).URL(zkrig.FreshPath()), "zk://", "zk://user:hunter2@", 1)
	group := noderig.StartGroup(t, 3, noderig.Options{Master: cluster.URL(), ZK: zk, Credentials: "user:hunter2", Args: []string{"--zk_session_timeout", "60000"}})
	group[2].Deploy(t, "/app", sleeper(5))
	tasks := group[1].AwaitRunning(t, "/app", 5)

	if code := group.Leader(t).Stop(t); code != 0 {
		t.Errorf("exit code %d after SIGTERM", code)
	}
	group[2].Deploy(t, "/second", sleeper(1))
	leader := group.Leader(t)
	group[2].Must(t, http.MethodDelete, "/v2/leader", "")
	wantExit(t, leader, 105, "handed over")
	group[2].Deploy(t, "/third", sleeper(1))

	group[0].Restart(t)
	wantSameTasks(t, group[0], "/app", tasks)
	if code := group[0].Stop(t); code != 0 || group.Leader(t) != group[2] {
		t.Errorf("a standby exited with %d, and %s leads", code, group.Leader(t).Addr)
	}
	if stats := cluster.Stats(); stats.Launched != 7 || stats.Running != 7 {
		t.Errorf("the master counted %+v", stats)
	}
	if shown := group[2].Log() + string(group[2].Must(t, http.MethodGet, "/v2/info", "").Body); strings.Contains(shown, "hunter2") {
		t.Errorf("a secret is in the log or /v2/info:\n%s", shown)
	}
}

// A 503 says that a write was not made, and clients repeat it. Any other failure leaves them guessing.
func TestHandOverLeavesNoWriteInDoubt(t *testing.T) {
	options := noderig.Options{Master: mesostest.New(t, mesostest.Config{}).URL(), ZK: zkrig.Shared(t).URL(zkrig.FreshPath())}
	group := noderig.StartGroup(t, 3, options)
	var total int64
	for round := range 3 {
		leader, last := group[round%3], group[(round+2)%3]
		var writers sync.WaitGroup
		var written, writing atomic.Int64
		writing.Store(math.MaxInt64)
		for w := range 8 {
			writers.Go(func() {
				for i := 0; written.Load() < writing.Load() && !t.Failed(); i++ {
					path := fmt.Sprintf("/v2/apps/r%d-w%d-%d", round, w, i)
					if response, err := last.Do(http.MethodPut, path, sleeper(0)); response.Status == http.StatusCreated {
						written.Add(1)
					} else if response.Status != http.StatusServiceUnavailable {
						t.Errorf("PUT %s: %v, %v", path, response, err)
					}
				}
			})
		}
		noderig.Eventually(t, "writes are flowing", func() bool { return written.Load() > 20 || t.Failed() })
		leader.Stop(t)
		writing.Store(written.Load() + 20)
		writers.Wait()
		total += written.Load()
		leader.Restart(t)
		noderig.Eventually(t, "it stands again", func() bool { return leader.Metric("ekiden_members") == 3 })
	}
	var stored struct{ Apps []struct{} }
	if group[0].Get(t, "/v2/apps", &stored); int64(len(stored.Apps)) != total {
		t.Errorf("%d apps after %d acknowledged writes", len(stored.Apps), total)
	}
}

func TestLeaderCutOffFromZooKeeperExits(t *testing.T) {
	zk, path, cluster := zkrig.Shared(t), zkrig.FreshPath(), mesostest.New(t, mesostest.Config{Agents: 1})
	proxy := zk.Proxy(t)
	leader := noderig.Start(t, noderig.Options{Master: cluster.URL(), ZK: proxy.URL(path), Args: []string{"--zk_session_timeout", "4000"}})
	standby := noderig.Start(t, noderig.Options{Master: cluster.URL(), ZK: zk.URL(path)})
	leader.Deploy(t, "/app", sleeper(2))
	tasks := leader.AwaitRunning(t, "/app", 2)
	proxy.Partition()
	wantExit(t, leader, 103, "leadership lost")
	standby.AwaitReconciled(t)
	wantSameTasks(t, standby, "/app", tasks)
}
