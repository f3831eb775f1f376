package scheduler

import (
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

func TestATallyNamesAnOperatorsOwnReason(t *testing.T) {
	tally := placement.Tally{Unused: 2, Rejected: placement.Counts{offers.UnfulfilledConstraint: 2}, OwnReason: "Quarantined"}
	if got := tally.Sentence(); got != "2 offers did not fit, most often for UnfulfilledConstraint; some were declined as Quarantined" {
		t.Error(got)
	}
}
