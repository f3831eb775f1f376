package compat

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

const (
	// defaultThrottle is what Traefik leaves between reloads. shortThrottle stands in for it to save time.
	defaultThrottle = 2 * time.Second
	shortThrottle   = 20 * time.Millisecond
)

// onDefaults starts a group with default flags, and on it /web with no label of ours. Its tasks exit the moment they are signalled.
func onDefaults(t testing.TB, members int) (*farm, noderig.Group, []noderig.Task) {
	t.Helper()
	requireTraefik(t)
	f := newFarm(t, 2, 4)
	options := groupOptions(t, f.URL())
	options.SafeDefaults = true
	group := noderig.StartGroup(t, members, options)
	group[0].Deploy(t, "/web", plainWebApp("v1"))
	return f, group, group[0].AwaitRunning(t, "/web", 4)
}

func TestAnUpgradeOnTheDefaultsLosesNoRequestThroughTraefik(t *testing.T) {
	t.Parallel()
	_, group, old := onDefaults(t, 1)
	proxy := startTraefik(t, defaultThrottle, group...)
	proxy.awaitBackends(t, old)
	awaitSubscribers(t, group[0], 1)
	user := startTraffic(t, proxy.Client)
	user.awaitAnswers(t, old, 1)

	group[0].Deploy(t, "/web", plainWebApp("v2"))
	upgraded := group[0].AwaitRunning(t, "/web", 4)
	equal(t, "old tasks gone", without(noderig.IDs(old), noderig.IDs(upgraded)), noderig.IDs(old))
	proxy.awaitBackends(t, upgraded)
	user.awaitAnswers(t, upgraded, 1)
	user.wantNoFailure(t)
}

// Traefik lists the apps only when it gets an event, and not when it has found the next leader.
func TestADrainWhoseEventDiedWithTheLeaderLosesNoRequest(t *testing.T) {
	t.Parallel()
	f, group, tasks := onDefaults(t, 2)
	front, cutOff := wayTo(t, group[0])
	proxy := startTraefik(t, defaultThrottle, front, group[1])
	proxy.awaitBackends(t, tasks)
	awaitSubscribers(t, group[0], 1)
	user := startTraffic(t, proxy.Client)
	user.awaitAnswers(t, tasks, 1)

	cutOff()
	group[0].Must(t, http.MethodPut, "/v2/apps/web", `{"instances": 3}`)
	leader := failOver(t, group)
	leader.AwaitDeployments(t)
	rest := leader.AwaitRunning(t, "/web", 3)
	proxy.awaitBackends(t, rest)
	user.awaitAnswers(t, rest, 1)
	user.wantNoFailure(t)
	equal(t, "tasks launched", f.Stats().Launched, 4)
}

// Old tasks serve until Traefik has dropped them, so no outcome here depends on how
// fast it reacts. BenchmarkTraefikFailedRequests has tasks that do not wait.
func TestTraefikRoutesThroughAnUpgradeAndAFailover(t *testing.T) {
	t.Parallel()
	requireTraefik(t)
	f := newFarm(t, 2, 4)
	f.behave(model.Behaviour{IgnoreTerm: true})
	group := noderig.StartGroup(t, 3, groupOptions(t, f.URL()))
	group[0].Deploy(t, "/web", webApp("v1", 4, ""))
	old := group[0].AwaitRunning(t, "/web", 4)
	proxy := startTraefik(t, shortThrottle, group...)
	proxy.awaitBackends(t, old)
	awaitSubscribers(t, group[0], 1)
	user := startTraffic(t, proxy.Client)
	user.awaitAnswers(t, old, 1)

	// The rollout stands with one old task signalled, since nothing lets that exit yet.
	group[1].Must(t, http.MethodPut, "/v2/apps/web", webApp("v2", 4, ""))
	noderig.Eventually(t, "an old task is signalled", func() bool { return f.Stats().Calls[mesosapi.Call_KILL] > 0 })
	serving := slices.DeleteFunc(must(group[0].Tasks("/web"))(t), func(task noderig.Task) bool { return task.State != "TASK_RUNNING" })
	proxy.awaitBackends(t, serving)

	leader := failOver(t, group)
	awaitSubscribers(t, leader, 1)
	user.awaitAnswers(t, serving, 1)
	noderig.Eventually(t, "the rollout ends", func() bool {
		exitWhenIdle(t, f, proxy, user)
		return leader.Metric("ekiden_deployments") == 0
	})
	upgraded := leader.AwaitRunning(t, "/web", 4)
	proxy.awaitBackends(t, upgraded)
	user.awaitAnswers(t, upgraded, 1)
	user.wantNoFailure(t)
	if launched := f.Stats().Launched; launched != 8 || slices.ContainsFunc(upgraded, func(task noderig.Task) bool { return task.Version == old[0].Version }) {
		t.Errorf("%d launches led to %+v", launched, upgraded)
	}
}

