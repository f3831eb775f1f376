package scheduler

import (
	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// InstanceLabel is the label by which a reservation names its instance.
const InstanceLabel = launch.InstanceLabel

// Holder returns the id of the framework's instance that a piece is reserved for, or "".
func Holder(piece *offers.Piece, frameworkID string) string {
	id, _ := launch.Holder(piece, frameworkID, nil)
	return id
}

// ConfigLabel is the task label that has the ConfigVersion which the task was launched with.
// It tells a store that was restored what the tasks run that it has no record of.
const ConfigLabel = launch.ConfigLabel
