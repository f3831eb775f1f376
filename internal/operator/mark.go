package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// maxReasons bounds the own reasons of one operator, each of which is a series in the metrics.
const maxReasons = 32

// Mark has the operator judge each offer of an event, and applies what it did as edits.
// An offer on which it fails is declined, since nobody knows whether it may be used.
// After an error, which the end of ctx is, neither the event nor the runner may be used.
func (r *Runner) Mark(ctx context.Context, event *offers.Event) error {
	if len(event.Offers) == 0 {
		return nil
	}
	slow := time.AfterFunc(slowMark, func() { r.log.Warn("an operator is holding up the master's events", "for", slowMark) })
	defer slow.Stop()
	err := await(ctx, func() error {
		for i := 0; i < len(event.Offers) && ctx.Err() == nil; i++ {
			if err := r.markOne(event, i); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	})
	if err != nil {
		return fmt.Errorf("operator %q: %w", r.Name(), err)
	}
	return nil
}

func (r *Runner) markOne(event *offers.Event, i int) error {
	offer := event.Offers[i]
	err := protect(func() error {
		draft := draftOf(offer)
		r.operator.Mark(draft)
		return r.adopt(event, i, draft)
	})
	if err == nil {
		return nil
	}
	r.fail("an operator failed, so the offer is declined", "agent", offer.Agent.Hostname, "err", err)
	// This replaces an earlier reason, because the core has to know that attributes may be missing.
	edit := r.marksOf(offer, i)
	edit.Decline, edit.OwnReason = offers.UnfulfilledConstraint, offers.OperatorFailed
	return event.Apply(edit)
}

// draftOf returns a copy for the operator to change, which shares only the master's own message.
func draftOf(offer *offers.Offer) *offers.Offer {
	draft, agent := *offer, *offer.Agent
	agent.Attributes = slices.Clone(agent.Attributes)
	draft.Agent, draft.Pieces = &agent, slices.Clone(offer.Pieces)
	for i := range draft.Pieces {
		draft.Pieces[i].Ranges = slices.Clone(draft.Pieces[i].Ranges)
	}
	return &draft
}

func (r *Runner) marksOf(o *offers.Offer, i int) offers.Edit {
	return offers.Edit{Operator: r.Name(), Offer: i, Decline: o.Decline, OwnReason: o.OwnReason, Score: o.Score, Remote: o.Remote, Scarce: o.Scarce}
}

// adopt applies the difference between an offer and its draft.
func (r *Runner) adopt(event *offers.Event, i int, draft *offers.Offer) (err error) {
	offer, edit := event.Offers[i], r.marksOf(draft, i)
	if !sameSubstance(offer, draft) {
		return errors.New("it changed more than the offer's marks and attributes")
	}
	if edit.Attributes, err = r.attributesSet(offer, draft.Agent); err != nil {
		return err
	}
	if offer.Decline != offers.None {
		edit.Decline, edit.OwnReason = offer.Decline, offer.OwnReason
	}
	if edit.Attributes == nil && edit.Decline == offer.Decline && edit.OwnReason == offer.OwnReason &&
		edit.Score == offer.Score && edit.Remote == offer.Remote && edit.Scarce == offer.Scarce {
		return nil
	}
	fresh := edit.OwnReason != offer.OwnReason && !r.reasons[edit.OwnReason]
	if fresh && len(r.reasons) == maxReasons {
		r.fail("an operator has too many reasons, so its name stands for the rest", "limit", maxReasons)
		edit.OwnReason, fresh = r.Name(), false
	}
	if err = event.Apply(edit); err == nil && fresh {
		r.reasons[edit.OwnReason] = true
	}
	return err
}

func sameSubstance(a, b *offers.Offer) bool {
	return a.ID == b.ID && a.Role == b.Role && a.Unavailable == b.Unavailable && b.Agent != nil &&
		slices.EqualFunc(a.Pieces, b.Pieces, func(p, q offers.Piece) bool {
			return p.Kind == q.Kind && p.Amount == q.Amount && p.Role == q.Role && p.Resource == q.Resource && slices.Equal(p.Ranges, q.Ranges)
		})
}

// attributesSet returns the declared attributes that have a new value, which must be all that differs.
func (r *Runner) attributesSet(offer *offers.Offer, drafted *offers.Agent) (set []offers.Attribute, err error) {
	slices.SortStableFunc(drafted.Attributes, func(a, b offers.Attribute) int { return strings.Compare(a.Name, b.Name) })
	expected := offers.Offer{Agent: offer.Agent}
	for _, name := range r.operator.Attributes {
		before, had := expected.Agent.Attribute(name)
		if text, has := drafted.Attribute(name); has && (!had || text != before) {
			expected.SetAttribute(name, text)
			set = append(set, offers.Attribute{Name: name, Text: text})
		}
	}
	if !expected.Agent.Equal(drafted) {
		return nil, fmt.Errorf("it changed the agent other than by setting one of its Attributes, %q", r.operator.Attributes)
	}
	return set, nil
}
