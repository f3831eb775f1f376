package node

import (
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

func TestSnapshotIsDue(t *testing.T) {
	for _, c := range []struct {
		name string
		growth
		want bool
	}{
		{"a small journal", growth{bytes: 99, entries: 5}, false},
		{"the least size", growth{bytes: 100}, true},
		{"smaller than the snapshot", growth{base: 1000, bytes: 999}, false},
		{"as large as the snapshot", growth{base: 1000, bytes: 1000}, true},
		{"many small entries", growth{base: 1 << 30, entries: maxEntries}, true},
	} {
		if got := c.due(100); got != c.want {
			t.Errorf("%s: due is %v", c.name, got)
		}
	}
}

func TestSeriesKeepsRecentDifferences(t *testing.T) {
	var s series
	const n = 3 * keptSamples
	for i := 1; i <= n; i++ {
		s.add(wire.Sample{Offers: i * i, Declined: i, Launches: 2 * i, Kills: 3 * i})
	}
	samples := s.recent()
	if last := samples[len(samples)-1]; len(samples) != keptSamples || last != (wire.Sample{Offers: 2*n - 1, Declined: 1, Launches: 2, Kills: 3}) {
		t.Errorf("%d samples, ending with %+v", len(samples), last)
	}
}
