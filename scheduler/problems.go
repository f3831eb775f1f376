package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/deploy"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file is the one definition of what needs attention. The API, the log and the metrics all ask it.

// shortPatience is how long an instance may take to be placed and to start before its app counts as short.
const shortPatience = 10 * time.Second

// Problems lists those of an app or pod, or of all that is below a group, by id.
func (o *Outlook) Problems(view *state.View, id string) (problems []news.Problem) {
	if id == spec.Root && o.Status.UnknownHeld && len(o.unknown) > 0 {
		problems = append(problems, o.unknownProblem())
	}
	if run := view.Run(id); run != nil {
		return o.examine(view, view.Service(id), problems)
	}
	for s := range view.Services(id) {
		if s.Spec != 0 && !spec.IsOneOff(s.ID) {
			problems = o.examine(view, s, problems)
		}
	}
	return problems
}

func (o *Outlook) unknownProblem() news.Problem {
	problem := news.Problem{
		Kind: news.UnknownHeld, Cause: fmt.Sprintf("Mesos runs tasks for this framework that are not on record, %d in all", len(o.unknown)),
		Next: "list them with GET /ekiden/v1/unknown-tasks, and apply their definitions or allow them to be killed",
	}
	for _, task := range o.unknown {
		problem.Since = state.Earliest(problem.Since, task.Since)
	}
	return problem
}

// patient is a service that is being examined.
type patient struct {
	*Outlook
	*state.Service
	view   *state.View
	run    *spec.Run
	counts *state.Counts
}

var examinations = [...]func(patient) news.Problem{
	patient.unreachable, patient.failingRelease, patient.crashLoop, patient.failedJob,
	patient.short, patient.unhealthy, patient.stalledRelease, patient.mixedVersions,
}

func (o *Outlook) examine(view *state.View, s *state.Service, problems []news.Problem) []news.Problem {
	p := patient{o, s, view, view.Unmasked().Run(s.ID), view.Counts(s.ID)}
	for _, examination := range examinations {
		if problem := examination(p); problem.Kind != "" {
			problem.RunID = s.ID
			problems = append(problems, problem)
		}
	}
	return problems
}

// longest returns the unsettled instance that has been in some state for longest, and since when. since gives 0 for the others.
func (p patient) longest(since func(*state.Instance) state.Time) (found *state.Instance, earliest state.Time) {
	for i := range p.view.Unsettled(p.ID) {
		if at := since(i); at != 0 && (found == nil || at < earliest) {
			found, earliest = i, at
		}
	}
	return found, earliest
}

func andOthers(n int) string {
	if n == 1 {
		return ""
	}
	return fmt.Sprintf(", as one of %d", n)
}

func (p patient) unreachable() (problem news.Problem) {
	if p.counts.Unreachable == 0 {
		return problem
	}
	i, since := p.longest(func(i *state.Instance) state.Time {
		if i.Missed() {
			return i.Since
		}
		return 0
	})
	next := "bring the agent on " + i.Host + " back"
	if i.Reservation != nil {
		next += "; if its disk is lost for good, run `ekiden kill --wipe " + i.Tasks[0].ID + "`"
	}
	return news.Problem{Kind: news.Unreachable, Since: since, Next: next, Cause: p.about(i, news.WaitLaunch) + andOthers(p.counts.Unreachable)}
}

func (p patient) about(i *state.Instance, kind news.WaitKind) string {
	return fmt.Sprintf("instance %d on %s %s", i.Index, i.Host, deploy.Trouble(i, kind, p.Now))
}

func (p patient) unhealthy() (problem news.Problem) {
	if p.counts.Unhealthy == 0 {
		return problem
	}
	i, since := p.longest(unhealthySince)
	return news.Problem{
		Kind: news.Unhealthy, Since: since, Cause: p.about(i, news.WaitHealth) + andOthers(p.counts.Unhealthy),
		Next: "run `ekiden logs " + i.Tasks[0].ID + "`",
	}
}

func unhealthySince(i *state.Instance) (since state.Time) {
	if !i.Serving() || i.Verdict() != state.Unhealthy {
		return 0
	}
	checks := slices.Clone(i.Probes)
	for _, task := range i.Tasks {
		if task.Health != nil {
			checks = append(checks, *task.Health)
		}
	}
	for _, health := range checks {
		if health.Failures > 0 {
			since = state.Earliest(since, health.LastFailure)
		}
	}
	return cmp.Or(state.Earliest(since, i.Condemned), i.Since)
}

func (p patient) failingRelease() (problem news.Problem) {
	if !p.Failing() || p.Deployment == "" {
		return problem
	}
	return news.Problem{
		Kind: news.FailingRelease, Since: cmp.Or(p.Since, state.Time(p.run.Version)), Cause: p.Trial.Sentence(),
		Next: "apply a fix, or run `ekiden rollback " + p.Deployment + "`",
	}
}

