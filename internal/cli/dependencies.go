package cli

import (
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// outline is what files say about which ids exist.
type outline struct {
	// exists has what they define, and the groups above that.
	exists map[string]bool
	// groups are those whose definition they have.
	groups map[string]*marathon.GroupRequest
}

func outlineOf(all []contents) outline {
	o := outline{map[string]bool{spec.Root: true}, map[string]*marathon.GroupRequest{}}
	for _, c := range all {
		for _, id := range c.ids {
			for ; !o.exists[id]; id = spec.Parent(id) {
				o.exists[id] = true
			}
		}
		for _, group := range c.groups {
			o.groups[group.ID] = group
		}
	}
	return o
}

// lacks reports whether an id would lie in a group whose definition lists what it holds, and
// leaves the id out. Any other may exist in the cluster.
func (o outline) lacks(id string) bool {
	top := id
	for !o.exists[spec.Parent(top)] {
		top = spec.Parent(top)
	}
	holder := o.groups[spec.Parent(top)]
	return !o.exists[id] && holder != nil && (holder.Groups != nil && top != id || holder.Apps != nil && top == id)
}

// missingDependencies returns the warnings that need no cluster.
func missingDependencies(all []contents) (found faults) {
	known := outlineOf(all)
	for _, c := range all {
		for _, w := range marathon.MissingDependencies(c.dependents, known.lacks) {
			found.add(c.definition, w.Path, w.Dependent+" depends on "+w.Missing+", which is not in its group's definition or in any of these files")
		}
	}
	return found
}
