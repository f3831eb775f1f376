package instances

import (
	"maps"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
)

// Stray is a reservation of this framework that an offer has shown, with volumes and no record.
type Stray struct {
	AgentID, Host, Role string
	Volumes             []string
	// Doomed means that a user has said to destroy it.
	Doomed bool `json:",omitempty"`
}

// useStray lists a stray, or releases it. If the release fails, a later offer lists it again.
func (r *Round) useStray(offered placement.Reservation) {
	f, id := r.fleet, offered.InstanceID
	switch stray, listed := f.Strays[id]; {
	case !listed:
		stray = Stray{AgentID: offered.Agent.ID, Host: offered.Agent.Hostname}
		stray.Volumes, stray.Role = r.round.Volumes(id)
		f.Strays[id], f.straysCopy = stray, nil
		f.step.Notice(news.UnknownVolume, id, stray.Host, "it has no record, and is left alone")
	case stray.Doomed && stray.Host == offered.Agent.Hostname:
		r.round.ReleaseOn(id, offered.Agent.ID)
		f.forgetStray(id)
	}
}

// DoomStray has a listed stray released when it is next offered.
func (f *Fleet) DoomStray(id string) {
	stray := f.Strays[id]
	f.tallyStray(stray, -1)
	stray.Doomed = true
	f.tallyStray(stray, 1)
	f.Strays[id], f.straysCopy = stray, nil
	f.mesos.Revive(stray.Role)
}

func (f *Fleet) forgetStray(id string) {
	if stray, listed := f.Strays[id]; listed {
		f.tallyStray(stray, -1)
		delete(f.Strays, id)
		f.straysCopy = nil
	}
}

func (f *Fleet) tallyStray(stray Stray, n int) {
	if stray.Doomed {
		f.doomedStrays += n
		f.mesos.Want(stray.Role, n)
	}
}

// ListStrays returns an immutable copy of Strays.
func (f *Fleet) ListStrays() map[string]Stray {
	if f.straysCopy == nil {
		f.straysCopy = maps.Clone(f.Strays)
	}
	return f.straysCopy
}