func (p patient) crashLoop() (problem news.Problem) {
	_, tally := p.view.LastEnding(p.ID)
	if !tally.Looping(p.Service, p.Now) || p.run.Ext.IsJob || p.run.Instances == 0 {
		return problem
	}
	inUse := func(run *spec.Run) bool { return run != nil && run.ConfigVersion == tally.Config }
	if !inUse(p.view.RunAt(p.ID, p.Target)) && !inUse(p.view.Fallback(p.Service)) {
		return problem
	}
	problem = news.Problem{
		Kind: news.CrashLoop, Since: tally.FirstCrash, Cause: fmt.Sprintf("%d launches in a row have crashed", tally.Crashes),
		Next: "run `ekiden logs --failed " + p.ID + "`",
	}
	for ending := range p.view.Endings(p.ID) {
		if ending.Failed {
			problem.Cause += "; last failure: " + ending.Task.String()
			problem.Next = "run `ekiden logs " + ending.Task.TaskID + "`"
			break
		}
	}
	return problem
}

func (p patient) failedJob() (problem news.Problem) {
	if !p.run.Ext.IsJob || !p.view.JobFailed(p.run) {
		return problem
	}
	problem = news.Problem{Kind: news.FailedJob, Since: state.Time(p.run.Version), Next: "run `ekiden runs " + p.ID + "`, and `ekiden run " + p.ID + "` to try again"}
	last := p.view.LastRun(p.ID)
	if last != nil && last.Outcome.Bad() {
		problem.Since, problem.Cause = last.Ended, last.Sentence()
	}
	if p.view.Standing(p.ID) > state.Pending {
		problem.Cause, _ = p.view.Obstacle(p.ID)
	}
	return problem
}

// Wanted returns how many instances of an app or pod should be running now. Those of a daemon or a job follow from what it has and waits for.
func (o *Outlook) Wanted(view *state.View, s *state.Service) int {
	target := view.Unmasked().RunAt(s.ID, s.Target)
	switch {
	case target == nil:
		return 0
	case target.Ext.IsJob || target.Ext.Daemon && target.Instances > 0:
		counts := view.Counts(s.ID)
		n := counts.Running + counts.Staged + counts.Unreachable
		if waiting := o.Waiting(s.ID); waiting != nil && !waiting.Successors {
			n += waiting.Count
		}
		return n
	case s.Rescaled && target.Version != s.Spec:
		return s.Count
	default:
		return target.Instances
	}
}

// short leaves out instances that are unreachable, and a change of count that is paused.
func (p patient) short() (problem news.Problem) {
	wanted := p.Wanted(p.view, p.Service)
	if p.counts.Running+p.counts.Unreachable >= wanted || p.Action != state.NoAction && p.Action != state.Restart && p.view.Whole().Deployment(p.Deployment).Paused {
		return problem
	}
	since := p.shortSince(wanted)
	if p.Now < since.Add(shortPatience) {
		return problem
	}
	problem = news.Problem{Kind: news.Short, Since: since, Cause: fmt.Sprintf("%d of %d instances run", p.counts.Running, wanted), Next: "run `ekiden explain " + p.ID + "`"}
	if waits := p.waits(); len(waits) > 0 {
		problem.Cause += ": " + waits[0].Text
	}
	return problem
}

// shortSince goes by the records, so that a failover does not change it.
func (p patient) shortSince(wanted int) (since state.Time) {
	const served = -1
	slots := map[int]state.Time{}
	for i := range p.view.Unmasked().Instances(p.ID) {
		switch {
		case i.Retired && (i.Part == nil || i.Idle()) || slots[i.Index] == served:
		case i.Serving() || i.Missed():
			slots[i.Index] = served
		case i.Kill != nil:
			slots[i.Index] = max(slots[i.Index], i.Kill.Signal)
		default:
			slots[i.Index] = max(slots[i.Index], i.Since)
		}
	}
	for _, at := range slots {
		if at != served {
			since = state.Earliest(since, at)
		}
	}
	if waiting := p.Waiting(p.ID); len(slots) < wanted && waiting != nil {
		asked := max(p.Since, state.Time(p.run.Version))
		if p.Action == state.NoAction || p.Action == state.Restart {
			asked = max(asked, waiting.Since)
		}
		since = state.Earliest(since, asked)
	}
	return cmp.Or(since, p.Now)
}

func (p patient) waits() []news.Wait {
	var offers string
	if waiting := p.Waiting(p.ID); waiting != nil {
		offers = waiting.Tally.Sentence()
	}
	return p.waitsOf(p.view, p.Service, p.Now, offers)
}

func (p patient) stalledRelease() (problem news.Problem) {
	if p.Deployment == "" || p.Failing() {
		return problem
	}
	d, next := p.view.Whole().Deployment(p.Deployment), "run `ekiden explain "+p.ID+"`, and apply a fix or run `ekiden rollback "+p.Deployment+"`"
	if wait := deploy.Stall(p.view, d, p.Service, p.atCanary.Contains(p.ID), p.waits, p.Now, p.config.StallAfter); wait != nil {
		return news.Problem{Kind: news.StalledRelease, Since: max(wait.Since, p.Since), Cause: wait.Text, Next: next}
	}
	return problem
}

func (p patient) mixedVersions() (problem news.Problem) {
	if p.Deployment != "" {
		return problem
	}
	if stale := p.view.Stale(p.run); stale > 0 {
		return news.Problem{
			Kind: news.MixedVersions, Since: state.Time(p.run.ConfigVersion), Next: "apply its definition again to finish the rollout, or run `ekiden rollback " + p.ID + "`",
			Cause: "no deployment is replacing " + instancesText(stale) + " of another version",
		}
	}
	return problem
}
