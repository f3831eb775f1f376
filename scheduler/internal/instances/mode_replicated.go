package instances

import (
	"cmp"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// replicated keeps a number of instances running, wherever they fit. The other modes build on it.
type replicated struct{}

func (replicated) traits() traits { return traits{} }

// size stays where it is while a change of count is paused.
func (replicated) size(s *Service) int {
	n := s.TargetRun.Instances
	if s.Action == state.NoAction || !s.Orders.Paused {
		return n
	}
	from := 0
	if s.Orders.Stable != nil {
		from = s.Orders.Stable.Instances
	}
	return max(min(from, n), min(len(s.byIndex), max(from, n)))
}

func (replicated) overlaps(*Service) bool { return true }

func (replicated) prepare(*Fleet, *Service) {}

func (replicated) trim(f *Fleet, s *Service) {
	switch excess := len(s.byIndex) - s.size(); {
	case excess <= 0:
	case s.Action == state.NoAction && f.step.State.Framework().Takeover:
		f.spareSurplus(s, excess)
	default:
		f.scaleDown(s, excess)
	}
}

func (replicated) advance(*Fleet, *Service) state.Time { return 0 }

func (replicated) demand(f *Fleet, s *Service) Demand { return f.slotDemand(s) }

func (replicated) wants(_ *Service, need Need) Need { return need }

func (replicated) fill(r *Round, s *Service, d Demand) {
	r.launch(s, s.Orders.Stable, d.Repairs, nil, func(on *offers.Agent) int {
		if sl := r.fleet.slotFor(s, &s.fallen, on); sl != nil {
			return sl.index
		}
		return s.freeIndex()
	})
	r.launch(s, s.Orders.Stable, d.Moves, nil, func(*offers.Agent) int { return s.first(&s.stranded).index })
	grow := d.Target + d.Stable - s.vacant.len()
	r.launchAnywhere(s, d, func(on *offers.Agent) int {
		if sl := r.fleet.slotFor(s, &s.vacant, on); sl != nil {
			return sl.index
		}
		if grow--; grow >= 0 {
			return s.freeIndex()
		}
		return cmp.Or(s.first(&s.bereft), s.first(&s.unreplaced)).index
	})
}

func (replicated) reservationOffered(*Fleet, *Instance, *offers.Agent) {}

func (replicated) ended(*Fleet, *Instance, *state.Instance, *mesos.TaskStatus) {}

func (replicated) done(f *Fleet, s *Service) (bool, state.Time) {
	switch size := s.size(); {
	case s.emptied():
		return true, 0
	case f.Holds(s) || len(s.byIndex) > size:
		return false, 0
	case s.Action == state.Restart:
		return s.allServing() && s.total.old+s.total.dying == 0, 0
	default:
		// Scaling down does not wait for instances that were unwell before.
		return s.allServing() || !s.grows(size), 0
	}
}
