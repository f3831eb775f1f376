package api

import (
	"context"
	"errors"
	"slices"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func (s *Server) view(ctx context.Context) (*state.View, error) {
	view, err := s.backend.View(ctx)
	return view, readError(err)
}

func (s *Server) outlook(ctx context.Context) (*state.View, *scheduler.Outlook, error) {
	view, outlook, err := s.backend.Outlook(ctx)
	return view, outlook, readError(err)
}

// readError keeps election.ErrNotLeader, which sends the request to the leader.
func readError(err error) error {
	if err == nil || errors.Is(err, election.ErrNotLeader) {
		return err
	}
	return unavailable("The store cannot be read: %v", err)
}

func findApp(view *state.View, id string) (*spec.Run, error) {
	if run := view.Run(id); run != nil && run.App != nil {
		return run, nil
	}
	return nil, missing("App", id)
}

func findPod(view *state.View, id string) (*spec.Run, error) {
	if run := view.Run(id); run != nil && run.Pod != nil {
		return run, nil
	}
	return nil, missing("Pod", id)
}

func findRun(view *state.View, id string) (*spec.Run, error) {
	if run := view.Run(id); run != nil {
		return run, nil
	}
	return nil, missing("App or pod", id)
}

func findGroup(view *state.View, id string) (*state.Group, error) {
	if group := view.Group(id); group != nil {
		return group, nil
	}
	return nil, missing("Group", id)
}

// lookup reads a view and finds in it what the path names.
func lookup[T any](s *Server, r *request, find func(*state.View, string) (*T, error)) (*state.View, *T, error) {
	view, err := s.view(r.ctx)
	if err != nil {
		return nil, nil, err
	}
	found, err := find(view, r.id())
	return view, found, err
}

// findVersion skips versions from a time when the id belonged to the other kind.
func findVersion(view *state.View, current *spec.Run, version spec.Version) (*spec.Run, error) {
	if run := view.RunAt(current.ID, version); run != nil && sameKind(run, current) {
		return run, nil
	}
	if current.Pod != nil {
		return nil, missingVersion("Pod", current.ID, version)
	}
	return nil, missingVersion("App", current.ID, version)
}

func sameKind(a, b *spec.Run) bool { return (a.Pod == nil) == (b.Pod == nil) }

// versionsOf returns those that findVersion finds, newest first.
func versionsOf(view *state.View, current *spec.Run) []spec.Version {
	var versions []spec.Version
	for run := range view.Versions(current.ID) {
		if sameKind(run, current) {
			versions = append(versions, run.Version)
		}
	}
	slices.Reverse(versions)
	return versions
}

// lookupVersion finds the app or pod in the path, at the version in the path.
func lookupVersion(s *Server, r *request, find func(*state.View, string) (*spec.Run, error)) (*spec.Run, error) {
	version, err := parseVersion(r.param("version"))
	if err != nil {
		return nil, err
	}
	view, current, err := lookup(s, r, find)
	if err != nil {
		return nil, err
	}
	return findVersion(view, current, version)
}
