package node_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/node"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

// doomed panics on the core's goroutine.
type doomed struct{ tape }

func (*doomed) Frame(scheduler.Frame) { panic("broken core") }
func (*doomed) Close()                { fmt.Println("recording saved") }

func TestAPanicOfTheCoreSavesTheRecordingAndEndsTheProcess(t *testing.T) {
	const variable = "EKIDEN_TEST_PANIC"
	if os.Getenv(variable) != "" {
		start(t, newTree(t), threeAgents(t), func(c *node.Config) { c.Recorder = new(doomed) })
		time.Sleep(time.Minute)
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"=1")
	output, err := child.CombinedOutput()
	if err == nil || !strings.Contains(string(output), "recording saved") || !strings.Contains(string(output), "panic: broken core") {
		t.Errorf("%v\n%s", err, output)
	}
}
