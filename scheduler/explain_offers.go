package scheduler

import (
	"fmt"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

type (
	// OfferExplanation says why the last offers did not fit a run.
	OfferExplanation = placement.Explanation
	// OfferVerdict is one offer with the reasons against it.
	OfferVerdict = placement.Verdict
	// RejectStep is one line of Marathon's reject summary.
	RejectStep = placement.Step
)

// offerPatience is how long offers may take on a sound cluster, which has to be revived and then to allocate.
const offerPatience = 5 * time.Second

func (o *Outlook) explainOffers(view *state.View, s *state.Service, now state.Time) placement.Explanation {
	waiting, run := o.Waiting(s.ID), o.config.Defaults.Apply(view.RunAt(s.ID, s.Target))
	if waiting == nil || run == nil {
		return placement.Explanation{}
	}
	if refusal := o.refused.Of(waiting.Role, waiting.FormerRole); refusal != "" {
		return placement.Explanation{Sentence: refusal}
	}
	var last []*offers.Offer
	o.offered.Scan(func(_ string, l leftover) bool {
		if l.at >= waiting.Since {
			last = append(last, l.offer)
		}
		return true
	})
	spread, resident := whereabouts(view, run)
	if limit := o.limitOfRole(run); limit != "" && resident == nil {
		return placement.Explanation{Sentence: limit}
	}
	if len(last) == 0 && now < waiting.Since.Add(offerPatience) {
		return placement.Explanation{Sentence: "waiting for offers"}
	}
	config := placementConfig(o.config, view, now, o.sieve.Sieve())
	if resident == nil {
		spread.Terms = instances.TermsIn(view.Whole(), run)
		e := placement.Explain(run, spread, last, config)
		if now.Time().Sub(waiting.Tally.LastClaimed) < offerPatience {
			e.Sentence = "the only room for it is kept for another app's instance, which is about to be launched there"
		} else if len(last) == 0 || waiting.Tally.LacksRoom() {
			e.Sentence += o.heldBack(run)
		}
		return e
	}
	e := placement.ExplainReuse(run, resident.ID, last, config)
	e.Sentence = fmt.Sprintf("its volumes are on %s: %s", resident.Host, e.Sentence)
	return e
}

// whereabouts returns where a run's instances are, if that can rule an offer out, or else one that waits for its volumes.
func whereabouts(view *state.View, run *spec.Run) (*placement.Spread, *state.Instance) {
	spread := placement.NewSpread(run)
	if !spread.CanRefuse() && len(run.Volumes) == 0 {
		return spread, nil
	}
	for instance := range view.Instances(run.ID) {
		if instance.Reservation != nil && instance.Idle() && !instance.Retired {
			return nil, instance
		}
		if instance.Config == run.ConfigVersion && instances.Placed(instance) {
			spread.Add(view.Agent(instance.AgentID))
		}
	}
	return spread, nil
}

// Summarizer returns a function that gives the Summary of a waiting run's explanation, and a sample of its Unused.
// Offers to other roles do not count. It prepares the offers once for all runs, and is not safe for concurrent use.
func (o *Outlook) Summarizer(view *state.View, now state.Time, sample int) func(*Waiting) OfferExplanation {
	var left []leftover
	var round *placement.Round
	return func(waiting *Waiting) OfferExplanation {
		run := o.config.Defaults.Apply(view.RunAt(waiting.RunID, waiting.Version))
		spread, resident := whereabouts(view, run)
		if resident != nil {
			return o.explainOffers(view, view.Service(run.ID), now).ForRole(resident.Role).Sampled(sample)
		}
		if round == nil {
			left = o.offered.Values()
			last := make([]*offers.Offer, len(left))
			for i := range left {
				last[i] = left[i].offer
			}
			round = placement.NewRound(last, placementConfig(o.config, view, now, o.sieve.Sieve()))
		}
		// ekiden.near and ekiden.apart are left out, because they would show any reader where other apps run.
		spread.Terms.Shares = true
		return round.Summarize(spread, sample, func(i int) *offers.Offer {
			if left[i].at < waiting.Since || !placement.OfferedTo(left[i].offer, run.Role) {
				return nil
			}
			return left[i].offer
		})
	}
}

// NumOffers is how many offers an explanation may have to judge.
func (o *Outlook) NumOffers() int { return o.offered.Len() }
