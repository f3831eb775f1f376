package v2

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/api/cache"
	"github.com/ekiden-mesos/ekiden/internal/api/change"
	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// The envelopes of the task routes.
type (
	taskList struct {
		Tasks []render.Task `json:"tasks"`
	}
	oneTask struct {
		Task render.Task `json:"task"`
	}
	taskIDs struct {
		IDs []string `json:"ids" schema:"required"`
	}
)

const tasksHead, tasksTail = `{"tasks":[`, `]}`

func (h *handlers) getTasks(r *rest.Request) (*rest.Response, error) {
	var running, staging bool
	for _, status := range slices.Concat(r.Query["status"], r.Query["status[]"]) {
		running, staging = running || strings.EqualFold(status, "running"), staging || strings.EqualFold(status, "staging")
	}
	keep := func(instance *state.Instance) bool {
		shown := render.ShownState(instance)
		return !running && !staging || running && shown == mesos.TASK_RUNNING || staging && shown == mesos.TASK_STAGING
	}
	return h.listings.List(r, cache.Query{
		Key: fmt.Sprint(r.Path, running, staging), Head: tasksHead, Tail: tasksTail, Apps: cache.AppsIn(spec.Root, nil),
		Tasks: func(view *state.View, app *spec.Run) *render.TaskWriter {
			return &render.TaskWriter{View: view, ServicePorts: app.ServicePorts(), Keep: keep}
		},
	})
}

func (h *handlers) getTasksBelow(r *rest.Request) (*rest.Response, error) {
	return h.listings.List(r, cache.Query{Key: r.Path, Head: tasksHead, Tail: tasksTail, Apps: cache.AppsIn(r.ID(), nil), Tasks: cache.AllTasks})
}

func (h *handlers) getAppTasks(r *rest.Request) (*rest.Response, error) {
	return h.listings.ListOne(r, cache.Query{Key: r.Path, Head: tasksHead, Tail: tasksTail, Tasks: cache.AllTasks})
}

// victims selects listed instances of apps that exist, each once.
type victims func(*state.View) ([]*state.Instance, error)

func (h *handlers) killAppTasks(r *rest.Request) (*rest.Response, error) {
	// Here force=true only means to pass a deployment, so it does not lift the refusal.
	if strings.HasSuffix(r.URL.Path, "/") {
		return nil, rest.Refuse(http.StatusBadRequest, "The task id is empty, and nothing was killed. To kill every task of %s, leave out the last slash.", rest.Clip(r.ID()))
	}
	host, anyHost := r.Query.Get("host"), !r.Query.Has("host")
	return h.killTasks(r, false, func(view *state.View) (found []*state.Instance, err error) {
		for instance := range view.Instances(r.ID()) {
			if instance.Listed() && (anyHost || host == "*" || host == instance.Host) {
				found = append(found, instance)
			}
		}
		_, err = lookup.App(view, r.ID())
		return found, err
	})
}

func (h *handlers) killAppTask(r *rest.Request) (*rest.Response, error) {
	appID, taskID := r.ID(), r.Param("taskId")
	ref, valid := spec.ParseTaskID(taskID)
	// go-marathon takes all before the last dot for the app, which holds only for the oldest form of id.
	if valid && appID == "/"+strings.ReplaceAll(strings.TrimSuffix(taskID, path.Ext(taskID)), "_", "/") {
		appID = ref.RunID()
	}
	return h.killTasks(r, true, func(view *state.View) ([]*state.Instance, error) {
		if _, err := lookup.App(view, appID); err != nil {
			return nil, err
		}
		if instance := listedInstance(view, ref.Instance); instance != nil && instance.RunID == appID {
			return []*state.Instance{instance}, nil
		}
		return nil, rest.Missing("Task", taskID)
	})
}

func listedInstance(view *state.View, id string) *state.Instance {
	if instance := view.Instance(id); instance != nil && instance.Listed() {
		return instance
	}
	return nil
}

func (h *handlers) killListedTasks(r *rest.Request) (*rest.Response, error) {
	var body taskIDs
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if body.IDs == nil {
		return nil, spec.Invalid("/ids", "is required")
	}
	wanted := map[string]bool{}
	for _, id := range body.IDs {
		ref, valid := spec.ParseTaskID(id)
		if !valid {
			return nil, rest.Refuse(http.StatusBadRequest, "Invalid task id '%s'.", rest.Clip(id))
		}
		wanted[ref.Instance] = true
	}
	return h.killTasks(r, false, func(view *state.View) (found []*state.Instance, _ error) {
		for _, id := range slices.Sorted(maps.Keys(wanted)) {
			if instance := listedInstance(view, id); instance != nil {
				if _, err := lookup.App(view, instance.RunID); err == nil {
					found = append(found, instance)
				}
			}
		}
		return found, nil
	})
}

func (h *handlers) killTasks(r *rest.Request, single bool, find victims) (*rest.Response, error) {
	if r.On("scale") && r.On("wipe") {
		return nil, rest.Refuse(http.StatusBadRequest, "You cannot use scale and wipe at the same time.")
	}
	if r.On("scale") {
		return h.deployResult(r, func(c *change.Draft) error { return scaleAway(c, find) })
	}
	view, found, err := kill(r, find)
	if err != nil {
		return nil, err
	}
	w := render.TaskWriter{View: view}
	if single {
		return rest.OKBody(rest.RawBody(append(w.Append([]byte(`{"task":`), found[0]), '}')))
	}
	buf := []byte(tasksHead)
	for _, instance := range found {
		buf = w.Append(render.Comma(buf), instance)
	}
	return rest.OKBody(rest.RawBody(append(buf, tasksTail...)))
}

// kill returns the victims as they were before it.
func kill(r *rest.Request, find victims) (*state.View, []*state.Instance, error) {
	view, err := r.View()
	if err != nil {
		return nil, nil, err
	}
	found, err := find(view)
	if err != nil {
		return nil, nil, err
	}
	_, err = r.Submit(scheduler.Kill{Instances: rest.Each(found, func(i *state.Instance) string { return i.ID }), Wipe: r.On("wipe")})
	return view, found, err
}

// scaleAway lowers each app's count by its victims. One that is already on its
// way out is not counted, so repeating the request takes no further task.
func scaleAway(c *change.Draft, find victims) error {
	found, err := find(c.View)
	if err != nil {
		return err
	}
	fewer := map[string]int{}
	for _, instance := range found {
		if instance.Kill == nil && !instance.Retired && !instance.Idle() {
			fewer[instance.RunID]++
			c.Victims = append(c.Victims, instance.ID)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(fewer)) {
		app := c.View.Run(id)
		c.ExpectRun(id)
		c.Put = append(c.Put, app.Scaled(max(0, app.Instances-fewer[id])))
	}
	return nil
}
