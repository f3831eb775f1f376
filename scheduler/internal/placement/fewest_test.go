package placement

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

// The lowest mask among the smallest sets is the one whose last member is earliest, and so on.
func TestFewestAgreesWithTryingEverySet(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		lack, sizes := Size{dice.Int64N(12) - 2, dice.Int64N(12) - 2}, make([]Size, dice.IntN(9))
		for i := range sizes {
			sizes[i] = Size{dice.Int64N(6), dice.Int64N(6)}
		}
		var want []int
		possible := false
		for mask := range uint(1) << len(sizes) {
			rest, members := lack, []int(nil)
			for i := range sizes {
				if mask>>i&1 == 1 {
					rest.Add(&sizes[i], -1)
					members = append(members, i)
				}
			}
			if rest.None() && (!possible || bits.OnesCount(mask) < len(want)) {
				want, possible = members, true
			}
		}
		if got, ok := Fewest(lack, sizes); ok != possible || !slices.Equal(got, want) {
			t.Fatalf("for %v among %v: got %v, %t; want %v", lack, sizes, got, ok, want)
		}
	}
}
