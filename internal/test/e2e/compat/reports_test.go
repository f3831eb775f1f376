package compat

// Faults that Marathon's users reported, and that only whole processes can show.
// Those that lie in the scheduler's decisions are scenarios in scheduler/testdata.

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

func wantTasks(t *testing.T, m *noderig.Member, appID string, want []noderig.Task) {
	t.Helper()
	equal(t, "the tasks of "+appID, noderig.IDs(must(m.Tasks(appID))(t)), noderig.IDs(want))
}

func TestALeaderThatReturnsKillsNothingOfItsSuccessors(t *testing.T) {
	t.Parallel()
	cluster := mesostest.New(t, mesostest.Config{Agents: 2})
	group := noderig.StartGroup(t, 2, groupOptions(t, cluster.URL()))
	a, b := group[0], group[1]
	a.Deploy(t, "/old", sleeper(2))

	// A sleeps through the next term, and wakes with what it knew before.
	a.Freeze(t)
	depose(t, a)
	b.AwaitReconciled(t)
	b.Deploy(t, "/old", `{"instances": 4}`)
	b.Deploy(t, "/new", sleeper(3))
	old, added := b.AwaitRunning(t, "/old", 4), b.AwaitRunning(t, "/new", 3)
	a.Thaw(t)
	equal(t, "the deposed leader's exit code", a.Wait(t), 103)
	a.Restart(t)
	noderig.Eventually(t, "it stands again", func() bool { return a.Metric("ekiden_members") == 2 })

	failOver(t, group).AwaitReconciled(t)
	a.Deploy(t, "/last", sleeper(1))
	wantTasks(t, a, "/old", old)
	wantTasks(t, a, "/new", added)
	wantUntouched(t, cluster, 8)
}

func TestIdentityOutlivesAnErrorAndARestart(t *testing.T) {
	t.Parallel()
	type identity struct {
		Name, FrameworkID string
		Config            struct {
			Name string `json:"framework_name"`
			User string `json:"mesos_user"`
		} `json:"marathon_config"`
	}
	cluster := mesostest.New(t, mesostest.Config{Agents: 1})
	m := noderig.Start(t, noderig.Options{Master: cluster.URL(), Args: []string{"--framework_name", "relay", "--mesos_user", "runner"}})
	m.Deploy(t, "/app", sleeper(3))
	tasks := m.AwaitRunning(t, "/app", 3)

	cluster.Do(func(master *model.Master) {
		master.Inject(&mesosapi.Event{Type: mesosapi.Event_ERROR, Error: &mesosapi.Event_Error{Message: "Framework disconnected"}})
	})
	noderig.Eventually(t, "it has subscribed again", func() bool { return m.Metric(`ekiden_mesos_events_total{type="SUBSCRIBED"}`) >= 2 })
	m.Options.Args = []string{"--mesos_user", "other"}
	m.Restart(t)
	m.AwaitReconciled(t)
	wantTasks(t, m, "/app", tasks)
	wantUntouched(t, cluster, 3)

	frameworks := mesostest.Get(cluster, (*model.Master).Frameworks)
	if len(frameworks) != 1 || frameworks[0].Info.Name != "relay" || frameworks[0].Info.User != "runner" {
		t.Fatalf("the master has %+v", frameworks)
	}
	got, want := identity{}, identity{Name: "relay", FrameworkID: frameworks[0].Info.ID.Value}
	want.Config.Name, want.Config.User = "relay", "runner"
	m.Get(t, "/v2/info", &got)
	equal(t, "/v2/info", got, want)
}

func TestALeaderEmergesAfterTheStoreStallsDuringATakeover(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*zkrig.Proxy, string) <-chan struct{}{
		"before the term is written": (*zkrig.Proxy).LoseRequest, "after the term is written": (*zkrig.Proxy).LoseReply,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster, proxy, path := mesostest.New(t, mesostest.Config{Agents: 1}), zkrig.Shared(t).Proxy(t), zkrig.FreshPath()
			options := groupOptions(t, cluster.URL())
			options.ZK = zkrig.Shared(t).URL(path)
			first := noderig.Start(t, options)
			options.ZK = proxy.URL(path)
			standbys := noderig.StartGroup(t, 2, options)
			first.Deploy(t, "/app", sleeper(2))

			lost := lose(proxy, "/term")
			first.Kill()
			depose(t, first)
			noderig.Eventually(t, "a standby tries to take the term", func() bool { return isClosed(lost) })
			proxy.Partition()
			// A standby answers this once it has waited for a leader in vain.
			t.Log("during the stall:", must(standbys[1].Do(http.MethodGet, "/v2/queue", ""))(t))
			proxy.Heal()

			leader := standbys.Leader(t)
			leader.AwaitReconciled(t)
			leader.Deploy(t, "/app", `{"instances": 3}`)
			wantUntouched(t, cluster, 3)
		})
	}
}

