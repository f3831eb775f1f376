package placement

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// sampler picks offers by position, from each first reason in turn, so that a rare one is not crowded out.
type sampler struct {
	size     int
	byReason [offers.NumReasons][]int
}

func (s *sampler) add(position int, reason offers.Reason) {
	if reason != offers.None && len(s.byReason[reason]) < s.size {
		s.byReason[reason] = append(s.byReason[reason], position)
	}
}

// picks are in ascending order.
func (s *sampler) picks() (picked []int) {
	for turn := range s.size {
		for _, positions := range s.byReason {
			if turn < len(positions) && len(picked) < s.size {
				picked = append(picked, positions[turn])
			}
		}
	}
	slices.Sort(picked)
	return picked
}

// OfferedTo reports whether a role may use an offer at all.
func OfferedTo(offer *offers.Offer, role string) bool { return admitsRole(offer.Role, role) }

func admitsRole(offeredTo, role string) bool { return offeredTo == role || offeredTo == "" }

// ForRole returns a copy without the offers that were made to other roles.
func (e Explanation) ForRole(role string) Explanation {
	return explanation(e.Sentence, slices.DeleteFunc(slices.Clone(e.Unused), func(v Verdict) bool { return !OfferedTo(v.Offer, role) }))
}

// Sampled returns a copy with at most so many of Unused. The summary still counts all.
func (e Explanation) Sampled(size int) Explanation {
	all, sample := e.Unused, sampler{size: size}
	for i, verdict := range all {
		sample.add(i, verdict.Reasons[0])
	}
	e.Unused = nil
	for _, i := range sample.picks() {
		e.Unused = append(e.Unused, all[i])
	}
	return e
}

// Summarize gives what Explain and Sampled would for the spread's run, without the sentence and
// at a fraction of the cost. The round must have one offer for each agent and role. offerAt
// returns them by position, or nil for one that does not count.
func (r *Round) Summarize(spread *Spread, size int, offerAt func(int) *offers.Offer) Explanation {
	var first Counts
	if !r.sift(spread.requirement.run) {
		return Explanation{Summary: first.funnel(0)}
	}
	sample := sampler{size: size}
	for i, s := range r.bundles {
		if offerAt(i) != nil {
			reason := r.firstReason(s, spread)
			first[reason]++
			sample.add(i, reason)
		}
	}
	e := Explanation{Summary: first.funnel(first.total() - first[offers.None])}
	for _, i := range sample.picks() {
		var found []obstacle
		obstacles(r.bundles[i], spread, r.config.Accept, func(o obstacle) bool {
			found = append(found, o)
			return true
		})
		e.Unused = append(e.Unused, verdictOf(offerAt(i), found))
	}
	return e
}
