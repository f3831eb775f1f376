package probe

import (
	"context"
	"net/http"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func TestStartTokenWaitsForTheFirstRound(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		ids := g.addApp("/web", checked(60, 20, 0, 3), 2)
		g.answer = func(_ string, port int) int { return []int{http.StatusOK, hang}[port-1] }
		g.start(0, first)
		view := g.after(19 * time.Second)
		expect(t, "tokens", unclaimed(view), 1)
		expect(t, "claimed", view.Shard(state.ShardOf("/web")).Claimed, false)

		view = g.after(1100 * time.Millisecond)
		expect(t, "tokens", unclaimed(view), 0)
		expect(t, "verdict", view.Instance(ids[0]).Verdict(), state.Healthy)
		expect(t, "cause", view.Instance(ids[1]).Probes[0].Cause, "no answer from 127.0.0.1:2 within 20s")
		expect(t, "revocations", len(slices.Collect(view.Revocations())), 0)
	})
}

func TestStopTokenWaitsForProbesToEnd(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		g.start(0, first, second)
		app := g.appOf(second)
		g.setMembers(first)
		release := make(chan struct{})
		g.locked(func() {
			g.dialing = func(_ context.Context, member string) error {
				if member == first {
					<-release
				}
				return nil
			}
		})
		id := g.addApp(app, checked(60, 20, 0, 3), 1)[0]
		g.after(time.Second)
		g.setMembers(first, second)

		view := g.after(5 * time.Second)
		tokens := slices.Collect(view.Tokens())
		close(release)
		expect(t, "tokens", len(tokens), 1)
		expect(t, "a stop token of the old owner", tokens[0].Stop && tokens[0].Member == first, true)
		expect(t, "the new owner's verdict", view.Instance(id).Verdict(), state.Healthy)
		expect(t, "tokens", unclaimed(g.after(100*time.Millisecond)), 0)
		expect(t, "checks", value(g.probers[first].checks), 0)
	})
}

func TestTroubleOnAMemberMovesItsShardsAndBlamesNoTask(t *testing.T) {
	for name, trouble := range map[string]func(context.Context) error{
		"probes never return": func(context.Context) error { time.Sleep(time.Hour); return nil },
		"no file descriptors": func(context.Context) error { return os.NewSyscallError("socket", syscall.EMFILE) },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, g *group) {
				g.start(0, first, second)
				app := g.appOf(second)
				id := g.addApp(app, checked(2, 1, 0, 1), 1)[0]
				g.after(5 * time.Second)
				g.locked(func() {
					g.dialing = func(ctx context.Context, member string) error {
						if member == second {
							return trouble(ctx)
						}
						return nil
					}
				})
				healthy := g.after(0).Instance(id)
				g.after(7 * time.Second)
				g.newTerm(func(*state.State) {})
				expect(t, "claimed by a wedged member", g.after(2*time.Second).Shard(state.ShardOf(app)).Claimed, false)
				view := g.after(20 * time.Second)
				expect(t, "record", view.Instance(id), healthy)
				expect(t, "owner", view.Shard(state.ShardOf(app)).Member, first)
				expect(t, "revoked", slices.Collect(view.Revocations())[0].Token.Member, second)
			})
		})
	}
}

func TestSecondOpinion(t *testing.T) {
	t.Run("confirms a task that is really unhealthy", func(t *testing.T) {
		inBubble(t, func(t *testing.T, g *group) {
			g.start(0, first, second, third)
			g.answerWith(http.StatusInternalServerError)
			id := g.addApp(g.appOf(second), checked(10, 1, 0, 2), 1)[0]
			expect(t, "condemned", g.after(5*time.Second).Instance(id).Condemned, 0)
			g.seen()
			expect(t, "condemned", g.after(6*time.Second).Instance(id).Condemned != 0, true)
			probes := g.seen()
			expect(t, "the owner's probe and another member's", len(probes) == 2 && probes[0].member == second && probes[1].member != second, true)
		})
	})
	t.Run("overrules a blind member, which loses its shards", func(t *testing.T) {
		inBubble(t, func(t *testing.T, g *group) {
			g.answer = func(member string, _ int) int {
				return map[bool]int{true: refuse, false: http.StatusOK}[member == second]
			}
			g.start(0, first, second, third)
			app := g.appOf(second)
			id := g.addApp(app, checked(2, 1, 0, 1), 1)[0]
			for range 3000 {
				expect(t, "condemned", g.after(5*time.Millisecond).Instance(id).Condemned, 0)
			}
			view := g.after(0)
			expect(t, "verdict", view.Instance(id).Verdict(), state.Healthy)
			expect(t, "still the owner", view.Shard(state.ShardOf(app)).Member == second, false)
		})
	})
	t.Run("blames no member for tasks that fail now and then", func(t *testing.T) {
		inBubble(t, func(t *testing.T, g *group) {
			probes := map[int]int{}
			g.answer = func(_ string, port int) int {
				probes[port]++
				return map[bool]int{true: refuse, false: http.StatusOK}[probes[port]%5 == 0]
			}
			g.start(0, first, second)
			g.addApp(g.appOf(second), checked(2, 1, 0, 3), 5)
			expect(t, "revocations", len(slices.Collect(g.after(time.Minute).Revocations())), 0)
		})
	})
	t.Run("restarts the owner's count", func(t *testing.T) {
		inBubble(t, func(t *testing.T, g *group) {
			g.answer = func(member string, _ int) int {
				return map[bool]int{true: refuse, false: http.StatusOK}[member == second]
			}
			g.start(0, first, second)
			id := g.addApp(g.appOf(second), checked(10, 1, 0, 2), 1)[0]
			g.after(5 * time.Second)
			expect(t, "the owner's probe and one opinion", len(g.seen()), 2)
			g.answerWith(refuse)
			expect(t, "failures", g.after(10 * time.Second).Instance(id).Probes[0].Failures, 1)
			expect(t, "failures", g.after(10 * time.Second).Instance(id).Probes[0].Failures, 2)
		})
	})
	t.Run("is about the check that would kill", func(t *testing.T) {
		inBubble(t, func(t *testing.T, g *group) {
			g.answer = func(member string, port int) int {
				return map[bool]int{true: refuse, false: http.StatusOK}[member == second || port == 7]
			}
			g.start(0, first, second)
			id := g.addApp(g.appOf(second), `"healthChecks":[{"port":7,"maxConsecutiveFailures":0,"gracePeriodSeconds":0},
				{"port":8,"maxConsecutiveFailures":2,"gracePeriodSeconds":0}]`, 1)[0]
			for range 300 {
				expect(t, "condemned", g.after(time.Second).Instance(id).Condemned, 0)
			}
		})
	})
}
