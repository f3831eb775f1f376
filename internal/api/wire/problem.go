package wire

import (
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Problem is something that needs attention. ID is absent for one of the whole cluster.
type Problem struct {
	ID    string           `json:"id,omitempty"`
	Kind  news.ProblemKind `json:"kind"`
	Since state.Time       `json:"since"`
	Cause string           `json:"cause"`
	Next  string           `json:"next"`
}

// Ending is how one launch of an instance came to its end.
type Ending struct {
	TaskID   string       `json:"taskId"`
	Index    int          `json:"index"`
	Host     string       `json:"host"`
	Version  spec.Version `json:"version"`
	Launched state.Time   `json:"launched"`
	At       state.Time   `json:"at"`
	State    string       `json:"state"`
	// ExitCode is what a shell would give, if Mesos has told it.
	ExitCode *int   `json:"exitCode,omitempty"`
	Message  string `json:"message,omitempty"`
	// KillReason is set if it was killed. Failed means that nobody asked for the end, or that it was killed for its own fault.
	KillReason string `json:"killReason,omitempty"`
	Failed     bool   `json:"failed"`
}
