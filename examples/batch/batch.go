package main

import (
	"fmt"
	"maps"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

const maxAttempts = 3

// need is what each command gets. It finds its port in $PORT.
var need = offers.Need{CPUs: 0.5, Mem: 64, Ports: []int{0}}

type job struct {
	command  string
	attempts int
}

// batch makes the decisions. It has no clock, randomness or I/O, so a recording replays to the same calls.
type batch struct {
	waiting  []job
	running  map[string]job // by task id
	failed   []string       // commands that are out of attempts
	launches int
}

func newBatch(commands []string) *batch {
	b := &batch{running: map[string]job{}}
	for _, command := range commands {
		b.waiting = append(b.waiting, job{command: command})
	}
	return b
}

func (b *batch) done() bool { return len(b.waiting)+len(b.running) == 0 }

func (b *batch) decide(event *scheduler.Event) (answers []mesosclient.Call) {
	send := func(call *scheduler.Call) { answers = append(answers, mesosclient.Call{Message: call}) }
	switch event.Type {
	case scheduler.Event_SUBSCRIBED:
		send(b.reconcile())
	case scheduler.Event_OFFERS:
		for _, offer := range offers.Convert(event).Offers {
			send(b.fill(offer))
		}
		if len(b.waiting) == 0 {
			send(calls.Suppress())
		}
	case scheduler.Event_UPDATE:
		status := &event.Update.Status
		if len(status.UUID) > 0 {
			send(calls.Acknowledge(status.GetAgentID().GetValue(), status.TaskID.Value, status.UUID))
		}
		if b.update(status) {
			send(calls.Revive())
		}
	}
	return answers
}

// reconcile asks about every task, since a launch may have been lost with the last subscription.
func (b *batch) reconcile() *scheduler.Call {
	call := calls.Reconcile()
	for _, id := range slices.Sorted(maps.Keys(b.running)) {
		call.Reconcile.Tasks = append(call.Reconcile.Tasks, scheduler.Call_Reconcile_Task{TaskID: mesos.TaskID{Value: id}})
	}
	return call
}

// fill launches as many commands as fit the offer.
func (b *batch) fill(offer *offers.Offer) *scheduler.Call {
	var tasks []mesos.TaskInfo
	for rest := offer.Pieces; len(b.waiting) > 0; b.waiting = b.waiting[1:] {
		taken, err := offers.Take(rest, need)
		if err != nil {
			break
		}
		rest = taken.Rest
		b.launches++
		id, next := fmt.Sprint("task-", b.launches), b.waiting[0]
		b.running[id] = job{next.command, next.attempts + 1}
		port := mesos.Environment_Variable{Name: "PORT", Value: new(fmt.Sprint(taken.Ports[0]))}
		tasks = append(tasks, mesos.TaskInfo{
			Name: id, TaskID: mesos.TaskID{Value: id}, AgentID: mesos.AgentID{Value: offer.Agent.ID}, Resources: taken.Resources,
			Command: &mesos.CommandInfo{Value: &next.command, Environment: &mesos.Environment{Variables: []mesos.Environment_Variable{port}}},
		})
	}
	id := mesos.OfferID{Value: offer.ID}
	if len(tasks) == 0 {
		return calls.Decline(id)
	}
	return calls.Accept(calls.OfferOperations{calls.OpLaunch(tasks...)}.WithOffers(id))
}

// update reports whether the task's command is to run again.
func (b *batch) update(status *mesos.TaskStatus) (again bool) {
	id := status.TaskID.Value
	ended, ours := b.running[id]
	switch status.GetState() {
	case mesos.TASK_FINISHED:
		delete(b.running, id)
	case mesos.TASK_FAILED, mesos.TASK_KILLED, mesos.TASK_LOST, mesos.TASK_ERROR:
		delete(b.running, id)
		if again = ours && ended.attempts < maxAttempts; again {
			b.waiting = append(b.waiting, ended)
		} else if ours {
			b.failed = append(b.failed, ended.command)
		}
	}
	return again
}
