package launch_test

import (
	"fmt"
	"log"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

func Example() {
	run, _, err := marathon.ParseApp([]byte(`{"id": "/shop/web", "cmd": "serve", "portDefinitions": []}`), "", nil, marathon.Options{})
	if err != nil {
		log.Fatal(err)
	}
	template := launch.NewTemplate(run, launch.Config{FrameworkID: "framework"})

	var accept launch.Accept
	accept.Launch(template, launch.Identity{InstanceID: spec.InstanceID(run.ID, [16]byte{}), Incarnation: 1}, launch.Site{
		Agent: &offers.Agent{ID: "agent-1", Hostname: "node-1"},
		Shares: []launch.Share{
			{Resource: &mesos.Resource{Name: "cpus"}, Kind: offers.CPUs, Amount: run.Need.CPUs},
			{Resource: &mesos.Resource{Name: "mem"}, Kind: offers.Mem, Amount: run.Need.Mem},
		},
	})

	var call scheduler.Call
	if err := call.Unmarshal(accept.Finish()); err != nil {
		log.Fatal(err)
	}
	task := call.Accept.Operations[0].Launch.TaskInfos[0]
	fmt.Println(task.Name, task.TaskID.Value)
	// Output: web.shop shop_web.instance-00000000-0000-0000-0000-000000000000._app.1
}
