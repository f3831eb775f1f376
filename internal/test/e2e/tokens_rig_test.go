package e2e

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const probedHosts = 8

// probedCluster is simulated agents on which one port answers for every task,
// and what members need to join a group on real ZooKeeper.
type probedCluster struct {
	*mesostest.Cluster
	options noderig.Options
	port    int

	mutex  sync.Mutex
	answer func(visit) int
	visits map[visit]int
	// released is closed by release.
	released chan struct{}
}

// visit says who probed which path, on which host.
type visit struct{ member, host, path string }

// What the port can do besides answering with a status.
const (
	hangUp = -iota - 1
	holdOn
)

func newProbedCluster(t testing.TB, agents int, args ...string) *probedCluster {
	zk := zkrig.Shared(t).URL(zkrig.FreshPath())
	host := func(i int) string { return fmt.Sprint("127.0.0.", 1+i%probedHosts) }
	c := &probedCluster{answer: func(visit) int { return http.StatusOK }, visits: map[visit]int{}, released: make(chan struct{})}
	var err error
	if c.port, err = zkrig.FreePort(); err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: c}
	t.Cleanup(func() { server.Close() })
	for i := range min(agents, probedHosts) {
		listener, err := net.Listen("tcp", fmt.Sprint(host(i), ":", c.port))
		if err != nil {
			t.Fatal(err)
		}
		go server.Serve(listener) //nolint:errcheck // it ends with Close
	}
	c.Cluster = mesostest.New(t, mesostest.Config{
		Agents: agents, Model: model.Config{ForgetTaskInfo: true},
		Agent: func(i int) model.AgentConfig {
			return model.AgentConfig{Hostname: host(i), Resources: fmt.Sprintf("cpus:8;mem:16384;ports:[%d-%[1]d]", c.port)}
		},
	})
	c.options = noderig.Options{Master: c.URL(), ZK: zk, Credentials: "user:secret", Args: args}
	return c
}

func (c *probedCluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v := visit{member: strings.TrimSuffix(strings.TrimPrefix(r.UserAgent(), "Ekiden ("), ")"), path: r.URL.Path}
	v.host, _, _ = net.SplitHostPort(r.Host)
	c.mutex.Lock()
	c.visits[v]++
	status := c.answer(v)
	c.mutex.Unlock()
	switch status {
	case hangUp:
		panic(http.ErrAbortHandler)
	case holdOn:
		select {
		case <-c.released:
		case <-r.Context().Done():
		}
	default:
		w.WriteHeader(status)
	}
}

// answerWith gives the visits that match a status, and all others 200.
func (c *probedCluster) answerWith(status int, match func(visit) bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.answer = func(v visit) int {
		if match(v) {
			return status
		}
		return http.StatusOK
	}
}

// release answers every visit with 200 from now on, also those that are held.
func (c *probedCluster) release() {
	c.answerWith(http.StatusOK, func(visit) bool { return true })
	close(c.released)
}

// takeVisits returns the counts since the last call.
func (c *probedCluster) takeVisits() (visits map[visit]int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	visits, c.visits = c.visits, map[visit]int{}
	return visits
}

// app is a definition whose health check asks for the app's own id as its path.
func (c *probedCluster) app(id string, instances, interval, timeout int, more string) string {
	return fmt.Sprintf(`{"id": %q, "cmd": "serve", "cpus": 0.01, "mem": 16, "portDefinitions": [], "instances": %d, %s"healthChecks": [
		{"path": %[1]q, "port": %[4]d, "intervalSeconds": %d, "timeoutSeconds": %d, "gracePeriodSeconds": 0, "maxConsecutiveFailures": 2}]}`,
		id, instances, more, c.port, interval, timeout)
}

// deployMany starts apps /many/app-0 and up.
func (c *probedCluster) deployMany(t testing.TB, via *noderig.Member, apps, instances, interval, timeout int) (ids []string) {
	t.Helper()
	var definitions []string
	for n := range apps {
		ids = append(ids, fmt.Sprint("/many/app-", n))
		definitions = append(definitions, c.app(ids[n], instances, interval, timeout, ""))
	}
	via.Must(t, http.MethodPut, "/v2/apps", "["+strings.Join(definitions, ",")+"]")
	via.AwaitDeployments(t)
	return ids
}

