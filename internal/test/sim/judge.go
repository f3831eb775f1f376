package sim

import (
	"math"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// judge follows one term's decisions as they are made, even those that never become durable.
//
// A scheduler cannot be blamed for news that is still on its way, so the judge
// gives it the benefit of every doubt: an instance counts as good if its tasks
// really have been good, and this term has not been told otherwise. The records
// only say what was decided, or count against the scheduler.
type judge struct {
	w      *world
	config scheduler.Config
	// records are as the changes so far have left them.
	records *state.State
	now     state.Time
	cause   scheduler.Message
	// overdue is set for the rest of a step in which a deadline or a trial has rolled a deployment back.
	overdue bool

	told map[string]lastWord // by task id
	// members is how many the term was last told of.
	members        int
	reconciliation reconciliation
	// roles are those of the latest SUBSCRIBE.
	roles        []string
	rolesRefused bool
	// culls are the times of the health kills that had no good successor, by configuration.
	culls     map[configuration][]state.Time
	evictions evictionRate
}

type configuration struct {
	runID   string
	version spec.Version
}

// lastWord is the last that a term was told of a task.
type lastWord struct {
	ran, ended, unreachable, unhealthy bool
}

func newJudge(w *world, config scheduler.Config, records *state.State) *judge {
	return &judge{w: w, config: config, records: records, told: map[string]lastWord{}, culls: map[configuration][]state.Time{}}
}

func (j *judge) follow(input scheduler.Input, frame scheduler.Frame) {
	// No survey is due while the process is paused.
	if gap := input.At.Sub(j.now); gap > idleHeartbeat {
		j.reconciliation.surveyBy = j.reconciliation.surveyBy.Add(gap)
	}
	j.now, j.cause, j.overdue = input.At, input.Message, false
	if !j.w.noError(frame.Fatal) {
		return
	}
	j.hear(input.Message)
	for _, change := range frame.Changes {
		j.judgeChange(change)
	}
	if _, ok := j.cause.(scheduler.Deploy); ok && frame.Reply.Err == nil && len(frame.Changes) > 0 {
		j.planned(frame.Reply.Deployment)
	}
	if _, ok := j.cause.(scheduler.Subscribing); ok {
		j.judgeRoles(frame.Reply.Subscribe.Message.Subscribe.FrameworkInfo.Roles)
	}
	j.judgeQuestions(frame.Calls)
}

func (j *judge) hear(message scheduler.Message) {
	switch m := message.(type) {
	case scheduler.Members:
		j.members = len(slices.Compact(slices.Sorted(slices.Values(append(slices.Clone(m.Addresses), j.config.Member)))))
	case scheduler.Disconnected, scheduler.Subscribing:
		j.reconciliation.open = false
	case scheduler.ExitSafeMode:
		j.reconciliation.safeUntil = j.now
	case scheduler.KillUnknown:
		for id := range j.reconciliation.strays {
			j.reconciliation.strays[id] = true
		}
	case scheduler.Rejected:
		j.rolesRefused = j.rolesRefused || m.Call == mesosapi.Call_SUBSCRIBE
		for _, id := range m.Tasks {
			j.hearStatus(&mesos.TaskStatus{TaskID: mesos.TaskID{Value: id}, State: mesos.TASK_DROPPED.Enum()})
		}
	case scheduler.Mesos:
		if m.Event.Subscribed != nil {
			j.beginReconciliation()
		} else if update := m.Event.Update; update != nil {
			j.hearStatus(&update.Status)
		}
	}
	if j.members == 1 || !j.config.ShareProbes {
		j.w.unconfirmableAt = j.w.now
	}
}

func (j *judge) hearStatus(status *mesos.TaskStatus) {
	id, s := status.TaskID.Value, status.GetState()
	n := j.told[id]
	n.ran, n.ended, n.unreachable = n.ran || s == mesos.TASK_RUNNING, n.ended || state.Terminal(s), s == mesos.TASK_UNREACHABLE
	if status.Healthy != nil {
		n.unhealthy = !*status.Healthy
	}
	j.told[id] = n
	j.heardOf(id, !n.ended && !n.unreachable)
}

// judgeChange applies one change and judges the decision in it, if there is one.
func (j *judge) judgeChange(change state.Change) {
	switch next := change.Record.(type) {
	case *state.Instance:
		old := j.records.Instance(next.ID)
		if j.records.Apply(change); change.Remove {
			j.dropped(old)
		} else if old == nil || old.Incarnation != next.Incarnation || old.StagedAt != next.StagedAt {
			j.launched(old, next)
		} else {
			j.changed(old, next)
		}
	case *state.Service:
		old := j.records.Service(next.ID)
		if j.records.Apply(change); old != nil && !change.Remove {
			j.serviceChanged(old, next)
		}
	case *state.Deployment:
		if j.records.Apply(change); !change.Remove && (next.Outcome == state.RolledBack || next.Outcome == state.Failed) {
			j.rolledBack(next)
		}
	default:
		j.records.Apply(change)
	}
}

func (j *judge) changed(old, next *state.Instance) {
	if old.Kill == nil && next.Kill != nil {
		j.killed(old, next)
	}
	if !old.Inactive && next.Inactive {
		j.gaveUp(next)
	}
	if next.Reservation != nil && !j.w.gate.neverHadData(next) {
		j.reservationChanged(old, next)
	}
	if report, ok := j.cause.(scheduler.Report); ok && report.Member != old.Confirmer && gainsVerdict(old, next) {
		if shard := j.records.Shard(state.ShardOf(next.RunID)); shard.Member != report.Member || !shard.Claimed {
			j.w.fail(Tokens, "%s does not hold the shard of %s, and its verdict was taken", report.Member, next.ID)
		}
	}
}

func gainsVerdict(old, next *state.Instance) bool {
	return !slices.EqualFunc(old.Probes, next.Probes, func(before, after state.Health) bool { return before == after || !after.Known() })
}

func (j *judge) dropped(old *state.Instance) {
	if r := old.Reservation; r != nil && r.Confirmed && !r.Release && !j.leftGoneAgent(old) {
		j.w.fail(Volumes, "%s lost its record while it had volumes", old.ID)
	}
}

// count returns how many of a service's instances pass the test.
func (j *judge) count(runID string, test func(*state.Instance) bool) (n int) {
	for i := range j.records.Instances(runID) {
		if test(i) {
			n++
		}
	}
	return n
}

// present reports whether an instance takes up room. The ledger holds that a
// record ends only after its tasks, and gaveUp that none is inactive too early.
func present(i *state.Instance) bool { return !i.Idle() && !i.Inactive }

// mayBeGood reports whether the term has any ground to take the instance for running, healthy and ready.
func (j *judge) mayBeGood(i *state.Instance) bool {
	if i.Kill != nil || !present(i) {
		return false
	}
	for _, task := range i.Tasks {
		truth, told := j.w.mesos.truth(task.ID), j.told[task.ID]
		if task.State != mesos.TASK_FINISHED && (!truth.ran || told.ended || told.unreachable || told.unhealthy ||
			task.Health != nil && !truth.passed || len(i.Probes) > 0 && !truth.answered || i.Readiness != nil && !truth.ready) {
			return false
		}
	}
	return true
}

// takenForGood reports whether the scheduler's own record calls the instance good.
func takenForGood(i *state.Instance) bool {
	return i.Serving() && i.Verdict() <= state.Healthy && !i.Unready()
}

// size is how many instances a run should have. A daemon, or a run whose
// deployment is paused, has as many as it has slots.
func (j *judge) size(run *spec.Run) int {
	if d := j.records.Deployment(j.records.Service(run.ID).Deployment); d != nil && d.Paused && j.records.Service(run.ID).Action != state.NoAction || run.Ext.Daemon && run.Instances > 0 {
		return j.filledSlots(run.ID, func(i *state.Instance) bool { return !i.Inactive })
	}
	return run.Instances
}

// filledSlots counts the slots that have an instance which is not retired and passes the test.
func (j *judge) filledSlots(runID string, test func(*state.Instance) bool) int {
	indexes := map[int]bool{}
	for i := range j.records.Instances(runID) {
		if !i.Retired && test(i) {
			indexes[i.Index] = true
		}
	}
	return len(indexes)
}

// bounds is Marathon's arithmetic for n instances. Where it leaves no room to
// replace any, one more may run or, with volumes, one more be down.
func bounds(run *spec.Run, n int) (floor, ceiling int) {
	floor, ceiling = int(math.Ceil(float64(n)*run.Upgrade.MinimumHealthCapacity)), int(float64(n)*(1+run.Upgrade.MaximumOverCapacity))
	if floor == ceiling && run.Resident() {
		floor--
	} else if floor == ceiling {
		ceiling++
	}
	return floor, ceiling
}

// change returns what a deployment, which may be nil, does to a service.
func change(d *state.Deployment, runID string) state.RunChange {
	for i := 0; d != nil && i < len(d.Runs); i++ {
		if d.Runs[i].ID == runID {
			return d.Runs[i]
		}
	}
	return state.RunChange{}
}

// rolling reports whether a service is in a rollout, or in one that waits to be taken up again.
func rolling(s *state.Service) bool { return s.Action == state.Restart || s.Interrupted }
