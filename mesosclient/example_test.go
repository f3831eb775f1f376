package mesosclient_test

import (
	"context"
	"fmt"
	"log"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
)

func ExampleClient_Subscribe() {
	cluster, err := mesostest.Start(mesostest.Config{Masters: 3})
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	client, err := mesosclient.New(mesosclient.Config{Master: cluster.Addrs()[2]}) // a standby
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	ctx := context.Background()
	info := &mesos.FrameworkInfo{Name: "example", User: "nobody"}
	sub, err := client.Subscribe(ctx, mesosclient.Call{Message: calls.Subscribe(info)})
	if err != nil {
		log.Fatal(err)
	}
	defer sub.Close()
	event, err := sub.Next(ctx)
	fmt.Println(event.GetType(), err, sub.Master() == cluster.URL())
	fmt.Println(sub.Do(ctx, mesosclient.Call{Message: calls.Suppress()}))
	// Output:
	// SUBSCRIBED <nil> true
	// <nil>
}