func TestOffersOfADeposedLeaderGoToOtherFrameworks(t *testing.T) {
	t.Parallel()
	for name, frozen := range map[string]bool{"with no successor": false, "while it is frozen": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const agents = 3
			cluster := mesostest.New(t, mesostest.Config{Agents: agents})
			options := groupOptions(t, cluster.URL())
			leader := noderig.Start(t, options)
			// Ekiden holds no offer on purpose, so here its answers are lost.
			var held atomic.Int64
			cluster.Intercept(func(call *mesosapi.Call) (fault mesostest.Fault) {
				if call.Type == mesosapi.Call_DECLINE {
					held.Add(int64(len(call.Decline.OfferIDs)))
					fault.Status = http.StatusAccepted
				}
				return fault
			})
			leader.Must(t, http.MethodPut, "/v2/apps/huge", `{"cmd": "sleep 1000", "cpus": 1000}`)
			noderig.Eventually(t, "the leader holds every offer", func() bool { return held.Load() == agents })
			other := subscribeOther(t, cluster)
			offered := func() int {
				return len(slices.DeleteFunc(mesostest.Get(cluster, (*model.Master).Offers), func(o model.Offer) bool { return o.FrameworkID != other }))
			}
			equal(t, "offers for the other framework beforehand", offered(), 0)

			if frozen {
				noderig.Start(t, options)
				leader.Freeze(t)
				cluster.Intercept(nil)
			}
			depose(t, leader)
			noderig.Eventually(t, "the other framework has every offer", func() bool { return offered() == agents })
		})
	}
}

// subscribeOther registers a framework that keeps what it is offered, and returns its id.
func subscribeOther(t *testing.T, cluster *mesostest.Cluster) string {
	client := must(mesosclient.New(mesosclient.Config{Master: cluster.URL()}))(t)
	t.Cleanup(client.Close)
	subscription := must(client.Subscribe(t.Context(), mesosclient.Call{Message: &mesosapi.Call{
		Type: mesosapi.Call_SUBSCRIBE, Subscribe: &mesosapi.Call_Subscribe{FrameworkInfo: &mesos.FrameworkInfo{Name: "other", User: "nobody"}},
	}}))(t)
	t.Cleanup(subscription.Close)
	return subscription.FrameworkID()
}

func TestTheFirstListingAfterAFailoverShowsHealth(t *testing.T) {
	t.Parallel()
	const apps = 200
	f := newFarm(t, 4, apps/4)
	group := noderig.StartGroup(t, 3, groupOptions(t, f.URL()))
	var list []string
	for n := range apps {
		health := []string{probe("/health/all"), `{"protocol": "MESOS_HTTP"}`}[n%2]
		list = append(list, fmt.Sprintf(`{"id": "/app-%d", "cmd": "serve", "cpus": 0.1, "mem": 32, "healthChecks": [%s]}`, n, health))
	}
	group[0].Must(t, http.MethodPut, "/v2/apps", "["+strings.Join(list, ",")+"]")
	group[0].AwaitDeployments(t)

	// Neither the tasks nor Mesos will tell the next leader anything.
	f.health.Store("/health/all", silence)
	f.Intercept(func(*mesosapi.Call) mesostest.Fault { return mesostest.Fault{Status: http.StatusServiceUnavailable} })
	failOver(t, group)
	for _, m := range group[1:] {
		var listing struct {
			Apps []struct {
				TasksHealthy int
				Tasks        []noderig.Task
			}
		}
		m.Get(t, "/v2/apps?embed=apps.tasks", &listing)
		alive := 0
		for _, app := range listing.Apps {
			if app.TasksHealthy == 1 && slices.Equal(app.Tasks[0].HealthCheckResults, []struct{ Alive bool }{{true}}) {
				alive++
			}
		}
		equal(t, "healthy apps on "+m.Addr, alive, apps)
	}
}

func TestOneMoreAppBesideAThousandInTheRootGroup(t *testing.T) {
	t.Parallel()
	const apps, znodeLimit = 1000, 1 << 20
	cluster, proxy := mesostest.New(t, mesostest.Config{Agents: 1}), zkrig.Shared(t).Proxy(t)
	options := groupOptions(t, cluster.URL())
	options.ZK = proxy.URL(zkrig.FreshPath())
	m := noderig.Start(t, options)
	var list []string
	for n := range apps {
		// Random text does not compress, so together the apps are twice what a znode holds.
		var padding strings.Builder
		for padding.Len() < 2*znodeLimit/apps {
			padding.WriteString(rand.Text())
		}
		list = append(list, fmt.Sprintf(`{"id": "/app-%d", "cmd": "serve", "instances": 0, "env": {"PADDING": %q}}`, n, padding.String()))
	}
	for some := range slices.Chunk(list, 100) {
		m.Must(t, http.MethodPut, "/v2/apps", "["+strings.Join(some, ",")+"]")
	}
	m.AwaitDeployments(t)

	const written = "ekiden_commit_bytes_total"
	before := m.Metric(written)
	m.Deploy(t, "/one-more", sleeper(1))
	if cost := m.Metric(written) - before; before < znodeLimit || cost > before/100 {
		t.Errorf("a thousand apps took %v bytes, and one more took %v", before, cost)
	}
	m.Stop(t)
	m.Restart(t)
	var root struct{ Apps []struct{} }
	m.Get(t, "/v2/groups", &root)
	equal(t, "apps after a restart", len(root.Apps), apps+1)
	if largest := proxy.LargestRequest(); largest >= znodeLimit {
		t.Errorf("a request to ZooKeeper had %d bytes", largest)
	}
}
