package sim

import (
	"slices"
	"strconv"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func (l *ledger) subscribing(p *process, asked uint64, call *mesosapi.Call) {
	info := call.Subscribe.FrameworkInfo
	switch {
	case l.confirmed[p] < asked:
		l.w.fail(Subscribing, "%s sent SUBSCRIBE without confirming its term", p)
	case info.GetFailoverTimeout() == 0:
		l.w.fail(Identity, "%s sent no failover timeout", p)
	case info.ID.GetValue() != l.state.Framework().ID && !l.superseded(p):
		l.w.fail(Identity, "%s subscribed as %q, and the store says %q", p, info.ID.GetValue(), l.state.Framework().ID)
	}
}

// sent sees each call as it leaves its process.
func (l *ledger) sent(link *link, call *mesosapi.Call) {
	p := link.term.process
	l.w.narrateCall(p, call)
	switch {
	case l.confirmed[p] < link.opened:
		l.w.fail(Subscribing, "%s sent %s without confirming its term after SUBSCRIBED", p, call.Type)
	case call.FrameworkID.GetValue() != l.state.Framework().ID:
		l.w.fail(Identity, "%s sent %s before its framework id was stored", p, call.Type)
	}
	switch call.Type {
	case mesosapi.Call_TEARDOWN:
		l.w.fail(Identity, "%s sent TEARDOWN", p)
	case mesosapi.Call_DECLINE:
		l.answer(call.Decline.OfferIDs)
	case mesosapi.Call_ACCEPT:
		l.answer(call.Accept.OfferIDs)
		for i := range call.Accept.Operations {
			l.operate(&call.Accept.Operations[i])
		}
	case mesosapi.Call_KILL:
		l.kill(p, call.Kill.TaskID.Value)
	case mesosapi.Call_ACKNOWLEDGE:
		l.acknowledge(call.Acknowledge)
	}
}

func (l *ledger) answer(offers []mesos.OfferID) {
	for _, offer := range offers {
		if l.answered[offer.Value] {
			l.w.fail(Offers, "offer %s was answered twice", offer.Value)
		}
		l.answered[offer.Value] = true
	}
}

func (l *ledger) operate(operation *mesos.Offer_Operation) {
	tasks := operation.Launch.GetTaskInfos()
	if operation.LaunchGroup != nil {
		tasks = operation.LaunchGroup.TaskGroup.Tasks
	}
	for i := range tasks {
		l.launch(&tasks[i])
	}
	for _, volume := range operation.Create.GetVolumes() {
		id := volume.Disk.Persistence.ID
		if l.created[id] {
			l.w.fail(Volumes, "volume %s was created twice, so an empty one could pass for the one with the data", id)
		}
		l.created[id] = true
	}
	for _, volume := range operation.Destroy.GetVolumes() {
		id := volume.Disk.Persistence.ID
		if l.w.tally["volume destroyed"]++; !l.released[id] {
			l.w.fail(Volumes, "volume %s was destroyed with no stored order", id)
		}
	}
}

// launch also holds the task to its record, so that the judges may rely on records for what was launched.
func (l *ledger) launch(task *mesos.TaskInfo) {
	id := task.TaskID.Value
	switch stored := l.stored[id]; {
	case stored == nil:
		l.w.fail(Durability, "%s was launched before it was stored", id)
	case stored.launched:
		l.w.fail(TaskIDs, "%s was launched twice", id)
	case task.AgentID.Value != stored.instance.AgentID ||
		variable(task, "MARATHON_APP_VERSION") != stored.instance.Version.String() ||
		variable(task, "EKIDEN_INSTANCE_INDEX") != strconv.Itoa(stored.instance.Index):
		l.w.fail(Soundness, "%s was not launched as its record says", id)
	default:
		stored.launched = true
		l.w.tally["launch"]++
	}
}

func variable(task *mesos.TaskInfo, name string) string {
	variables := task.Command.GetEnvironment().GetVariables()
	if at := slices.IndexFunc(variables, func(v mesos.Environment_Variable) bool { return v.Name == name }); at >= 0 {
		return variables[at].GetValue()
	}
	return ""
}

func (l *ledger) kill(p *process, id string) {
	switch stored := l.stored[id]; {
	case stored == nil || !holdsAlive(l.state.Instance(stored.instance.ID), id):
		// The judges look after kills of unknown tasks.
	case stored.signal == 0:
		l.w.fail(Durability, "%s was killed before that was stored", id)
	case p.clock() < stored.signal && !l.superseded(p) || !l.w.lasted(l.w.clocks.began[drainOf(stored.instance)], stored.drain):
		l.w.fail(Kills, "%s signalled %s before it had drained", p, id)
	}
}

// acknowledge holds that the journal says at least what the update did, since it will not come again.
func (l *ledger) acknowledge(ack *mesosapi.Call_Acknowledge) {
	said := l.updates[string(ack.UUID)]
	task := taskOf(l.state.Instance(instanceOf(ack.TaskID.Value)), ack.TaskID.Value)
	if task == nil || state.Terminal(task.State) {
		return
	}
	if state.Terminal(said) || said == mesos.TASK_RUNNING && task.StartedAt == 0 && task.State != mesos.TASK_KILLING {
		l.w.fail(Durability, "%s of %s was acknowledged while the journal says %s", said, task.ID, task.State)
	}
}
