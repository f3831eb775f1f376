package state

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// The ids are each other's prefixes, and one looks like another's instance.
var (
	groupIDs = []string{"/", "/g", "/g-2", "/g/h"}
	runIDs   = []string{"/a", "/a.instance-1", "/g-2/a", "/g/a", "/g/h/a", "/g/i"}
)

func pick[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

func randomChange(r *rand.Rand, removals int) Change {
	change, id := Change{Remove: r.IntN(100) < removals}, pick(r, runIDs...)
	switch version := pick[spec.Version](r, 1, 2, 3); r.IntN(20) {
	case 0:
		change.Record = &Group{ID: pick(r, groupIDs...), Version: version}
	case 1:
		change.Record = &Service{ID: id, Spec: version - 1}
	case 2:
		change.Record = &Definition{ID: id, Version: version, Instances: r.IntN(9), Pod: pick(r, nil, &spec.Pod{})}
	default:
		id = pick(r, id, "/a", "/g/a")
		change.Record = &Instance{
			ID: fmt.Sprint(spec.Safe(id), ".instance-", r.IntN(2*largeRun)), RunID: id, Config: version, Index: r.IntN(100), StagedAt: pick[Time](r, 1, 2),
			Tasks: []Task{{
				State:  pick(r, mesos.TASK_RUNNING, mesos.TASK_RUNNING, mesos.TASK_STAGING, mesos.TASK_FAILED, mesos.TASK_UNREACHABLE),
				Health: pick(r, nil, &Health{}, &Health{Failures: 1}, &Health{LastSuccess: 1}),
			}},
			Kill: pick(r, nil, nil, &Kill{}), Readiness: pick(r, nil, &Readiness{}, &Readiness{Ready: true}),
			Reservation: pick(r, nil, &Reservation{Confirmed: true}), Expunged: r.IntN(9) == 0,
		}
	}
	return change
}

func TestIndexesAgreeWithTheRecords(t *testing.T) {
	r, s := rand.New(rand.NewPCG(1, 2)), New()
	var views []*View
	var indexed []int
	for _, removals := range []int{10, 100, 30} {
		for range 20 {
			for range max(200, 100*(removals-50)) {
				s.Apply(randomChange(r, removals))
			}
			views = append(views, s.Freeze())
		}
		indexed = append(indexed, s.large.progress.Len())
	}
	if indexed[0] < 2 || indexed[0] == len(runIDs) || indexed[1] != 0 || indexed[2] == 0 {
		t.Fatalf("%v runs were indexed; want some, none, and some again", indexed)
	}
	// Each is checked after all the changes that it must not see.
	for _, v := range views {
		checkTree(t, v)
		checkInstances(t, v)
	}
}

func TestOneConfigurationIsToldFromSeveral(t *testing.T) {
	r, s, seen := rand.New(rand.NewPCG(3, 4)), New(), map[bool]bool{}
	for range 1000 {
		i := &Instance{ID: fmt.Sprint("a.instance-", r.IntN(3)), RunID: "/a", Config: pick[spec.Version](r, 1, 2, 3), Tasks: []Task{{}}}
		s.Apply(Change{Record: i, Remove: r.IntN(4) == 0})
		instances := slices.Collect(s.Instances("/a"))
		want := len(instances) > 0 && !slices.ContainsFunc(instances, func(i *Instance) bool { return i.Config != 2 })
		if seen[want] = true; s.Freeze().allHave("/a", 2) != want {
			t.Fatalf("allHave is %v of %+v", !want, instances)
		}
	}
	if len(seen) < 2 {
		t.Errorf("only %v came up", seen)
	}
}

func same[T comparable](t *testing.T, what string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s:\ngot  %v\nwant %v", what, got, want)
	}
}

func keepIf[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func checkTree(t *testing.T, v *View) {
	var all []*spec.Run
	for service := range v.Services(spec.Root) {
		if run := v.RunAt(service.ID, service.Spec); run != nil {
			all = append(all, run)
		}
	}
	isPod := func(run *spec.Run) bool { return run.Pod != nil }
	same(t, "pods", slices.Collect(v.Pods()), keepIf(all, isPod))
	for _, id := range groupIDs {
		runs := keepIf(all, func(run *spec.Run) bool { return spec.Within(run.ID, id) })
		same(t, "runs", slices.Collect(v.Runs(id)), runs)
		same(t, "list of runs", slices.Collect(v.RunList(id).All()), runs)
		same(t, "child runs", slices.Collect(v.ChildRuns(id).All()), keepIf(runs, func(run *spec.Run) bool { return spec.Parent(run.ID) == id }))
		same(t, "child groups", slices.Collect(v.ChildGroups(id).All()), keepIf(slices.Collect(v.Groups(id)), func(g *Group) bool { return spec.Parent(g.ID) == id }))

		want := Totals{Pods: len(keepIf(runs, isPod))}
		want.Apps = len(runs) - want.Pods
		for _, run := range runs {
			want.Instances += run.Instances
		}
		for instance := range v.AllInstances() {
			if spec.Within(instance.RunID, id) {
				want.add(instance, 1)
			}
		}
		same(t, "totals", []Totals{v.Totals(id)}, []Totals{want})
	}
}

func checkInstances(t *testing.T, v *View) {
	var everyListed []*Instance
	for _, id := range runIDs {
		instances := slices.Collect(v.Instances(id))
		listed := keepIf(instances, (*Instance).Listed)
		slices.SortStableFunc(listed, func(a, b *Instance) int { return cmp.Or(a.Index-b.Index, int(a.StagedAt-b.StagedAt)) })
		same(t, "listed", slices.Collect(v.Listed(id).All()), listed)
		same(t, "unsettled", slices.Collect(v.Unsettled(id)), keepIf(instances, (*Instance).unsettled))
		everyListed = append(everyListed, listed...)

		live := keepIf(listed, func(i *Instance) bool { return !i.Idle() })
		staying := keepIf(live, func(i *Instance) bool { return i.Kill == nil })
		updated := keepIf(staying, func(i *Instance) bool { return i.Config == 2 })
		want := Progress{len(updated), len(keepIf(updated, (*Instance).Good)), len(staying) - len(updated), len(live) - len(staying)}
		same(t, "progress", []Progress{v.Progress(id, 2)}, []Progress{want})
	}
	list := v.AllListed()
	same(t, "all listed", slices.Collect(list.All()), everyListed)
	for i := list.Len - 1; i >= 0; i -= 97 {
		same(t, "all listed, backward", []*Instance{list.At(i)}, everyListed[i:i+1])
	}
}
