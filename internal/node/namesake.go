package node

import (
	"context"
	"errors"
	"fmt"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// ErrNamesake is the refusal to register a new framework while one of the same name has tasks.
// Most likely that one is ours, and the store has been lost or is the wrong one.
var ErrNamesake = errors.New("the store has no framework id, but Mesos has a framework of this name")

// checkNoNamesake comes before each SUBSCRIBE. If the master cannot be reached, the error
// is mesosclient.ErrNoMaster, on which the client tries again.
func (t *term) checkNoNamesake(ctx context.Context) error {
	if t.shown.get().view.Framework().ID != "" {
		return nil
	}
	var err error
	if !t.retry(ctx, "cannot yet tell whether this framework has registered before", func() error {
		var awaited int
		if awaited, err = findNamesake(ctx, t.config.Mesos, t.settings.FrameworkName); err == nil && awaited > 0 {
			return fmt.Errorf("the master is new, and %d agents have yet to report their tasks", awaited)
		}
		return nil
	}) {
		return context.Cause(ctx)
	}
	if err == nil || errors.Is(err, ErrNamesake) || errors.Is(err, mesosclient.ErrNoMaster) {
		return err
	}
	t.log.Warn("cannot tell whether this framework has registered before; registering a new one", "err", err)
	return nil
}

// findNamesake returns ErrNamesake if a framework of this name has tasks. Otherwise it
// counts the agents that have yet to report to a new master, which learns of frameworks from them.
func findNamesake(ctx context.Context, client *mesosclient.Client, name string) (awaited int, err error) {
	// The agents come first, since one that reported between the questions would be missed.
	answer, err := client.Query(ctx, master.Call_GET_AGENTS)
	if err != nil {
		return 0, err
	}
	awaited = len(answer.GetGetAgents().GetRecoveredAgents())
	if answer, err = client.Query(ctx, master.Call_GET_FRAMEWORKS); err != nil {
		return 0, err
	}
	namesakes := slices.DeleteFunc(answer.GetGetFrameworks().GetFrameworks(), func(f master.Response_GetFrameworks_Framework) bool {
		return f.FrameworkInfo.Name != name
	})
	if len(namesakes) == 0 {
		return awaited, nil
	}
	if answer, err = client.Query(ctx, master.Call_GET_TASKS); err != nil {
		return 0, err
	}
	live := liveTasks(answer.GetGetTasks())
	for i := range namesakes {
		if info := &namesakes[i].FrameworkInfo; live[info.GetID().GetValue()] > 0 {
			return 0, fmt.Errorf("%w: %q has %d tasks under the id %s, and last ran on %q. "+
				"If it is this scheduler's, correct --zk or --data_dir, or load a backup with `ekiden restore`. "+
				"If it is a Marathon's, take it over with `ekiden import`. "+
				"To run beside it, choose another --framework_name. To be rid of it and its tasks, tear it down at the master",
				ErrNamesake, name, live[info.GetID().GetValue()], info.GetID().GetValue(), info.GetHostname())
		}
	}
	return awaited, nil
}

// liveTasks counts the tasks that run or may yet, by framework id.
func liveTasks(tasks *master.Response_GetTasks) map[string]int {
	live := map[string]int{}
	for _, list := range [...][]mesos.Task{tasks.GetPendingTasks(), tasks.GetTasks(), tasks.GetUnreachableTasks()} {
		for i := range list {
			if !state.Terminal(list[i].GetState()) {
				live[list[i].FrameworkID.Value]++
			}
		}
	}
	return live
}
