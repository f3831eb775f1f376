package sim

import (
	"net/http"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/marathon/migrate"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// rewindLasts covers the survey, the wait for more unknown tasks, and a deadline's grace.
const rewindLasts = 45 * time.Second

// rewind is the last act of some runs. Once the cluster has converged, all members stop, the
// store is put back to a copy from the storm, and new leaders start on it with nobody to help.
// The ledger and the judges hold that a store only goes forward, so this has its own checks.
type rewind struct {
	w *world
	// copy is the store as it was put back, and records as the new leaders have left it.
	copy, records *state.State
	// later has the running tasks that the copy does not know, and used the volumes of all running tasks.
	later, used map[string]bool

	core   *scheduler.Core
	intake func(state.Time, *mesosapi.Event) scheduler.Input
	stream string
	// examined has the unknown tasks that a census has been taken for.
	examined map[string]bool
	// began is when the store was put back, and repeated is empty or names a run that was made again since.
	began    state.Time
	repeated string
}

// planRewind has the store copied at some time before until.
func (w *world) planRewind(until state.Time) {
	if w.chance(0.3) {
		w.after(w.upTo(until.Sub(w.now)), func() { w.oldCopy = w.ledger.state.Fork() })
	}
}

func (w *world) rewind() {
	if w.failure != nil || w.oldCopy == nil || w.oldCopy.Framework().ID == "" {
		return
	}
	w.note("store put back", "")
	r := &rewind{w: w, copy: w.oldCopy, records: w.oldCopy.Fork(), later: map[string]bool{}, used: map[string]bool{}}
	for _, task := range w.mesos.Tasks() {
		r.later[task.ID] = taskOf(r.copy.Instance(instanceOf(task.ID)), task.ID) == nil
		if reservation := w.ledger.state.Instance(instanceOf(task.ID)).Reservation; reservation != nil {
			for _, id := range reservation.Volumes {
				r.used[id] = true
			}
		}
	}
	if r.began = w.now; w.batch != nil && w.chance(0.5) {
		w.note("store restored", "")
		r.records.Apply(state.Change{Record: r.records.Doubt()})
	}
	// The first leader may not last, and the second then starts on a store that has been written to.
	r.lead(sometimes(w.dice, 0.5, w.upTo(pick(w.dice, time.Second, 15*time.Second))))
	r.lead(rewindLasts)
	r.keepRunsDone()
	for id, later := range r.later {
		w.tally["later task adopted"] += one(later && holdsAlive(r.records.Instance(instanceOf(id)), id))
	}
}

func (r *rewind) lead(d time.Duration) {
	w, config := r.w, r.w.config
	config.Member, config.Term, config.Seed = w.processes[0].address, w.zk.joined+1, w.Uint64()
	w.zk.joined++
	var err error
	if r.core, err = scheduler.New(config, r.records.Fork()); !w.noError(err) || d == 0 {
		return
	}
	r.intake, r.stream, r.examined = scheduler.Intake(config), "", map[string]bool{}
	r.stream = r.call(r.tell(scheduler.Subscribing{}).Subscribe).Stream
	for end := w.now.Add(d); w.now < end && w.failure == nil; w.now = w.now.Add(scheduler.TickInterval) {
		w.mesos.Advance(w.now.Time())
		for _, output := range w.mesos.Outputs(nil) {
			if output.Stream == r.stream && output.Event != nil {
				r.step(r.intake(w.now, output.Event))
			}
		}
		r.tell(scheduler.Tick{})
		r.adopt()
	}
}

// adopt takes a census when a member would.
func (r *rewind) adopt() {
	if !r.records.Framework().Takeover {
		return
	}
	outlook := r.core.Outlook()
	due := outlook.Status.AwaitingAdoption
	for task := range outlook.UnknownTasks() {
		due, r.examined[task.TaskID] = due || !r.examined[task.TaskID], true
	}
	if due {
		census := migrate.Census{
			Tasks: r.w.mesos.Query(master.Call_GET_TASKS).GetTasks.Tasks, Agents: r.w.mesos.Query(master.Call_GET_AGENTS).GetAgents.Agents,
		}
		adoption, _ := census.Adoption(r.core.View(), "")
		r.tell(adoption)
	}
}

func (r *rewind) tell(message scheduler.Message) *scheduler.Reply {
	return r.step(scheduler.Input{At: r.w.now, Message: message})
}

func (r *rewind) step(input scheduler.Input) *scheduler.Reply {
	frame := r.core.Step(input)
	r.w.noError(frame.Fatal)
	for _, notice := range frame.Notices {
		r.w.logf("notice %s: %s %s", notice.Kind, notice.Subject, notice.Text)
	}
	for _, change := range frame.Changes {
		r.records.Apply(change)
	}
	for _, call := range frame.Calls {
		r.call(call)
	}
	return frame.Reply
}

func (r *rewind) call(call mesosclient.Call) model.Reply {
	message := *call.Message
	message.FrameworkID, call.Message = &mesos.FrameworkID{Value: r.records.Framework().ID}, &message
	body, err := call.Append(nil)
	r.w.noError(err)
	request, err := model.DecodeRequest(body)
	if !r.w.noError(err) {
		return model.Reply{}
	}
	r.judge(request.Call)
	request.Stream = r.stream
	reply := r.w.mesos.Handle(request)
	if reply.Status >= http.StatusMultipleChoices && message.Type == mesosapi.Call_SUBSCRIBE {
		r.w.fail(Rewind, "the master refused the subscription: %s", reply.Body)
	}
	return reply
}

func (r *rewind) judge(call *mesosapi.Call) {
	if call.Kill != nil && r.later[call.Kill.TaskID.Value] {
		r.judgeKill(call.Kill.TaskID.Value)
	}
	for _, operation := range call.Accept.GetOperations() {
		for _, task := range operation.Launch.GetTaskInfos() {
			r.judgeRerun(task.TaskID.Value)
			for id, later := range r.later {
				if later && instanceOf(id) == instanceOf(task.TaskID.Value) && r.w.mesos.lives(id) {
					r.w.fail(Rewind, "%s was launched while a later task of its instance runs", task.TaskID.Value)
				}
			}
		}
		for _, volume := range operation.Destroy.GetVolumes() {
			if id := volume.Disk.Persistence.ID; r.used[id] {
				r.w.fail(Rewind, "volume %s was in use, and was destroyed", id)
			}
		}
	}
}

// judgeKill allows only what the copy gives a reason for that does not depend on how many tasks it knew.
func (r *rewind) judgeKill(id string) {
	switch i := r.records.Instance(instanceOf(id)); {
	case !holdsAlive(i, id):
		r.w.fail(Rewind, "%s is newer than the store, and was killed as unknown", id)
	case i.Kill.Reason == state.ScaledDown || i.Kill.Reason == state.Surplus:
		r.w.fail(Rewind, "%s is newer than the store, and was killed as %q", id, i.Kill.Reason)
	}
}
