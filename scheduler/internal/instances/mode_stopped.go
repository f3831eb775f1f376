package instances

import (
	"maps"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// stopped is the mode of a service that is deleted, or not started yet.
type stopped struct{ replicated }

func (stopped) size(*Service) int { return 0 }

// prepare ends all instances. That is an explicit kill, which safe mode does not hold up.
func (stopped) prepare(f *Fleet, s *Service) {
	for _, index := range slices.Sorted(maps.Keys(s.byIndex)) {
		f.retireSlot(s.byIndex[index], state.Deleted)
	}
}

func (stopped) done(*Fleet, *Service) (bool, state.Time) { return true, 0 }
