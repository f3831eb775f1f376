package v1

import (
	"cmp"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// getChanges lists what a deployment does to each app and pod.
func (h *handlers) getChanges(r *rest.Request) (*rest.Response, error) {
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	d, err := lookup.Deployment(view, r.Param("deploymentId"))
	if err != nil {
		return nil, err
	}
	replacing := replacedBy(d)
	hasJobs := d.Awaits != "" || slices.ContainsFunc(d.Runs, func(c state.RunChange) bool { return c.Completes })
	return rest.Paged(r, state.ListOf(d.Runs), func(c state.RunChange) wire.DeploymentChange {
		out := h.changeOf(view, c)
		if replacing[c.ID] {
			out.Effect = wire.Restart
		}
		if !lookup.InProgress(d) {
			return out
		}
		s := cmp.Or(view.Service(c.ID), &state.Service{})
		out.Present, out.Fallback = s.Spec, cmp.Or(view.RunAt(c.ID, c.Stable), &spec.Run{}).Version
		out.MayAwaitJob = hasJobs && s.Spec != 0 && s.Target != s.Spec
		if c.Beside && s.Spec != c.After {
			out.Fallback = s.Spec // a later change has taken its place
		}
		return out
	})
}

func (h *handlers) changeOf(view *state.View, c state.RunChange) wire.DeploymentChange {
	out := wire.DeploymentChange{Before: c.Before, After: c.After}
	before, after := view.RunAt(c.ID, c.Before), view.RunAt(c.ID, c.After)
	out.Forgotten = before == nil && c.Before != 0 || after == nil && c.After != 0
	if out.Forgotten || before == nil && after == nil {
		out.Change = wire.Change{ID: c.ID, Kind: wire.App, Effect: recordedEffect(c), Fields: []spec.Change{}}
		if known := cmp.Or(after, before); known != nil {
			out.Kind = wire.KindOf(known)
		}
		return out
	}
	if after != nil {
		after = h.comparedWith(view, before, after)
	}
	if out.Change = describeChange(before, after); out.Effect == wire.Unchanged {
		out.Effect = wire.Finish
	}
	out.Job, out.Runs = cmp.Or(after, before).Ext.IsJob, c.Completes
	return out
}

// recordedEffect is for a change whose definitions cannot be compared.
func recordedEffect(c state.RunChange) wire.Effect {
	switch {
	case c.After == 0:
		return wire.Delete
	case c.Before == 0:
		return wire.Create
	case c.Scaled:
		return wire.Scale
	default:
		return wire.Relabel
	}
}
