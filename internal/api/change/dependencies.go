package change

import (
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// missingDependencies warns of what the draft's definitions depend on, and will not exist after it.
func (c *Draft) missingDependencies() []marathon.Warning {
	var dependents []marathon.Dependent
	for _, run := range c.Put {
		dependents = append(dependents, marathon.DependentOf(run))
	}
	for _, group := range c.PutGroups {
		dependents = append(dependents, marathon.Dependent{ID: group.ID, Dependencies: group.Dependencies})
	}
	put, removed := withAncestors(c.putIDs()), setOf(c.removedIDs())
	return marathon.MissingDependencies(dependents, func(id string) bool {
		if put[id] || !c.View.Sees(id) {
			return false
		}
		if c.View.Run(id) == nil && c.View.Group(id) == nil {
			return true
		}
		for !removed[id] && id != spec.Root {
			id = spec.Parent(id)
		}
		return removed[id]
	})
}
