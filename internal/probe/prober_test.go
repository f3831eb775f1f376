package probe

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func checked(interval, timeout, grace, limit int) string {
	return fmt.Sprintf(`"healthChecks":[{"path":"/health","intervalSeconds":%d,"timeoutSeconds":%d,"gracePeriodSeconds":%d,"maxConsecutiveFailures":%d}]`,
		interval, timeout, grace, limit)
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func value(metric prometheus.Metric) float64 {
	var m dto.Metric
	_ = metric.Write(&m) // counters and gauges cannot fail
	return m.GetCounter().GetValue() + m.GetGauge().GetValue()
}

func unclaimed(view *state.View) int { return len(slices.Collect(view.Tokens())) }

func TestSteadyResultsCostNoWrite(t *testing.T) {
	for status, want := range map[int]state.Verdict{http.StatusOK: state.Healthy, http.StatusBadGateway: state.Unhealthy} {
		inBubble(t, func(t *testing.T, g *group) {
			id := g.addApp("/web", checked(2, 1, 0, 0), 1)[0]
			g.answerWith(status)
			g.start(0, first)
			expect(t, "verdict", g.after(100*time.Millisecond).Instance(id).Verdict(), want)
			g.after(2 * time.Second)
			var writes int
			g.locked(func() { writes, g.reports = g.writes, nil })
			g.seen()

			g.after(time.Minute)
			expect(t, "probes in a minute", len(g.seen()), 30)
			g.locked(func() {
				expect(t, "writes", g.writes, writes)
				expect(t, "reports", len(g.reports), 120)
				for n, report := range g.reports {
					expect(t, "results and claims", len(report.Verdicts)+len(report.Claims), 0)
					expect(t, "round", report.Round, g.reports[0].Round+uint64(n))
				}
			})
		})
	}
}

func TestCondemnedAtExactlyTheLimit(t *testing.T) {
	for _, limit := range []int{1, 3} {
		inBubble(t, func(t *testing.T, g *group) {
			id := g.addApp("/web", checked(10, 1, 0, limit), 1)[0]
			g.answerWith(http.StatusServiceUnavailable)
			g.start(0, first)
			for g.after(time.Second).Instance(id).Condemned == 0 {
			}
			expect(t, "probes", len(g.seen()), limit)
			expect(t, "cause", g.after(0).Instance(id).Probes[0].Cause, "503 Service Unavailable")

			g.answerWith(http.StatusOK)
			expect(t, "condemned after recovery", g.after(10*time.Second).Instance(id).Condemned, 0)
		})
	}
}

func TestFailuresMustBeConsecutive(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		id := g.addApp("/web", checked(2, 1, 0, 3), 1)[0]
		n := 0
		g.answer = func(string, int) int { n++; return []int{refuse, hang, http.StatusFound}[n%3] }
		g.start(0, first)
		for range 100 {
			expect(t, "condemned", g.after(time.Second).Instance(id).Condemned, 0)
		}
	})
}

func TestGrace(t *testing.T) {
	t.Run("hides failures until it is over", func(t *testing.T) {
		inBubble(t, func(t *testing.T, g *group) {
			id := g.addApp("/web", checked(10, 1, 60, 1), 1)[0]
			g.answerWith(refuse)
			g.start(0, first)
			expect(t, "verdict", g.after(59*time.Second).Instance(id).Verdict(), state.Undecided)
			expect(t, "verdict", g.after(7*time.Second).Instance(id).Verdict(), state.Unhealthy)
		})
	})
	t.Run("ends with the first pass, which does not wait for the interval", func(t *testing.T) {
		inBubble(t, func(t *testing.T, g *group) {
			id := g.addApp("/web", checked(60, 1, 300, 1), 1)[0]
			g.answerWith(refuse)
			g.start(0, first)
			g.after(2 * time.Second)
			g.answerWith(http.StatusOK)
			expect(t, "verdict", g.after(time.Second).Instance(id).Verdict(), state.Healthy)
			g.answerWith(refuse)
			expect(t, "verdict", g.after(61*time.Second).Instance(id).Verdict(), state.Unhealthy)
		})
	})
}

func TestIgnoredAnswerIsNoVerdictButCountsAsARound(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		id := g.addApp("/web", `"healthChecks":[{"gracePeriodSeconds":0,"ignoreHttp1xx":true}]`, 1)[0]
		g.answerWith(http.StatusProcessing)
		g.start(0, first)
		expect(t, "tokens", unclaimed(g.after(time.Second)), 0)
		expect(t, "verdict", g.after(5*time.Minute).Instance(id).Verdict(), state.Undecided)
	})
}

