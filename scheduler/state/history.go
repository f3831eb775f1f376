package state

import (
	"iter"
	"maps"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Tree is a group with everything below it, at one version. Both lists are
// sorted by id, so the group itself comes first.
type Tree struct {
	Groups []*Group
	Runs   []*spec.Run
}

// history returns the deployments that led to the present tree, newest first,
// as far back as none is missing.
func (v *View) history() iter.Seq[*Deployment] {
	return func(yield func(*Deployment) bool) {
		for d := lookup(v.plans.byVersion, v.Group(spec.Root).Version); d != nil && d.Parent < d.Version && yield(d); {
			d = lookup(v.plans.byVersion, d.Parent)
		}
	}
}

// GroupVersions returns the versions of a group that TreeAt can give, newest first.
// Those are left out that need a definition which is no longer kept.
func (v *View) GroupVersions(id string) []spec.Version {
	if !v.Sees(id) {
		return nil
	}
	var versions []spec.Version
	if group := v.Group(id); group != nil && group.Version != 0 {
		versions = append(versions, group.Version)
	}
	missing := map[string]bool{}
	for d := range v.history() {
		for _, change := range d.Runs {
			if delete(missing, change.ID); change.Before != 0 && spec.Within(change.ID, id) && v.RunAt(change.ID, change.Before) == nil {
				missing[change.ID] = true
			}
		}
		for _, change := range d.Groups {
			if change.ID == id && change.Before != nil && change.Before.Version != 0 && len(missing) == 0 {
				versions = append(versions, change.Before.Version)
			}
		}
	}
	return versions
}

// TreeAt returns a group as it was at one of its GroupVersions.
func (v *View) TreeAt(id string, version spec.Version) (Tree, bool) {
	if !slices.Contains(v.GroupVersions(id), version) {
		return Tree{}, false
	}
	groups := map[string]*Group{id: v.Group(id)}
	for group := range v.Groups(id) {
		groups[group.ID] = group
	}
	runs := map[string]*spec.Run{}
	for run := range v.Runs(id) {
		runs[run.ID] = run
	}
	reached := func() bool { return groups[id] != nil && groups[id].Version == version }
	for d := range v.history() {
		if reached() {
			break
		}
		for _, change := range d.Groups {
			if spec.Within(change.ID, id) {
				groups[change.ID] = change.Before
			}
		}
		for _, change := range d.Runs {
			if spec.Within(change.ID, id) {
				runs[change.ID] = v.RunAt(change.ID, change.Before)
			}
		}
	}
	return Tree{present(groups), present(runs)}, true
}

func present[T Group | spec.Run](byID map[string]*T) []*T {
	var list []*T
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		if byID[id] != nil {
			list = append(list, byID[id])
		}
	}
	return list
}
