package scheduler_test

import (
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// setRival is "rival on|off". It is another framework, which keeps whatever it is offered.
func (w *world) setRival(on string) {
	if on != "on" {
		w.master.Disconnect(w.rival)
		return
	}
	// The master deals in turns among roles, so with many it is nearly always first.
	info := &mesos.FrameworkInfo{
		Name: "rival", User: "root", Roles: []string{"r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10"},
		Capabilities: []mesos.FrameworkInfo_Capability{{Type: mesos.FrameworkInfo_Capability_MULTI_ROLE}},
	}
	call := mesosclient.Call{Message: &mesosapi.Call{Type: mesosapi.Call_SUBSCRIBE, Subscribe: &mesosapi.Call_Subscribe{FrameworkInfo: info}}}
	body, err := call.Append(nil)
	w.must(err)
	request, err := model.DecodeRequest(body)
	w.must(err)
	w.rival = w.master.Handle(request).Stream
}
