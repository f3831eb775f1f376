package backup

import (
	"context"
	"errors"
	"io"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// ErrNothingToForget means that the next leader registers a new framework as it is.
var ErrNothingToForget = errors.New("the store has no framework id and no tasks; there is nothing to repair")

// ForgetFramework repairs a store whose framework Mesos has removed. It is all or
// nothing, and refuses live members.
func ForgetFramework(ctx context.Context, in *store.Store) error {
	return in.Replace(ctx, func(w io.Writer) error {
		// Only now is it certain that no member writes after this read.
		records, err := Load(ctx, in)
		if err == nil {
			err = Forget(records)
		}
		if err != nil {
			return err
		}
		return records.WriteSnapshot(w)
	}, true)
}

// Forget removes the framework id and its tasks from the records. Definitions
// stay, and so do resident instances, to be relaunched on their volumes.
func Forget(records *state.State) error {
	if records.Framework().ID == "" && !errors.Is(Check(records), scheduler.ErrNoFrameworkID) {
		return ErrNothingToForget
	}
	framework := records.Framework()
	framework.ID, framework.Takeover = "", false
	records.Apply(state.Change{Record: &framework})

	keptAgents := map[string]bool{}
	for _, instance := range slices.Collect(records.AllInstances()) {
		if instance.Reservation == nil {
			records.Apply(state.Change{Record: instance, Remove: true})
		} else {
			records.Apply(state.Change{Record: stopped(instance)})
			keptAgents[instance.AgentID] = true
		}
	}
	for record := range records.Freeze().Records() {
		if agent, ok := record.(*state.Agent); ok && !keptAgents[agent.ID] {
			records.Apply(state.Change{Record: agent, Remove: true})
		}
	}
	return Check(records)
}

func stopped(instance *state.Instance) *state.Instance {
	next := instance.Clone()
	for i := range next.Tasks {
		if task := &next.Tasks[i]; !state.Terminal(task.State) {
			task.State, task.Message = mesos.TASK_GONE, "The framework was removed"
		}
	}
	next.Kill, next.Confirmer, next.Condemned = nil, "", 0
	next.Evacuating, next.Move, next.Inactive, next.Expunged = false, 0, false, false
	return next
}
