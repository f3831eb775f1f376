package wire

import (
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Kind tells an app from a pod.
type Kind string

// The kinds.
const (
	App Kind = "app"
	Pod Kind = "pod"
)

// KindOf returns a definition's kind.
func KindOf(run *spec.Run) Kind {
	if run.Pod != nil {
		return Pod
	}
	return App
}

// Condition sums up an app or pod.
type Condition string

// The conditions. The first that applies is given.
const (
	Deploying Condition = "deploying"
	Suspended Condition = "suspended" // no instance is wanted
	Delayed   Condition = "delayed"   // by launch backoff
	Waiting   Condition = "waiting"   // fewer run than are wanted
	Unhealthy Condition = "unhealthy"
	Running   Condition = "running"

	// These are for a job between its runs. Failed comes before all others while the job holds up releases.
	Failed    Condition = "failed"
	Scheduled Condition = "scheduled"
	Finished  Condition = "finished"
)

// Service is a line in a list of apps and pods. CPUs and Mem are for one instance.
type Service struct {
	ID        string       `json:"id"`
	Kind      Kind         `json:"kind"`
	Version   spec.Version `json:"version"`
	Condition Condition    `json:"condition"`
	Instances int          `json:"instances"`
	// Daemon means that Instances has no effect.
	Daemon bool    `json:"daemon,omitempty"`
	CPUs   float64 `json:"cpus"`
	Mem    float64 `json:"mem"`
	marathon.Counts
	HealthChecked bool `json:"healthChecked"`
	// Restarts counts the instances of this version's configuration that have failed.
	Restarts int `json:"restarts"`
	// Unreachable counts the instances that are waited for on agents that are out of touch.
	Unreachable int `json:"unreachable,omitempty"`
	// Stale counts the live instances that do not run this version's configuration.
	Stale int `json:"stale,omitempty"`
	// OneHost is set if it is replicated, and all of its running instances share that host.
	OneHost string `json:"oneHost,omitempty"`
	// Deployment is the id of the one that has it locked.
	Deployment string `json:"deployment,omitempty"`
	// Job is set for a job.
	Job *Job `json:"job,omitempty"`
}

// Group sums up everything below a group.
type Group struct {
	ID        string `json:"id"`
	Services  int    `json:"services"`
	Instances int    `json:"instances"`
	marathon.Counts
}

// ServiceDetail is an app or pod in full. Exactly one of App and Pod is set.
type ServiceDetail struct {
	Service
	App *spec.App `json:"app,omitempty"`
	Pod *spec.Pod `json:"pod,omitempty"`
	// Versions are newest first.
	Versions     []spec.Version `json:"versions"`
	DelayedUntil state.Time     `json:"delayedUntil,omitzero"`
	LastFailure  *Failure       `json:"lastFailure,omitempty"`
	// Endings are the latest, newest first.
	Endings []Ending `json:"endings,omitempty"`
	// Evictions are the latest that it had a part in, newest first.
	Evictions []Eviction `json:"evictions,omitempty"`
	Rebalance *Rebalance `json:"rebalance,omitempty"`
	// Authors has those of Versions whose author is on record.
	Authors []VersionAuthorship `json:"authors,omitempty"`
}

// Failure is a task that ended without being asked to.
type Failure struct {
	TaskID  string       `json:"taskId"`
	Host    string       `json:"host"`
	State   string       `json:"state"`
	Message string       `json:"message"`
	Version spec.Version `json:"version"`
	At      state.Time   `json:"at"`
}

// Instance is one copy of an app or pod.
type Instance struct {
	ID      string       `json:"id"`
	Service string       `json:"service"`
	Index   int          `json:"index"`
	Version spec.Version `json:"version"`
	// Outdated marks one that was launched before the last change that needs a restart.
	Outdated bool   `json:"outdated"`
	Host     string `json:"host"`
	AgentID  string `json:"agentId"`
	Ports    []int  `json:"ports"`
	// Address is its own on a container network, once that is known. ContainerPorts follow Ports on such a network.
	Address        string `json:"address,omitempty"`
	ContainerPorts []int  `json:"containerPorts,omitempty"`
	// State is a Mesos task state, such as TASK_RUNNING.
	State string     `json:"state"`
	Since state.Time `json:"since"`
	// Health is "unchecked", "healthy", "unknown" or "unhealthy".
	Health      string `json:"health"`
	HealthCause string `json:"healthCause,omitempty"`
	Unready     bool   `json:"unready,omitempty"`
	// KillReason is set once it is to be killed.
	KillReason string   `json:"killReason,omitempty"`
	Volumes    []string `json:"volumes,omitempty"`
	Tasks      []Task   `json:"tasks"`
}

// Task is one Mesos task of an instance. Container is empty for an app.
type Task struct {
	ID        string     `json:"id"`
	Container string     `json:"container,omitempty"`
	State     string     `json:"state"`
	StartedAt state.Time `json:"startedAt,omitzero"`
	Message   string     `json:"message,omitempty"`
}

// Explanation says why an app or pod is not running as wanted, or that it is.
type Explanation struct {
	ID       string `json:"id"`
	Sentence string `json:"sentence"`
	// Offers are up to 100 of the NumOffers that did not fit, with some for each first reason.
	Offers    []UnusedOffer `json:"offers"`
	NumOffers int           `json:"numOffers"`
}

// UnusedOffer gives Marathon's names for the reasons why an offer did not fit.
type UnusedOffer struct {
	AgentID string   `json:"agentId"`
	Host    string   `json:"host"`
	Reasons []string `json:"reasons"`
}

// Diff lists the fields that differ between two versions. From is absent for the first version.
type Diff struct {
	ID     string        `json:"id"`
	From   spec.Version  `json:"from,omitzero"`
	To     spec.Version  `json:"to"`
	Fields []spec.Change `json:"fields"`
	// Authorship is that of To.
	Authorship
}

// Log is a part of a task's output. Offsets are in bytes of the file, which
// Data's length need not match: what is not UTF-8 is replaced.
type Log struct {
	Data   string `json:"data"`
	Offset int64  `json:"offset"`
	// Next is the offset to ask for next. It equals Size at the end of the file.
	Next int64 `json:"next"`
	Size int64 `json:"size"`
	// Ended means that the task had ended before the file was read.
	Ended bool `json:"ended"`
}
