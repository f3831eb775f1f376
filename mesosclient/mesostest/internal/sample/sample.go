// Package sample builds the Mesos messages that this tree's tests send.
package sample

import (
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// Role is the framework's.
const Role = "web"

// Framework has the capabilities of a modern scheduler. The id may be empty.
func Framework(id string) *mesos.FrameworkInfo {
	info := &mesos.FrameworkInfo{
		User: "user", Name: "sample", Roles: []string{Role}, Checkpoint: new(true), FailoverTimeout: new(3600.0),
		Capabilities: []mesos.FrameworkInfo_Capability{
			{Type: mesos.FrameworkInfo_Capability_MULTI_ROLE},
			{Type: mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT},
			{Type: mesos.FrameworkInfo_Capability_TASK_KILLING_STATE},
			{Type: mesos.FrameworkInfo_Capability_PARTITION_AWARE},
		},
	}
	if id != "" {
		info.ID = &mesos.FrameworkID{Value: id}
	}
	return info
}

// Subscribe is the SUBSCRIBE call.
func Subscribe(info *mesos.FrameworkInfo) *scheduler.Call {
	return &scheduler.Call{Type: scheduler.Call_SUBSCRIBE, FrameworkID: info.ID, Subscribe: &scheduler.Call_Subscribe{FrameworkInfo: info}}
}

// Scalar is an unreserved resource.
func Scalar(name string, value float64) mesos.Resource {
	return mesos.Resource{Name: name, Type: mesos.SCALAR.Enum(), Scalar: &mesos.Value_Scalar{Value: value}}
}

// Port is one unreserved port.
func Port(port uint64) mesos.Resource {
	return mesos.Resource{Name: "ports", Type: mesos.RANGES.Enum(), Ranges: &mesos.Value_Ranges{Range: []mesos.Value_Range{{Begin: port, End: port}}}}
}

// FirstPort is the lowest port of an offer.
func FirstPort(offer mesos.Offer) uint64 {
	for _, r := range offer.Resources {
		if r.Name == "ports" {
			return r.Ranges.Range[0].Begin
		}
	}
	return 0
}

// Reserved is r, dynamically reserved for Role by "ekiden".
func Reserved(r mesos.Resource) mesos.Resource {
	r.Reservations = []mesos.Resource_ReservationInfo{{
		Type: mesos.Resource_ReservationInfo_DYNAMIC.Enum(), Role: new(Role), Principal: new("ekiden"),
	}}
	return r
}

// Volume is 100 MB of reserved disk, mounted at "data".
func Volume(id string) mesos.Resource {
	r := Reserved(Scalar("disk", 100))
	r.Disk = &mesos.Resource_DiskInfo{
		Persistence: &mesos.Resource_DiskInfo_Persistence{ID: id, Principal: new("ekiden")},
		Volume:      &mesos.Volume{ContainerPath: "data", Mode: mesos.RW.Enum()},
	}
	return r
}

// Task runs a shell command with 0.1 cpus, 32 MB and more.
func Task(id string, offer mesos.Offer, command string, more ...mesos.Resource) mesos.TaskInfo {
	return mesos.TaskInfo{
		Name: id, TaskID: mesos.TaskID{Value: id}, AgentID: offer.AgentID, Command: &mesos.CommandInfo{Value: &command},
		Resources: append([]mesos.Resource{Scalar("cpus", 0.1), Scalar("mem", 32)}, more...),
	}
}

// Launch is the LAUNCH operation.
func Launch(tasks ...mesos.TaskInfo) mesos.Offer_Operation {
	return mesos.Offer_Operation{Type: mesos.Offer_Operation_LAUNCH, Launch: &mesos.Offer_Operation_Launch{TaskInfos: tasks}}
}

// LaunchGroup launches a pod on the default executor.
func LaunchGroup(id string, tasks ...mesos.TaskInfo) mesos.Offer_Operation {
	return mesos.Offer_Operation{Type: mesos.Offer_Operation_LAUNCH_GROUP, LaunchGroup: &mesos.Offer_Operation_LaunchGroup{
		TaskGroup: mesos.TaskGroupInfo{Tasks: tasks},
		Executor: mesos.ExecutorInfo{
			Type: mesos.ExecutorInfo_DEFAULT, ExecutorID: mesos.ExecutorID{Value: id},
			Resources: []mesos.Resource{Scalar("cpus", 0.1), Scalar("mem", 32)},
		},
	}}
}

// Create is the operations that reserve and create Volume(id).
func Create(id string) []mesos.Offer_Operation {
	return []mesos.Offer_Operation{
		{Type: mesos.Offer_Operation_RESERVE, Reserve: &mesos.Offer_Operation_Reserve{Resources: []mesos.Resource{Reserved(Scalar("disk", 100))}}},
		{Type: mesos.Offer_Operation_CREATE, Create: &mesos.Offer_Operation_Create{Volumes: []mesos.Resource{Volume(id)}}},
	}
}

// Destroy is the operations that undo Create.
func Destroy(id string) []mesos.Offer_Operation {
	return []mesos.Offer_Operation{
		{Type: mesos.Offer_Operation_DESTROY, Destroy: &mesos.Offer_Operation_Destroy{Volumes: []mesos.Resource{Volume(id)}}},
		{Type: mesos.Offer_Operation_UNRESERVE, Unreserve: &mesos.Offer_Operation_Unreserve{Resources: []mesos.Resource{Reserved(Scalar("disk", 100))}}},
	}
}

// Accept uses an offer and sets no filter.
func Accept(offer mesos.Offer, operations ...mesos.Offer_Operation) *scheduler.Call {
	return &scheduler.Call{Type: scheduler.Call_ACCEPT, Accept: &scheduler.Call_Accept{
		OfferIDs: []mesos.OfferID{offer.ID}, Operations: operations, Filters: &mesos.Filters{RefuseSeconds: new(0.0)},
	}}
}

// Acknowledge answers an update that has a uuid.
func Acknowledge(status mesos.TaskStatus) *scheduler.Call {
	return &scheduler.Call{Type: scheduler.Call_ACKNOWLEDGE, Acknowledge: &scheduler.Call_Acknowledge{
		AgentID: *status.AgentID, TaskID: status.TaskID, UUID: status.UUID,
	}}
}

// Kill is the KILL call.
func Kill(id string) *scheduler.Call {
	return &scheduler.Call{Type: scheduler.Call_KILL, Kill: &scheduler.Call_Kill{TaskID: mesos.TaskID{Value: id}}}
}

// Reconcile asks about one task, or with an empty id about all. The agent may be empty.
func Reconcile(id, agent string) *scheduler.Call {
	call := &scheduler.Call{Type: scheduler.Call_RECONCILE, Reconcile: &scheduler.Call_Reconcile{}}
	if id != "" {
		call.Reconcile.Tasks = []scheduler.Call_Reconcile_Task{{TaskID: mesos.TaskID{Value: id}}}
	}
	if agent != "" {
		call.Reconcile.Tasks[0].AgentID = &mesos.AgentID{Value: agent}
	}
	return call
}
