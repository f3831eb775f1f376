package subscription

import (
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
)

// Acknowledge answers a status that asks for it. The caller of Step sends the
// call only once the records that the status changed are durable.
func (s *Subscription) Acknowledge(status *mesos.TaskStatus) {
	if len(status.UUID) == 0 || status.AgentID == nil {
		return
	}
	ack := &struct {
		mesosapi.Call
		body mesosapi.Call_Acknowledge
	}{body: mesosapi.Call_Acknowledge{AgentID: *status.AgentID, TaskID: status.TaskID, UUID: status.UUID}}
	ack.Type, ack.Acknowledge = mesosapi.Call_ACKNOWLEDGE, &ack.body
	s.step.Send(mesosclient.Call{Message: &ack.Call})
}

// Kill asks Mesos to end a task. The agent's id may be empty.
func (s *Subscription) Kill(taskID, agentID string) {
	kill := &mesosapi.Call_Kill{TaskID: mesos.TaskID{Value: taskID}}
	if agentID != "" {
		kill.AgentID = &mesos.AgentID{Value: agentID}
	}
	s.step.Send(mesosclient.Call{Message: &mesosapi.Call{Type: mesosapi.Call_KILL, Kill: kill}})
}

// Reconcile asks Mesos about these tasks, or about all that it knows if there are none.
func (s *Subscription) Reconcile(tasks []mesosapi.Call_Reconcile_Task) {
	s.step.Send(mesosclient.Call{Message: &mesosapi.Call{Type: mesosapi.Call_RECONCILE, Reconcile: &mesosapi.Call_Reconcile{Tasks: tasks}}})
}
