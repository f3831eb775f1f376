package e2e

import (
	"encoding/binary"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/backup"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

func TestAnEmptyStoreDoesNotOrphanItsTasks(t *testing.T) {
	t.Run("simulated", func(t *testing.T) {
		cluster := mesostest.New(t, mesostest.Config{Agents: 1})
		loseTheStore(t, cluster.URL(), func() int { return len(mesostest.Get(cluster, (*model.Master).Frameworks)) })
	})
	t.Run("real Mesos", func(t *testing.T) {
		cluster := mesosrig.Start(t, mesosrig.Options{Agents: make([]mesosrig.AgentOptions, 1)})
		loseTheStore(t, cluster.URL(), func() int { return len(cluster.Frameworks(t)) })
	})
}

func loseTheStore(t *testing.T, master string, frameworks func() int) {
	m, file := noderig.Start(t, noderig.Options{Master: master}), filepath.Join(t.TempDir(), "backup")
	m.Deploy(t, "/app", sleeper(2))
	tasks := m.AwaitRunning(t, "/app", 2)
	var info struct{ FrameworkID string }
	m.Get(t, "/v2/info", &info)
	mustRunTool(t, "backup", "--url", m.URL, file)
	m.Kill()

	m.Options.DataDir = t.TempDir()
	for range 2 { // a supervisor would restart it
		m.Relaunch(t)
		for _, mention := range []string{`"marathon" has 2 tasks under the id ` + info.FrameworkID, "--data_dir", "ekiden restore", "ekiden import", "--framework_name"} {
			wantExit(t, m, 108, mention)
		}
	}
	if n := frameworks(); n != 1 {
		t.Fatalf("Mesos has %d frameworks", n)
	}

	mustRunTool(t, "restore", "--data_dir", m.Options.DataDir, file)
	m.Restart(t)
	m.AwaitReconciled(t)
	wantSameTasks(t, m, "/app", tasks)

	beside := noderig.Start(t, noderig.Options{Master: master, Args: []string{"--framework_name", "other"}})
	beside.Deploy(t, "/app", sleeper(1))
}

func TestARestoreNeedsForceOverAppsThatHaveNoFrameworkYet(t *testing.T) {
	cluster := mesostest.New(t, mesostest.Config{Agents: 1})
	cluster.KillLeader(nil)
	m := noderig.Start(t, noderig.Options{Master: cluster.URL()})
	m.Must(t, http.MethodPut, "/v2/apps/app", sleeper(1))
	m.Stop(t)
	wantToolRefusal(t, "--force", "restore", "--data_dir", m.Options.DataDir, bulkyBackup(t, "other", 1))
}

func TestADamagedStateFileIsRefused(t *testing.T) {
	m := noderig.Start(t, noderig.Options{Master: mesostest.New(t, mesostest.Config{Agents: 1}).URL()})
	m.Deploy(t, "/app", sleeper(1))
	m.Stop(t)
	path := filepath.Join(m.Options.DataDir, store.FileName)
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	// A meta page has its transaction's number here.
	const numberAt = 64
	current := 0
	if other := os.Getpagesize(); binary.NativeEndian.Uint64(data[other+numberAt:]) > binary.NativeEndian.Uint64(data[numberAt:]) {
		current = other
	}
	data[current+numberAt] ^= 1
	for _, damaged := range []string{"", string(data)} {
		saveFile(t, path, damaged)
		m.Relaunch(t)
		wantExit(t, m, 100, "ekiden restore")
	}
}

func TestTheBackupOfALostStateSparesTheGoodOne(t *testing.T) {
	file := filepath.Join(t.TempDir(), "backup")
	var ids []string
	for range 2 {
		m := noderig.Start(t, noderig.Options{Master: mesostest.New(t, mesostest.Config{Agents: 1}).URL()})
		if len(ids) == 0 {
			m.Deploy(t, "/app", sleeper(1))
		}
		m.AwaitReconciled(t)
		var info struct{ FrameworkID string }
		m.Get(t, "/v2/info", &info)
		ids = append(ids, info.FrameworkID)
		mustRunTool(t, "backup", "--url", m.URL, file)
		mustRunTool(t, "backup", "--url", m.URL, file)
	}
	files, err := filepath.Glob(file + "*")
	if err != nil || len(files) != 2 {
		t.Fatalf("for the frameworks %v there are the files %v, %v", ids, files, err)
	}
	for apps, path := range files {
		if b, err := backup.Open(path); err != nil || backup.Summarize(b.View).Apps != apps {
			t.Errorf("%s should have %d apps: %v", path, apps, err)
		}
	}
}

func TestAForgottenFrameworkKeepsItsNameAndUser(t *testing.T) {
	cluster := mesostest.New(t, mesostest.Config{Agents: 1})
	m := noderig.Start(t, noderig.Options{Master: cluster.URL(), Args: []string{"--framework_name", "shop", "--mesos_user", "www"}})
	for _, round := range []struct {
		args       []string
		name, user string
	}{{nil, "shop", "www"}, {[]string{"--framework_name", "mall", "--mesos_user", "web"}, "mall", "web"}} {
		m.AwaitReconciled(t)
		m.Stop(t)
		mustRunTool(t, "state", "forget-framework", "--yes", "--data_dir", m.Options.DataDir)
		m.Options.Args = round.args
		m.Restart(t)
		m.AwaitReconciled(t)
		frameworks := mesostest.Get(cluster, (*model.Master).Frameworks)
		if info := frameworks[len(frameworks)-1].Info; info.Name != round.name || info.User != round.user {
			t.Errorf("with %q the framework is %q, of the user %q", round.args, info.Name, info.User)
		}
	}
}

func TestTheImageKeepsItsStateOnAVolume(t *testing.T) {
	recipe, err := os.ReadFile("../../../Dockerfile")
	if err != nil {
		t.Fatal(err)
	}
	dir := regexp.MustCompile(`MARATHON_DATA_DIR=(\S+)`).FindSubmatch(recipe)
	if dir == nil || !strings.Contains(string(recipe), "\nVOLUME "+string(dir[1])+"\n") {
		t.Errorf("the data directory, %q, is no VOLUME", dir)
	}
}
