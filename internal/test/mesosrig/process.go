package mesosrig

import (
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
)

// Process is a master or an agent. Its address and files survive a restart.
type Process struct {
	Addr    string // host:port
	WorkDir string

	name, program string
	args          []string
	current       atomic.Pointer[run]
	frozen        atomic.Bool
}

// run is one life of a Process.
type run struct {
	process *os.Process
	ended   chan struct{}
}

func (c *Cluster) newProcess(t testing.TB, program, name, ip string, flags []string) *Process {
	t.Helper()
	port, err := zkrig.FreePort()
	require(t, err)
	p := &Process{
		Addr:    net.JoinHostPort(ip, strconv.Itoa(port)),
		WorkDir: filepath.Join(c.dir, name),
		name:    name,
		program: filepath.Join(c.bin, program),
	}
	p.args = lastOfEach(append([]string{
		"--ip=" + ip, "--hostname=" + ip, "--port=" + strconv.Itoa(port),
		"--work_dir=" + p.WorkDir, "--zk_session_timeout=4secs",
	}, flags...))
	return p
}

// lastOfEach keeps the last value given for each flag, since Mesos refuses repeats.
func lastOfEach(flags []string) []string {
	byName := map[string]string{}
	for _, flag := range flags {
		name, _, _ := strings.Cut(flag, "=")
		byName[name] = flag
	}
	return slices.Sorted(maps.Values(byName))
}

// Restart kills the process if it runs and starts it again, without waiting for it to serve.
func (p *Process) Restart(t testing.TB) {
	t.Helper()
	p.Kill()
	log, err := os.OpenFile(p.WorkDir+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require(t, err)
	defer func() { _ = log.Close() }()
	cmd := exec.Command(p.program, p.args...)
	// Mesos reads every MESOS_* variable as a flag. Executors inherit LIBPROCESS_IP, which keeps them on loopback.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "MESOS_") }),
		"LIBPROCESS_IP=127.0.0.1")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, zkrig.DieWithParent()
	require(t, cmd.Start())
	r := &run{process: cmd.Process, ended: make(chan struct{})}
	p.current.Store(r)
	go func() {
		defer close(r.ended)
		_ = cmd.Wait()
	}()
}

// Kill sends SIGKILL and waits for the process to end.
func (p *Process) Kill() {
	if r := p.current.Load(); r != nil {
		_ = r.process.Kill()
		<-r.ended
	}
	p.frozen.Store(false)
}

// Freeze sends SIGSTOP: connections stay open and fall silent.
func (p *Process) Freeze(t testing.TB) {
	t.Helper()
	p.frozen.Store(true)
	require(t, p.current.Load().process.Signal(syscall.SIGSTOP))
}

// Thaw sends SIGCONT.
func (p *Process) Thaw(t testing.TB) {
	t.Helper()
	require(t, p.current.Load().process.Signal(syscall.SIGCONT))
	p.frozen.Store(false)
}

// Log returns all that the process has logged, over all its lives.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.WorkDir + ".log")
	return string(text)
}

func (p *Process) exited() bool {
	select {
	case <-p.current.Load().ended:
		return true
	default:
		return false
	}
}

// killWorkingIn kills executors and tasks. They leave their agent's session and
// outlive it, so they are known by working in a sandbox under dir, which only
// this cluster uses, or by descending from a process that does.
func killWorkingIn(t testing.TB, dir string) {
	t.Helper()
	await(t, "the tasks under "+dir+" to end", func() bool {
		pids := workingIn(t, dir)
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return len(pids) == 0
	})
}

func workingIn(t testing.TB, dir string) []int {
	t.Helper()
	dir, err := filepath.EvalSymlinks(dir)
	require(t, err)
	all, err := procfs.AllProcs()
	require(t, err)
	var pids []int
	others := map[int][]int{} // by parent
	for _, proc := range all {
		stat, err := proc.Stat()
		if err != nil || stat.State == "Z" {
			continue
		}
		if cwd, _ := proc.Cwd(); strings.HasPrefix(cwd, dir+"/") {
			pids = append(pids, proc.PID)
		} else {
			others[stat.PPID] = append(others[stat.PPID], proc.PID)
		}
	}
	for i := 0; i < len(pids); i++ {
		pids = append(pids, others[pids[i]]...)
	}
	return pids
}
