package wire

import "github.com/ekiden-mesos/ekiden/scheduler/state"

// Sample counts what happened since the sample before it.
type Sample struct {
	At       state.Time `json:"at"`
	Offers   int        `json:"offers"`
	Declined int        `json:"declined"`
	Launches int        `json:"launches"`
	Kills    int        `json:"kills"`
}

// Series holds the leader's recent samples, oldest first.
type Series struct {
	Samples []Sample `json:"samples"`
}
