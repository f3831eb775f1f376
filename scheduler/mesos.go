package scheduler

import (
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// This file hands what happens on the subscription to the parts that it concerns.

func (Subscribing) handle(c *Core) {
	Disconnected{}.handle(c)
	roles := c.fleet.Roles()
	for run := range c.step.State.Runs(spec.Root) {
		roles = append(roles, run.Role)
	}
	c.reply(Reply{Subscribe: c.mesos.Request(roles)})
}

func (Disconnected) handle(c *Core) {
	if c.mesos.Close() {
		c.deployer.TouchSteps()
	}
}

func (in Mesos) handle(c *Core) {
	event := in.Event
	if event.GetType() == mesosapi.Event_SUBSCRIBED {
		c.onSubscribed(event.Subscribed)
	}
	if !c.mesos.Subscribed {
		return
	}
	switch event.GetType() {
	case mesosapi.Event_UPDATE:
		if event.Update != nil {
			c.onUpdate(&event.Update.Status)
		}
	case mesosapi.Event_OFFERS:
		c.onOffers(event.Offers)
	case mesosapi.Event_INVERSE_OFFERS:
		c.maintenance.InverseOffers(event.InverseOffers.GetInverseOffers())
	case mesosapi.Event_RESCIND_INVERSE_OFFER:
		c.maintenance.Rescinded(event.RescindInverseOffer.GetInverseOfferID().Value)
	case mesosapi.Event_FAILURE:
		if failure := event.Failure; failure != nil && failure.ExecutorID == nil {
			c.onAgentRemoved(failure.AgentID.GetValue())
		}
	case mesosapi.Event_MESSAGE:
		if m := event.Message; m != nil {
			detail := &news.EventDetail{ExecutorID: m.ExecutorID.Value, AgentID: m.AgentID.Value}
			c.step.Emit(news.Event{Kind: news.FrameworkMessage, Text: string(m.Data), Detail: detail})
		}
	default:
		// Offers are answered in the step that brings them, so a RESCIND finds none held.
		// Operations carry no id, so they have no updates. Heartbeats are the client's concern.
	}
}

func (c *Core) onSubscribed(event *mesosapi.Event_Subscribed) {
	newTerm := c.mesos.SubscribedAt == 0
	if c.frame.Fatal = c.mesos.Open(event); c.frame.Fatal != nil {
		return
	}
	c.offered.Clear()
	c.fleet.ForgetAgents()
	c.deployer.Redate()
	c.fleet.Redate()
	if newTerm {
		c.fleet.RenewDrains()
	}
	c.maintenance.Reopen()
	c.reconciler.EnterSafeMode()
	c.fleet.TouchAll()
}

func (c *Core) onUpdate(status *mesos.TaskStatus) {
	if status.State == nil {
		return
	}
	if accounted, recorded := c.fleet.Observe(status); !accounted {
		c.reconciler.Unaccounted(status, !recorded)
	}
	c.mesos.Acknowledge(status)
}

// onOffers answers every offer at once. None is held, so none can go stale or be hoarded.
func (c *Core) onOffers(offered []*offers.Offer) {
	offered = c.maintenance.MarkDrained(offered)
	for _, offer := range offered {
		if offer.OwnReason != offers.OperatorFailed { // or else attributes may be missing
			c.fleet.RefreshAgent(offer.Agent)
		}
		c.fleet.Sight(offer)
		c.maintenance.Offered(offer)
	}
	round := placement.NewRound(offered, placementConfig(c.config, &c.step.State.View, c.step.Now, c.fleet.Sieve))
	lastID := c.step.Clock
	short := c.queue.Serve(round, offered)
	if c.step.Clock != lastID {
		c.reconciler.NoteLaunches()
	}
	calls, refusals := round.Answer(c.config.DeclineFor.Seconds())
	c.step.Send(calls...)
	if c.frame.Refusals = refusals; short {
		for _, offer := range round.Leftovers() {
			c.offered.Set(leftoverKey(offer.Agent.ID, offer.Role), leftover{offer, c.step.Now})
		}
	}
}

func placementConfig(config Config, view *state.View, now state.Time, sieve *placement.Sieve) placement.Config {
	return placement.Config{
		FrameworkID: view.Framework().ID, Inherited: func(id string) bool { return view.Instance(id) != nil },
		Now: now.Time(), Accept: config.AcceptPolicy, MaxPerOffer: config.MaxPerOffer, Sieve: sieve,
	}
}

func (c *Core) onAgentRemoved(id string) {
	for _, role := range c.mesos.Roles {
		c.offered.Delete(leftoverKey(id, role.Name))
	}
	c.fleet.AgentRemoved(id)
}
