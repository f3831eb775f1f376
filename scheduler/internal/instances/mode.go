package instances

import (
	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// A mode answers the questions on which kinds of service differ. It has no state of its own.
type mode interface {
	traits() traits
	// size returns how many slots the service should have.
	size(*Service) int
	// overlaps reports whether an old instance and its successor can run side by side.
	overlaps(*Service) bool
	// prepare is the part of settling that safe mode does not hold up.
	prepare(*Fleet, *Service)
	// trim retires the slots that the service should not have.
	trim(*Fleet, *Service)
	// advance does what else the mode has to outside safe mode, and returns when to look again, or 0.
	advance(*Fleet, *Service) state.Time
	// demand returns what the service would launch if it had the offers.
	demand(*Fleet, *Service) Demand
	// wants adds to a Need what the service would do with offers beyond its demand.
	wants(*Service, Need) Need
	// fill launches as much as the round has room for.
	fill(*Round, *Service, Demand)
	// reservationOffered hears of an offer with the reservation of an instance that has ended.
	reservationOffered(*Fleet, *Instance, *offers.Agent)
	// ended hears that an instance's last task has ended, and is given its record from before that.
	ended(*Fleet, *Instance, *state.Instance, *mesos.TaskStatus)
	// done reports whether the service has carried out its action. If time alone can change the answer, it also says when.
	done(*Fleet, *Service) (bool, state.Time)
}

// traits are the answers that depend on nothing but the mode.
type traits struct {
	// perAgent means that each slot belongs to one agent, and never moves.
	perAgent bool
	// inPlace means that an instance must end before its successor starts, on the same reservation.
	inPlace bool
	// finite means that instances are meant to end.
	finite bool
}

func modeOf(run *spec.Run) mode {
	switch {
	case run == nil:
		return stopped{}
	case run.Ext.IsJob:
		return job{}
	case run.Ext.Daemon && run.Resident():
		return residentDaemon{daemon{resident{}}}
	case run.Ext.Daemon:
		return daemon{replicated{}}
	case run.Resident():
		return resident{}
	default:
		return replicated{}
	}
}
