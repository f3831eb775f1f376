package placement_test

import (
	"fmt"
	"log"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

func Example() {
	run, _, err := marathon.ParseApp([]byte(`{"id": "/web", "cmd": "serve", "cpus": 2, "portDefinitions": []}`), "", nil, marathon.Options{})
	if err != nil {
		log.Fatal(err)
	}
	offered := []*offers.Offer{offers.ConvertOffer(&mesos.Offer{
		ID: mesos.OfferID{Value: "offer-1"}, AgentID: mesos.AgentID{Value: "agent-1"}, Hostname: "node-1",
		Resources: []mesos.Resource{
			{Name: "cpus", Scalar: &mesos.Value_Scalar{Value: 4.5}},
			{Name: "mem", Scalar: &mesos.Value_Scalar{Value: 1024}},
		},
	})}

	config := placement.Config{FrameworkID: "framework"}
	template := launch.NewTemplate(run, launch.Config{FrameworkID: config.FrameworkID})
	round, spread, index := placement.NewRound(offered, config), placement.NewSpread(run), 0
	for _, p := range round.Place(run, spread, 3, nil, nil) {
		id := spec.InstanceID(run.ID, [16]byte{byte(index)})
		round.Launch(p, template, launch.Identity{InstanceID: id, Incarnation: 1, Index: index})
		fmt.Println("instance", index, "on", p.Agent.Hostname)
		index++
	}
	calls, _ := round.Answer(5)
	fmt.Println(calls[0].Message.Type)
	fmt.Println(placement.Explain(run, spread, round.Leftovers(), config).Sentence)
	// Output:
	// instance 0 on node-1
	// instance 1 on node-1
	// ACCEPT
	// needs 2 cpus; 1 agent offers at most 0.5
}
