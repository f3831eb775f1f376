package cache

import (
	"iter"

	"github.com/ekiden-mesos/ekiden/internal/api/budget"
	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Query is a request for a list that is made app by app.
type Query struct {
	// Key is equal for queries that have equal answers. An empty key is never cached.
	Key string
	// Head and Tail are the JSON around the list's elements.
	Head, Tail string
	// Apps selects from a view.
	Apps func(*state.View) (iter.Seq[*spec.Run], error)
	// The elements are apps, tasks, or with both of these, apps that have their
	// tasks. They may depend only on what a stamp covers.
	App   func(buf []byte, view *state.View, app *spec.Run) []byte
	Tasks func(view *state.View, app *spec.Run) *render.TaskWriter

	// memory hears of each block that is written. It may be nil.
	memory *budget.Account
	// viewAtHand says that the request has its view already.
	viewAtHand bool
	// others returns the blocks that may be shared. It may be nil.
	others func() []map[string]*block
}

// grow fails from the moment that the answer may not be written on.
func (q Query) grow(size int) error {
	if q.memory == nil {
		return nil
	}
	return q.memory.Grow(size)
}

// AppsIn selects the apps below a group. keep may be nil.
func AppsIn(groupID string, keep func(*spec.Run) bool) func(*state.View) (iter.Seq[*spec.Run], error) {
	return func(view *state.View) (iter.Seq[*spec.Run], error) {
		_, err := lookup.Group(view, groupID)
		return func(yield func(*spec.Run) bool) {
			for run := range view.Runs(groupID) {
				if run.App != nil && (keep == nil || keep(run)) && !yield(run) {
					return
				}
			}
		}, err
	}
}

// AllTasks leaves out no task of an app.
func AllTasks(view *state.View, _ *spec.Run) *render.TaskWriter {
	return &render.TaskWriter{View: view}
}
