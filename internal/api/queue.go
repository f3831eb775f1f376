package api

import (
	"net/http"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

const (
	// maxSummaries bounds the items of the queue for which every agent's last offer
	// is judged, unless the caller asked for those offers.
	maxSummaries = 50
	// maxExplainedOffers bounds the offers in an explanation.
	maxExplainedOffers = 100
)

type queue struct {
	Queue []render.QueueItem `json:"queue"`
}

func (s *Server) getQueue(r *request) (*response, error) {
	view, outlook, err := s.outlook(r.ctx)
	if err != nil {
		return nil, err
	}
	withOffers, at := slices.Contains(r.query["embed"], "lastUnusedOffers"), now()
	items, summary := []render.QueueItem{}, outlook.Summarizer(view, at)
	for waiting := range outlook.Queue() {
		if r.ctx.Err() != nil {
			return nil, unavailable("Timed out judging offers. /ekiden/v1/explain does that for one app.")
		}
		var last scheduler.OfferExplanation
		if withOffers {
			last = outlook.Explain(view, waiting.RunID, at).Offers
		} else if len(items) < maxSummaries {
			last.Summary = summary(waiting)
		}
		items = append(items, render.Queued(view, waiting, last, withOffers, at))
	}
	return ok(queue{items})
}

func (s *Server) resetDelay(r *request) (*response, error) {
	view, outlook, err := s.outlook(r.ctx)
	if err != nil {
		return nil, err
	}
	if service := view.Service(r.id()); outlook.Waiting(r.id()) == nil && (service == nil || service.DelayMillis == 0) {
		return nil, refuse(http.StatusNotFound, "Application %s not found in tasks queue.", clip(r.id()))
	}
	if _, err := s.submit(r, scheduler.ResetDelay{RunID: r.id()}); err != nil {
		return nil, err
	}
	return empty(http.StatusNoContent)
}

func (s *Server) explain(r *request) (*response, error) {
	view, outlook, err := s.outlook(r.ctx)
	if err != nil {
		return nil, err
	}
	// One that is being deleted has an explanation too.
	if view.Service(r.id()) == nil {
		return nil, missing("App or pod", r.id())
	}
	explanation := outlook.Explain(view, r.id(), now())
	unused := each(first(explanation.Offers.Unused, maxExplainedOffers), func(v scheduler.OfferVerdict) wire.UnusedOffer {
		return wire.UnusedOffer{AgentID: v.Offer.Agent.ID, Host: v.Offer.Agent.Hostname, Reasons: v.Names()}
	})
	return ok(wire.Explanation{ID: r.id(), Sentence: explanation.Sentence, Offers: unused})
}