func TestADrainingTaskLeavesTraefikBeforeItIsSignalled(t *testing.T) {
	t.Parallel()
	requireTraefik(t)
	f := newFarm(t, 2, 4)
	group := noderig.StartGroup(t, 2, groupOptions(t, f.URL()))
	group[0].Deploy(t, "/web", webApp("v1", 3, "1h"))
	tasks := group[0].AwaitRunning(t, "/web", 3)
	proxy := startTraefik(t, shortThrottle, group...)
	proxy.awaitBackends(t, tasks)
	awaitSubscribers(t, group[0], 1)
	user := startTraffic(t, proxy.Client)
	user.awaitAnswers(t, tasks, 1)

	victim, rest := tasks[0], tasks[1:]
	group[0].Must(t, http.MethodDelete, "/v2/apps/web/tasks/"+victim.ID+"?scale=true", "")
	proxy.awaitBackends(t, rest)
	before := user.served()[victim.ID]

	// A new leader neither forgets the drain nor cuts it short, and a Traefik that starts meanwhile skips the task too.
	leader := failOver(t, group)
	leader.AwaitReconciled(t)
	startTraefik(t, shortThrottle, leader).awaitBackends(t, rest)
	user.awaitAnswers(t, rest, 10)
	if after := user.served()[victim.ID]; after != before {
		t.Errorf("the draining task got %d more requests", after-before)
	}
	direct := noderig.NewClient(t, fmt.Sprint("http://", victim.Host, ":", victim.Ports[0]), "")
	if answer := direct.Must(t, http.MethodGet, "/", ""); string(answer.Body) != victim.ID {
		t.Errorf("the draining task answers %v", answer)
	}
	wantUntouched(t, f.Cluster, 3)
	user.wantNoFailure(t)
}

const listings = `ekiden_http_requests_total{code="200",route="GET /v2/apps"}`

// watchedApp starts a group whose two standbys are watched by several Traefiks, and an app on it.
func watchedApp(t testing.TB, watchers, instances int) (group noderig.Group, proxies []*traefik) {
	requireTraefik(t)
	cluster := mesostest.New(t, mesostest.Config{Agents: 1 + instances/20})
	group = noderig.StartGroup(t, 3, groupOptions(t, cluster.URL(), "--event_stream_max_outstanding_messages", "1000000"))
	group[0].Deploy(t, "/web", sleeper(instances))
	tasks := group[0].AwaitRunning(t, "/web", instances)
	for i := range watchers {
		proxies = append(proxies, startTraefik(t, shortThrottle, group[1+i%2]))
	}
	for _, proxy := range proxies {
		proxy.awaitBackends(t, tasks)
	}
	awaitSubscribers(t, group[0], watchers)
	return group, proxies
}

// Traefik lists every app again for each event. BenchmarkTraefiksWatchingARollout has the cost of that.
func TestWatchingTraefiksPutNoListingOnTheLeader(t *testing.T) {
	t.Parallel()
	const watchers, instances = 3, 40
	group, proxies := watchedApp(t, watchers, instances)
	group[0].Deploy(t, "/web", `{"cmd": "sleep 2000"}`)
	upgraded := group[0].AwaitRunning(t, "/web", instances)
	for _, proxy := range proxies {
		proxy.awaitBackends(t, upgraded)
	}
	noderig.Eventually(t, "the standbys have served a listing for each launch and watcher", func() bool {
		return group[1].Metric(listings)+group[2].Metric(listings) >= watchers*instances
	})
	if served := group[0].Metric(listings); served > 0 {
		t.Errorf("the leader served %v listings", served)
	}
}

