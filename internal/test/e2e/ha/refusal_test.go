package ha

import (
	"context"
	"testing"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// afterForeignEntry returns a stopped member whose tasks still run, and whose
// journal ends with an entry that another leader has written.
func afterForeignEntry(t *testing.T, entry []byte) (*group, simulated) {
	mesos, url := simulate(t, 1), zkrig.Shared(t).URL(zkrig.FreshPath())
	m := noderig.Start(t, noderig.Options{Master: mesos.URL(), ZK: url, Args: sessionFlag(longSession)})
	m.Deploy(t, steadyApp, sleeper(steadyTasks))
	m.Stop(t)
	g := &group{Group: noderig.Group{m}, mesos: mesos, tree: connect(t, url)}
	must(t, election.OnZooKeeper(g.tree, "127.0.0.1:1").Lead(patient(t), func(ctx context.Context, term election.Term) error {
		writer, err := store.New(g.tree).Open(ctx, term)
		if err == nil {
			_, err = writer.Append(ctx, entry)
		}
		return err
	}))
	return g, mesos
}

// wantRefusal starts the member twice, since a refusal that a restart gets past protects nothing.
func wantRefusal(t *testing.T, g *group, mesos simulated, code int, mentions ...string) {
	t.Helper()
	head, subscribes := g.storeInfo(t).Head, mesos.Stats().Calls[scheduler.Call_SUBSCRIBE]
	for range 2 {
		g.Group[0].Relaunch(t)
		wantExit(t, g.Group[0], code, mentions...)
	}
	if now := g.storeInfo(t).Head; now != head {
		t.Errorf("the journal went from entry %d to %d", head, now)
	}
	if stats := mesos.Stats(); stats.Calls[scheduler.Call_SUBSCRIBE] != subscribes || stats.Running != steadyTasks {
		t.Errorf("after %d SUBSCRIBE calls, the master counted %+v", subscribes, stats)
	}
	if left := g.candidates(t); len(left) > 0 {
		t.Errorf("the election is held up by %v", left)
	}
}

func TestRefusesTasksWithoutAFrameworkID(t *testing.T) {
	t.Parallel()
	entry, err := state.AppendEntry(nil, state.Change{Record: new(state.Framework), Remove: true})
	must(t, err)
	g, mesos := afterForeignEntry(t, entry)
	wantRefusal(t, g, mesos, exitNoFrameworkID, "framework id", "ekiden restore", "ekiden state forget-framework")

	m := g.Group[0]
	if output, err := noderig.Command(patient(t), t, "state", "forget-framework", "--yes", "--zk", m.Options.ZK).CombinedOutput(); err != nil {
		t.Fatalf("the way out failed: %v\n%s", err, output)
	}
	// The tasks were not gone after all.
	m.Relaunch(t)
	wantExit(t, m, exitNoFrameworkID, "has 4 tasks", "tear it down")
	must(t, mesostest.Get(mesos.Cluster, func(m *model.Master) error { return m.Teardown(m.Frameworks()[0].Info.ID.Value) }))
	m.Restart(t)
	noderig.Eventually(t, "the app runs under a new framework", func() bool {
		stats := mesos.Stats()
		return stats.Launched == 2*steadyTasks && stats.Running == steadyTasks
	})
}

func TestRefusesAStoreFromANewerVersion(t *testing.T) {
	t.Parallel()
	g, mesos := afterForeignEntry(t, []byte{state.Format + 1})
	wantRefusal(t, g, mesos, exitStore, "newer Ekiden", "run that release")
	// The member's own term and the foreign one: it did not fence the newer release out.
	g.wantTerms(t, 2)
}
