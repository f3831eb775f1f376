package probe

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func TestPulseAddsUpItsGaps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pulse
		for _, pause := range []time.Duration{0, beatEvery, longestGap} {
			time.Sleep(pause)
			p.record(time.Now())
		}
		expect(t, "lost in steady beats", p.lost(), 0)
		time.Sleep(3 * time.Second)
		expect(t, "lost, before the pulse wakes", p.lost(), 3*time.Second)
		p.record(time.Now())
		time.Sleep(beatEvery)
		expect(t, "lost, after it wakes", p.lost(), 3*time.Second)
	})
}

// lose makes a member's pulse show a gap that has just ended.
func (p *pulse) lose(gap time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gaps += gap
}

func TestAFrozenMemberGivesNoVerdict(t *testing.T) {
	for name, onWaking := range map[string]error{"the answer is waiting": nil, "the task has hung up": io.EOF} {
		inBubble(t, func(t *testing.T, g *group) {
			g.addApp("/web", checked(3, 2, 0, 1), 40)
			frozenUntil := time.Now().Add(3 * time.Second)
			g.dialing = func(ctx context.Context, _ string) error {
				if !time.Now().Before(frozenUntil) {
					return nil
				}
				time.Sleep(time.Until(frozenUntil))
				if ctx.Err() != nil {
					return ctx.Err()
				}
				return onWaking
			}
			g.start(0, first)
			g.after(time.Second)
			g.probers[first].client.pulse.lose(3 * time.Second)
			expect(t, name+": healthy", g.after(3*time.Second).Counts("/web").Healthy, 40)
			expect(t, name+": failed probes", value(g.probers[first].byOutcome[failed]), 0)
		})
	}
}

func TestAMemberThatKeepsStallingStillFindsATaskThatHangs(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		id := g.addApp("/web", checked(21, 20, 0, 0), 1)[0]
		g.start(0, first)
		g.after(0)
		g.answerWith(hang)
		for second := range 80 {
			if g.after(time.Second).Instance(id).Probes[0].Failures > 0 && second < 35 {
				t.Fatalf("a verdict after %d s, of which the member lost half", second)
			}
			g.probers[first].client.pulse.lose(time.Second / 2)
		}
		view := g.after(0)
		expect(t, "failures", view.Instance(id).Probes[0].Failures, 1)
		for range view.Revocations() {
			t.Error("the member lost its shards")
		}
	})
}

func TestAJumpOfTheClockEndsNoGracePeriod(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		g.answerWith(refuse)
		early := g.addApp("/web", checked(2, 1, 60, 0), 1)[0]
		g.start(0, first)
		g.after(10 * time.Second)
		g.jumped.Store(int64(time.Hour))
		var late *state.Instance
		g.newTerm(func(st *state.State) {
			late = running(st.Run("/web"), 2)
			late.Index = 1
			put(st, (*state.Definition)(st.Run("/web").Scaled(2)), late)
		})
		view := g.after(45 * time.Second)
		for _, id := range []string{early, late.ID} {
			expect(t, "failures in the grace period", view.Instance(id).Probes[0].Failures, 0)
		}
		expect(t, "unhealthy after it", g.after(20*time.Second).Counts("/web").Unhealthy, 2)
	})
}

func TestAResolverThatIsDownGivesNoVerdict(t *testing.T) {
	for _, row := range []struct {
		err       net.DNSError
		unhealthy int
	}{{net.DNSError{IsTimeout: true}, 0}, {net.DNSError{IsTemporary: true}, 0}, {net.DNSError{IsNotFound: true}, 1}} {
		inBubble(t, func(t *testing.T, g *group) {
			g.addApp("/web", checked(2, 1, 0, 0), 1)
			g.dialing = func(ctx context.Context, _ string) error {
				if row.err.IsTimeout {
					<-ctx.Done()
				}
				return &net.OpError{Op: "dial", Err: &row.err}
			}
			g.start(0, first)
			expect(t, "unhealthy", g.after(10*time.Second).Counts("/web").Unhealthy, row.unhealthy)
		})
	}
}
