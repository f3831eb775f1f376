// Package news holds what the core tells people and clients: the events of
// Marathon's stream, notices for the log, and what a deployment waits for.
// None of it is stored, and no decision depends on it.
package news

import (
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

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

// Origin says who asked.
type Origin struct {
	ClientIP, URI string
	// Caller and Message become a deployment's Author and Message.
	Caller, Message string `json:",omitempty"`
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
