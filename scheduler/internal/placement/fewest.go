package placement

import "slices"

// searchSteps bounds the search for the fewest on one agent.
const searchSteps = 2000

// Fewest returns the positions of the fewest sizes that add up to the lack, or false if all of them
// do not. Among as few, it takes the earliest. Where the search is too long, none that it returns is needless.
func Fewest(lack Size, sizes []Size) ([]int, bool) {
	chosen, ok := inTurn(lack, sizes)
	if len(chosen) < 2 {
		return chosen, ok
	}
	s := subsets{sizes: sizes, largest: make([]Size, len(sizes)+1), steps: searchSteps}
	for i := range sizes {
		s.largest[i+1] = s.largest[i]
		s.largest[i+1].Raise(&sizes[i])
	}
	for n := AtLeast(&lack, &s.largest[len(sizes)]); n < len(chosen) && s.steps > 0; n++ {
		if found, ok := s.cover(lack, n, len(sizes)); ok {
			return found, true
		}
	}
	return chosen, true
}

// inTurn takes sizes from the front until they suffice, and then gives back those that it can, the latest first.
func inTurn(lack Size, sizes []Size) (chosen []int, ok bool) {
	n := 0
	for ; !lack.None(); n++ {
		if n == len(sizes) {
			return nil, false
		}
		lack.Add(&sizes[n], -1)
	}
	for n--; n >= 0; n-- {
		without := lack
		if without.Add(&sizes[n], 1); without.None() {
			lack = without
		} else {
			chosen = append(chosen, n)
		}
	}
	slices.Reverse(chosen)
	return chosen, true
}

// AtLeast returns how many it takes to cover a lack if all are as large as the largest. It is huge if no number does.
func AtLeast(lack, largest *Size) (n int) {
	const never = 1 << 30
	for kind, missing := range lack {
		switch each := largest[kind]; {
		case missing <= 0:
		case each == 0:
			return never
		default:
			n = max(n, int(min((missing+each-1)/each, never)))
		}
	}
	return n
}

type subsets struct {
	sizes []Size
	// largest[i] covers each of the first i sizes.
	largest []Size
	steps   int
}

// cover finds at most n among the sizes before end, with the last of them as early as can be.
func (s *subsets) cover(lack Size, n, end int) ([]int, bool) {
	if lack.None() {
		return nil, true
	}
	for last := n - 1; last >= 0 && last < end && s.steps > 0; last++ {
		rest := lack
		rest.Add(&s.sizes[last], -1)
		if s.steps--; AtLeast(&rest, &s.largest[last]) >= n {
			continue
		}
		if found, ok := s.cover(rest, n-1, last); ok {
			return append(found, last), true
		}
	}
	return nil, false
}