// BenchmarkTraefiksWatchingARollout reports what four Traefiks cost the members while 500 instances are replaced.
func BenchmarkTraefiksWatchingARollout(b *testing.B) {
	const (
		watchers, instances = 4, 500
		cpu, waited         = "process_cpu_seconds_total", `ekiden_http_request_seconds_sum{route="GET /v2/apps"}`
	)
	group, proxies := watchedApp(b, watchers, instances)
	onStandbys := func(sample string) float64 { return group[1].Metric(sample) + group[2].Metric(sample) }
	leaderCPU, standbyCPU, served, seconds := group[0].Metric(cpu), onStandbys(cpu), onStandbys(listings), onStandbys(waited)
	for round := 0; b.Loop(); round++ {
		group[0].Deploy(b, "/web", fmt.Sprintf(`{"cmd": "sleep 2%d", "upgradeStrategy": {"minimumHealthCapacity": 1, "maximumOverCapacity": 0.02}}`, round))
		upgraded := group[0].AwaitRunning(b, "/web", instances)
		for _, proxy := range proxies {
			proxy.awaitBackends(b, upgraded)
		}
	}
	served = onStandbys(listings) - served
	b.ReportMetric(served/float64(b.N), "listings/op")
	b.ReportMetric((group[0].Metric(cpu)-leaderCPU)/float64(b.N), "leader-cpu-s/op")
	b.ReportMetric((onStandbys(cpu)-standbyCPU)/float64(b.N), "standbys-cpu-s/op")
	b.ReportMetric(1000*(onStandbys(waited)-seconds)/served, "ms/listing")
}

// BenchmarkTraefikFailedRequests counts what users see of a rolling upgrade, with tasks that
// exit the moment they are signalled. Traefik and the sessions have their default timings.
func BenchmarkTraefikFailedRequests(b *testing.B) {
	requireTraefik(b)
	for _, c := range []struct {
		drain    string
		failover bool
	}{{"0s", false}, {"", false}, {"", true}} {
		b.Run(fmt.Sprintf("drain=%s/failover=%t", cmp.Or(c.drain, "default"), c.failover), func(b *testing.B) {
			var sent, failed int
			for b.Loop() {
				s, f := upgradeUnderTraffic(b, c.drain, c.failover)
				sent, failed = sent+s, failed+f
			}
			b.ReportMetric(float64(sent), "requests")
			b.ReportMetric(float64(failed), "failed")
		})
	}
}

func upgradeUnderTraffic(b *testing.B, drain string, failover bool) (sent, failed int) {
	f := newFarm(b, 2, 4)
	options := groupOptions(b, f.URL(), "--zk_session_timeout", "10000")
	options.SafeDefaults = true
	group := noderig.StartGroup(b, 3, options)
	group[0].Deploy(b, "/web", webApp("v1", 4, drain))
	proxy := startTraefik(b, defaultThrottle, group...)
	proxy.awaitBackends(b, group[0].AwaitRunning(b, "/web", 4))
	awaitSubscribers(b, group[0], 1)
	user := startTraffic(b, proxy.Client)
	group[0].Must(b, http.MethodPut, "/v2/apps/web", webApp("v2", 4, drain))
	if failover {
		noderig.Eventually(b, "the second old task drains", func() bool {
			tasks := group[0].Must(b, http.MethodGet, "/v2/tasks", "").Body
			return f.Stats().Launched >= 6 && strings.Contains(string(tasks), "TASK_KILLING")
		})
		group[0].Kill()
	}
	group[2].AwaitDeployments(b)
	proxy.awaitBackends(b, group[2].AwaitRunning(b, "/web", 4))
	return user.finish()
}
