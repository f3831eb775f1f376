// Package maintenance follows the agents' maintenance windows and the operators' drains: it
// has instances moved off in time, and answers the master's inverse offers.
package maintenance

import (
	"maps"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// inverseFilter is how soon the master repeats an inverse offer that we have
// answered. A window that it has not repeated for twice as long is over.
const inverseFilter = 30 * time.Second

// Config says whether to heed windows, and how long before one to start moving.
type Config struct {
	Enabled bool
	Lead    time.Duration
}

// Schedule is the windows that concern our instances.
type Schedule struct {
	Memory
	config Config
	step   *step.Context
	fleet  *instances.Fleet
}

// Memory is all that the schedule knows, since none of it is stored.
type Memory struct {
	// Windows are by agent id.
	Windows map[string]window
}

// window is planned maintenance of an agent.
type window struct {
	// End is 0 if it has none.
	Start, End state.Time
	// Offer is the id of an inverse offer that we have yet to answer. Without one, the window lapses at Lapses.
	Offer  string `json:",omitempty"`
	Lapses state.Time
}

// New returns a schedule with no windows.
func New(config Config, step *step.Context, fleet *instances.Fleet) *Schedule {
	return &Schedule{Memory{map[string]window{}}, config, step, fleet}
}

// Offered notes the window that an offer names, or that it names none.
func (s *Schedule) Offered(offer *offers.Offer) {
	if s.config.Enabled {
		s.noteWindow(offer.Agent.ID, offer.Unavailable, "")
	}
}

func (s *Schedule) noteWindow(agentID string, planned offers.Window, inverseOffer string) {
	old, known := s.Windows[agentID]
	if planned.Start.IsZero() || !s.fleet.Uses(agentID) && inverseOffer == "" {
		if known && old.Offer == "" {
			s.closeWindow(agentID)
		}
		return
	}
	w := window{Start: state.TimeOf(planned.Start), Offer: old.Offer, Lapses: s.step.Now.Add(2 * inverseFilter)}
	if !planned.End.IsZero() {
		w.End = state.TimeOf(planned.End)
	}
	if inverseOffer != "" {
		if old.Offer != "" && old.Offer != inverseOffer {
			s.answerInverse(old.Offer, false)
		}
		w.Offer = inverseOffer
	}
	s.Windows[agentID] = w
}

// InverseOffers notes their windows, and declines those that it does not heed.
func (s *Schedule) InverseOffers(inverse []mesos.InverseOffer) {
	for i := range inverse {
		offer := &inverse[i]
		planned := offers.ConvertWindow(&offer.Unavailability)
		if !s.config.Enabled || offer.AgentID == nil || planned.Start.IsZero() {
			s.answerInverse(offer.OfferID.Value, false)
			continue
		}
		s.noteWindow(offer.AgentID.Value, planned, offer.OfferID.Value)
		s.watchWindow(offer.AgentID.Value)
	}
}

// Rescinded leaves the window open a little: the master also rescinds when it changes the schedule.
func (s *Schedule) Rescinded(id string) {
	for agentID, w := range s.Windows {
		if w.Offer == id {
			w.Offer, w.Lapses = "", s.step.Now.Add(inverseFilter/3)
			s.Windows[agentID] = w
		}
	}
}

// Reopen lets evacuations go on in a new subscription, until the master has repeated its inverse offers.
func (s *Schedule) Reopen() {
	clear(s.Windows)
	for agentID := range s.fleet.EvacuatingAgents() {
		if !s.drained(agentID) {
			s.Windows[agentID] = window{Start: s.step.Now.Add(s.config.Lead), Lapses: s.step.Now.Add(2 * inverseFilter)}
		}
	}
}

// Tick opens and closes the windows whose time has come.
func (s *Schedule) Tick() {
	for _, agentID := range slices.Sorted(maps.Keys(s.Windows)) {
		s.watchWindow(agentID)
	}
	s.watchDrains()
}

// watchWindow moves instances off the agent when its time has come. The inverse
// offer is accepted once they are gone, and declined once it is clear that they will not be.
func (s *Schedule) watchWindow(agentID string) {
	w, now := s.Windows[agentID], s.step.Now
	over := w.End != 0 && now >= w.End
	if w.Offer == "" && (over || now >= w.Lapses) {
		s.closeWindow(agentID)
		return
	}
	begun := !over && now >= w.Start.Add(-s.config.Lead)
	remaining, immovable := s.fleet.Evacuate(agentID, begun || s.drained(agentID), "maintenance starts at "+w.Start.String())
	if w.Offer != "" && (remaining == 0 || immovable || now >= w.Start) {
		s.answerInverse(w.Offer, remaining == 0)
		w.Offer, w.Lapses = "", now.Add(2*inverseFilter)
		s.Windows[agentID] = w
	}
}

func (s *Schedule) closeWindow(agentID string) {
	delete(s.Windows, agentID)
	if !s.drained(agentID) {
		s.fleet.EndEvacuation(agentID)
	}
}

func (s *Schedule) answerInverse(id string, accept bool) {
	ids, filters := []mesos.OfferID{{Value: id}}, &mesos.Filters{RefuseSeconds: new(inverseFilter.Seconds())}
	call := &mesosapi.Call{Type: mesosapi.Call_ACCEPT_INVERSE_OFFERS}
	if accept {
		call.AcceptInverseOffers = &mesosapi.Call_AcceptInverseOffers{InverseOfferIDs: ids, Filters: filters}
	} else {
		call.Type = mesosapi.Call_DECLINE_INVERSE_OFFERS
		call.DeclineInverseOffers = &mesosapi.Call_DeclineInverseOffers{InverseOfferIDs: ids, Filters: filters}
	}
	s.step.Send(mesosclient.Call{Message: call})
}
