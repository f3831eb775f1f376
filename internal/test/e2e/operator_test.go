package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// buildOutside builds an example as its user would: in a module of its own, which cannot import what is internal.
func buildOutside(t *testing.T, example string) (binary string) {
	t.Helper()
	const module = "github.com/ekiden-mesos/ekiden"
	root, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(root, "examples", example))); err != nil {
		t.Fatal(err)
	}
	// With our own requirements and sums, the build needs no network.
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			t.Fatal(err)
		}
		saveFile(t, filepath.Join(dir, name), string(data))
	}
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.com/mine", "-require=" + module + "@v0.0.0", "-replace=" + module + "=" + root},
		{"build", "-buildvcs=false", "-ldflags=-w", "-o", "mine", "."},
	} {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir, command.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", args, err, output)
		}
	}
	return filepath.Join(dir, "mine")
}

// saveFile never shows a reader half a file.
func saveFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path+".new", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
}

func TestTheOperatorExampleInAModuleOfItsOwn(t *testing.T) {
	binary, racks := buildOutside(t, "operator"), []string{"rack:a", "rack:b"}
	t.Run("simulated", func(t *testing.T) {
		cluster := mesostest.New(t, mesostest.Config{Agents: 2, Agent: func(i int) model.AgentConfig { return model.AgentConfig{Attributes: racks[i]} }})
		quarantineRackA(t, binary, cluster.URL(), cluster.Agents()[0].Hostname)
	})
	t.Run("real Mesos", func(t *testing.T) {
		cluster := mesosrig.Start(t, mesosrig.Options{Agents: []mesosrig.AgentOptions{{Attributes: racks[0]}, {Attributes: racks[1]}}})
		quarantineRackA(t, binary, cluster.URL(), cluster.Agents[0].Hostname)
	})
	t.Run("without its file", func(t *testing.T) {
		m := noderig.Launch(t, noderig.Options{Binary: binary, Args: []string{"--simulate"}, Env: []string{"QUARANTINE_FILE="}})
		if code := m.Wait(t); code != 1 || !strings.Contains(m.Log(), `ekiden: operator "quarantine": QUARANTINE_FILE must name a file`) {
			t.Errorf("exit code %d\n%s", code, m.Log())
		}
	})
}

func quarantineRackA(t *testing.T, binary, master, hostInA string) {
	file, recorded := filepath.Join(t.TempDir(), "racks"), filepath.Join(t.TempDir(), "recording")
	saveFile(t, file, "\xef\xbb\xbf a \r\n")
	m := noderig.Start(t, noderig.Options{
		Binary: binary, Master: master, Env: []string{"QUARANTINE_FILE=" + file},
		Args: []string{"--record", recorded, "--decline_offer_duration", "3600000"},
	})
	m.Deploy(t, "/free", sleeper(4))
	free := m.AwaitRunning(t, "/free", 4)
	if slices.ContainsFunc(free, func(task noderig.Task) bool { return task.Host == hostInA }) {
		t.Fatalf("a task is in the quarantined rack, on %s: %v", hostInA, free)
	}

	m.Must(t, "PUT", "/v2/apps/pinned", `{"cmd": "sleep 1000", "cpus": 0.1, "mem": 32, "constraints": [["rack", "IS", "a"]]}`)
	var explanation struct {
		Sentence string
		Offers   []struct {
			Host    string
			Reasons []string
		}
	}
	noderig.Eventually(t, "the explanation gives the operator's reason", func() bool {
		m.Get(t, "/ekiden/v1/explain/pinned", &explanation)
		return strings.Contains(explanation.Sentence, "1 agent fails rack=a; 1 is declined as Quarantined")
	})
	for _, offer := range explanation.Offers {
		if slices.Equal(offer.Reasons, []string{"Quarantined"}) != (offer.Host == hostInA) {
			t.Errorf("the explanation has %+v", offer)
		}
	}
	queue := string(m.Must(t, "GET", "/v2/queue?embed=lastUnusedOffers", "").Body)
	if strings.Contains(queue, "Quarantined") || !strings.Contains(queue, `{"reason":"UnfulfilledConstraint","declined":2,"processed":2}`) {
		t.Errorf("the queue is %s", queue)
	}
	noderig.Eventually(t, "the reason is counted", func() bool { return m.Metric(`ekiden_offers_declined_total{reason="Quarantined"}`) >= 1 })

	saveFile(t, file, "b\n")
	pinned := m.AwaitRunning(t, "/pinned", 1)
	wantSameTasks(t, m, "/free", free)
	if code := m.Stop(t); code != 0 {
		t.Fatalf("exit code %d", code)
	}
	if got, want := replayFile(t, recorded), append(noderig.IDs(free), noderig.IDs(pinned)...); !slices.Equal(got.launched, want) || got.Compared != got.Steps {
		t.Errorf("the stock binary replays %+v, want launches of %v", got, want)
	}
}
