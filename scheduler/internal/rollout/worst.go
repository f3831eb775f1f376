package rollout

import (
	"cmp"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Clean remembers where a search has found no score. It holds while no definition or group changes, and no score rises from 0.
type Clean map[node]bool

// WorstDependency returns a function that names, among all that an app or pod depends on at any depth, the one
// with the highest score above 0, or "". All its calls together visit each part of the view once, and none that is clean.
func WorstDependency(view *state.View, clean Clean, score func(id string) int) func(id string) string {
	s := search{view, clean, score, map[node]scored{}}
	return func(id string) string { return s.among(id, view.Run(id).Dependencies).id }
}

type scored struct {
	id    string
	score int
}

func worse(a, b scored) scored {
	if b.score > a.score {
		return b
	}
	return a
}

type search struct {
	view  *state.View
	clean Clean
	score func(string) int
	found map[node]scored
}

func (s search) from(n node) (worst scored) {
	if known, seen := s.found[n]; seen || s.clean[n] {
		return known
	}
	s.found[n] = worst
	switch n.kind {
	case run:
		worst = worse(s.among(n.id, s.view.Run(n.id).Dependencies), scored{n.id, s.score(n.id)})
	case needs:
		worst = s.among(n.id, cmp.Or(s.view.Group(n.id), &state.Group{}).Dependencies)
	case contents:
		for r := range s.view.Runs(n.id) {
			worst = worse(worst, s.from(node{r.ID, run}))
		}
	}
	s.found[n], s.clean[n] = worst, worst.score == 0
	return worst
}

func (s search) among(id string, dependencies []string) (worst scored) {
	if id != spec.Root {
		worst = s.from(node{spec.Parent(id), needs})
	}
	for _, dependency := range dependencies {
		worst = worse(worst, s.from(nodeOf(s.view, dependency)))
	}
	return worst
}
