package api

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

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

func (s *Server) getTasks(r *request) (*response, error) {
	var running, staging bool
	for _, status := range slices.Concat(r.query["status"], r.query["status[]"]) {
		running, staging = running || strings.EqualFold(status, "running"), staging || strings.EqualFold(status, "staging")
	}
	keep := func(instance *state.Instance) bool {
		shown := render.ShownState(instance)
		return !running && !staging || running && shown == mesos.TASK_RUNNING || staging && shown == mesos.TASK_STAGING
	}
	return s.list(r, query{
		key: fmt.Sprint(r.path, running, staging), head: tasksHead, tail: tasksTail, apps: appsIn(spec.Root, nil),
		tasks: func(view *state.View, app *spec.Run) *render.TaskWriter {
			return &render.TaskWriter{View: view, ServicePorts: app.ServicePorts(), Keep: keep}
		},
	})
}

func allTasks(view *state.View, _ *spec.Run) *render.TaskWriter {
	return &render.TaskWriter{View: view}
}

func (s *Server) getTasksBelow(r *request) (*response, error) {
	return s.list(r, query{key: r.path, head: tasksHead, tail: tasksTail, apps: appsIn(r.id(), nil), tasks: allTasks})
}

func (s *Server) getAppTasks(r *request) (*response, error) {
	return s.listOne(r, query{key: r.path, head: tasksHead, tail: tasksTail, tasks: allTasks})
}

// victims selects listed instances of apps that exist, each once.
type victims func(*state.View) ([]*state.Instance, error)

func (s *Server) killAppTasks(r *request) (*response, error) {
	host, anyHost := r.query.Get("host"), !r.query.Has("host")
	return s.killTasks(r, false, func(view *state.View) (found []*state.Instance, err error) {
		for instance := range view.Instances(r.id()) {
			if instance.Listed() && (anyHost || host == "*" || host == instance.Host) {
				found = append(found, instance)
			}
		}
		_, err = findApp(view, r.id())
		return found, err
	})
}

func (s *Server) killAppTask(r *request) (*response, error) {
	appID, taskID := r.id(), r.param("taskId")
	ref, valid := spec.ParseTaskID(taskID)
	// go-marathon takes all before the last dot for the app, which holds only for the oldest form of id.
	if valid && appID == "/"+strings.ReplaceAll(strings.TrimSuffix(taskID, path.Ext(taskID)), "_", "/") {
		appID = ref.RunID()
	}
	return s.killTasks(r, true, func(view *state.View) ([]*state.Instance, error) {
		if _, err := findApp(view, appID); err != nil {
			return nil, err
		}
		if instance := listedInstance(view, ref.Instance); instance != nil && instance.RunID == appID {
			return []*state.Instance{instance}, nil
		}
		return nil, missing("Task", taskID)
	})
}

func listedInstance(view *state.View, id string) *state.Instance {
	if instance := view.Instance(id); instance != nil && instance.Listed() {
		return instance
	}
	return nil
}

func (s *Server) killListedTasks(r *request) (*response, error) {
	var body taskIDs
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if body.IDs == nil {
		return nil, spec.Invalid("/ids", "is required")
	}
	wanted := map[string]bool{}
	for _, id := range body.IDs {
		ref, valid := spec.ParseTaskID(id)
		if !valid {
			return nil, refuse(http.StatusBadRequest, "Invalid task id '%s'.", clip(id))
		}
		wanted[ref.Instance] = true
	}
	return s.killTasks(r, false, func(view *state.View) (found []*state.Instance, _ error) {
		for _, id := range slices.Sorted(maps.Keys(wanted)) {
			if instance := listedInstance(view, id); instance != nil {
				if _, err := findApp(view, instance.RunID); err == nil {
					found = append(found, instance)
				}
			}
		}
		return found, nil
	})
}

func (s *Server) killTasks(r *request, single bool, find victims) (*response, error) {
	if r.on("scale") && r.on("wipe") {
		return nil, refuse(http.StatusBadRequest, "You cannot use scale and wipe at the same time.")
	}
	if r.on("scale") {
		return s.deployResult(r, func(c *change) error { return c.scaleAway(find) })
	}
	view, found, err := s.kill(r, find)
	if err != nil {
		return nil, err
	}
	w := render.TaskWriter{View: view}
	if single {
		return okBody(rawBody(append(w.Append([]byte(`{"task":`), found[0]), '}')))
	}
	buf := []byte(tasksHead)
	for _, instance := range found {
		buf = w.Append(render.Comma(buf), instance)
	}
	return okBody(rawBody(append(buf, tasksTail...)))
}

// kill returns the victims as they were before it.
func (s *Server) kill(r *request, find victims) (*state.View, []*state.Instance, error) {
	view, err := s.view(r.ctx)
	if err != nil {
		return nil, nil, err
	}
	found, err := find(view)
	if err != nil {
		return nil, nil, err
	}
	_, err = s.submit(r, scheduler.Kill{Instances: each(found, func(i *state.Instance) string { return i.ID }), Wipe: r.on("wipe")})
	return view, found, err
}

// scaleAway lowers each app's count by its victims. One that is already on its
// way out is not counted, so repeating the request takes no further task.
func (c *change) scaleAway(find victims) error {
	found, err := find(c.view)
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
		app := c.view.Run(id)
		c.expectRun(id)
		c.Put = append(c.Put, app.Scaled(max(0, app.Instances-fewer[id])))
	}
	return nil
}
