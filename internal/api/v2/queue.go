package v2

import (
	"net/http"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const (
	// maxJudged ends the summaries of a queue once so many offers have been judged
	// for them, unless the caller asked for offers.
	maxJudged = 250_000
	// The items of a queue share maxOffers, but each has at least one and at most maxItemOffers.
	maxOffers     = 2000
	maxItemOffers = 100
)

type queue struct {
	Queue []render.QueueItem `json:"queue"`
}

func getQueue(r *rest.Request) (*rest.Response, error) {
	view, outlook, err := r.Outlook()
	if err != nil {
		return nil, err
	}
	withOffers, at := slices.Contains(r.Query["embed"], "lastUnusedOffers"), outlook.Now
	// A one-off is no app that a client could look up.
	waiting, sample := slices.DeleteFunc(slices.Collect(outlook.Queue()), func(w *scheduler.Waiting) bool { return spec.IsOneOff(w.RunID) }), 0
	if withOffers {
		sample = min(max(1, maxOffers/max(1, len(waiting))), maxItemOffers)
	}
	judged, summarize := 0, outlook.Summarizer(view, at, sample)
	return rest.List(r, `{"queue":[`, "]}", slices.Values(waiting), func(w *scheduler.Waiting) render.QueueItem {
		var last scheduler.OfferExplanation
		if withOffers || judged < maxJudged {
			last = summarize(w)
			judged += outlook.NumOffers()
		}
		return render.Queued(view, w, last, withOffers, at)
	})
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
