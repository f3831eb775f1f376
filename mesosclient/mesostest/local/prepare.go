package local

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

const shell = "/bin/sh"

// inherited is all that tasks see of this process's environment.
var inherited = []string{"PATH", "HOME", "USER", "LANG", "TMPDIR"}

// A place is where a task and its checks run.
type place struct {
	dir string
	env []string
}

func (p place) start(info *mesos.CommandInfo, stdout, stderr *os.File) (*group, error) {
	command := exec.Command(shell, "-c", info.GetValue())
	if !info.GetShell() {
		command = exec.Command(info.GetValue())
		if len(info.Arguments) > 0 {
			command.Args = info.Arguments
		}
	}
	command.Dir, command.Env = p.dir, slices.Concat(p.env, variables(info))
	if stdout != nil {
		command.Stdout, command.Stderr = stdout, stderr
	}
	return startGroup(command)
}

func variables(info *mesos.CommandInfo) (env []string) {
	for _, v := range info.GetEnvironment().GetVariables() {
		env = append(env, v.Name+"="+v.GetValue())
	}
	return env
}

// prepare mounts the task's volumes and gives it its environment.
func (a *agent) prepare(l model.Launch, box *sandbox) (place, error) {
	if err := supported(l); err != nil {
		return place{}, err
	}
	if err := errors.Join(a.mountPersistent(box.executorDir, l.Executor.GetResources()), a.mountPersistent(box.dir, l.Task.Resources)); err != nil {
		return place{}, err
	}
	for _, v := range l.Task.Container.GetVolumes() {
		if err := mount(box, v); err != nil {
			return place{}, err
		}
	}
	p := place{dir: box.dir, env: []string{"MESOS_SANDBOX=" + box.dir, "PWD=" + box.dir, "MESOS_CONTAINER_IP=" + a.hostname}}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			p.env = append(p.env, name+"="+value)
		}
	}
	p.env = append(p.env, variables(l.Task.Command)...)
	return p, nil
}

func supported(l model.Launch) error {
	container, command := l.Task.Container, l.Task.Command
	var need string
	switch {
	case container.GetDocker() != nil || container.GetMesos().GetImage() != nil:
		need = "run container images"
	case len(command.GetURIs()) > 0:
		need = "fetch URIs"
	case l.Executor.GetCommand() != nil:
		need = "run custom executors"
	case slices.ContainsFunc(command.GetEnvironment().GetVariables(), func(v mesos.Environment_Variable) bool { return v.Secret != nil }):
		need = "resolve secrets"
	case slices.ContainsFunc(slices.Concat(container.GetNetworkInfos(), l.Executor.GetContainer().GetNetworkInfos()),
		func(n mesos.NetworkInfo) bool { return n.GetName() != "" }):
		need = "join container networks"
	case command.GetValue() == "":
		return errors.New("the task has no command")
	default:
		return nil
	}
	return cannot(need)
}

func cannot(what string) error {
	return fmt.Errorf("local agents run plain commands and cannot %s; simulate the agents, or use a real Mesos cluster", what)
}

func (a *agent) mountPersistent(dir string, resources []mesos.Resource) error {
	for i := range resources {
		r := &resources[i]
		if data := a.disk.volumePath(r); data != "" {
			if err := os.MkdirAll(data, 0o700); err != nil {
				return err
			}
			if err := link(dir, r.Disk.Volume.ContainerPath, data); err != nil {
				return err
			}
		}
	}
	return nil
}

func mount(box *sandbox, v mesos.Volume) error {
	base, path := box.dir, v.GetHostPath()
	switch source := v.Source.GetSandboxPath(); {
	case source != nil && source.Type == mesos.Volume_Source_SandboxPath_PARENT:
		base, path = box.executorDir, source.Path
	case source != nil:
		path = source.Path
	case v.HostPath == nil:
		return cannot("mount secret, image or external volumes")
	case filepath.IsAbs(path):
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("host volume: %w", err)
		}
		return link(box.dir, v.ContainerPath, path)
	}
	if !filepath.IsLocal(path) {
		return fmt.Errorf("volume source %q is outside the sandbox", path)
	}
	target := filepath.Join(base, path)
	if err := os.MkdirAll(target, 0o700); err != nil {
		return err
	}
	return link(box.dir, v.ContainerPath, target)
}

// link makes target appear at a path inside dir.
func link(dir, path, target string) error {
	if !filepath.IsLocal(path) {
		return cannot(fmt.Sprintf("mount a volume at %q, which is outside the sandbox", path))
	}
	at := filepath.Join(dir, path)
	if at == target {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(filepath.Clean(path)), 0o700); err != nil {
		return err
	}
	err = root.Symlink(target, filepath.Clean(path))
	if existing, _ := os.Readlink(at); existing == target {
		return nil // Another task of the pod may have been first.
	}
	return err
}
