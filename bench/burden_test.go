package bench

import (
	"testing"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/prometheus/procfs"
)

// burden is what a scheduler has cost the master. Bytes are those that its process has read, with HTTP's own.
type burden struct{ calls, bytes, launches, offersMade, offersUsed float64 }

func (r *rig) burden(b *testing.B) burden { return r.master.burden(b) }

func (m *master) burden(b *testing.B) burden {
	stats := m.now(b).Stats
	process, err := procfs.NewProc(m.pid)
	must(b, err)
	io, err := process.IO()
	must(b, err)
	total := burden{
		bytes: float64(io.RChar), launches: float64(stats.Launched),
		offersMade: float64(stats.OffersMade), offersUsed: float64(stats.Calls[scheduler.Call_ACCEPT]),
	}
	for _, calls := range stats.Calls {
		total.calls += float64(calls)
	}
	return total
}

func (d burden) since(e burden) burden {
	return burden{d.calls - e.calls, d.bytes - e.bytes, d.launches - e.launches, d.offersMade - e.offersMade, d.offersUsed - e.offersUsed}
}

func (d burden) reportPerLaunch(b *testing.B) {
	report(b, d.calls/d.launches, "calls/launch")
	report(b, d.bytes/d.launches, "call-B/launch")
	report(b, d.offersMade/d.offersUsed, "offers/used")
}

// reportBurdenOver counts the calls and offers in a period that begins with the given actions.
func (r *rig) reportBurdenOver(b *testing.B, period time.Duration, actions ...func()) {
	before := r.burden(b)
	for _, act := range actions {
		act()
	}
	time.Sleep(period)
	d := r.burden(b).since(before)
	report(b, period.Seconds(), "s")
	report(b, d.calls, "calls")
	report(b, d.offersMade, "offers")
}
