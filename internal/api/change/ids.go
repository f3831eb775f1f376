package change

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// putIDs lists the apps, pods and groups that the draft defines.
func (c *Draft) putIDs() (ids []string) {
	for _, run := range c.Put {
		ids = append(ids, run.ID)
	}
	for _, group := range c.PutGroups {
		ids = append(ids, group.ID)
	}
	return ids
}

func (c *Draft) removedIDs() []string { return slices.Concat(c.Remove, c.Omit, c.RemoveGroups) }

func setOf(ids []string) map[string]bool {
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// withAncestors returns the ids, the groups that hold them, and the root.
func withAncestors(ids []string) map[string]bool {
	set := map[string]bool{spec.Root: true}
	for _, id := range ids {
		for ; !set[id]; id = spec.Parent(id) {
			set[id] = true
		}
	}
	return set
}
