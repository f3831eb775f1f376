package rollout_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/rollout"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func ExampleRolling() {
	run := &spec.Run{Upgrade: spec.Upgrade{MinimumHealthCapacity: 0.5, MaximumOverCapacity: 0.2}}
	fmt.Printf("%+v\n", rollout.Rolling(run, 10, !run.Resident()))
	// Output: {Floor:5 Ceiling:12}
}

func TestRolling(t *testing.T) {
	for _, row := range []struct {
		name          string
		n             int
		minimum, over float64
		resident      bool
		want          rollout.Bounds
	}{
		{"the defaults double", 4, 1, 1, false, rollout.Bounds{Floor: 4, Ceiling: 8}},
		{"no room allows one more", 3, 0.7, 0, false, rollout.Bounds{Floor: 3, Ceiling: 4}},
		{"a single instance app never overlaps", 1, 0, 0, false, rollout.Bounds{Floor: 0, Ceiling: 1}},
		{"a resident app takes one down", 1, 0.5, 0, true, rollout.Bounds{Floor: 0, Ceiling: 1}},
		{"fractions that binary cannot hold", 100, 0.07, 0.29, false, rollout.Bounds{Floor: 7, Ceiling: 129}},
		{"nothing", 0, 1, 0, false, rollout.Bounds{}},
	} {
		run := &spec.Run{Upgrade: spec.Upgrade{MinimumHealthCapacity: row.minimum, MaximumOverCapacity: row.over}}
		if row.resident {
			run.Volumes = make([]spec.PersistentVolume, 1)
		}
		if got := rollout.Rolling(run, row.n, !run.Resident()); got != row.want {
			t.Errorf("%s: got %+v, want %+v", row.name, got, row.want)
		}
	}
}

func TestPlan(t *testing.T) {
	type needs = map[string][]string
	for _, row := range []struct {
		name         string
		apps, groups needs
		want         string
	}{
		{"independent apps share a step", needs{"/a": nil, "/b": nil}, nil, "[[/a /b]]"},
		{"a chain", needs{"/a": {"/b"}, "/b": {"/c"}, "/c": nil}, nil, "[[/c] [/b] [/a]]"},
		{"a missing dependency holds nothing up", needs{"/a": {"/gone"}, "/b": nil}, nil, "[[/a /b]]"},
		{"a group stands for all below it", needs{"/a": {"/g"}, "/g/x": nil, "/g/h/y": {"/g/x"}}, nil, "[[/g/x] [/g/h/y] [/a]]"},
		{"a group's dependencies apply at any depth", needs{"/g/h/x": nil, "/z": nil}, needs{"/g": {"/z"}}, "[[/z] [/g/h/x]]"},
		{"a cycle", needs{"/a": {"/b"}, "/b": {"/a"}}, nil, "cycle"},
		{"a cycle through a group", needs{"/a": {"/g"}, "/g/x": nil}, needs{"/g": {"/a"}}, "cycle"},
	} {
		st := state.New()
		for id, dependencies := range row.groups {
			st.Apply(state.Change{Record: &state.Group{ID: id, Dependencies: dependencies}})
		}
		for id, dependencies := range row.apps {
			st.Apply(state.Change{Record: &state.Service{ID: id, Spec: 1}}, state.Change{Record: &state.Definition{ID: id, Version: 1, Dependencies: dependencies}})
		}
		var actions []state.Action
		for run := range st.Runs(spec.Root) {
			actions = append(actions, state.Action{Kind: state.Scale, RunID: run.ID})
		}
		steps, err := rollout.Plan(&st.View, actions, nil)
		ids := make([][]string, len(steps))
		for i, step := range steps {
			for _, action := range step {
				ids[i] = append(ids[i], action.RunID)
			}
		}
		got := fmt.Sprint(ids)
		if _, invalid := errors.AsType[*spec.Error](err); invalid {
			got = "cycle"
		}
		if got != row.want {
			t.Errorf("%s: got %s (%v), want %s", row.name, got, err, row.want)
		}
	}
}
