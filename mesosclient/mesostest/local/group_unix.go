//go:build unix

package local

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// keeperScript leads each process group. Its standard input is a pipe from this
// process, so it kills the group when this process dies, even by SIGKILL.
const keeperScript = `trap '' TERM INT HUP; echo; read _; kill -s KILL 0`

// A group is a command and everything that it starts.
type group struct {
	keeper, command *exec.Cmd

	mu sync.Mutex
	// ended is set before the keeper is reaped, which frees the group's id for reuse.
	ended bool
}

func startGroup(command *exec.Cmd) (*group, error) {
	g := &group{keeper: exec.Command(shell, "-c", keeperScript), command: command}
	g.keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	g.keeper.Env = []string{}
	// The keeper's Cmd holds the pipe open until Wait.
	if _, err := g.keeper.StdinPipe(); err != nil {
		return nil, err
	}
	ready, err := g.keeper.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := g.keeper.Start(); err != nil {
		return nil, err
	}
	if _, err = io.ReadFull(ready, make([]byte, 1)); err != nil {
		err = fmt.Errorf("starting %s: %w", shell, err)
	} else {
		command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.keeper.Process.Pid}
		err = command.Start()
	}
	if err != nil {
		g.end()
		return nil, err
	}
	return g, nil
}

func (g *group) id() int { return g.keeper.Process.Pid }

func (g *group) signal(force bool) {
	signal := syscall.SIGTERM
	if force {
		signal = syscall.SIGKILL
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ended {
		return
	}
	// Both fail only when nothing is left to signal.
	_ = syscall.Kill(-g.keeper.Process.Pid, signal)
	if force && g.command.Process != nil {
		_ = g.command.Process.Kill() // It may have left the group.
	}
}

// wait returns when the command has exited and the rest of the group is killed.
func (g *group) wait() model.Exit {
	_ = g.command.Wait() // ProcessState says how it went.
	g.end()
	status := g.command.ProcessState.Sys().(syscall.WaitStatus)
	if !status.Signaled() {
		return model.Exit{Code: status.ExitStatus()}
	}
	name := status.Signal().String()
	return model.Exit{Signal: strings.ToUpper(name[:1]) + name[1:]}
}

func (g *group) end() {
	g.signal(true)
	g.mu.Lock()
	g.ended = true
	g.mu.Unlock()
	_ = g.keeper.Wait() // It was killed.
}

func lockFile(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) }
