package mesosclient_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/google/uuid"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/resources"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/streams"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// A batch is a framework that runs each of its commands until it succeeds.
type batch struct {
	id      string            // the framework's, once known
	waiting []string          // commands
	running map[string]string // commands by task id
}

func (b *batch) subscribe(context.Context, error) (mesosclient.Call, error) {
	info := &mesos.FrameworkInfo{Name: "batch", User: "nobody", FailoverTimeout: new(3600.0)}
	return mesosclient.Call{Message: calls.Subscribe(info).With(calls.SubscribeTo(b.id))}, nil
}

func (b *batch) serve(ctx context.Context, sub *mesosclient.Subscription) error {
	b.id = sub.FrameworkID()
	events := streams.Map(streams.From(sub.Next), offers.Convert)
	events = streams.Map(events, offers.Maintenance(time.Hour, time.Now))
	return events.Run(ctx, func(ctx context.Context, event *offers.Event) error {
		for _, call := range b.decide(event) {
			if err := sub.Send(ctx, mesosclient.Call{Message: call}); err != nil {
				return err
			}
		}
		if len(b.waiting)+len(b.running) > 0 {
			return nil
		}
		return sub.Finish(ctx, mesosclient.Call{Message: &scheduler.Call{Type: scheduler.Call_TEARDOWN}})
	})
}

func (b *batch) decide(event *offers.Event) (answers []*scheduler.Call) {
	switch event.Type {
	case scheduler.Event_SUBSCRIBED:
		unsure := map[string]string{}
		for task := range b.running {
			unsure[task] = ""
		}
		answers = append(answers, calls.Reconcile(calls.ReconcileTasks(unsure)))
	case scheduler.Event_OFFERS:
		for _, offer := range event.Offers {
			answers = append(answers, b.fill(offer))
		}
	case scheduler.Event_UPDATE:
		status := event.Update.Status
		if len(status.UUID) > 0 {
			answers = append(answers, calls.Acknowledge(status.GetAgentID().GetValue(), status.TaskID.Value, status.UUID))
		}
		switch command, ours := b.running[status.TaskID.Value]; status.GetState() {
		case mesos.TASK_FINISHED:
			delete(b.running, status.TaskID.Value)
		case mesos.TASK_FAILED, mesos.TASK_KILLED, mesos.TASK_LOST, mesos.TASK_ERROR:
			if delete(b.running, status.TaskID.Value); ours {
				b.waiting = append(b.waiting, command)
				answers = append(answers, calls.Revive())
			}
		}
	}
	return answers
}

// fill launches as many commands as fit the offer, at 1 cpu and 128 MiB each.
func (b *batch) fill(offer *offers.Offer) *scheduler.Call {
	id := mesos.OfferID{Value: offer.ID}
	n := min(len(b.waiting), int(offer.Total(offers.CPUs)/1000), int(offer.Total(offers.Mem)/128_000))
	if n == 0 || offer.Decline != offers.None {
		return calls.Decline(id)
	}
	var tasks []mesos.TaskInfo
	for _, command := range b.waiting[:n] {
		task := uuid.NewString()
		b.running[task] = command
		tasks = append(tasks, mesos.TaskInfo{
			Name: command, TaskID: mesos.TaskID{Value: task}, AgentID: mesos.AgentID{Value: offer.Agent.ID},
			Command:   &mesos.CommandInfo{Value: &command},
			Resources: []mesos.Resource{resources.NewCPUs(1).Resource, resources.NewMemory(128).Resource},
		})
	}
	b.waiting = b.waiting[n:]
	return calls.Accept(calls.OfferOperations{calls.OpLaunch(tasks...)}.WithOffers(id))
}

// A whole framework, on simulated agents that fail the first task they get.
func Example_framework() {
	exitCode := 2
	cluster, err := mesostest.Start(mesostest.Config{Agents: 2, Model: model.Config{
		Behave: func(*mesos.TaskInfo) model.Behaviour {
			exitCode /= 2
			return model.Behaviour{RunFor: time.Millisecond, ExitCode: exitCode}
		},
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	client, err := mesosclient.New(mesosclient.Config{Master: cluster.URL()})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	jobs := &batch{waiting: []string{"make docs", "make test", "make dist"}, running: map[string]string{}}
	err = client.Run(context.Background(), jobs.subscribe, jobs.serve)
	fmt.Println(err, "after", cluster.Stats().Launched, "launches")
	// Output: <nil> after 4 launches
}
