package change

import (
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// GroupUpdate describes in the OpenAPI document the body that UpdateGroup reads.
type GroupUpdate struct {
	ID           string                `json:"id"`
	Apps         []marathon.AppRequest `json:"apps"`
	Groups       []GroupUpdate         `json:"groups"`
	Dependencies []string              `json:"dependencies"`
	EnforceRole  bool                  `json:"enforceRole"`
	ScaleBy      float64               `json:"scaleBy"`
	Version      spec.Version          `json:"version"`
}

// UpdateGroup returns the id of the group that the body names.
func (c *Draft) UpdateGroup(base string, body []byte) (string, error) {
	c.Options.KeepCounts = true
	removals := len(c.Omit) + len(c.RemoveGroups)
	group, warnings, err := marathon.ParseGroup(body, base, c.Options)
	if c.Warnings = append(c.Warnings, warnings...); err != nil {
		return "", err
	}
	c.ExpectGroup(group.ID)
	switch {
	case group.Version != 0:
		err = c.RestoreGroup(group.ID, group.Version)
	case group.ScaleBy != nil:
		err = c.scaleGroup(group.ID, *group.ScaleBy)
	default:
		err = c.defineGroup(group)
	}
	sweeping := group.Version != 0 || group.ScaleBy != nil || len(c.Omit)+len(c.RemoveGroups) > removals
	if err == nil && sweeping && !c.Force && !c.namesInFull(group) {
		err = rest.Unnamed("scale, roll back or delete what is in", group.ID)
	}
	return group.ID, err
}

// namesInFull is false if an unset variable may have cut the group's id short.
func (c *Draft) namesInFull(group *marathon.GroupRequest) bool {
	switch id := group.WrittenID; {
	case id == nil:
		return !c.emptySegment
	case *id == "":
		return !c.emptySegment && group.ID != spec.Root
	default:
		return *id == spec.Root || !strings.HasSuffix(*id, "/") && !strings.Contains(*id, "//")
	}
}

// RestoreGroup returns a group and all below it to a version.
func (c *Draft) RestoreGroup(id string, version spec.Version) error {
	tree, found := c.View.TreeAt(id, version)
	if !found {
		return rest.MissingVersion("Group", id, version)
	}
	if c.View.Group(id) != nil {
		c.RemoveGroups = append(c.RemoveGroups, id)
	}
	for _, group := range tree.Groups {
		c.PutGroups = append(c.PutGroups, *group)
	}
	c.Put = append(c.Put, tree.Runs...)
	return nil
}

// scaleGroup leaves pods alone, as Marathon does.
func (c *Draft) scaleGroup(id string, factor float64) error {
	for run := range c.View.Runs(id) {
		if run.App != nil {
			c.Put = append(c.Put, run.Scaled(marathon.ScaleCount(run.Instances, factor)))
		}
	}
	_, err := lookup.Group(c.View, id)
	return err
}

func (c *Draft) defineGroup(top *marathon.GroupRequest) error {
	for group := range top.All() {
		apps, groups := leftOut(c.View, group)
		// An answer has empty lists for what was not embedded, and lacks what was added since.
		if gone := slices.Concat(apps, groups); group.ReadBack && len(gone) > 0 {
			return spec.Invalid("/version", "marks %s as read back, but it would delete %s; remove its version if that is meant", group.ID, gone[0])
		}
		c.PutGroups, c.Put = append(c.PutGroups, c.settings(group)), append(c.Put, group.Apps...)
		c.Omit, c.RemoveGroups = append(c.Omit, apps...), append(c.RemoveGroups, groups...)
	}
	return nil
}

// leftOut returns the ids of the apps and subgroups that a definition deletes.
func leftOut(view *state.View, group *marathon.GroupRequest) (apps, groups []string) {
	kept := map[string]bool{}
	for _, app := range group.Apps {
		kept[app.ID] = true
	}
	for run := range view.ChildRuns(group.ID).All() {
		if group.Apps != nil && run.App != nil && !kept[run.ID] {
			apps = append(apps, run.ID)
		}
	}
	clear(kept)
	for _, sub := range group.Groups {
		kept[sub.ID] = true
	}
	for sub := range view.ChildGroups(group.ID).All() {
		if group.Groups != nil && !kept[sub.ID] {
			groups = append(groups, sub.ID)
		}
	}
	return apps, groups
}

// settings merges what a request says about a group itself into what is stored.
func (c *Draft) settings(group *marathon.GroupRequest) state.Group {
	next := state.Group{ID: group.ID, EnforceRole: TopLevel(group.ID) && c.Options.EnforceRole(group.ID)}
	if old := c.View.Group(group.ID); old != nil {
		next.Dependencies = old.Dependencies
	}
	if group.Dependencies != nil {
		next.Dependencies = group.Dependencies
	}
	if group.EnforceRole != nil {
		next.EnforceRole = *group.EnforceRole
	}
	return next
}

// TopLevel reports whether a group lies directly in the root.
func TopLevel(id string) bool { return id != spec.Root && spec.Parent(id) == spec.Root }

// ChangedGroups lists the groups that the draft names, and creates, deletes or gives other settings.
func (c *Draft) ChangedGroups() (ids []string) {
	for _, group := range c.PutGroups {
		if old := c.View.Group(group.ID); old == nil || old.EnforceRole != group.EnforceRole || !slices.Equal(old.Dependencies, group.Dependencies) {
			ids = append(ids, group.ID)
		}
	}
	put := withAncestors(c.putIDs())
	for _, id := range c.RemoveGroups {
		if !put[id] {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}
