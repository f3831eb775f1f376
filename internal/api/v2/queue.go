package v2

import (
	"net/http"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

// maxSummaries bounds the items of the queue for which every agent's last offer
// is judged, unless the caller asked for those offers.
const maxSummaries = 50

type queue struct {
	Queue []render.QueueItem `json:"queue"`
}

func getQueue(r *rest.Request) (*rest.Response, error) {
	view, outlook, err := r.Outlook()
	if err != nil {
		return nil, err
	}
	withOffers, at := slices.Contains(r.Query["embed"], "lastUnusedOffers"), rest.Now()
	items, summary := []render.QueueItem{}, outlook.Summarizer(view, at)
	for waiting := range outlook.Queue() {
		if r.Ctx.Err() != nil {
			return nil, rest.Unavailable("Timed out judging offers. /ekiden/v1/explain does that for one app.")
		}
		var last scheduler.OfferExplanation
		if withOffers {
			last = outlook.Explain(view, waiting.RunID, at).Offers
		} else if len(items) < maxSummaries {
			last.Summary = summary(waiting)
		}
		items = append(items, render.Queued(view, waiting, last, withOffers, at))
	}
	return rest.OK(queue{items})
}

func resetDelay(r *rest.Request) (*rest.Response, error) {
	view, outlook, err := r.Outlook()
	if err != nil {
		return nil, err
	}
	if service := view.Service(r.ID()); outlook.Waiting(r.ID()) == nil && (service == nil || service.DelayMillis == 0) {
		return nil, rest.Refuse(http.StatusNotFound, "Application %s not found in tasks queue.", rest.Clip(r.ID()))
	}
	if _, err := r.Submit(scheduler.ResetDelay{RunID: r.ID()}); err != nil {
		return nil, err
	}
	return rest.Empty(http.StatusNoContent)
}
