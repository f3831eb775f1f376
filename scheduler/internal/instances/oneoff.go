package instances

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// A one-off is a job with a service of its own, which has a target and no definition for the API
// to show. It has one run, in the history of its app, and is deleted when that has ended.

const (
	mostCommandBytes = 16 << 10
	// Mesos uses task ids as names of directories.
	mostTaskIDBytes = 255
)

// RunOneOff runs a command once, with the definition of an app that is in force. The timeout may be 0.
func (f *Fleet) RunOneOff(owner *Service, command []string, timeout time.Duration) (*state.JobRun, error) {
	source, id := f.step.State.RunAt(owner.ID, owner.Target), ""
	for n := int64(f.step.Now); id == "" || f.services[id] != nil; n++ {
		id = spec.OneOffID(owner.ID, n)
	}
	switch text := strings.Join(command, " "); {
	case source == nil:
		return nil, fmt.Errorf("'%s' %w: it waits for an earlier step of deployment %s", owner.ID, ErrCannotRun, owner.Deployment)
	case source.App == nil:
		return nil, spec.Invalid("/command", "needs an app, and '%s' is a pod", owner.ID)
	case command[0] == "" || len(text) > mostCommandBytes || strings.Contains(text, "\x00"):
		return nil, spec.Invalid("/command", "must have from 1 to %d bytes, and no NUL", mostCommandBytes)
	case len(spec.TaskID(spec.InstanceID(id, [16]byte{}), spec.AppContainer, 1)) > mostTaskIDBytes:
		return nil, spec.Invalid("/id", "is too long to be part of a one-off's task id")
	case len(f.oneOffs(owner.ID)) >= mostOpenRuns:
		return nil, fmt.Errorf("'%s' %w: %d one-offs are in progress", owner.ID, ErrCannotRun, mostOpenRuns)
	}
	run, err := source.OneOff(id, command, timeout)
	if err != nil {
		return nil, err
	}
	if why := f.overQuota(run); why != "" {
		return nil, fmt.Errorf("'%s' %w: %s", owner.ID, ErrCannotRun, why)
	}
	f.FollowJob(owner.ID)
	f.step.Put((*state.Definition)(run))
	s := f.Ensure(id)
	f.Edit(s, func(record *state.Service) { record.Target = run.Version })
	return f.openRun(s, state.JobRun{Cause: state.ByHand, OneOff: id, Command: command}), nil
}

// oneOffs returns those of an app that are in progress.
func (f *Fleet) oneOffs(id string) []*state.JobRun {
	return slices.DeleteFunc(slices.Collect(f.step.State.JobRuns(id)), func(run *state.JobRun) bool { return run.OneOff == "" || run.Ended != 0 })
}
