package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// keptSandboxes is how many ended executors an agent keeps the files of.
const keptSandboxes = 200

// sandboxes are laid out as Mesos's virtual paths are:
// frameworks/F/executors/E/runs/C, with "latest" beside C, and tasks/T below it
// for each task of a pod.
type sandboxes struct {
	dir string

	mu        sync.Mutex
	executors []*executor // oldest first
}

// An executor is one run of a command task or a pod.
type executor struct {
	dir   string
	tasks []*sandbox // none if it is from before this start
}

func (e *executor) live() bool {
	return slices.ContainsFunc(e.tasks, func(s *sandbox) bool { return !s.ended })
}

// A sandbox is one task's.
type sandbox struct {
	launch           model.Launch
	dir, executorDir string
	stdout, stderr   *os.File
	ended            bool
}

func openSandboxes(agentDir string) (*sandboxes, error) {
	s := &sandboxes{dir: filepath.Join(agentDir, "frameworks")}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	runs, err := fs.Glob(os.DirFS(s.dir), "*/executors/*/runs/*")
	modified := map[*executor]time.Time{}
	for _, run := range runs {
		e := &executor{dir: filepath.Join(s.dir, run)}
		if info, err := os.Lstat(e.dir); err == nil && info.IsDir() {
			s.executors, modified[e] = append(s.executors, e), info.ModTime()
		}
	}
	slices.SortFunc(s.executors, func(a, b *executor) int { return modified[a].Compare(modified[b]) })
	return s, err
}

// executorOf gives the ids in the path of a task's executor. The master has
// checked that each is a plain file name.
func executorOf(l model.Launch) (executorID, containerID string) {
	if l.Executor != nil {
		return l.Executor.ExecutorID.Value, l.Container.Parent.Value
	}
	return l.Task.TaskID.Value, l.Container.Value
}

func (s *sandboxes) open(l model.Launch) (*sandbox, error) {
	executorID, containerID := executorOf(l)
	runs := filepath.Join(s.dir, l.Framework.ID.Value, "executors", executorID, "runs")
	box := &sandbox{launch: l, executorDir: filepath.Join(runs, containerID)}
	if box.dir = box.executorDir; l.Executor != nil {
		box.dir = filepath.Join(box.executorDir, "tasks", l.Task.TaskID.Value)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := os.MkdirAll(box.dir, 0o700); err != nil {
		return nil, err
	}
	next := filepath.Join(runs, "next")
	if err := errors.Join(os.RemoveAll(next), os.Symlink(containerID, next), os.Rename(next, filepath.Join(runs, "latest"))); err != nil {
		return nil, err
	}
	var err error
	const flags = os.O_CREATE | os.O_WRONLY | os.O_APPEND
	if box.stdout, err = os.OpenFile(filepath.Join(box.dir, "stdout"), flags, 0o600); err != nil {
		return nil, err
	}
	if box.stderr, err = os.OpenFile(filepath.Join(box.dir, "stderr"), flags, 0o600); err != nil {
		return nil, errors.Join(err, box.stdout.Close())
	}
	at := slices.IndexFunc(s.executors, func(e *executor) bool { return e.dir == box.executorDir })
	if at < 0 {
		at, s.executors = len(s.executors), append(s.executors, &executor{dir: box.executorDir})
	}
	s.executors[at].tasks = append(s.executors[at].tasks, box)
	return box, nil
}

// close ends a task's use of its sandbox, and deletes those that ended longest ago.
func (s *sandboxes) close(box *sandbox) {
	// The task wrote through its own descriptors, so these hold nothing.
	_, _ = box.stdout.Close(), box.stderr.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	box.ended = true
	at := slices.IndexFunc(s.executors, func(e *executor) bool { return e.dir == box.executorDir })
	own := s.executors[at]
	s.executors = append(slices.Delete(s.executors, at, at+1), own)
	ended := slices.DeleteFunc(slices.Clone(s.executors), (*executor).live)
	for _, e := range ended[:max(len(ended)-keptSandboxes, 0)] {
		s.executors = slices.DeleteFunc(s.executors, func(other *executor) bool { return other == e })
		doomed, runs := e.dir, filepath.Dir(e.dir)
		if !slices.ContainsFunc(s.executors, func(other *executor) bool { return filepath.Dir(other.dir) == runs }) {
			doomed = filepath.Dir(runs)
		}
		_ = os.RemoveAll(doomed) // What resists is found again at the next start.
	}
}
