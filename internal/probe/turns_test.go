package probe

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// quietPort is that of the one task that answers.
const quietPort = 1 << 20

// addQuietApp stores /quiet, whose one task is checked every 2 s.
func addQuietApp(t testing.TB, st *state.State) {
	task := st.Instance(addApp(st, parse(t, "/quiet", checked(2, 1, 0, 3)), 1)[0]).Clone()
	task.Ports = []int{quietPort}
	put(st, task)
}

func TestHangingAppsDelayNoOther(t *testing.T) {
	for _, size := range []struct{ apps, tasks, room int }{{1, 10_000, DefaultConcurrency}, {20, 30, 64}} {
		inBubble(t, func(t *testing.T, g *group) {
			g.answer = func(_ string, port int) int {
				if port == quietPort {
					return http.StatusOK
				}
				return hang
			}
			g.newTerm(func(st *state.State) {
				for n := range size.apps {
					addApp(st, parse(t, fmt.Sprint("/hanging-", n), checked(21, 20, 0, 0)), size.tasks)
				}
				addQuietApp(t, st)
			})
			g.start(size.room, first)
			last, longest := time.Now(), time.Duration(0)
			view := g.after(time.Duration(size.apps*size.tasks/size.room+3) * 21 * time.Second)
			for _, s := range append(g.seen(), sighting{port: quietPort, at: time.Now()}) {
				if s.port == quietPort {
					last, longest = s.at, max(longest, s.at.Sub(last))
				}
			}
			if longest > 2*time.Second+2*grain {
				t.Errorf("%+v: a check with an interval of 2 s waited %v", size, longest)
			}
			expect(t, "healthy", view.Counts("/quiet").Healthy, 1)
			expect(t, "hanging tasks with a verdict", view.Totals("/").Unhealthy, size.apps*size.tasks)
			for range view.Revocations() {
				t.Errorf("%+v: the member lost its shards", size)
			}
		})
	}
}

func TestAnInterruptedProbeIsNoVerdict(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		g.dialing = func(ctx context.Context, _ string) error {
			select {
			case <-time.After(900 * time.Millisecond):
			case <-ctx.Done():
			}
			return ctx.Err()
		}
		g.newTerm(func(st *state.State) {
			addApp(st, parse(t, "/slow", checked(2, 1, 0, 1)), 40)
			addQuietApp(t, st)
		})
		g.start(4, first)
		expect(t, "healthy", g.after(time.Minute).Counts("/slow").Healthy, 40)
		p := g.probers[first]
		expect(t, "some were interrupted", value(p.byOutcome[abandoned]) > 0, true)
		expect(t, "failed", value(p.byOutcome[failed]), 0)
	})
}

// BenchmarkBesideHangingChecks times one interval of a check that is due every 2 s.
func BenchmarkBesideHangingChecks(b *testing.B) {
	for _, hanging := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(hanging), func(b *testing.B) {
			st := state.New()
			for number := range state.NumShards {
				put(st, &state.Shard{Number: number, Member: first, Claimed: true})
			}
			addApp(st, parse(b, "/hanging", checked(21, 20, 0, 0)), hanging)
			addQuietApp(b, st)
			probed := make(chan struct{}, 1)
			var underWay atomic.Int32
			p := New(Config{
				Member: first, Log: slog.New(slog.DiscardHandler),
				Send: func(context.Context, scheduler.Report) error { return nil },
				Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
					if !strings.HasSuffix(address, fmt.Sprint(":", quietPort)) {
						underWay.Add(1)
						<-ctx.Done()
					} else if underWay.Load() >= DefaultConcurrency && len(probed) == 0 {
						probed <- struct{}{}
					}
					return nil, net.ErrClosed
				},
			})
			ctx, stop := context.WithCancel(b.Context())
			done := make(chan struct{})
			go func() {
				defer close(done)
				p.Run(ctx, func(yield func(*state.View) bool) { yield(st.Freeze()) })
			}()
			<-probed
			for b.Loop() {
				<-probed
			}
			stop()
			<-done
		})
	}
}
