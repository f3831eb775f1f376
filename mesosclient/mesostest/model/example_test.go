package model_test

import (
	"fmt"
	"log"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// The caller owns time: it advances the master to whatever it has planned next.
func Example() {
	master := model.New(model.Config{Seed: 1})
	if _, err := master.AddAgent(model.AgentConfig{Resources: "cpus:2;mem:1024"}); err != nil {
		log.Fatal(err)
	}
	master.Handle(model.Request{Call: calls.Subscribe(&mesos.FrameworkInfo{User: "nobody", Name: "example"})})
	for range 2 {
		next, _ := master.Next()
		master.Advance(next)
		for _, output := range master.Outputs(nil) {
			fmt.Println(next.Unix(), output.Event.Type)
		}
	}
	// Output:
	// 0 SUBSCRIBED
	// 0 HEARTBEAT
	// 0 OFFERS
	// 15 HEARTBEAT
}
