package instances

import (
	"cmp"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// candidates are slots that GROUP_BY treats alike, each stood for by its best
// instance, the most expendable first.
type candidates struct {
	instances []merit
	crowding  int
}

// scaleDown retires n slots: first those with nothing active, then those that
// even out GROUP_BY, and then the most expendable.
func (f *Fleet) scaleDown(s *Service, n int) {
	// This spread leaves out each slot as it is chosen; the service's own counts it until it has ended.
	spread, groups := placement.NewSpread(s.TargetRun), map[string][]merit{}
	for _, sl := range s.byIndex {
		best, group := slices.MaxFunc(sl.instances, s.expendable), "inactive"
		if best.presence() == Active {
			if group = placement.Group(s.TargetRun, best.agent.Agent); group != "" {
				spread.Add(best.agent.Agent)
			}
		}
		groups[group] = append(groups[group], s.merit(best))
	}
	crowding := func(i *Instance) int {
		if i.presence() != Active {
			return unlimited
		}
		return spread.Crowding(i.agent.Agent)
	}
	order := btree.NewBTreeGOptions(func(a, b candidates) bool {
		return cmp.Or(cmp.Compare(b.crowding, a.crowding), compareMerit(a.instances[0], b.instances[0])) < 0
	}, btree.Options{NoLocks: true})
	for _, instances := range groups {
		slices.SortFunc(instances, compareMerit)
		order.Set(candidates{instances, crowding(instances[0].instance)})
	}
	for n > 0 {
		next, _ := order.PopMin()
		// With several GROUP_BY constraints, a choice also lowers the crowding of other groups.
		if i := next.instances[0].instance; crowding(i) == next.crowding {
			if i.presence() == Active {
				spread.Remove(i.agent.Agent)
			}
			f.retireSlot(s.byIndex[i.Index], state.ScaledDown)
			next.instances, n = next.instances[1:], n-1
		}
		if len(next.instances) > 0 {
			order.Set(candidates{next.instances, crowding(next.instances[0].instance)})
		}
	}
}

// merit has all that decides between two instances, so that sorting many reads no record.
type merit struct {
	instance *Instance
	worth    int
	// staged and index rise with the claim to stay under killSelection.
	staged state.Time
	index  int
}

func (s *Service) merit(i *Instance) merit {
	if s.TargetRun.OldestFirst {
		return merit{i, s.worth(i), i.StagedAt, i.Index}
	}
	return merit{i, s.worth(i), -i.StagedAt, -i.Index}
}

// compareMerit is negative if a should be killed before b.
func compareMerit(a, b merit) int {
	if order := cmp.Or(cmp.Compare(a.worth, b.worth), cmp.Compare(a.staged, b.staged), cmp.Compare(a.index, b.index)); order != 0 {
		return order
	}
	return byID(b.instance, a.instance)
}

func (s *Service) expendable(a, b *Instance) int { return compareMerit(s.merit(a), s.merit(b)) }

func (s *Service) worth(i *Instance) int {
	if i.presence() != Active {
		return 0
	}
	switch i.Condition() {
	case mesos.TASK_UNREACHABLE:
		return 1
	case mesos.TASK_STAGING:
		return 2
	case mesos.TASK_STARTING:
		return 3
	default:
		// The latest configuration is worth more only once it has proven itself.
		return 4 + 2*int(i.rank()) + count(i.Config == s.TargetRun.ConfigVersion && s.Trial == nil) + count(i.Config != s.TargetRun.ConfigVersion && s.Trial != nil)
	}
}
