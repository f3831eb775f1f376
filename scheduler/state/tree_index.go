package state

import (
	"iter"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// treeIndex is derived from the records, so that reading a part of the tree of ids costs only that part.
type treeIndex struct {
	// runs holds the present definitions, and pods those of pods again.
	runs, pods *btree.Map[string, *spec.Run]
	// childRuns and childGroups are keyed by childKey.
	childRuns   *btree.Map[string, *spec.Run]
	childGroups *btree.Map[string, *Group]
	totals      sums[Totals]
}

// Totals sums up all that is below a group, at any depth.
type Totals struct {
	Apps, Pods int
	// Instances is how many they ask for.
	Instances int
	Counts
}

func newTreeIndex() treeIndex {
	return treeIndex{
		btree.NewMap[string, *spec.Run](degree), btree.NewMap[string, *spec.Run](degree), btree.NewMap[string, *spec.Run](degree),
		btree.NewMap[string, *Group](degree), newSums[Totals](),
	}
}

func (t *treeIndex) copy() treeIndex {
	return treeIndex{t.runs.Copy(), t.pods.Copy(), t.childRuns.Copy(), t.childGroups.Copy(), t.totals.copy()}
}

// childKey sorts what is directly in one group together.
func childKey(id string) string { return spec.Parent(id) + " " + id }

// setRun makes run, which may be nil, the present definition of an id.
func (t *treeIndex) setRun(id string, run *spec.Run) {
	old := lookup(t.runs, id)
	if old == run {
		return
	}
	store(t.runs, id, run, run == nil)
	store(t.childRuns, childKey(id), run, run == nil)
	store(t.pods, id, run, run == nil || run.Pod == nil)
	t.addAbove(id, func(sum Totals) Totals { return sum.withRun(old, -1).withRun(run, 1) })
}

func (t Totals) withRun(run *spec.Run, n int) Totals {
	if run == nil {
		return t
	}
	if t.Instances += n * run.Instances; run.Pod != nil {
		t.Pods += n
	} else {
		t.Apps += n
	}
	return t
}

// addAbove changes the totals of each group that holds an id.
func (t *treeIndex) addAbove(id string, change func(Totals) Totals) {
	for id != spec.Root {
		id = spec.Parent(id)
		t.totals.change(id, change)
	}
}

// Run returns the present definition of an app or pod.
func (v *View) Run(id string) *spec.Run { return v.ShowRun(lookup(v.tree.runs, id)) }

// Runs returns the present definitions below a group, at any depth.
func (v *View) Runs(groupID string) iter.Seq[*spec.Run] {
	return every(v, withPrefix(v.tree.runs, below(groupID)), (*View).narrowRun)
}

// RunList is Runs as a List.
func (v *View) RunList(groupID string) List[*spec.Run] {
	return listed(v, groupID, prefixed(v.tree.runs, below(groupID)), (*View).narrowRun)
}

// Pods returns the present definitions of all pods.
func (v *View) Pods() iter.Seq[*spec.Run] { return every(v, all(v.tree.pods), (*View).narrowRun) }

// ChildRuns lists the present definitions directly in a group.
func (v *View) ChildRuns(groupID string) List[*spec.Run] {
	return listed(v, groupID, prefixed(v.tree.childRuns, groupID+" "), (*View).narrowRun)
}

// ChildGroups lists the groups directly in a group.
func (v *View) ChildGroups(groupID string) List[*Group] {
	return listed(v, groupID, prefixed(v.tree.childGroups, groupID+" "), (*View).narrowGroup)
}

// Totals includes the instances that deleted apps and pods still have.
func (v *View) Totals(groupID string) Totals {
	if !v.Sees(groupID) {
		return v.narrowTotals(groupID)
	}
	if totals := v.tree.totals.get(groupID); totals != nil {
		return *totals
	}
	return Totals{}
}
