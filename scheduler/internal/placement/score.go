package placement

import "slices"

// Operators' scores matter only by their order, so each becomes a tier: 0 for the highest.
// Where all offers of a round have one score there is one tier, and no rank changes.

// assignTiers numbers the round's distinct scores.
func (r *Round) assignTiers() {
	r.tiers = 1
	if !slices.ContainsFunc(r.bundles, func(b *bundle) bool { return b.marks.Score != r.bundles[0].marks.Score }) {
		return
	}
	scores := make([]int, len(r.bundles))
	for i, b := range r.bundles {
		scores[i] = b.marks.Score
	}
	slices.Sort(scores)
	scores = slices.Compact(scores)
	r.tiers = len(scores)
	for _, b := range r.bundles {
		lower, _ := slices.BinarySearch(scores, b.marks.Score)
		b.tier = r.tiers - 1 - lower
	}
}

// settleTiers counts tiers from the best at hand, since a ring finds rank 0 without going round.
func (p *pool) settleTiers() {
	groups := p.groups.items
	if len(groups) == 0 {
		return
	}
	for _, g := range groups {
		g.tier = slices.MinFunc(g.bundles.items, func(a, b *bundle) int { return a.tier - b.tier }).tier
	}
	p.tier = slices.MinFunc(groups, func(a, b *group) int { return a.tier - b.tier }).tier
}

// turnRank deals instances round the members of a tier, and uses all their room before the next tier's.
func turnRank(tier int, used bool) int {
	if used {
		return 2*tier + 1
	}
	return 2 * tier
}
