package v1

import (
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

// maxExplainedOffers bounds the offers in an explanation.
const maxExplainedOffers = 100

func explain(r *rest.Request) (*rest.Response, error) {
	view, outlook, err := r.Outlook()
	if err != nil {
		return nil, err
	}
	// One that is being deleted has an explanation too.
	if view.Service(r.ID()) == nil {
		return nil, rest.Missing("App or pod", r.ID())
	}
	explanation := outlook.ExplainTo(view, r.ID(), outlook.Now, readable(r))
	unused := rest.Each(explanation.Offers.Sampled(maxExplainedOffers).Unused, func(v scheduler.OfferVerdict) wire.UnusedOffer {
		return wire.UnusedOffer{AgentID: v.Offer.Agent.ID, Host: v.Offer.Agent.Hostname, Reasons: v.Names()}
	})
	return rest.OK(wire.Explanation{ID: r.ID(), Sentence: explanation.Sentence, Offers: unused, NumOffers: len(explanation.Offers.Unused)})
}
