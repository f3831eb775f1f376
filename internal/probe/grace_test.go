package probe

import (
	"net/http"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func (g *group) verdictsSent() (n int) {
	g.locked(func() {
		for _, report := range g.reports {
			n += len(report.Verdicts)
		}
	})
	return n
}

func TestTheGracePeriodReportsACauseOnceAndNoVerdict(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		id := g.addApp("/web", checked(10, 1, 300, 1), 1)[0]
		g.answerWith(http.StatusInternalServerError)
		g.start(0, first)
		expect(t, "health", g.after(time.Minute).Instance(id).Probes[0], state.Health{Cause: "500 from /health"})
		expect(t, "verdicts sent", g.verdictsSent(), 1)
		g.answerWith(http.StatusServiceUnavailable)
		expect(t, "health", g.after(10 * time.Second).Instance(id).Probes[0], state.Health{Cause: "503 from /health"})
		g.answerWith(http.StatusOK)
		health := g.after(10 * time.Second).Instance(id).Probes[0]
		expect(t, "alive", health.Alive(), true)
		expect(t, "the cause in the verdict", health.Cause, "")
	})
}

func TestACauseThatKeepsChangingIsReportedLessAndLessOften(t *testing.T) {
	inBubble(t, func(t *testing.T, g *group) {
		g.addApp("/web", checked(1, 1, 600, 1), 1)
		n := 0
		g.answer = func(string, int) int { n++; return 500 + n%97 }
		g.start(0, first)
		g.after(5 * time.Minute)
		if sent := g.verdictsSent(); sent < 2 || sent > 11 {
			t.Errorf("%d causes were sent in five minutes", sent)
		}
	})
}
