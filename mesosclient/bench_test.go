package mesosclient

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/mesos/mesos-go/api/v1/lib/httpcli"
	"github.com/mesos/mesos-go/api/v1/lib/httpcli/httpsched"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
)

// BenchmarkSink sends the same ACKNOWLEDGE, in order, through the sink and
// through mesos-go's httpsched, taking turns on the same master.
func BenchmarkSink(b *testing.B) {
	for _, roundTrip := range []time.Duration{0, 2 * time.Millisecond} {
		b.Run("mesostest/round-trip="+roundTrip.String(), func(b *testing.B) {
			compareClients(b, mesostest.New(b, mesostest.Config{RoundTrip: roundTrip}).URL())
		})
	}
	b.Run("mesos", func(b *testing.B) {
		compareClients(b, "http://"+mesosrig.Start(b, mesosrig.Options{}).Leader(b).Addr)
	})
}

func compareClients(b *testing.B, master string) {
	ctx, update := b.Context(), uuid.New()
	acknowledge := func(framework string) *scheduler.Call {
		return calls.Acknowledge("agent", "task", update[:]).With(calls.Framework(framework))
	}

	client := newClient(b, Config{Master: master})
	sub, err := client.Subscribe(ctx, subscribeAs(""))
	must(b, err)
	defer sub.Close()
	ours := Call{Message: acknowledge(sub.FrameworkID())}

	caller := httpsched.NewCaller(httpcli.New(httpcli.Endpoint(master + schedulerPath)))
	stream, err := caller.Call(ctx, subscribeAs("").Message)
	must(b, err)
	defer stream.Close()
	var subscribed scheduler.Event
	must(b, stream.Decode(&subscribed))
	theirs := acknowledge(subscribed.GetSubscribed().GetFrameworkID().GetValue())

	var sink, reference pace
	for b.Loop() {
		sink.turn(b, func() error { return sub.Send(ctx, ours) }, func() error { return sub.Flush(ctx) })
		reference.turn(b, func() error { return calls.CallNoData(ctx, caller, theirs) }, func() error { return nil })
	}
	stats := client.Stats()
	if stats.CallsRejected > 0 {
		b.Fatalf("%d calls were rejected", stats.CallsRejected)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(sink.perSecond(), "calls/s")
	b.ReportMetric(float64(sink.calls)/float64(stats.Writes), "calls/write")
	b.ReportMetric(reference.perSecond(), "httpsched-calls/s")
	b.ReportMetric(sink.perSecond()/reference.perSecond(), "times-httpsched")
}

// A pace adds up one client's turns.
type pace struct {
	calls int
	took  time.Duration
}

// turn sends calls for a quarter of a second, and waits for their replies.
func (p *pace) turn(b *testing.B, send, flush func() error) {
	start := time.Now()
	for ; time.Since(start) < 250*time.Millisecond; p.calls++ {
		if err := send(); err != nil {
			b.Fatal(err)
		}
	}
	must(b, flush())
	p.took += time.Since(start)
}

func (p *pace) perSecond() float64 { return float64(p.calls) / p.took.Seconds() }
