package state

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// largeRun is the number of instances from which an app or pod is indexed, until it
// has none. Going through fewer is quick, and spares each launch the upkeep.
const largeRun = 256

// largeIndex is derived from the instances of large apps and pods.
type largeIndex struct {
	// progress has an entry for each of them.
	progress  *btree.Map[string, progressByConfig]
	listed    *btree.BTreeG[listedEntry]
	unsettled *btree.Map[string, *Instance]
}

// listedEntry repeats the keys, so that a search seldom has to visit an instance.
type listedEntry struct {
	runID    string
	index    int
	instance *Instance
}

func listedBefore(a, b listedEntry) bool {
	switch {
	case a.runID != b.runID:
		return a.runID < b.runID
	case a.index != b.index:
		return a.index < b.index
	default:
		return byIndex(a.instance, b.instance) < 0
	}
}

func byIndex(a, b *Instance) int {
	if a.Index != b.Index {
		return cmp.Compare(a.Index, b.Index)
	}
	return cmp.Or(cmp.Compare(a.StagedAt, b.StagedAt), strings.Compare(a.ID, b.ID))
}

func newLargeIndex() largeIndex {
	return largeIndex{
		btree.NewMap[string, progressByConfig](degree),
		btree.NewBTreeGOptions(listedBefore, btree.Options{Degree: degree, NoLocks: true}),
		btree.NewMap[string, *Instance](degree),
	}
}

func (l *largeIndex) copy() largeIndex {
	return largeIndex{l.progress.Copy(), l.listed.Copy(), l.unsettled.Copy()}
}

// indexLarge follows a change from old to next, either of which may be nil, that left so many records.
func (s *State) indexLarge(runID string, old, next *Instance, records int) {
	progress, indexed := s.large.progress.Get(runID)
	switch {
	case indexed:
		progress = s.large.replace(slices.Clone(progress), old, next)
	case records >= largeRun:
		for instance := range s.Instances(runID) {
			progress = s.large.replace(progress, nil, instance)
		}
	default:
		return
	}
	store(s.large.progress, runID, progress, records == 0)
}

func (l *largeIndex) replace(progress progressByConfig, old, next *Instance) progressByConfig {
	listed, unsettled := next != nil && next.Listed(), next != nil && next.unsettled()
	if old != nil {
		if !listed || byIndex(old, next) != 0 {
			l.listed.Delete(listedEntry{old.RunID, old.Index, old})
		}
		if !unsettled && old.unsettled() {
			l.unsettled.Delete(old.ID)
		}
		progress = progress.add(old, -1)
	}
	if listed {
		l.listed.Set(listedEntry{next.RunID, next.Index, next})
		progress = progress.add(next, 1)
	}
	if unsettled {
		l.unsettled.Set(next.ID, next)
	}
	return progress
}

// Listed lists an app's or pod's listed instances by index, and within one index the oldest first.
func (v *View) Listed(runID string) List[*Instance] {
	if _, indexed := v.large.progress.Get(runID); !indexed {
		return ListOf(slices.SortedFunc(where(v.Instances(runID), (*Instance).Listed), byIndex))
	}
	return listed(v, runID, between(v.large.listed.Len(), func(i int) (string, *Instance) {
		entry, _ := v.large.listed.GetAt(i)
		return entry.runID, entry.instance
	}, runID, runID+"\x00"), (*View).narrowInstance)
}

// AllListed joins the Listed of all apps and pods, in the order of their ids. It
// passes those before the position asked for, and is not safe for concurrent use.
func (v *View) AllListed() List[*Instance] {
	var runID string
	var start int // of runID's instances
	var run List[*Instance]
	return List[*Instance]{v.Totals(spec.Root).Listed, func(i int) *Instance {
		if i < start {
			runID, start, run.Len = "", 0, 0
		}
		if i >= start+run.Len {
			v.counts.byID.Ascend(runID, func(id string, counts *sum[Counts]) bool {
				if !v.Sees(id) {
					return true
				}
				if runID = id; i < start+counts.value.Listed {
					return false
				}
				start += counts.value.Listed
				return true
			})
			run = v.Listed(runID)
		}
		return run.At(i - start)
	}}
}

// Unsettled returns the instances of an app or pod that have neither ended nor are serving, healthy and ready.
func (v *View) Unsettled(runID string) iter.Seq[*Instance] {
	if _, indexed := v.large.progress.Get(runID); !indexed {
		return where(v.Instances(runID), (*Instance).unsettled)
	}
	return every(v, instancesIn(v.large.unsettled, runID), (*View).narrowInstance)
}

// Good reports whether the instance is serving, healthy and ready.
func (i *Instance) Good() bool { return i.Serving() && i.Verdict() <= Healthy && !i.Unready() }

func (i *Instance) unsettled() bool { return !i.Idle() && !i.Good() }

func where(instances iter.Seq[*Instance], keep func(*Instance) bool) iter.Seq[*Instance] {
	return func(yield func(*Instance) bool) {
		for instance := range instances {
			if keep(instance) && !yield(instance) {
				return
			}
		}
	}
}

// Progress counts the listed instances that have not ended, with regard to one configuration.
type Progress struct {
	// Updated have that configuration, and Ready of them are serving, healthy and ready.
	Updated, Ready int
	// Old have another, and Leaving are to be killed, whichever they have.
	Old, Leaving int
}

// progressByConfig has an element for each configuration that is in use.
type progressByConfig []configProgress

type configProgress struct {
	config                  spec.Version
	staying, ready, leaving int
}

func (p progressByConfig) add(i *Instance, n int) progressByConfig {
	if i.Idle() || !i.Listed() {
		return p
	}
	at := slices.IndexFunc(p, func(c configProgress) bool { return c.config == i.Config })
	if at < 0 {
		at, p = len(p), append(p, configProgress{config: i.Config})
	}
	c := &p[at]
	if i.Kill != nil {
		c.leaving += n
	} else if c.staying += n; i.Good() {
		c.ready += n
	}
	if c.staying+c.leaving == 0 {
		return slices.Delete(p, at, at+1)
	}
	return p
}

// Progress says how far an app or pod has come toward a configuration.
func (v *View) Progress(runID string, config spec.Version) (sum Progress) {
	if !v.Sees(runID) {
		return sum
	}
	progress, indexed := v.large.progress.Get(runID)
	if !indexed {
		for instance := range instancesIn(v.instances, runID) {
			progress = progress.add(instance, 1)
		}
	}
	for _, c := range progress {
		if sum.Leaving += c.leaving; c.config == config {
			sum.Updated, sum.Ready = c.staying, c.ready
		} else {
			sum.Old += c.staying
		}
	}
	return sum
}
