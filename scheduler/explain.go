package scheduler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/deploy"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Explanation says why an app or pod is not running as defined, or that it is.
type Explanation struct {
	Sentence string
	// Offers is set if launches are waiting.
	Offers OfferExplanation
}

// Explain judges the last offer of each agent, so its cost follows the number of agents.
func (o *Outlook) Explain(view *state.View, runID string, now state.Time) Explanation {
	return o.ExplainTo(view, runID, now, func(string) bool { return true })
}

// ExplainTo is Explain for a reader who may not know of every other app or pod, or where it runs.
func (o *Outlook) ExplainTo(view *state.View, runID string, now state.Time, mayRead func(id string) bool) Explanation {
	s := view.Service(runID)
	if s == nil {
		return Explanation{Sentence: "it does not exist"}
	}
	e := Explanation{Offers: o.explainOffers(view, s, now)}
	switch waits := o.waitsOf(view, s, now, e.Offers.Sentence); {
	case len(waits) > 0:
		if e.Sentence = waits[0].Text; waits[0].Kind == news.WaitFailure && len(waits) > 1 && waits[1].Kind != news.WaitBackoff {
			e.Sentence += "; " + waits[1].Text
		}
	case s.Deployment != "" && view.Deployment(s.Deployment).Awaits != "":
		e.Sentence, _ = view.Obstacle(view.Deployment(s.Deployment).Awaits)
	case s.Target != s.Spec || s.Interrupted:
		e.Sentence = "waiting for an earlier step of deployment " + s.Deployment
	case s.Spec != 0 && view.Run(runID).Ext.IsJob:
		e.Sentence = explainJob(view, view.Run(runID), now)
	default:
		e.Sentence = fmt.Sprintf("%d running, and nothing is waiting", view.Counts(runID).Running) + quotaRemark(view, view.RunAt(runID, s.Target))
	}
	e.Sentence = strings.Join(append([]string{e.Sentence}, explainEvictions(s, o.Waiting(runID) != nil, now, mayRead)...), "; ")
	if run := view.RunAt(runID, s.Target); run != nil && slices.ContainsFunc(slices.Concat(run.Near(), run.Apart()), func(id string) bool { return !mayRead(id) }) {
		e.Offers = OfferExplanation{Sentence: e.Offers.Sentence}
	}
	return e
}

// Waits lists what a deployment's present step is waiting for.
func (o *Outlook) Waits(view *state.View, d *state.Deployment, now state.Time) (waits []news.Wait) {
	if d.Outcome != state.InProgress {
		return nil
	}
	if d.Paused {
		waits = append(waits, news.Wait{Kind: news.WaitPaused, Since: d.Resumed, Text: "paused until an operator resumes it"})
	}
	if wait := deploy.JobWait(view, d.Awaits); wait.Kind != "" {
		waits = append(waits, wait)
	}
	explained := 0
	for _, action := range d.Steps[d.Step] {
		if s := view.Service(action.RunID); s != nil && (s.Deployment == d.ID && s.Action != state.NoAction || s.ScaledBy == d.ID) {
			sentence := "no offer has fitted yet"
			if o.Waiting(s.ID) != nil && explained < maxExplained {
				sentence, explained = o.explainOffers(view, s, now).Sentence, explained+1
			}
			// A scaling beside a release does not wait for what holds the release.
			waits = append(waits, slices.DeleteFunc(o.waitsOf(view, s, now, sentence), func(wait news.Wait) bool {
				return s.ScaledBy == d.ID && (wait.Kind == news.WaitCanary || wait.Kind == news.WaitProof)
			})...)
		}
	}
	return waits
}

// maxExplained bounds the apps of one deployment whose offers are judged for its waits.
const maxExplained = 20

func (o *Outlook) waitsOf(view *state.View, s *state.Service, now state.Time, offerSentence string) []news.Wait {
	return deploy.Waits(view, s, deploy.Situation{
		Now: now, Subscribed: o.Status.Subscribed, SubscribedAt: o.subscribedAt, Master: o.Status.Master,
		Held: o.Holds(s.ID), AtCanary: o.atCanary.Contains(s.ID), Waiting: o.Waiting(s.ID), Offers: offerSentence, Refused: o.refused,
		Defaults: o.config.Defaults, Vault: o.vault,
	})
}
