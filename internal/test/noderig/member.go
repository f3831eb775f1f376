package noderig

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
)

// Patience is how long the rig waits for anything. It is generous, for loaded machines.
const Patience = 90 * time.Second

// logTail is how much of each member's log a failed test shows.
const logTail = 6 << 10

// Options describes a member.
type Options struct {
	// Binary is the program to run, if not the one that is built from this checkout.
	Binary string
	// Master is --master. Without one the member is `ekiden dev`.
	Master string
	// ZK is --zk. Without one the member is alone, on DataDir.
	ZK string
	// DataDir is a new directory if empty.
	DataDir string
	// Credentials is --http_credentials, and what the member's Client sends.
	Credentials string
	// SafeDefaults keeps the waits of a release, which the rig otherwise turns off to save time.
	SafeDefaults bool
	// Args come last, and so replace the rig's own flags. Env holds further NAME=value pairs.
	Args, Env []string
}

// Member is one ekiden process. Its address, data and log survive a restart.
// It is killed when the test ends, and a data race or a panic in it fails the test.
type Member struct {
	*Client
	// Options may be changed before a Restart.
	Options Options
	Addr    string // host:port, as in the roster

	port    int
	logFile string
	cmd     *exec.Cmd
	exited  chan struct{}
	frozen  bool
}

// Start runs a member and waits until it is ready, which needs a leader.
func Start(t testing.TB, opts Options) *Member {
	t.Helper()
	m := Launch(t, opts)
	m.AwaitReady(t)
	return m
}

// Launch runs a member without waiting for it.
func Launch(t testing.TB, opts Options) *Member {
	t.Helper()
	port, err := zkrig.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	opts.DataDir = cmp.Or(opts.DataDir, filepath.Join(dir, "data"))
	m := &Member{Options: opts, Addr: fmt.Sprint("127.0.0.1:", port), port: port, logFile: filepath.Join(dir, "log")}
	m.Client = NewClient(t, "http://"+m.Addr, opts.Credentials)
	m.Relaunch(t)
	t.Cleanup(func() {
		m.Kill()
		log := m.Log()
		if strings.Contains(log, "WARNING: DATA RACE") || strings.Contains(log, "\ngoroutine ") {
			t.Errorf("%s raced or crashed:\n%s", m.Addr, log)
		} else if t.Failed() {
			t.Logf("the log of %s ends:\n%s", m.Addr, log[max(0, len(log)-logTail):])
		}
	})
	return m
}

// Command returns `ekiden args...` in an environment with no settings of the user's.
func Command(ctx context.Context, t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return CommandOf(ctx, Binary(t), args...)
}

// CommandOf is Command for another binary.
func CommandOf(ctx context.Context, binary string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "MARATHON_") || strings.HasPrefix(pair, "MESOSPHERE_") || strings.HasPrefix(pair, "EKIDEN_")
	})
	cmd.Env = append(cmd.Env, "GORACE=atexit_sleep_ms=0")
	cmd.SysProcAttr = dieWithParent()
	return cmd
}

func (m *Member) args() []string {
	args := []string{"dev"}
	if m.Options.Master != "" {
		args = []string{"serve", "--master", m.Options.Master}
	}
	if m.Options.ZK != "" {
		args = append(args, "--zk", m.Options.ZK)
	}
	if m.Options.Credentials != "" {
		args = append(args, "--http_credentials", m.Options.Credentials)
	}
	if !m.Options.SafeDefaults && m.Options.Binary == "" {
		args = append(args, "--default_labels", "ekiden.min_healthy=0s,ekiden.drain=0s")
	}
	return slices.Concat(args, []string{"--http_port", strconv.Itoa(m.port), "--data_dir", m.Options.DataDir}, m.Options.Args)
}

