package state

import (
	"errors"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// The reasons why there is no previous configuration.
var (
	ErrRolledBack = errors.New("has already been rolled back")
	ErrNoPrevious = errors.New("has no earlier configuration to return to")
)

// Previous returns the configuration that was in service before the present one. A
// second rollback would bring back what the first took away, so after one there is none.
func (v *View) Previous(current *spec.Run) (*spec.Run, error) {
	differs := func(run *spec.Run) bool {
		return run != nil && (run.Pod == nil) == (current.Pod == nil) && spec.Compare(run, current) == spec.Restart
	}
	earliest := current.Version
	for d := range v.NewestDeployments() {
		change := d.Change(current.ID)
		switch {
		case change == nil || change.Scaled:
			continue
		case change.Before == 0:
			return nil, ErrNoPrevious
		case (d.Reverts != "" || d.Returns) && differs(v.RunAt(current.ID, change.Before)):
			return nil, ErrRolledBack
		}
		if stable := v.RunAt(current.ID, change.Stable); !change.Unproven && differs(stable) {
			return stable, nil
		}
		earliest = min(earliest, change.Stable)
	}
	// Imported versions have no deployments.
	for _, run := range slices.Backward(slices.Collect(v.Versions(current.ID))) {
		if run.Version < earliest && differs(run) {
			return run, nil
		}
	}
	return nil, ErrNoPrevious
}
