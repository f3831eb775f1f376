package rollout

import (
	"cmp"
	"iter"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Tree is the definitions and groups as a change will leave them.
type Tree interface {
	Run(id string) *spec.Run
	Group(id string) *state.Group
	// Runs yields those below a group, at any depth, in the order of their ids.
	Runs(groupID string) iter.Seq[*spec.Run]
}

// Plan orders actions into steps: first what stops, then what starts, and then
// one step for each depth of dependency.
// The actions of a step keep their order, and no step is empty.
//
// A cycle is a *spec.Error. It is looked for from the actions' apps, and from
// those below the groups in regrouped, whose own dependencies have changed.
func Plan(after Tree, actions []state.Action, regrouped []string) ([][]state.Action, error) {
	g := graph{view: after, heights: map[node]int{}}
	for _, id := range regrouped {
		g.height(node{id, contents})
	}
	var steps [][]state.Action
	for _, action := range actions {
		step := 0
		switch action.Kind {
		case state.Stop:
		case state.Start:
			step = 1
		default:
			step = 1 + g.height(node{action.RunID, run})
		}
		for len(steps) <= step {
			steps = append(steps, nil)
		}
		steps[step] = append(steps[step], action)
	}
	if g.cycle != "" {
		return nil, spec.Invalid("/dependencies", "Dependency graph has cyclic dependencies: %s depends on itself.", g.cycle)
	}
	return slices.DeleteFunc(steps, func(step []state.Action) bool { return len(step) == 0 }), nil
}

// A group is two nodes, so that a dependency between groups is one edge rather
// than one for each pair of their apps.
type node struct {
	id   string
	kind nodeKind
}

type nodeKind uint8

const (
	run      nodeKind = iota
	contents          // everything below a group
	needs             // what a group and its ancestors depend on
)

type graph struct {
	view    Tree
	heights map[node]int
	cycle   string
}

const visiting = -1

// height is the number of apps on the longest chain of dependencies from a node.
func (g *graph) height(n node) int {
	if h, seen := g.heights[n]; seen {
		if h == visiting && g.cycle == "" {
			g.cycle = n.id
		}
		return max(h, 0)
	}
	g.heights[n] = visiting
	h := 0
	switch n.kind {
	case run:
		h = 1 + g.tallest(n.id, g.view.Run(n.id).Dependencies)
	case needs:
		h = g.tallest(n.id, cmp.Or(g.view.Group(n.id), &state.Group{}).Dependencies)
	case contents:
		for r := range g.view.Runs(n.id) {
			h = max(h, g.height(node{r.ID, run}))
		}
	}
	g.heights[n] = h
	return h
}

func (g *graph) tallest(id string, dependencies []string) int {
	h := 0
	if id != spec.Root {
		h = g.height(node{spec.Parent(id), needs})
	}
	for _, dependency := range dependencies {
		h = max(h, g.height(nodeOf(g.view, dependency)))
	}
	return h
}

func nodeOf(view Tree, dependency string) node {
	if view.Run(dependency) != nil {
		return node{dependency, run}
	}
	return node{dependency, contents}
}
