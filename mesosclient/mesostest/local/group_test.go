//go:build unix

package local

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/internal/sample"
)

// A witness is a named pipe that a task and its child hold open. It reaches its
// end only when both are dead.
type witness struct {
	t    *testing.T
	path string
	pipe *os.File
}

func newWitness(t *testing.T) *witness {
	w := &witness{t: t, path: filepath.Join(t.TempDir(), "pipe")}
	must(t, syscall.Mkfifo(w.path, 0o600))
	return w
}

// stubborn ignores SIGTERM, and so does its child. If nobody kills them, the
// child tells the witness.
func stubborn(witness, then string) string {
	return "trap '' TERM; exec 3>" + strconv.Quote(witness) + "; (sleep 100; echo survived >&3) & " + then
}

func (w *witness) awaitStart() {
	var err error
	w.pipe, err = os.Open(w.path)
	must(w.t, err)
}

func (w *witness) awaitDeath() {
	defer w.pipe.Close()
	if said, err := io.ReadAll(w.pipe); err != nil || len(said) > 0 {
		w.t.Errorf("%s %v", said, err)
	}
}

func TestAKillEscalatesToTheWholeGroup(t *testing.T) {
	r, w := start(t, Config{Dir: t.TempDir()}), newWitness(t)
	task := sample.Task("a", r.offer, stubborn(w.path, "wait"))
	task.KillPolicy = &mesos.KillPolicy{GracePeriod: &mesos.DurationInfo{Nanoseconds: 1e8}}
	r.launch(task)
	w.awaitStart()
	r.State(mesos.TASK_RUNNING)
	r.Call(sample.Kill("a"))
	if got := r.State(mesos.TASK_KILLED); got.GetMessage() != "Command terminated with signal Killed" {
		t.Error(got.GetMessage())
	}
	w.awaitDeath()
}

func TestAFinishedTaskLeavesNoChild(t *testing.T) {
	r, w := start(t, Config{Dir: t.TempDir()}), newWitness(t)
	r.launch(sample.Task("a", r.offer, stubborn(w.path, "exit 0")))
	w.awaitStart()
	r.State(mesos.TASK_FINISHED)
	w.awaitDeath()
}

func TestCloseLeavesNoProcess(t *testing.T) {
	r, w := start(t, Config{Dir: t.TempDir()}), newWitness(t)
	r.launch(sample.Task("a", r.offer, stubborn(w.path, "wait")))
	w.awaitStart()
	r.cluster.Close()
	w.awaitDeath()
}

func TestSIGKILLLeavesNoProcess(t *testing.T) {
	const variable = "LOCAL_TEST_WITNESS"
	if path := os.Getenv(variable); path != "" {
		r := start(t, Config{Dir: filepath.Dir(path)})
		r.launch(sample.Task("a", r.offer, stubborn(path, "wait")))
		<-r.Ctx.Done()
		return
	}
	w := newWitness(t)
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), variable+"="+w.path)
	must(t, victim.Start())
	w.awaitStart()
	must(t, victim.Process.Kill())
	_ = victim.Wait() // It was killed.
	w.awaitDeath()
}