// Relaunch kills the process if it runs and starts it again, without waiting for it.
func (m *Member) Relaunch(t testing.TB) {
	t.Helper()
	m.Kill()
	log, err := os.OpenFile(m.logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	program := m.Options.Binary
	if program == "" {
		program = Binary(t)
	}
	cmd, exited := CommandOf(context.Background(), program, m.args()...), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, m.Options.Env...), log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	m.cmd, m.exited, m.frozen = cmd, exited, false
	go func() {
		defer close(exited)
		_ = cmd.Wait() // Wait reports the exit code
	}()
}

// Restart is Relaunch and AwaitReady.
func (m *Member) Restart(t testing.TB) {
	t.Helper()
	m.Relaunch(t)
	m.AwaitReady(t)
}

// AwaitReady waits until the member says that it is ready, and fails the test if it exits first.
func (m *Member) AwaitReady(t testing.TB) {
	t.Helper()
	Eventually(t, m.Addr+" is ready", func() bool {
		if !m.Running() {
			t.Fatalf("%s exited with code %d", m.Addr, m.Wait(t))
		}
		return m.Read("/ekiden/v1/ready", nil) == nil
	})
}

// PID is the id of the latest process.
func (m *Member) PID() int { return m.cmd.Process.Pid }

// Running reports whether the process has yet to exit.
func (m *Member) Running() bool {
	select {
	case <-m.exited:
		return false
	default:
		return m.cmd != nil
	}
}

// Wait waits for the process to exit, and returns its code: -1 if a signal ended it.
func (m *Member) Wait(t testing.TB) int {
	t.Helper()
	select {
	case <-m.exited:
	case <-time.After(Patience):
		t.Fatalf("%s is still running", m.Addr)
	}
	return m.cmd.ProcessState.ExitCode()
}

// Kill sends SIGKILL and waits for the process to end.
func (m *Member) Kill() {
	if m.Running() {
		_ = m.cmd.Process.Kill() // it may have just exited
		<-m.exited
	}
}

// Stop sends SIGTERM and returns the exit code.
func (m *Member) Stop(t testing.TB) int {
	t.Helper()
	m.Signal(t, syscall.SIGTERM)
	return m.Wait(t)
}

// Freeze sends SIGSTOP: connections stay open and fall silent.
func (m *Member) Freeze(t testing.TB) {
	t.Helper()
	m.Signal(t, syscall.SIGSTOP)
	m.frozen = true
}

// Thaw sends SIGCONT.
func (m *Member) Thaw(t testing.TB) {
	t.Helper()
	m.Signal(t, syscall.SIGCONT)
	m.frozen = false
}

// Signal sends a signal to the process, which must be running.
func (m *Member) Signal(t testing.TB, signal syscall.Signal) {
	t.Helper()
	if err := m.cmd.Process.Signal(signal); err != nil {
		t.Fatalf("signalling %s: %v", m.Addr, err)
	}
}

// Log returns all that the member has printed, over all its lives.
func (m *Member) Log() string {
	log, _ := os.ReadFile(m.logFile)
	return string(log)
}

// Group is the members that share a ZooKeeper path.
type Group []*Member

// StartGroup starts n members, one after another so that the first leads. For
// members that differ, such as in their proxy to ZooKeeper, make a Group of Start's results.
func StartGroup(t testing.TB, n int, opts Options) Group {
	t.Helper()
	group := make(Group, n)
	for i := range group {
		group[i] = Start(t, opts)
	}
	return group
}

// Leader waits until a member that is neither dead nor frozen leads and takes writes.
func (g Group) Leader(t testing.TB) *Member {
	t.Helper()
	found := -1
	Eventually(t, "a member leads", func() bool {
		found = slices.IndexFunc(g, func(m *Member) bool { return m.Running() && !m.frozen && m.Metric("ekiden_leader") == 1 })
		return found >= 0
	})
	return g[found]
}

// Without returns the other members.
func (g Group) Without(member *Member) Group {
	return slices.DeleteFunc(slices.Clone(g), func(m *Member) bool { return m == member })
}

// Eventually polls until done is true, and fails the test after Patience.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 2 * time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}
