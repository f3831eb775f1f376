package wire

import "github.com/ekiden-mesos/ekiden/scheduler/state"

// Eviction is an instance that was killed to make room for one of a higher priority.
// What concerns a side that the caller may not read is absent.
type Eviction struct {
	At state.Time `json:"at"`
	// Victim is the app or pod that lost the instance with this Index, on Host.
	Victim string `json:"victim,omitempty"`
	Index  *int   `json:"index,omitempty"`
	Host   string `json:"host,omitempty"`
	For    string `json:"for,omitempty"`
}

// Rebalance is the latest request to spread an app's or pod's instances again.
type Rebalance struct {
	Began state.Time `json:"began"`
	// Ended is absent while it is in progress.
	Ended state.Time `json:"ended,omitzero"`
	Moved int        `json:"moved"`
	// Failure says why it stopped early.
	Failure string `json:"failure,omitempty"`
}
