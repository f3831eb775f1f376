package scheduler

import (
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Frame is everything that follows from one input. It is immutable.
type Frame struct {
	Changes []state.Change
	// Calls are for the subscription that was open when the frame was made. They
	// must be sent in order, once, and be dropped if that subscription has ended.
	Calls []mesosclient.Call
	// Reply is set for a Command and for Subscribing.
	Reply  *Reply
	Events []Event
	// Notices and Refusals are for logs and metrics.
	Notices  []Notice
	Refusals []placement.Refusal
	// Fatal means that the process must stop. The frame holds nothing else.
	Fatal error
}

// Reply answers a Command or Subscribing.
type Reply struct {
	Err error
	// Deployment is the one that a Deploy made or a Steer acted on, as it was at that moment.
	Deployment *state.Deployment
	// Runs follows Deploy.Put, with versions and service ports filled in.
	Runs []*spec.Run
	// Instances are those that a Kill found, as they were before it, or that an Adopt took.
	Instances []*state.Instance
	// Subscribe answers Subscribing.
	Subscribe mesosclient.Call
}

// Event is something that Marathon's event stream reports. Its kind says which fields are set.
type Event struct {
	Kind EventKind
	At   state.Time
	// Run is the definition concerned; for an instance, the one it was launched from.
	Run *spec.Run
	// Instance is the record after the change.
	Instance *state.Instance
	// Index is a position in Instance.Tasks, Run.Probes or Deployment.Steps.
	Index      int
	Deployment *state.Deployment
	Text       string
	Detail     *EventDetail
}

// EventDetail holds the fields that few events need.
type EventDetail struct {
	Origin                      Origin
	GroupID, FrameworkID        string
	TaskID, ExecutorID, AgentID string
	State                       state.TaskState
}

// EventKind says what happened.
type EventKind uint8

// The event kinds, each with the fields it sets.
const (
	RunCreated          EventKind = iota + 1 // Run, Detail.Origin
	RunUpdated                               // Run, Detail.Origin
	RunDeleted                               // Run, Detail.Origin
	RunStarted                               // Run: this configuration and its checks are now in force
	RunTerminated                            // Run: a deleted app's last task has ended
	TaskChanged                              // Run, Instance, Index, Text (Mesos's message)
	InstanceChanged                          // Run, Instance: its condition changed
	HealthChanged                            // Run, Instance: it became healthy or unhealthy
	ProbeFailed                              // Run, Instance, Index
	UnhealthyKilled                          // Run, Instance, Text (the cause)
	UnknownTerminated                        // Detail.TaskID, Detail.State
	GroupChanged                             // Deployment, Detail.GroupID
	StepStarted                              // Deployment, Index
	StepSucceeded                            // Deployment, Index
	StepFailed                               // Deployment, Index
	DeploymentSucceeded                      // Deployment
	DeploymentFailed                         // Deployment
	Registered                               // Text (the master), Detail.FrameworkID
	Reregistered                             // Text (the master)
	Unsubscribed                             // nothing
	FrameworkMessage                         // Text, Detail.ExecutorID, Detail.AgentID
)

// Notice is a decision or a timeout that an operator may want to know of.
type Notice struct {
	Kind NoticeKind
	// Subject is the id of the app, instance, task or deployment.
	Subject string `json:",omitempty"`
	// Host is the agent's hostname or the member's host:port.
	Host string `json:",omitempty"`
	Text string `json:",omitempty"`
}

// NoticeKind names a notice in logs and metric labels.
type NoticeKind string

// The notice kinds.
const (
	SafeModeEnded      NoticeKind = "safe_mode_ended"
	TakeoverEnded      NoticeKind = "takeover_ended"
	DeploymentEnded    NoticeKind = "deployment_ended"
	EvacuationStarted  NoticeKind = "evacuation_started"
	SafeModeTimedOut   NoticeKind = "safe_mode_timed_out"
	DeadlineMissed     NoticeKind = "deadline_missed"
	LaunchTimedOut     NoticeKind = "launch_timed_out"
	KillIgnored        NoticeKind = "kill_ignored"
	InstanceStalled    NoticeKind = "instance_stalled"
	NoFittingOffer     NoticeKind = "no_fitting_offer"
	HealthKill         NoticeKind = "health_kill"
	TokenRevoked       NoticeKind = "token_revoked"
	UnknownTaskKilled  NoticeKind = "unknown_task_killed"
	UnknownTasksHeld   NoticeKind = "unknown_tasks_held"
	SurplusKept        NoticeKind = "surplus_kept"
	UnknownVolume      NoticeKind = "unknown_volume"
	ReservationMissing NoticeKind = "reservation_missing"
)

// Routine reports whether the notice is information rather than a warning.
func (k NoticeKind) Routine() bool {
	return k == SafeModeEnded || k == TakeoverEnded || k == DeploymentEnded || k == EvacuationStarted
}
