package scheduler

import (
	"maps"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Narrow returns the outlook that goes with a narrowed view: without the apps and pods that it does not show.
func (o *Outlook) Narrow(view *state.View) *Outlook {
	if view.Sees(spec.Root) {
		return o
	}
	narrow := *o
	narrow.queue, narrow.Status.Waiting = new(btree.Map[string, *Waiting]), 0
	for waiting := range o.Queue() {
		if view.Sees(waiting.RunID) {
			narrow.queue.Set(waiting.RunID, waiting)
			narrow.Status.Waiting += waiting.Count
		}
	}
	narrow.held, narrow.strays, narrow.unknown = maps.Clone(o.held), maps.Clone(o.strays), nil
	maps.DeleteFunc(narrow.held, func(id string, _ bool) bool { return !view.Sees(id) })
	maps.DeleteFunc(narrow.strays, func(instanceID string, _ Stray) bool {
		id, _ := spec.ParseInstanceID(instanceID)
		return !view.Sees(id)
	})
	narrow.Status.HeldServices, narrow.Status.Confirmed, narrow.Status.ToConfirm = len(narrow.held), 0, 0
	return &narrow
}
