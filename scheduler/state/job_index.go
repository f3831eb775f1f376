package state

import (
	"iter"
	"math"
	"strings"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// jobIndex has the runs by their ID, and those in progress again by their Service.
type jobIndex struct {
	byID       *btree.Map[string, *Job]
	zones      *btree.Map[string, *Zone]
	runs, open *btree.BTreeG[runEntry]
}

type runEntry struct {
	id     string
	number int
	run    *JobRun
}

func runBefore(a, b runEntry) bool {
	if order := strings.Compare(a.id, b.id); order != 0 {
		return order < 0
	}
	return a.number < b.number
}

func newJobIndex() jobIndex {
	options := btree.Options{Degree: degree, NoLocks: true}
	return jobIndex{
		btree.NewMap[string, *Job](degree), btree.NewMap[string, *Zone](degree),
		btree.NewBTreeGOptions(runBefore, options), btree.NewBTreeGOptions(runBefore, options),
	}
}

func (x *jobIndex) copy() jobIndex {
	return jobIndex{x.byID.Copy(), x.zones.Copy(), x.runs.Copy(), x.open.Copy()}
}

func (x *jobIndex) each(yield func(Record) bool) bool {
	more := each(x.zones, yield) && each(x.byID, yield)
	x.runs.Scan(func(e runEntry) bool {
		more = more && yield(e.run)
		return more
	})
	return more
}

func (j *Job) apply(s *State, remove bool)  { store(s.jobs.byID, j.ID, j, remove) }
func (z *Zone) apply(s *State, remove bool) { store(s.jobs.zones, z.Name, z, remove) }

func (r *JobRun) apply(s *State, remove bool) {
	change := s.jobs.runs.Set
	if remove {
		change = s.jobs.runs.Delete
	}
	old, _ := change(runEntry{r.ID, r.Number, r})
	if !remove && r.Ended == 0 {
		s.jobs.open.Set(runEntry{r.Service(), r.Number, r})
	} else if old.run != nil && old.run.Ended == 0 {
		s.jobs.open.Delete(runEntry{id: old.run.Service(), number: r.Number})
	}
}

// Job returns nil for a service that is no job and has had no one-off.
func (v *View) Job(id string) *Job {
	if !v.Sees(id) {
		return nil
	}
	return lookup(v.jobs.byID, id)
}

// Jobs returns all of those records in the whole view.
func (v *View) Jobs() iter.Seq[*Job] { return all(v.jobs.byID) }

// HasJobs reports whether there is any.
func (v *View) HasJobs() bool { return v.jobs.byID.Len() > 0 }

// JobRun returns a run that is in progress or still in the history.
func (v *View) JobRun(id string, number int) *JobRun {
	entry, _ := v.jobs.runs.Get(runEntry{id: id, number: number})
	return one(v, entry.run, (*View).narrowJobRun)
}

// LastRun returns a job's run that ended last, other than a skipped one or a one-off. It is always kept.
func (v *View) LastRun(id string) *JobRun {
	if job := v.Job(id); job != nil {
		return v.JobRun(id, job.Latest)
	}
	return nil
}

// JobRuns returns the kept runs and one-offs of a service, the newest first.
func (v *View) JobRuns(id string) iter.Seq[*JobRun] {
	return func(yield func(*JobRun) bool) {
		v.jobs.runs.Descend(runEntry{id: id, number: math.MaxInt}, func(e runEntry) bool {
			return e.id == id && v.Sees(id) && yield(one(v, e.run, (*View).narrowJobRun))
		})
	}
}

// OpenRuns returns the runs in progress whose Service has this id, the oldest first.
func (v *View) OpenRuns(id string) iter.Seq[*JobRun] {
	return func(yield func(*JobRun) bool) {
		v.jobs.open.Ascend(runEntry{id: id}, func(e runEntry) bool { return e.id == id && v.Sees(id) && yield(one(v, e.run, (*View).narrowJobRun)) })
	}
}

// AllOpenRuns returns every run in progress.
func (v *View) AllOpenRuns() iter.Seq[*JobRun] {
	return func(yield func(*JobRun) bool) {
		v.jobs.open.Scan(func(e runEntry) bool { return !v.Sees(e.id) || yield(one(v, e.run, (*View).narrowJobRun)) })
	}
}

// Zone returns the rules of a time zone.
func (v *View) Zone(name string) *spec.Zone { return (*spec.Zone)(lookup(v.jobs.zones, name)) }

// NextDue returns a job's first due time after a moment, or 0 if it has no schedule or is scaled to 0.
func (v *View) NextDue(run *spec.Run, after Time) Time {
	job := &run.Ext.Job
	zone := v.Zone(job.Zone)
	if !run.Ext.IsJob || job.Schedule == nil || run.Instances == 0 || zone == nil && job.Zone != "" {
		return 0
	}
	return TimeOf(job.Schedule.Next(after.Time(), zone))
}
