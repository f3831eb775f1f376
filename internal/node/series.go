package node

import (
	"context"
	"slices"
	"sync"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// The series covers the last ten minutes.
const (
	sampleInterval = 5 * time.Second
	keptSamples    = 120
)

// series is the recent activity that the web UI charts.
type series struct {
	mu      sync.Mutex
	totals  wire.Sample // at the last sample
	samples []wire.Sample
}

func (n *Node) sample(ctx context.Context) {
	ticks := time.NewTicker(sampleInterval)
	defer ticks.Stop()
	for {
		select {
		case <-ticks.C:
			n.series.add(n.totals())
		case <-ctx.Done():
			return
		}
	}
}

func (n *Node) totals() wire.Sample {
	totals := wire.Sample{
		At:       state.TimeOf(time.Now()),
		Offers:   int(n.metrics.offers.Load()),
		Launches: int(n.metrics.launches.Load()),
		Kills:    int(n.config.Mesos.Stats().Calls[mesos.Call_KILL]),
	}
	for _, count := range n.metrics.declined.all() {
		totals.Declined += int(count)
	}
	return totals
}

func (s *series) add(totals wire.Sample) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.samples = append(s.samples[max(0, len(s.samples)+1-keptSamples):], wire.Sample{
		At:       totals.At,
		Offers:   totals.Offers - s.totals.Offers,
		Declined: totals.Declined - s.totals.Declined,
		Launches: totals.Launches - s.totals.Launches,
		Kills:    totals.Kills - s.totals.Kills,
	})
	s.totals = totals
}

func (s *series) recent() []wire.Sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.samples)
}
