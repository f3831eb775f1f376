package node_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/node"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func putGroup(id string) scheduler.Deploy {
	return scheduler.Deploy{PutGroups: []state.Group{{ID: id}}}
}

// submitLater returns a channel for the error of a command, or of its reply.
func (m *member) submitLater(command scheduler.Command) <-chan error {
	result := make(chan error, 1)
	go func() {
		reply, err := m.Submit(context.Background(), command, nil)
		if err == nil {
			err = reply.Err
		}
		result <- err
	}()
	return result
}

// awaitTicks waits until the core has run on for a while.
func (m *member) awaitTicks(t *testing.T) {
	t.Helper()
	before := m.Metric("ekiden_core_inputs_total")
	noderig.Eventually(t, "the core has taken more inputs", func() bool { return m.Metric("ekiden_core_inputs_total") >= before+2 })
}

func TestRestartKeepsFrameworkAndTasks(t *testing.T) {
	tr, cluster := newTree(t), threeAgents(t)
	first := start(t, tr, cluster)
	first.Deploy(t, "/app", sleeper)
	before := first.AwaitRunning(t, "/app", 3)
	first.stop(t)

	after := start(t, tr, cluster).AwaitRunning(t, "/app", 3)
	frameworks, stats := mesostest.Get(cluster, (*model.Master).Frameworks), cluster.Stats()
	if !slices.Equal(noderig.IDs(before), noderig.IDs(after)) || stats.Launched != 3 {
		t.Errorf("tasks went from %v to %v, with %d launches", before, after, stats.Launched)
	}
	if len(frameworks) != 1 || frameworks[0].Info.GetFailoverTimeout() != 315360000 || stats.Calls[mesos.Call_TEARDOWN] != 0 {
		t.Errorf("frameworks %+v, calls %v", frameworks, stats.Calls)
	}
}