func TestStoredFailures(t *testing.T) {
	for _, c := range []struct {
		name                 string
		limit, stored, grace int
		unreachable          bool
		wantProbes           int
		notBefore            time.Duration
	}{
		{name: "a new owner continues from them", limit: 4, stored: 1, wantProbes: 3},
		{name: "those from before a partition do not count", limit: 4, stored: 1, unreachable: true, wantProbes: 4},
		{name: "a limit of one is reached again after a partition", limit: 1, stored: 1, unreachable: true, wantProbes: 1},
		{name: "grace starts afresh after a partition", limit: 1, stored: 1, grace: 30, unreachable: true, notBefore: 30 * time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, g *group) {
				id := g.addApp("/web", checked(10, 1, c.grace, c.limit), 1)[0]
				g.after(time.Hour)
				began := time.Now()
				g.edit(id, func(i *state.Instance) {
					i.Probes = []state.Health{{Failures: c.stored, FirstSuccess: i.Since, LastSuccess: i.Since, LastFailure: i.Since + 1}}
					if c.unreachable {
						i.Since = state.TimeOf(began)
					}
				})
				g.answerWith(refuse)
				g.start(0, first)
				for g.after(time.Second).Instance(id).Condemned == 0 {
					expect(t, "never condemned", time.Since(began) > time.Minute, false)
				}
				if c.wantProbes > 0 {
					expect(t, "probes", len(g.seen()), c.wantProbes)
				}
				expect(t, "too early", time.Since(began) < c.notBefore, false)
			})
		})
	}
}

func TestCountRestartsAfterAPartitionThatNoViewShowed(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		id := g.addApp("/web", checked(10, 1, 0, 3), 1)[0]
		g.answerWith(refuse)
		g.start(0, first)
		g.after(15 * time.Second)
		expect(t, "probes", len(g.seen()), 2)
		g.edit(id, func(i *state.Instance) { i.Since = state.TimeOf(time.Now()) })
		for g.after(time.Second).Instance(id).Condemned == 0 {
		}
		expect(t, "probes", len(g.seen()), 3)
	})
}

func TestOnlyServingInstancesAreProbed(t *testing.T) {
	for name, change := range map[string]func(*state.Instance){
		"staging":     func(i *state.Instance) { i.Tasks[0].State = mesos.TASK_STAGING },
		"unreachable": func(i *state.Instance) { i.Tasks[0].State = mesos.TASK_UNREACHABLE },
		"draining":    func(i *state.Instance) { i.Kill = new(state.Kill) },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, g *group) {
				ids := g.addApp("/web", checked(2, 1, 0, 3), 2)
				g.start(0, first)
				g.after(5 * time.Second)
				g.edit(ids[0], change)
				g.after(time.Millisecond)
				g.seen()
				g.after(10 * time.Second)
				probes := g.seen()
				expect(t, "probes", len(probes), 5)
				expect(t, "on the first task", slices.ContainsFunc(probes, func(s sighting) bool { return s.port == 1 }), false)
				expect(t, "checks", value(g.probers[first].checks), 1)
			})
		})
	}
}

func TestEachInstanceIsProbedByItsOwnVersion(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		g.addApp("/web", checked(2, 1, 0, 3), 1)
		g.newTerm(func(st *state.State) {
			next := parse(t, "/web", `"instances":2,"healthChecks":[{"path":"new"}]`).At(2, 2, 2)
			i := running(next, 2)
			i.Index = 1
			put(st, (*state.Definition)(next), &state.Service{ID: "/web", Spec: 2, Target: 2}, i)
		})
		g.start(0, first)
		g.after(time.Second)
		paths := map[int]string{}
		for _, s := range g.seen() {
			paths[s.port] = s.path
		}
		expect(t, "paths", fmt.Sprint(paths), "map[1:/health 2:/new]")
	})
}

func TestLostReportsLoseNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		id := g.addApp("/web", checked(600, 1, 0, 3), 1)[0]
		g.lose = func(scheduler.Report) bool { return true }
		g.start(0, first)
		expect(t, "tokens", unclaimed(g.after(5*time.Second)), state.NumShards)
		g.locked(func() { g.lose = nil })
		view := g.after(2 * time.Second)
		expect(t, "tokens", unclaimed(view), 0)
		expect(t, "verdict", view.Instance(id).Verdict(), state.Healthy)
	})
}

