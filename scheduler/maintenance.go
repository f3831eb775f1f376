package scheduler

import (
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// inverseFilter is how soon the master repeats an inverse offer that we have
// answered. A window that it has not repeated for twice as long is over.
const inverseFilter = 30 * time.Second

// window is planned maintenance of an agent.
type window struct {
	// End is 0 if it has none.
	Start, End state.Time
	// Offer is the id of an inverse offer that we have yet to answer. Without one, the window lapses at Lapses.
	Offer  string `json:",omitempty"`
	Lapses state.Time
}

func (c *Core) noteWindow(agentID string, planned offers.Window, inverseOffer string) {
	old, known := c.mem.Windows[agentID]
	if planned.Start.IsZero() || c.agents[agentID] == nil && inverseOffer == "" {
		if known && old.Offer == "" {
			c.closeWindow(agentID)
		}
		return
	}
	w := window{Start: state.TimeOf(planned.Start), Offer: old.Offer, Lapses: c.mem.Now.Add(2 * inverseFilter)}
	if !planned.End.IsZero() {
		w.End = state.TimeOf(planned.End)
	}
	if inverseOffer != "" {
		if old.Offer != "" && old.Offer != inverseOffer {
			c.answerInverse(old.Offer, false)
		}
		w.Offer = inverseOffer
	}
	c.mem.Windows[agentID] = w
}

func (c *Core) onInverseOffers(inverse []mesos.InverseOffer) {
	for i := range inverse {
		offer := &inverse[i]
		planned := offers.ConvertWindow(&offer.Unavailability)
		if !c.config.Maintenance || offer.AgentID == nil || planned.Start.IsZero() {
			c.answerInverse(offer.OfferID.Value, false)
			continue
		}
		c.noteWindow(offer.AgentID.Value, planned, offer.OfferID.Value)
		c.watchWindow(offer.AgentID.Value)
	}
}

// onInverseRescind leaves the window open a little: the master also rescinds when it changes the schedule.
func (c *Core) onInverseRescind(id string) {
	for agentID, w := range c.mem.Windows {
		if w.Offer == id {
			w.Offer, w.Lapses = "", c.mem.Now.Add(inverseFilter/3)
			c.mem.Windows[agentID] = w
		}
	}
}

// reopenWindows lets evacuations go on in a new subscription, until the master has repeated its inverse offers.
func (c *Core) reopenWindows() {
	clear(c.mem.Windows)
	for _, m := range c.members {
		if m.Evacuating {
			c.mem.Windows[m.AgentID] = window{Start: c.mem.Now.Add(c.config.MaintenanceLead), Lapses: c.mem.Now.Add(2 * inverseFilter)}
		}
	}
}

func (c *Core) watchWindows() {
	for _, agentID := range sortedKeys(c.mem.Windows) {
		c.watchWindow(agentID)
	}
}

// watchWindow moves instances off the agent when its time has come. The inverse
// offer is accepted once they are gone, and declined once it is clear that they will not be.
func (c *Core) watchWindow(agentID string) {
	w, now := c.mem.Windows[agentID], c.mem.Now
	over := w.End != 0 && now >= w.End
	if w.Offer == "" && (over || now >= w.Lapses) {
		c.closeWindow(agentID)
		return
	}
	begun := !over && now >= w.Start.Add(-c.config.MaintenanceLead)
	remaining, immovable := 0, false
	for _, m := range c.agents[agentID].sorted() {
		if m.presence() > dying || m.service.daemon() {
			continue
		}
		remaining++
		immovable = immovable || m.Reservation != nil
		if moving := begun && m.Reservation == nil; moving != m.Evacuating && m.Kill == nil {
			if moving {
				c.notice(EvacuationStarted, m.ID, m.Host, "maintenance starts at "+w.Start.String())
			}
			c.update(m, func(i *state.Instance) { i.Evacuating = moving })
		}
	}
	if w.Offer != "" && (remaining == 0 || immovable || now >= w.Start) {
		c.answerInverse(w.Offer, remaining == 0)
		w.Offer, w.Lapses = "", now.Add(2*inverseFilter)
		c.mem.Windows[agentID] = w
	}
}

func (c *Core) closeWindow(agentID string) {
	delete(c.mem.Windows, agentID)
	for _, m := range c.agents[agentID].sorted() {
		if m.Evacuating {
			c.update(m, func(i *state.Instance) { i.Evacuating = false })
		}
	}
}

func (c *Core) answerInverse(id string, accept bool) {
	ids, filters := []mesos.OfferID{{Value: id}}, &mesos.Filters{RefuseSeconds: new(inverseFilter.Seconds())}
	call := &mesosapi.Call{Type: mesosapi.Call_ACCEPT_INVERSE_OFFERS}
	if accept {
		call.AcceptInverseOffers = &mesosapi.Call_AcceptInverseOffers{InverseOfferIDs: ids, Filters: filters}
	} else {
		call.Type = mesosapi.Call_DECLINE_INVERSE_OFFERS
		call.DeclineInverseOffers = &mesosapi.Call_DeclineInverseOffers{InverseOfferIDs: ids, Filters: filters}
	}
	c.send(mesosclient.Call{Message: call})
}
