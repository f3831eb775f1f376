package ha

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// The first leader is killed while a run is in progress, and the second just before the next one is due.
func TestAMinutelyJobRunsOnceAMinuteThroughTwoLeaderKills(t *testing.T) {
	t.Parallel()
	mesos := genuine{mesosrig.Start(t, mesosrig.Options{Agents: make([]mesosrig.AgentOptions, 1)})}
	g, dir := start(t, setup{mesos: mesos, sessions: [3]time.Duration{shortSession, shortSession}}), t.TempDir()
	started := func() (tasks []string) {
		text, _ := os.ReadFile(filepath.Join(dir, "started"))
		return strings.Fields(string(text))
	}
	awaitStarts := func(n int) {
		noderig.Eventually(t, fmt.Sprint(n, " runs have started"), func() bool { return len(started()) >= n })
	}
	g.Group[0].Deploy(t, "/minutely", fmt.Sprintf(`{"cmd": "echo $MESOS_TASK_ID >> %s/started; sleep 5", "cpus": 0.01, "mem": 32,
		"labels": {"ekiden.mode": "job", "ekiden.schedule": "* * * * *", "ekiden.overlap": "allow"}}`, dir))
	awaitStarts(1)
	g.Group[0].Kill()
	rest := g.Without(g.Group[0])
	second := rest.Leader(t)
	second.AwaitReconciled(t)
	time.Sleep(time.Until(time.Now().Truncate(time.Minute).Add(58 * time.Second)))
	second.Kill()
	awaitStarts(len(started()) + 1)
	awaitStarts(3)

	var page wire.Page[wire.Run]
	var tasks []string
	noderig.Eventually(t, "every run has ended", func() bool {
		asked := time.Now()
		page, tasks = wire.Page[wire.Run]{}, started()
		return rest.Without(second)[0].Read("/ekiden/v1/runs/minutely", &page) == nil &&
			!slices.ContainsFunc(page.Items, func(run wire.Run) bool { return run.Ended == 0 || run.Ended.Time().After(asked) })
	})
	g.wantTerms(t, 3)
	ran := map[string]int{}
	for _, task := range tasks {
		ran[task]++
	}
	for n, run := range page.Items {
		times := 0
		for _, task := range run.Tasks {
			times += ran[task.ID]
			delete(ran, task.ID)
		}
		if due := page.Items[0].Due.Add(-time.Duration(n) * time.Minute); run.Due != due || run.Outcome != "succeeded" || times != 1 {
			t.Errorf("want one success for %s, and got %d starts in %+v", due, times, run)
		}
	}
	if len(ran) > 0 {
		t.Errorf("these tasks belong to no run: %v", slices.Sorted(maps.Keys(ran)))
	}
}
