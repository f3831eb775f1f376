// Package lookup finds in a view what a request names, or words the 404.
package lookup

import (
	"net/http"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// App finds an app, or returns the 404.
func App(view *state.View, id string) (*spec.Run, error) {
	if run := view.Run(id); run != nil && run.App != nil {
		return run, nil
	}
	return nil, rest.Missing("App", id)
}

// Pod finds a pod, or returns the 404.
func Pod(view *state.View, id string) (*spec.Run, error) {
	if run := view.Run(id); run != nil && run.Pod != nil {
		return run, nil
	}
	return nil, rest.Missing("Pod", id)
}

// Service finds an app or a pod, or returns the 404.
func Service(view *state.View, id string) (*spec.Run, error) {
	if run := view.Run(id); run != nil {
		return run, nil
	}
	return nil, rest.Missing("App or pod", id)
}

// Group finds a group, or returns the 404.
func Group(view *state.View, id string) (*state.Group, error) {
	if group := view.Group(id); group != nil {
		return group, nil
	}
	return nil, rest.Missing("Group", id)
}

// InPath reads a view and finds in it what the path names.
func InPath[T any](r *rest.Request, find func(*state.View, string) (*T, error)) (*state.View, *T, error) {
	view, err := r.View()
	if err != nil {
		return nil, nil, err
	}
	found, err := find(view, r.ID())
	return view, found, err
}

// Version skips versions from a time when the id belonged to the other kind.
func Version(view *state.View, current *spec.Run, version spec.Version) (*spec.Run, error) {
	if run := view.RunAt(current.ID, version); run != nil && SameKind(run, current) {
		return run, nil
	}
	if current.Pod != nil {
		return nil, rest.MissingVersion("Pod", current.ID, version)
	}
	return nil, rest.MissingVersion("App", current.ID, version)
}

// SameKind reports whether both are apps or both are pods.
func SameKind(a, b *spec.Run) bool { return (a.Pod == nil) == (b.Pod == nil) }

// Versions returns those that Version finds, newest first.
func Versions(view *state.View, current *spec.Run) []spec.Version {
	var versions []spec.Version
	for run := range view.Versions(current.ID) {
		if SameKind(run, current) {
			versions = append(versions, run.Version)
		}
	}
	slices.Reverse(versions)
	return versions
}

// VersionInPath finds the app or pod in the path, at the version in the path.
func VersionInPath(r *rest.Request, find func(*state.View, string) (*spec.Run, error)) (*spec.Run, error) {
	version, err := rest.ParseVersion(r.Param("version"))
	if err != nil {
		return nil, err
	}
	view, current, err := InPath(r, find)
	if err != nil {
		return nil, err
	}
	return Version(view, current, version)
}

// shortID is as much of a deployment's id as the UI shows.
const shortID = 8

// Deployment finds one by its id, or by a beginning of at least shortID characters that no other has.
func Deployment(view *state.View, id string) (*state.Deployment, error) {
	if d := view.Deployment(id); d != nil {
		return d, nil
	}
	switch found := Deployments(view, func(d *state.Deployment) bool { return len(id) >= shortID && strings.HasPrefix(d.ID, id) }); len(found) {
	case 0:
		return nil, rest.Missing("Deployment", id)
	case 1:
		return found[0], nil
	default:
		return nil, rest.Refuse(http.StatusConflict, "The ids of %d deployments begin with '%s'.", len(found), id)
	}
}

// Deployments returns those in progress first, and otherwise the newest first.
func Deployments(view *state.View, keep func(*state.Deployment) bool) []*state.Deployment {
	list := slices.DeleteFunc(slices.Collect(view.ActiveDeployments()), func(d *state.Deployment) bool { return !keep(d) })
	for d := range view.NewestDeployments() {
		if !InProgress(d) && keep(d) {
			list = append(list, d)
		}
	}
	return list
}

// InProgress reports whether a deployment has yet to end.
func InProgress(d *state.Deployment) bool { return d.Outcome == state.InProgress }
