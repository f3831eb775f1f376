package instances

import (
	"cmp"
	"maps"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// job runs its instances to completion. It has no slots: each instance is a part of a run, and is
// retired from its launch on, so nothing rolls, moves or relaunches it. Only its run starts another.
//
// runs.go follows a run from its start to its end, parts.go its instances, and schedule.go the due times.
type job struct{ replicated }

func (job) traits() traits { return traits{finite: true} }

func (job) size(*Service) int { return 0 }

func (job) prepare(f *Fleet, s *Service) {
	if spec.IsOneOff(s.ID) && len(f.openRuns(s)) == 0 {
		f.Edit(s, func(record *state.Service) { record.Target = 0 })
		return
	}
	f.FollowJob(spec.Owner(s.ID))
	f.enrolAdopted(s)
}

// trim ends what is left from before the service became a job.
func (job) trim(f *Fleet, s *Service) {
	for _, index := range slices.Sorted(maps.Keys(s.byIndex)) {
		f.retireSlot(s.byIndex[index], state.Upgraded)
	}
}

func (job) advance(f *Fleet, s *Service) (alarm state.Time) {
	if f.Survey.Waiting[s.ID] {
		// The store may yet turn out to be an old copy, in which case its runs are in doubt.
		return f.step.Now.Add(markRetry)
	}
	for _, run := range f.openRuns(s) {
		alarm = state.Earliest(alarm, f.advanceRun(s, run))
	}
	f.runForRelease(s)
	return state.Earliest(alarm, f.runIfDue(s))
}

func (job) demand(f *Fleet, s *Service) (d Demand) {
	for _, run := range f.launchingRuns(s) {
		d.Target += s.lacks(run)
	}
	return d
}

// fill serves the oldest run first, and within it the retries.
func (job) fill(r *Round, s *Service, d Demand) {
	for _, run := range r.fleet.launchingRuns(s) {
		d.Target -= r.fillRun(s, run, min(d.Target, s.lacks(run)))
	}
}

func (r *Round) fillRun(s *Service, run *state.JobRun, n int) int {
	f, next := r.fleet, *run
	again := slices.SortedFunc(maps.Values(s.parts[run.Number].again), func(a, b *Instance) int { return cmp.Compare(a.Index, b.Index) })
	r.launch(s, s.TargetRun, n, nil, func(*offers.Agent) int {
		r.part = &state.Part{Run: run.Number}
		if len(r.started) < len(again) {
			r.part.Failures = again[len(r.started)].Part.Failures
			return again[len(r.started)].Index
		}
		next.Launched++
		return next.Launched - 1
	})
	started := r.started
	r.part, r.started = nil, nil
	for _, i := range again[:min(len(again), len(started))] {
		f.discharge(i)
	}
	if len(started) > 0 {
		next.Tasks = withTasks(next.Tasks, started)
		f.step.Put(&next)
	}
	return len(started)
}

func (job) ended(f *Fleet, i *Instance, was *state.Instance, status *mesos.TaskStatus) {
	if i.Part != nil && i.Part.Run != 0 {
		f.partEnded(i, was, status)
	}
}

func (job) done(f *Fleet, s *Service) (bool, state.Time) {
	return len(s.byIndex) == 0 && (!s.Orders.Completes || f.step.State.Standing(s.ID) == state.Clear), 0
}
