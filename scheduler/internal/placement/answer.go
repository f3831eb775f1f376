package placement

import (
	"cmp"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// declineBatch bounds the time for which one DECLINE occupies the master.
const declineBatch = 1000

// soonSeconds is the filter on an offer that something is about to have a use for.
const soonSeconds = 2

// Refusal is a declined offer. Where runs were left short, Reason is that of the first of them.
type Refusal struct {
	OfferID string
	Agent   *offers.Agent
	Reason  offers.Reason
	// OwnReason is set if an operator gave one.
	OwnReason string
}

// Why names the reason as exactly as it is known.
func (r Refusal) Why() string { return r.Reason.Or(r.OwnReason) }

// Answer accepts or declines every offer exactly once. The master withholds what was not
// used for refuseSeconds, except on agents that are wanted again at once: where something
// was released, or MaxPerOffer was reached. Where a wait that will end shortly is the cause, it does so briefly.
func (r *Round) Answer(refuseSeconds float64) ([]mesosclient.Call, []Refusal) {
	var (
		calls              []mesosclient.Call
		refusals           []Refusal
		declined, deferred []mesos.OfferID
		operations         launch.Accept
	)
	framework := &mesos.FrameworkID{Value: r.config.FrameworkID}
	later, atOnce := &mesos.Filters{RefuseSeconds: &refuseSeconds}, &mesos.Filters{RefuseSeconds: new(0.0)}
	soon := &mesos.Filters{RefuseSeconds: new(min(soonSeconds, refuseSeconds))}
	for _, s := range r.bundles {
		if s.firstLaunch == nil && s.released == nil && s.grown == nil {
			reason := r.refusal(s)
			for _, offer := range s.offers {
				refusals = append(refusals, Refusal{OfferID: offer.ID, Agent: s.agent, Reason: reason, OwnReason: s.marks.OwnReason})
			}
			if s.soon {
				deferred = s.appendIDs(deferred)
			} else {
				declined = s.appendIDs(declined)
			}
			continue
		}
		accept := &scheduler.Call_Accept{OfferIDs: s.appendIDs(nil), Filters: later}
		if s.released != nil || r.capped(s) {
			accept.Filters = atOnce
		} else if s.soon {
			accept.Filters = soon
		}
		calls = append(calls, mesosclient.Call{
			Message: &scheduler.Call{FrameworkID: framework, Type: scheduler.Call_ACCEPT, Accept: accept},
			Extra:   s.write(&operations),
		})
	}
	return appendDeclines(appendDeclines(calls, framework, declined, later), framework, deferred, soon), refusals
}

func appendDeclines(calls []mesosclient.Call, framework *mesos.FrameworkID, ids []mesos.OfferID, filters *mesos.Filters) []mesosclient.Call {
	for batch := range slices.Chunk(ids, declineBatch) {
		decline := &scheduler.Call_Decline{OfferIDs: batch, Filters: filters}
		calls = append(calls, mesosclient.Call{Message: &scheduler.Call{FrameworkID: framework, Type: scheduler.Call_DECLINE, Decline: decline}})
	}
	return calls
}

func (s *bundle) appendIDs(ids []mesos.OfferID) []mesos.OfferID {
	for _, offer := range s.offers {
		ids = append(ids, mesos.OfferID{Value: offer.ID})
	}
	return ids
}

func (s *bundle) write(operations *launch.Accept) []byte {
	if s.released != nil {
		operations.Release(s.released)
	}
	for _, g := range s.grown {
		operations.Grow(g.template, g.instanceID, g.role, g.shares)
	}
	for l := s.firstLaunch; l != nil; l = l.next {
		operations.Launch(l.template, l.identity, l.site)
	}
	return operations.Finish()
}

func (r *Round) refusal(s *bundle) offers.Reason {
	switch spread := r.short[s.marks.Role]; {
	case s.marks.Decline != offers.None:
		return s.marks.Decline
	case spread != nil:
		// With no obstacle of its own, the agent was one that the caller left out.
		return cmp.Or(r.firstReason(s, spread), offers.UnfulfilledConstraint)
	case r.awaited:
		return offers.NoCorrespondingReservationFound
	case len(r.short) > 0:
		return offers.UnfulfilledRole
	}
	return offers.NoDemand
}

// Leftovers returns what is left of the offers, one for each agent and role, under the id
// of the first. They are immutable. In a piece that has shrunk, Amount and Ranges say what
// is left, and Resource is still as offered.
func (r *Round) Leftovers() []*offers.Offer {
	left := make([]*offers.Offer, len(r.bundles))
	for i, s := range r.bundles {
		if len(s.offers) == 1 && s.placed == 0 && s.released == nil && s.grown == nil {
			left[i] = s.offers[0]
			continue
		}
		offer := s.marks
		offer.Pieces = s.appendLeft(make([]offers.Piece, 0, len(s.pieces)))
		for _, held := range s.held {
			if !held.spent {
				offer.Pieces = held.appendLeft(offer.Pieces)
			}
		}
		left[i] = &offer
	}
	return left
}

// appendLeft keeps pieces that are used up, so that a full agent
// is explained by its resources rather than by its role.
func (s *stock) appendLeft(left []offers.Piece) []offers.Piece {
	for _, p := range s.pieces {
		if p.owned {
			p.Ranges = slices.Clone(p.Ranges)
			slices.SortFunc(p.Ranges, func(a, b offers.Range) int { return cmp.Compare(a.Begin, b.Begin) })
		}
		left = append(left, p.Piece)
	}
	return left
}
