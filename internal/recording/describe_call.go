package recording

import (
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// A describer puts calls into words. Its maps are by offer id, and may be nil.
type describer struct {
	hosts   map[string]string
	reasons map[string]string
}

func callLine(format string, args ...any) Line { return linef(CallLine, format, args...) }

// call returns a line for each offer, operation or task in a call.
func (d describer) call(wire []byte) (lines []Line) {
	call, err := mesosclient.DecodeCall(wire)
	if err != nil {
		return []Line{callLine("an unreadable call: %v", err)}
	}
	switch {
	case call.Accept != nil:
		return d.accept(call.Accept)
	case call.Decline != nil:
		for _, id := range call.Decline.OfferIDs {
			line := d.offer(call.Type, id)
			if reason, ok := d.reasons[id.Value]; ok {
				line.Text, line.Reason = line.Text+": "+reason, reason
			}
			lines = append(lines, line)
		}
	case call.Kill != nil:
		return []Line{callLine("KILL %s", call.Kill.TaskID.Value).about(call.Kill.TaskID.Value)}
	case call.Acknowledge != nil:
		return []Line{callLine("ACKNOWLEDGE %s", call.Acknowledge.TaskID.Value).about(call.Acknowledge.TaskID.Value)}
	case len(call.Reconcile.GetTasks()) > 0:
		for _, task := range call.Reconcile.Tasks {
			lines = append(lines, callLine("RECONCILE %s", task.TaskID.Value).about(task.TaskID.Value))
		}
	}
	if lines == nil {
		return []Line{callLine("%s", strings.Join(append([]string{call.Type.String()}, arguments(call)...), " "))}
	}
	return lines
}

func arguments(call *mesosapi.Call) (words []string) {
	switch {
	case call.Type == mesosapi.Call_RECONCILE:
		return []string{"all tasks"}
	case call.Subscribe != nil:
		return append([]string{"with roles"}, call.Subscribe.FrameworkInfo.GetRoles()...)
	case call.UpdateFramework != nil:
		return append([]string{"with roles"}, call.UpdateFramework.FrameworkInfo.Roles...)
	}
	for _, id := range append(call.AcceptInverseOffers.GetInverseOfferIDs(), call.DeclineInverseOffers.GetInverseOfferIDs()...) {
		words = append(words, id.Value)
	}
	return append(append(words, call.Revive.GetRoles()...), call.Suppress.GetRoles()...)
}

func (d describer) offer(verb mesosapi.Call_Type, id mesos.OfferID) Line {
	host := d.hosts[id.Value]
	line := callLine("%s %s%s", verb, id.Value, when(host != "", " on "+host))
	line.Offer, line.Host = id.Value, host
	return line
}

func (d describer) accept(accept *mesosapi.Call_Accept) (lines []Line) {
	var host string
	for _, id := range accept.OfferIDs {
		lines, host = append(lines, d.offer(mesosapi.Call_ACCEPT, id)), d.hosts[id.Value]
	}
	add := func(op *mesos.Offer_Operation, subject, shown string, resources []mesos.Resource) {
		line := callLine("%s%s%s: %s", op.Type, when(shown != "", " "+shown), when(host != "", " on "+host), describeResources(resources))
		line.Host = host
		lines = append(lines, line.about(subject))
	}
	for i := range accept.Operations {
		op := &accept.Operations[i]
		tasks := op.Launch.GetTaskInfos()
		if group := op.LaunchGroup; group != nil {
			executor := group.Executor.ExecutorID.Value
			tasks = group.TaskGroup.Tasks
			add(op, firstTaskID(tasks), "executor "+executor, group.Executor.Resources)
		}
		for _, task := range tasks {
			add(op, task.TaskID.Value, task.TaskID.Value, task.Resources)
		}
		for _, resources := range [][]mesos.Resource{op.Reserve.GetResources(), op.Create.GetVolumes(), op.Destroy.GetVolumes(), op.Unreserve.GetResources()} {
			if len(resources) > 0 {
				add(op, reservedFor(&resources[0]), "", resources)
			}
		}
	}
	return lines
}

func firstTaskID(tasks []mesos.TaskInfo) string {
	if len(tasks) == 0 {
		return ""
	}
	return tasks[0].TaskID.Value
}

func reservedFor(resource *mesos.Resource) string {
	instance, _ := (&offers.Piece{Resource: resource}).Label(scheduler.InstanceLabel)
	return instance
}