// awaitProbedOnlyByOwners waits until each app has been probed twice by the owner of its shard, with no probe by another between.
func (c *probedCluster) awaitProbedOnlyByOwners(t *testing.T, owners shardOwners, apps []string) {
	t.Helper()
	counts := map[string]int{}
	c.takeVisits()
	noderig.Eventually(t, "each app is probed by its owner alone", func() bool {
		for v, n := range c.takeVisits() {
			if counts[v.path] += n; v.member != owners[state.ShardOf(v.path)] {
				counts[v.path] = -n
			}
		}
		return !slices.ContainsFunc(apps, func(id string) bool { return counts[id] < 2 })
	})
}

type shardOwners [state.NumShards]string

// appOf returns an id whose checks fall to the member.
func (o shardOwners) appOf(member *noderig.Member, prefix string) string {
	for n := 0; ; n++ {
		if id := fmt.Sprint(prefix, "-", n); o[state.ShardOf(id)] == member.Addr {
			return id
		}
	}
}

// awaitOwners waits until no token is left, and every shard is claimed by one of
// the members. Each standby must own some; the leader's small share may be empty.
func awaitOwners(t testing.TB, leader *noderig.Member, standbys ...*noderig.Member) (owners shardOwners) {
	t.Helper()
	noderig.Eventually(t, "every shard has one owner and no token is left", func() bool {
		var a wire.Assignments
		if leader.Read("/ekiden/v1/assignments", &a) != nil || len(a.Tokens) > 0 || len(a.Shards) != state.NumShards {
			return false
		}
		shares := map[string]bool{leader.Addr: true}
		for n, shard := range a.Shards {
			if !shard.Claimed || shard.Shard != n {
				return false
			}
			owners[n], shares[shard.Member] = shard.Member, true
		}
		return len(shares) == 1+len(standbys) && !slices.ContainsFunc(standbys, func(m *noderig.Member) bool { return !shares[m.Addr] })
	})
	return owners
}

func assignmentsOf(t testing.TB, m *noderig.Member) (a wire.Assignments) {
	t.Helper()
	m.Get(t, "/ekiden/v1/assignments", &a)
	return a
}

// awaitBlame waits until the leader's API, log and metric all name the member, and fails if the API names another.
func awaitBlame(t *testing.T, leader, blamed *noderig.Member) {
	t.Helper()
	noderig.Eventually(t, "the API, the log and a metric name "+blamed.Addr, func() bool {
		return len(assignmentsOf(t, leader).Revoked) > 0 &&
			strings.Contains(leader.Log(), `"token revoked" member=`+blamed.Addr) &&
			leader.Metric(fmt.Sprintf(`ekiden_notices_total{host=%q,kind="token_revoked"}`, blamed.Addr)) > 0
	})
	for _, revoked := range assignmentsOf(t, leader).Revoked {
		if revoked.Member != blamed.Addr {
			t.Errorf("revoked too: %+v", revoked)
		}
	}
}

func awaitAlive(t *testing.T, m *noderig.Member, appID string, n int) (tasks []noderig.Task) {
	t.Helper()
	noderig.Eventually(t, fmt.Sprintf("%s has %d healthy tasks", appID, n), func() bool {
		tasks = m.AwaitRunning(t, appID, n)
		return !slices.ContainsFunc(tasks, func(task noderig.Task) bool {
			return len(task.HealthCheckResults) == 0 || !task.HealthCheckResults[0].Alive
		})
	})
	return tasks
}

// awaitWait waits until the deployment's own view lists a wait of this kind, and returns it.
func awaitWait(t *testing.T, m *noderig.Member, deployment, kind string) (found wire.Wait) {
	t.Helper()
	noderig.Eventually(t, "the deployment waits for "+kind, func() bool {
		var detail wire.DeploymentDetail
		m.Get(t, "/ekiden/v1/deployments/"+deployment, &detail)
		if detail.Ended != 0 {
			t.Fatalf("the deployment ended without waiting for %s", kind)
		}
		at := slices.IndexFunc(detail.Waits, func(w wire.Wait) bool { return w.Kind == kind })
		if at >= 0 {
			found = detail.Waits[at]
		}
		return at >= 0
	})
	return found
}
