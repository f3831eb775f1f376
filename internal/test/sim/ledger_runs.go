package sim

import (
	"fmt"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// runLedger holds the journal's runs to what really became of their tasks. It knows a configuration
// by its command, and takes nothing from the Job records, by which the scheduler decides.
type runLedger struct {
	w    *world
	jobs map[string]*jobHistory
	// shipped has the commands that the dependent app has had in force.
	shipped map[string]bool
	// lastDueRan is when a run on the schedule last succeeded.
	lastDueRan state.Time
}

// jobHistory lasts as long as the job's own record.
type jobHistory struct {
	// dues has the number of the run that each due time was given.
	dues  map[state.Time]int
	parts map[partKey]*partHistory
	// passed has the commands that have succeeded since the job was created, and lastPassed the latest of them.
	passed     map[string]bool
	lastPassed string
	// everPassed also has those from before, which a rollback can bring back.
	everPassed map[string]bool
}

type partKey struct{ run, index int }

// partHistory is about the instances that one index of a run has had.
type partHistory struct {
	launches []*state.Instance
	commands []string
	// excused has those that were evicted or given up on, by id, and finished says that the journal has shown one to finish.
	excused  map[string]bool
	finished bool
	// retries is the most that any definition has allowed meanwhile.
	retries int
}

func newRunLedger(w *world) *runLedger {
	return &runLedger{w: w, jobs: map[string]*jobHistory{}, shipped: map[string]bool{}}
}

func (l *runLedger) history(id string) *jobHistory {
	if l.jobs[id] == nil {
		l.jobs[id] = &jobHistory{
			dues: map[state.Time]int{}, parts: map[partKey]*partHistory{},
			passed: map[string]bool{}, everPassed: map[string]bool{},
		}
	}
	return l.jobs[id]
}

func commandOf(run *spec.Run) string {
	switch {
	case run == nil:
		return ""
	case run.Pod != nil:
		return run.Pod.Containers[0].Exec.Command.Shell
	default:
		return run.App.Cmd
	}
}

// hasOwnStrategy tells the batch user's unreachable strategy from any that a definition was given by default.
func hasOwnStrategy(run *spec.Run) bool { return run.Unreachable.InactiveAfter > 0 }

// follow sees a durable change before the records have it.
func (l *runLedger) follow(records *state.State, change state.Change) {
	switch next := change.Record.(type) {
	case *state.Job:
		if change.Remove {
			delete(l.jobs, next.ID)
		}
	case *state.JobRun:
		if old := records.JobRun(next.ID, next.Number); !change.Remove && old == nil {
			l.opened(records, next)
		} else if !change.Remove && old.Ended == 0 && next.Ended != 0 {
			l.closed(next)
		}
	case *state.Instance:
		if old := records.Instance(next.ID); !change.Remove && next.Part != nil && next.Part.Run != 0 {
			l.partChanged(records, old, next)
		}
	case *state.Service:
		if old := records.Service(next.ID); old != nil && !change.Remove {
			l.serviceChanged(records, old, next)
		}
	}
}

func (l *runLedger) opened(records *state.State, run *state.JobRun) {
	h, service := l.history(run.ID), records.Service(run.Service())
	command := commandOf(records.RunAt(run.Service(), run.Version))
	if l.w.tally["run: "+run.Cause.String()]++; run.OneOff != "" {
		l.w.tally["one-off"]++
		return
	}
	switch d := records.Deployment(service.Deployment); {
	case run.Cause == state.BySchedule && run.Outcome != state.RunSkipped:
		if earlier := h.dues[run.Due]; earlier != 0 {
			l.w.fail(Jobs, "the due time %s of %s has both run %d and run %d", run.Due, run.ID, earlier, run.Number)
		}
		h.dues[run.Due] = run.Number
	case run.Cause != state.ByRelease:
	case command == h.lastPassed || h.passed[command] && (d.Reverts != "" || d.Returns):
		l.w.fail(Jobs, "%s has succeeded as %q, and a deployment runs it again", run.ID, command)
	}
}

func (l *runLedger) closed(run *state.JobRun) {
	h := l.history(run.ID)
	if l.w.tally["run "+run.Outcome.String()]++; run.Outcome != state.RunSucceeded {
		return
	}
	command := ""
	for index := range run.Instances {
		part := h.parts[partKey{run.Number, index}]
		at := -1
		if part != nil {
			at = slices.IndexFunc(part.launches, l.exitedWithZero)
		}
		if at < 0 {
			l.w.fail(Jobs, "run %d of %s is called a success, and its instance %d has not exited with 0", run.Number, run.ID, index)
			return
		}
		command = part.commands[at]
	}
	if run.Cause == state.BySchedule {
		l.lastDueRan = l.w.now
	} else if run.OneOff == "" {
		h.passed[command], h.everPassed[command], h.lastPassed = true, true, command
	}
}

func (l *runLedger) exitedWithZero(i *state.Instance) bool {
	return !slices.ContainsFunc(i.Tasks, func(task state.Task) bool { return !l.w.mesos.truth(task.ID).finished })
}

func (l *runLedger) partChanged(records *state.State, old, i *state.Instance) {
	h, key := l.history(spec.Owner(i.RunID)), partKey{i.Part.Run, i.Index}
	if h.parts[key] == nil {
		h.parts[key] = &partHistory{excused: map[string]bool{}}
	}
	part, target := h.parts[key], records.RunAt(i.RunID, records.Service(i.RunID).Target)
	if target == nil {
		return
	}
	launched := records.RunAt(i.RunID, i.Version)
	part.retries = max(part.retries, target.Ext.Job.Retries, launched.Ext.Job.Retries)
	if old != nil {
		// A drained agent kills its tasks, as an eviction does.
		drained := slices.ContainsFunc(i.Tasks, func(task state.Task) bool { return l.w.mesos.truth(task.ID).drained })
		displaced := i.Kill != nil && i.Kill.Reason != state.SiblingEnded && i.Kill.Reason != state.LaunchTimedOut || drained
		part.excused[i.ID] = part.excused[i.ID] || displaced || hasOwnStrategy(launched)
		part.finished = part.finished || i.Condition() == mesos.TASK_FINISHED && old.Kill == nil && old.Condition() != mesos.TASK_KILLING
		return
	}
	what, attempts := fmt.Sprintf("instance %d of run %d of %s", i.Index, key.run, i.RunID), 0
	for _, earlier := range part.launches {
		ran := slices.ContainsFunc(earlier.Tasks, func(task state.Task) bool { return l.w.mesos.truth(task.ID).ran })
		attempts += one(ran && !part.excused[earlier.ID])
		if !hasOwnStrategy(launched) && slices.ContainsFunc(earlier.Tasks, func(task state.Task) bool { return l.w.mesos.lives(task.ID) }) {
			l.w.fail(Jobs, "%s is started a second time while %s lives", what, earlier.ID)
		}
	}
	switch {
	case part.finished:
		l.w.fail(Jobs, "%s has finished, and is started again", what)
	case attempts > part.retries:
		l.w.fail(Jobs, "%s has run %d times, has %d retries, and is started again", what, attempts, part.retries)
	case len(part.launches) > 0:
		l.w.tally["relaunch in a run"]++
	}
	part.launches, part.commands = append(part.launches, i), append(part.commands, commandOf(launched))
}

// serviceChanged holds that nothing new of the dependent app comes into force while its migration has yet to succeed.
func (l *runLedger) serviceChanged(records *state.State, old, next *state.Service) {
	if next.ID == migration && next.Spec == 0 && l.jobs[migration] != nil {
		l.jobs[migration].passed, l.jobs[migration].lastPassed = map[string]bool{}, ""
	}
	command := commandOf(records.RunAt(next.ID, next.Target))
	if next.ID != dependent || next.Target == old.Target || command == "" || l.shipped[command] {
		return
	}
	l.shipped[command] = true
	job := records.Run(migration)
	if job == nil {
		return
	}
	h, needed := l.history(migration), commandOf(job)
	if l.w.tally["release behind a job"]++; !h.everPassed[needed] && job.Instances > 0 {
		l.w.fail(Jobs, "%s ships as %q, and %s has not succeeded as %q", dependent, command, migration, needed)
	}
}

// repeats says what a run that is launched on a store that was put back would do a second time, or is empty.
func (l *runLedger) repeats(run *state.JobRun, command string, since state.Time) string {
	switch h := l.jobs[run.ID]; {
	case h == nil || run.OneOff != "":
	case run.Cause == state.BySchedule && run.Due < since && h.dues[run.Due] != 0:
		return "the due time " + run.Due.String()
	case run.Cause != state.BySchedule && h.everPassed[command]:
		return "the finished " + command
	}
	return ""
}
