package v1

import (
	"cmp"

	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func (h *handlers) diff(r *rest.Request) (*rest.Response, error) {
	view, current, err := lookup.InPath(r, lookup.Service)
	if err != nil {
		return nil, err
	}
	to, err := versionParameter(r, "to", view, current)
	if err != nil {
		return nil, err
	}
	from, err := versionParameter(r, "from", view, current)
	if err != nil {
		return nil, err
	}
	if r.Query.Get("from") == "" {
		from = nil
		for run := range view.Versions(current.ID) {
			if run.Version < to.Version && lookup.SameKind(run, to) {
				from = run
			}
		}
	}
	answer := wire.Diff{ID: to.ID, From: cmp.Or(from, &spec.Run{}).Version, To: to.Version, Authorship: authorship(view, to.ID, to.Version)}
	answer.Fields = marathon.List(spec.Diff(from, h.comparedWith(view, from, to)))
	return rest.OK(answer)
}

// comparedWith returns to as it is shown beside from, which may be nil. A hidden value of env that differs is marked as such.
func (h *handlers) comparedWith(view *state.View, from, to *spec.Run) *spec.Run {
	if whole := view.Whole(); view.Masks(to.ID) && from != nil {
		to = whole.RunAt(to.ID, to.Version).WithoutValues(whole.RunAt(to.ID, from.Version))
	}
	return h.config.Defaults.Apply(to)
}

// versionParameter defaults to the current version.
func versionParameter(r *rest.Request, name string, view *state.View, current *spec.Run) (*spec.Run, error) {
	if r.Query.Get(name) == "" {
		return current, nil
	}
	version, err := rest.ParseVersion(r.Query.Get(name))
	if err != nil {
		return nil, err
	}
	return lookup.Version(view, current, version)
}
