package main

import (
	"context"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/scheduler/replay/replaytest"
)

// runAndReplay runs the commands, and then holds a fresh batch to the calls that the run recorded.
func runAndReplay(t *testing.T, master string, commands ...string) error {
	t.Helper()
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "run.recording"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	err = run(ctx, master, me.Username, commands, file)

	jobs := newBatch(commands)
	replaytest.Recorded(t, file.Name(), func(step replay.Step) []mesosclient.Call { return jobs.decide(step.Event) })
	return err
}

func TestOnSimulatedAgents(t *testing.T) {
	cluster := mesostest.New(t, mesostest.Config{Agents: 2, Model: model.Config{
		Behave: func(task *mesos.TaskInfo) model.Behaviour {
			return model.Behaviour{RunFor: time.Millisecond, ExitCode: strings.Count(task.Command.GetValue(), "false")}
		},
	}})
	err := runAndReplay(t, cluster.URL(), "true", "false", "true")
	if err == nil || !strings.Contains(err.Error(), `failed 3 times: ["false"]`) || cluster.Stats().Launched != 5 {
		t.Errorf("got %v after %d launches", err, cluster.Stats().Launched)
	}
}

func TestOnMesos(t *testing.T) {
	cluster := mesosrig.Start(t, mesosrig.Options{})
	cluster.AddAgent(t, mesosrig.AgentOptions{})
	if err := runAndReplay(t, cluster.URL(), `test "$PORT" -gt 0`, "true"); err != nil {
		t.Fatal(err)
	}
	if left := cluster.Frameworks(t); len(left) > 0 {
		t.Errorf("the framework was not removed: %v", left)
	}
}
