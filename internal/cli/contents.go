package cli

import (
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// contents is what one definition defines, itself included.
type contents struct {
	definition
	ids        []string
	groups     []*marathon.GroupRequest
	dependents []marathon.Dependent
}

// parse returns empty contents for a definition that is not valid.
func parse(d definition, options marathon.Options) (_ contents, warnings []marathon.Warning, _ error) {
	var run *spec.Run
	var group *marathon.GroupRequest
	header, err := marathon.ReadHeader(d.body)
	switch {
	case err != nil:
	case header.Kind == marathon.GroupKind:
		group, warnings, err = marathon.ParseGroup(d.body, spec.Root, options)
	case header.Kind == marathon.PodKind:
		run, warnings, err = marathon.ParsePod(d.body, "", options)
	case header.Rollback == 0:
		run, warnings, err = marathon.ParseApp(d.body, "", nil, options)
	}
	c := contents{definition: d}
	switch {
	case err != nil:
		return c, warnings, err
	case header.ID == "":
		return c, warnings, spec.Invalid("/id", "is required")
	case group != nil:
		c.addGroups(group)
	case run != nil:
		c.dependents = append(c.dependents, marathon.DependentOf(run))
	}
	c.ids = append(c.ids, header.ID)
	return c, warnings, nil
}

func (c *contents) addGroups(top *marathon.GroupRequest) {
	for group := range top.All() {
		c.groups = append(c.groups, group)
		c.dependents = append(c.dependents, marathon.Dependent{ID: group.ID, Dependencies: group.Dependencies})
		for _, app := range group.Apps {
			c.ids, c.dependents = append(c.ids, app.ID), append(c.dependents, marathon.DependentOf(app))
		}
		for _, sub := range group.Groups {
			c.ids = append(c.ids, sub.ID)
		}
	}
}
