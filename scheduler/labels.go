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
