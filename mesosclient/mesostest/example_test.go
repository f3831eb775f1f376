package mesostest_test

import (
	"context"
	"fmt"
	"log"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// A framework is offered an agent, which then drops off the network.
func Example() {
	cluster, err := mesostest.Start(mesostest.Config{Agents: 1})
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	client, err := mesosclient.New(mesosclient.Config{Master: cluster.URL()})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	ctx := context.Background()
	sub, err := client.Subscribe(ctx, mesosclient.Call{Message: calls.Subscribe(&mesos.FrameworkInfo{User: "nobody", Name: "example"})})
	if err != nil {
		log.Fatal(err)
	}
	defer sub.Close()

	for err == nil {
		var event *scheduler.Event
		switch event, err = sub.Next(ctx); event.GetType() {
		case scheduler.Event_OFFERS:
			offer := event.Offers.Offers[0]
			fmt.Println("offered", offer.Hostname)
			err = mesostest.Get(cluster, func(m *model.Master) error { return m.Partition(offer.AgentID.Value) })
		case scheduler.Event_RESCIND:
			fmt.Println("rescinded")
			return
		}
	}
	// Output:
	// offered 127.1.0.1
	// rescinded
}