func TestReadiness(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		id := g.addApp("/web", checked(600, 1, 300, 3)+`,"portDefinitions":[{"port":0,"name":"api"}],"readinessChecks":[
			{"portName":"api","path":"/ready","intervalSeconds":10,"timeoutSeconds":1,"httpStatusCodesForReady":[204],"preserveLastResponse":true}]`, 1)[0]
		asked := func() int {
			return len(slices.DeleteFunc(g.seen(), func(s sighting) bool { return s.path != "/ready" }))
		}
		deploy := func(deployment string) {
			g.newTerm(func(st *state.State) {
				put(st, &state.Deployment{ID: "d", Paused: true, Runs: []state.RunChange{{ID: "/web", Before: 1, After: 1, Stable: 1}}, Steps: [][]state.Action{{}}}, &state.Service{ID: "/web", Spec: 1, Target: 1, Deployment: deployment})
			})
		}
		g.edit(id, func(i *state.Instance) { i.Readiness = new(state.Readiness) })
		deploy("d")
		g.answerWith(http.StatusNotFound)
		g.start(0, first)
		g.after(30 * time.Second)
		expect(t, "probes of a task that is not healthy", asked(), 0)

		g.answerWith(http.StatusOK)
		expect(t, "record", *g.after(30 * time.Second).Instance(id).Readiness, state.Readiness{Status: 200, ContentType: "text/plain", Body: "body 200"})
		expect(t, "probes", asked(), 3)

		deploy("")
		g.after(30 * time.Second)
		expect(t, "probes outside a deployment", asked(), 0)

		g.answerWith(http.StatusNoContent)
		deploy("d")
		expect(t, "ready", g.after(30*time.Second).Instance(id).Readiness.Ready, true)
		expect(t, "probes", asked(), 1)
	})
}

func TestConcurrencyIsBoundedAndMissedRoundsAreCounted(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		var underWay, most atomic.Int32
		g.dialing = func(context.Context, string) error {
			n := underWay.Add(1)
			defer underWay.Add(-1)
			g.locked(func() { most.Store(max(most.Load(), n)) })
			time.Sleep(500 * time.Millisecond)
			return nil
		}
		g.addApp("/web", checked(2, 1, 0, 3), 32)
		g.start(4, first)
		view := g.after(time.Minute)
		p := g.probers[first]
		expect(t, "most at once", most.Load(), 4)
		expect(t, "healthy", view.Counts("/web").Healthy, 32)
		// Each task is due 30 times, and half of those probes fit.
		if run, missed := value(p.byOutcome[passed]), value(p.missed); run < 470 || missed < 400 || missed > 520 {
			t.Errorf("%v probes and %v missed rounds, want about 480 of each", run, missed)
		}
	})
}

func TestACrowdIsSpreadOutAndReportedInParts(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		const n = 3000
		g.addApp("/web", `"healthChecks":[{"protocol":"TCP","intervalSeconds":30}]`, n)
		g.start(0, first)
		expect(t, "healthy", g.after(firstWithin).Counts("/web").Healthy, n)
		g.after(time.Minute)
		began, perTenth := time.Now().Add(-time.Minute), map[time.Time]int{}
		for _, s := range g.seen() {
			tenth := s.at.Truncate(100 * time.Millisecond)
			perTenth[tenth]++
			expect(t, "a burst at the start", perTenth[tenth] > 260, false)
			expect(t, "a burst later", s.at.After(began) && perTenth[tenth] > 40, false)
		}
		expect(t, "missed rounds", value(g.probers[first].missed), 0)
		g.locked(func() {
			for _, report := range g.reports {
				expect(t, "an oversized report", len(report.Verdicts) > maxResults, false)
			}
		})
	})
}

func TestDeletedAppLeavesNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		g.addApp("/web", checked(2, 1, 0, 3), 3)
		g.start(0, first)
		g.after(time.Second)
		g.newTerm(func(st *state.State) { put(st, &state.Service{ID: "/web"}) })
		g.after(time.Second)
		expect(t, "checks of a deleted app whose tasks still run", value(g.probers[first].checks), 0)

		g.addApp("/web", checked(2, 1, 0, 3), 3)
		g.after(time.Second)
		expect(t, "checks", value(g.probers[first].checks), 3)
		g.newTerm(func(st *state.State) {
			for _, i := range slices.Collect(st.AllInstances()) {
				st.Apply(state.Change{Record: i, Remove: true})
			}
			st.Apply(state.Change{Record: st.Service("/web"), Remove: true})
		})
		g.after(time.Second)
		g.seen()
		g.after(time.Minute)
		expect(t, "probes", len(g.seen()), 0)
		expect(t, "checks", value(g.probers[first].checks), 0)
	})
}
