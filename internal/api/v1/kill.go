package v1

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// killTask refuses a task that has been relaunched, since the id of its instance now stands for the successor.
func killTask(r *rest.Request) (*rest.Response, error) {
	id, wipe := r.Param("taskId"), r.On("wipe")
	ref, _ := spec.ParseTaskID(id)
	if err := r.Require(permit.Deploy, cmp.Or(ref.RunID(), spec.Root)); err != nil {
		return nil, err
	}
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	instance := view.Instance(ref.Instance)
	if instance == nil || !instance.Listed() || !slices.ContainsFunc(instance.Tasks, func(t state.Task) bool { return t.ID == id }) {
		return nil, rest.Missing("Task", id)
	}
	if instance.Idle() && !wipe {
		return nil, rest.Refuse(http.StatusConflict, "Task '%s' has already ended.", id)
	}
	if _, err := r.Submit(scheduler.Kill{Instances: []string{instance.ID}, Wipe: wipe}); err != nil {
		return nil, err
	}
	return rest.OK(instanceOf(view, instance))
}
