package render

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Group is a group with the parts that were asked for.
type Group struct {
	ID           string       `json:"id"`
	Dependencies []string     `json:"dependencies"`
	Version      spec.Version `json:"version"`
	// EnforceRole is left out when off, because marathon-python refuses the key.
	EnforceRole bool        `json:"enforceRole,omitempty"`
	Apps        []App       `json:"apps,omitzero"`
	Pods        []PodStatus `json:"pods,omitzero"`
	Groups      []Group     `json:"groups,omitzero"`
}

// children holds what is directly in each group of a tree, by the group's id.
type children struct {
	Groups map[string][]*state.Group
	Runs   map[string][]*spec.Run
}

func childrenOf(tree state.Tree) children {
	children := children{map[string][]*state.Group{}, map[string][]*spec.Run{}}
	for _, group := range tree.Groups[1:] {
		parent := spec.Parent(group.ID)
		children.Groups[parent] = append(children.Groups[parent], group)
	}
	for _, run := range tree.Runs {
		parent := spec.Parent(run.ID)
		children.Runs[parent] = append(children.Runs[parent], run)
	}
	return children
}

// TreeOf returns as much of a group as the embeds show.
func TreeOf(view *state.View, group *state.Group, embeds Embeds) state.Tree {
	tree, runs := state.Tree{Groups: []*state.Group{group}}, view.ChildRuns(group.ID).All()
	if embeds.Has(EmbedGroups) {
		tree.Groups, runs = slices.AppendSeq(tree.Groups, view.Groups(group.ID)), view.Runs(group.ID)
	}
	if embeds.Has(EmbedApps | EmbedPods) {
		tree.Runs = slices.Collect(runs)
	}
	return tree
}

// WriteGroup writes a tree as a [Group]. It tells grow of the bytes that it adds, and stops at its error.
func WriteGroup(view *state.View, tree state.Tree, embeds Embeds, now state.Time, grow func(int) error) ([]byte, error) {
	w := groupWriter{view: view, children: childrenOf(tree), embeds: embeds, now: now, grow: grow}
	return w.append(nil, tree.Groups[0])
}

type groupWriter struct {
	view     *state.View
	children children
	embeds   Embeds
	now      state.Time
	grow     func(int) error
	// told is how many bytes grow knows of.
	told int
}

func (w *groupWriter) tell(buf []byte) error {
	more := len(buf) - w.told
	w.told = len(buf)
	return w.grow(more)
}

func (w *groupWriter) append(buf []byte, group *state.Group) (_ []byte, err error) {
	head := Group{ID: group.ID, Dependencies: marathon.List(group.Dependencies), Version: group.Version, EnforceRole: group.EnforceRole, Pods: []PodStatus{}}
	for _, run := range w.children.Runs[group.ID] {
		if run.Pod != nil && w.embeds.Has(EmbedPods) {
			head.Pods = append(head.Pods, StatusOf(w.view, run))
		}
	}
	buf = append(reopen(marathon.AppendJSON(buf, &head)), `,"apps":[`...)
	for _, run := range w.children.Runs[group.ID] {
		if run.App != nil && w.embeds.Has(EmbedApps) {
			buf = AppendApp(Comma(buf), w.view, run, w.embeds, w.now)
		}
		if err = w.tell(buf); err != nil {
			return nil, err
		}
	}
	buf = append(buf, `],"groups":[`...)
	if w.embeds.Has(EmbedGroups) {
		for _, child := range w.children.Groups[group.ID] {
			if buf, err = w.append(Comma(buf), child); err != nil {
				return nil, err
			}
		}
	}
	return append(buf, "]}"...), w.tell(buf)
}