func TestNothingLeavesBeforeItIsDurable(t *testing.T) {
	tr, cluster := newTree(t), threeAgents(t)
	m := start(t, tr, cluster)
	m.Deploy(t, "/app", sleeper)
	noderig.Eventually(t, "all updates are acknowledged", func() bool { return cluster.Stats().Unacknowledged == 0 })
	view, err := m.View(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	instances, before := slices.Collect(view.Instances("/app")), cluster.Stats()

	release := tr.hold()
	killed := m.submitLater(scheduler.Kill{Instances: []string{instances[0].ID}})
	tr.awaitWrite(t)
	if err := mesostest.Get(cluster, func(m *model.Master) error { return m.ExitTask(instances[1].Tasks[0].ID, 1) }); err != nil {
		t.Fatal(err)
	}
	m.awaitTicks(t)
	if now, _ := m.View(t.Context()); now != view || len(killed) > 0 || cluster.Stats().Calls != before.Calls {
		t.Errorf("before the write: same view %v, replied %v, calls %v then %v", now == view, len(killed) > 0, before.Calls, cluster.Stats().Calls)
	}

	release()
	if err := <-killed; err != nil {
		t.Fatal(err)
	}
	noderig.Eventually(t, "both are relaunched", func() bool { return cluster.Stats().Launched == 5 })
}

func TestFrameworkIDIsStoredBeforeAnyOtherCall(t *testing.T) {
	tr, cluster := newTree(t), threeAgents(t)
	held := make(chan func(), 1)
	hold := sync.OnceFunc(func() { held <- tr.hold() })
	cluster.Intercept(func(*mesos.Call) mesostest.Fault { hold(); return mesostest.Fault{} })
	m := launch(t, tr, cluster)
	release := <-held
	tr.awaitWrite(t)
	m.awaitTicks(t)
	if got := cluster.Connections().Calls; got != 0 || m.Context().PreCheckDone {
		t.Errorf("%d call connections and context %+v before the id was stored", got, m.Context())
	}
	release()
	m.AwaitReconciled(t)
	if got := m.Context(); !got.Leader || !got.LeaderReady || !got.PreCheckDone || got.Check(got.Term) != nil {
		t.Errorf("context %+v", got)
	}
}

func TestDeposedLeaderDoesNotSubscribe(t *testing.T) {
	tr, cluster := newTree(t), threeAgents(t)
	m := start(t, tr, cluster)
	m.awaitTicks(t)
	tr.write(t, zkconn.Delete(candidateNode))
	cluster.DropStreams()
	m.wantEnd(t, election.ErrLost)
	if got := cluster.Stats().Calls[mesos.Call_SUBSCRIBE]; got != 1 {
		t.Errorf("%d SUBSCRIBE calls", got)
	}
}

func TestLeaderTakesBackAStolenSubscription(t *testing.T) {
	cluster := threeAgents(t)
	m := start(t, newTree(t), cluster)
	m.Deploy(t, "/app", sleeper)
	thief, err := mesosclient.New(mesosclient.Config{Master: cluster.URL()})
	if err != nil {
		t.Fatal(err)
	}
	defer thief.Close()
	info := mesostest.Get(cluster, (*model.Master).Frameworks)[0].Info
	stolen, err := thief.Subscribe(t.Context(), mesosclient.Call{Message: &mesos.Call{
		Type: mesos.Call_SUBSCRIBE, FrameworkID: info.ID, Subscribe: &mesos.Call_Subscribe{FrameworkInfo: &info, SuppressedRoles: info.Roles},
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer stolen.Close()
	for err == nil {
		_, err = stolen.Next(t.Context())
	}
	m.Deploy(t, "/app", `{"instances": 4}`)
	if launched := cluster.Stats().Launched; !errors.Is(err, mesosclient.ErrFailedOver) || launched != 4 {
		t.Errorf("the thief ended with %v; %d launches", err, launched)
	}
}

func TestCommandInALostTermIsNotRetried(t *testing.T) {
	tr := newTree(t)
	m := start(t, tr, threeAgents(t))
	m.awaitTicks(t)
	release := tr.hold()
	result := m.submitLater(putGroup("/a"))
	tr.awaitWrite(t)
	tr.write(t, zkconn.Delete(candidateNode))
	release()
	if err := <-result; err == nil || errors.Is(err, election.ErrNotLeader) {
		t.Errorf("a command that the core saw: %v", err)
	}
	m.wantEnd(t, election.ErrLost)
	if err := <-m.submitLater(putGroup("/b")); !errors.Is(err, election.ErrNotLeader) || m.Context().Leader {
		t.Errorf("a command after the term: %v, with context %+v", err, m.Context())
	}
}

func TestHandoverAnswersEveryCommand(t *testing.T) {
	tr, cluster := newTree(t), threeAgents(t)
	m := start(t, tr, cluster)
	var writers sync.WaitGroup
	var outcomes sync.Map
	var written atomic.Int64
	for w := range 8 {
		writers.Go(func() {
			for i, err := 0, error(nil); err == nil; i++ {
				id := fmt.Sprintf("/w%d-%d", w, i)
				err = <-m.submitLater(putGroup(id))
				if outcomes.Store(id, err); written.Add(1) == 100 {
					_ = m.StepDown() // wantEnd shows whether it worked
				}
			}
		})
	}
	writers.Wait()
	m.wantEnd(t, node.ErrSteppedDown)

	view, err := start(t, tr, cluster).View(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for id, outcome := range outcomes.Range {
		err, _ := outcome.(error)
		if stored := view.Group(id.(string)) != nil; stored != (err == nil) || err != nil && !errors.Is(err, election.ErrNotLeader) {
			t.Errorf("%s: stored %v, but the reply was %v", id, stored, err)
		}
	}
}

func TestHandoverDoesNotWaitForAStuckStore(t *testing.T) {
	tr := newTree(t)
	m := start(t, tr, threeAgents(t), func(c *node.Config) { c.ShutdownTimeout = 50 * time.Millisecond })
	m.awaitTicks(t)
	tr.hold()
	result := m.submitLater(putGroup("/a"))
	tr.awaitWrite(t)
	m.stop(t)
	if err := <-result; err == nil || errors.Is(err, election.ErrNotLeader) {
		t.Errorf("the command in flight: %v", err)
	}
}

func TestWritesWorkWhileMesosIsAway(t *testing.T) {
	cluster := threeAgents(t)
	cluster.Elect(-1)
	m := launch(t, newTree(t), cluster)
	noderig.Eventually(t, "it leads", func() bool { return m.Context().LeaderReady })
	m.Must(t, http.MethodPut, "/v2/apps/app", sleeper)
	if got := m.Context(); got.PreCheckDone || got.ExitRules[0].Met() {
		t.Errorf("context without a master: %+v", got)
	}
	cluster.Elect(0)
	m.AwaitRunning(t, "/app", 3)
}

func TestWritesWorkWhileTheMasterTakesNoCalls(t *testing.T) {
	cluster := mesostest.New(t, mesostest.Config{Agents: 30})
	m := start(t, newTree(t), cluster)
	m.Deploy(t, "/app", `{"cmd": "sleep 1000", "cpus": 0.1, "mem": 32, "instances": 1500}`)
	resume := cluster.StallCalls()
	m.Must(t, http.MethodPut, "/v2/apps/app", `{"instances": 0}`)
	noderig.Eventually(t, "the window is full", func() bool {
		return m.Metric("ekiden_mesos_calls_in_flight") == 1024 && m.Metric("ekiden_queued_calls") > 0
	})
	m.Must(t, http.MethodPut, "/v2/apps/other", sleeper)
	resume()
	m.AwaitRunning(t, "/other", 3)
	m.AwaitRunning(t, "/app", 0)
	if got := cluster.Stats().Calls[mesos.Call_SUBSCRIBE]; got != 1 {
		t.Errorf("the writes had to wait for %d subscriptions", got)
	}
}

// laggard is a tree whose watches never fire until it is woken.
type laggard struct {
	store.Tree
	awake chan zkconn.Event
}

func (l laggard) Watch(ctx context.Context, path string) (bool, <-chan zkconn.Event, error) {
	select {
	case <-l.awake:
		return l.Tree.Watch(ctx, path)
	default:
		return true, l.awake, nil
	}
}

func TestStandbyReadWaitsForItsMirror(t *testing.T) {
	tr, cluster := newTree(t), threeAgents(t)
	leader, slow := start(t, tr, cluster), laggard{tr, make(chan zkconn.Event)}
	standby := launch(t, slow, cluster, standbyOf(leader))
	noderig.Eventually(t, "the standby has loaded", func() bool { return standby.Metric("ekiden_journal_entry") > 0 })
	leader.awaitTicks(t)
	if err := <-leader.submitLater(putGroup("/a")); err != nil {
		t.Fatal(err)
	}
	impatient, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if view, err := standby.View(impatient); err == nil && view.Group("/a") == nil {
		t.Error("a read missed an acknowledged write")
	}
	close(slow.awake)
	if view, err := standby.View(t.Context()); err != nil || view.Group("/a") == nil {
		t.Errorf("after the mirror caught up: %v", err)
	}
	_, _, outlookErr := standby.Outlook(t.Context())
	for _, err := range []error{outlookErr, <-standby.submitLater(putGroup("/b")), standby.StepDown(), standby.Report(t.Context(), scheduler.Report{})} {
		if !errors.Is(err, election.ErrNotLeader) {
			t.Errorf("the leader's work on a standby: %v", err)
		}
	}
}

func TestSnapshotsCompactTheJournal(t *testing.T) {
	tr, cluster := newTree(t), threeAgents(t)
	leader := start(t, tr, cluster, func(c *node.Config) { c.SnapshotBytes = 1 })
	standby := launch(t, tr, cluster, standbyOf(leader))
	leader.Deploy(t, "/app", sleeper)
	apps := 1
	noderig.Eventually(t, "three snapshots are written", func() bool {
		leader.Deploy(t, fmt.Sprint("/idle", apps), `{"cmd": "true", "instances": 0}`)
		apps++
		return leader.Metric(`ekiden_snapshots_total{result="written"}`) >= 3
	})
	tasks := standby.AwaitRunning(t, "/app", 3)
	leader.stop(t)
	if info, err := store.New(tr).Info(t.Context()); err != nil || info.Snapshot == 0 {
		t.Fatalf("store %+v, %v", info, err)
	}

	next := start(t, tr, cluster)
	view, err := next.View(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if got := len(slices.Collect(view.Runs(spec.Root))); got != apps || !slices.Equal(noderig.IDs(tasks), noderig.IDs(next.AwaitRunning(t, "/app", 3))) {
		t.Errorf("%d of %d apps came back, or the tasks changed", got, apps)
	}
}

func TestRefusesTasksWithoutAFrameworkID(t *testing.T) {
	tr, cluster := newTree(t), threeAgents(t)
	m := start(t, tr, cluster)
	m.Deploy(t, "/app", sleeper)
	m.stop(t)
	writer, err := store.New(tr).Open(t.Context(), election.Term{Number: 1, Node: candidateNode})
	if err != nil {
		t.Fatal(err)
	}
	entry, _ := state.AppendEntry(nil, state.Change{Record: new(state.Framework), Remove: true})
	if _, err := writer.Append(t.Context(), entry); err != nil {
		t.Fatal(err)
	}
	m = launch(t, tr, cluster)
	m.wantEnd(t, scheduler.ErrNoFrameworkID)
	if got := cluster.Stats().Calls[mesos.Call_SUBSCRIBE]; got != 1 || !strings.Contains(m.err.Error(), "ekiden restore") {
		t.Errorf("%d SUBSCRIBE calls; %v", got, m.err)
	}
}

// tape is a Recorder.
type tape struct {
	begun, frames int
	inputs        []scheduler.Input
}

func (r *tape) Begin(scheduler.Config, *scheduler.Core) { r.begun++ }
func (r *tape) Input(input scheduler.Input)             { r.inputs = append(r.inputs, input) }
func (r *tape) Frame(scheduler.Frame)                   { r.frames++ }
func (r *tape) Close()                                  {}
func (r *tape) Failed() bool                            { return false }

func TestDutyOnAStandbyFollowsViewsAndReports(t *testing.T) {
	tr, cluster, recorded := newTree(t), threeAgents(t), new(tape)
	leader := start(t, tr, cluster, func(c *node.Config) { c.Recorder = recorded })
	finished := errors.New("finished")
	standby := launch(t, tr, cluster, standbyOf(leader), func(c *node.Config) {
		c.Duties = append(c.Duties, func(ctx context.Context, n *node.Node) error {
			for view := range n.Views(ctx) {
				if view.Run("/app") != nil && n.SendReport(ctx, scheduler.Report{Member: "standby:1", Round: 7}) == nil {
					return finished
				}
			}
			return nil
		})
	})
	noderig.Eventually(t, "the standby knows the leader", func() bool { return standby.Roster().Leader != "" })
	leader.Deploy(t, "/app", sleeper)
	standby.wantEnd(t, finished)
	leader.stop(t)
	reported := slices.ContainsFunc(recorded.inputs, func(input scheduler.Input) bool {
		report, ok := input.Message.(scheduler.Report)
		return ok && report.Member == "standby:1" && report.Round == 7
	})
	if !reported || recorded.begun != 1 || recorded.frames != len(recorded.inputs) {
		t.Errorf("reported %v; begun %d times, %d inputs, %d frames", reported, recorded.begun, len(recorded.inputs), recorded.frames)
	}
}

func TestMetricsCountTheWork(t *testing.T) {
	cluster := threeAgents(t)
	m := start(t, newTree(t), cluster)
	m.Deploy(t, "/app", sleeper)
	m.Must(t, http.MethodPut, "/v2/apps/huge", `{"cmd": "true", "cpus": 1000}`)
	noderig.Eventually(t, "offers are declined", func() bool { return m.Metric(`ekiden_offers_declined_total{reason="InsufficientCpus"}`) >= 3 })
	for sample, want := range map[string]float64{
		"ekiden_leader": 1, "ekiden_members": 1, "ekiden_leader_changes_total": 1, "ekiden_apps": 2, "ekiden_deployments": 1,
		"ekiden_launches_total": 3, "ekiden_instances_running": 3, "ekiden_instances_waiting": 1, "ekiden_mesos_call_connections_total": 1,
		`ekiden_mesos_calls_total{type="ACCEPT"}`:                          float64(cluster.Stats().Calls[mesos.Call_ACCEPT]),
		`ekiden_notices_total{host="",kind="deployment_ended"}`:            1,
		`ekiden_http_requests_total{code="201",route="PUT /v2/apps/{id}"}`: 2,
	} {
		if got := m.Metric(sample); got != want {
			t.Errorf("%s is %v, want %v", sample, got, want)
		}
	}
	noderig.Eventually(t, "each entry is counted as one commit", func() bool {
		return m.Metric("ekiden_commit_seconds_count") == m.Metric("ekiden_journal_entry")
	})
}
