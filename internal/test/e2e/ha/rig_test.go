package ha

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

const (
	// longSession outlasts any stall of a busy machine. shortSession is for a
	// member whose expiry a test waits for; it takes a stall of 13 s to break it.
	longSession  = time.Minute
	shortSession = 20 * time.Second

	exitStore          = 100
	exitLostLeadership = 103
	exitSteppedDown    = 105
	exitNoFrameworkID  = 108

	steadyApp   = "/steady"
	steadyTasks = 4
)

func TestMain(m *testing.M) {
	// These tests mostly wait for timeouts, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		log.Fatal(err)
	}
	noderig.Main(m)
}

func sleeper(instances int) string {
	return fmt.Sprintf(`{"cmd": "sleep 1000", "cpus": 0.01, "mem": 32, "instances": %d}`, instances)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// setup describes a group.
type setup struct {
	mesos     cluster
	zooKeeper *zkrig.Ensemble // the shared server if nil
	// sessions are the members' timeouts, in order of succession. Any left out is longSession.
	sessions [3]time.Duration
	// firstMaster, if set, is the first member's own way to the masters.
	firstMaster string
	// direct leaves out the proxies.
	direct bool
	// firstDoor, if set, is opened as the others' only way to the first member.
	firstDoor *door
}

// group is three members. The first leads, and the second is its successor.
type group struct {
	noderig.Group
	mesos cluster
	// links has each member's own proxy to ZooKeeper.
	links map[*noderig.Member]*zkrig.Proxy
	// tree is the test's view of the group's path.
	tree *zkconn.Conn
	// steady are the tasks of steadyApp, which no test changes.
	steady []string
}

// start returns a group that runs steadyApp.
func start(t testing.TB, s setup) *group {
	t.Helper()
	if s.zooKeeper == nil {
		s.zooKeeper = zkrig.Shared(t)
	}
	path := zkrig.FreshPath()
	g := &group{mesos: s.mesos, links: map[*noderig.Member]*zkrig.Proxy{}, tree: connect(t, s.zooKeeper.URL(path))}
	for i, session := range s.sessions {
		link := s.zooKeeper.Proxy(t)
		options := noderig.Options{Master: s.mesos.masters(), ZK: link.URL(path), Args: sessionFlag(session)}
		// Groups may share a cluster, and a new store is refused beside a framework of its name.
		options.Args = append(options.Args, "--framework_name", strings.TrimPrefix(path, "/"))
		if s.direct {
			options.ZK = s.zooKeeper.URL(path)
		}
		if i == 0 && s.firstMaster != "" {
			options.Master = s.firstMaster
		}
		if i == 0 && s.firstDoor != nil {
			options.Args = append(options.Args, "--hostname", doorHost)
		}
		m := noderig.Start(t, options)
		if i == 0 && s.firstDoor != nil {
			s.firstDoor.open(t, m)
		}
		g.Group, g.links[m] = append(g.Group, m), link
		g.awaitCandidates(t, i+1)
	}
	g.Group[0].Deploy(t, steadyApp, sleeper(steadyTasks))
	g.steady = noderig.IDs(g.Group[0].AwaitRunning(t, steadyApp, steadyTasks))
	return g
}

func sessionFlag(session time.Duration) []string {
	if session == 0 {
		session = longSession
	}
	return []string{"--zk_session_timeout", strconv.FormatInt(session.Milliseconds(), 10)}
}

func connect(t testing.TB, url string) *zkconn.Conn {
	t.Helper()
	conn, err := election.Connect(url, election.Options{SessionTimeout: longSession, Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), noderig.Patience)
	t.Cleanup(cancel)
	return ctx
}

func await[T any](t testing.TB, what string, done <-chan T) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(noderig.Patience):
		t.Fatalf("gave up waiting until %s", what)
	}
}

// candidates returns the names of the election's nodes.
func (g *group) candidates(t testing.TB) []string {
	t.Helper()
	names, err := g.tree.Children(patient(t), election.MembersPath)
	must(t, err)
	return names
}

func (g *group) awaitCandidates(t testing.TB, n int) {
	t.Helper()
	noderig.Eventually(t, fmt.Sprint(n, " members stand"), func() bool { return len(g.candidates(t)) == n })
}

// nodeOf returns the path of a member's candidate node.
func (g *group) nodeOf(t testing.TB, m *noderig.Member) string {
	t.Helper()
	names := g.candidates(t)
	i := slices.IndexFunc(names, func(name string) bool { return strings.Contains(name, portOf(m)+",") })
	if i < 0 {
		t.Fatalf("%s is not among the candidates %v", m.Addr, names)
	}
	return election.MembersPath + "/" + names[i]
}

// portOf includes the colon.
func portOf(m *noderig.Member) string { return m.Addr[strings.LastIndex(m.Addr, ":"):] }

// processOf returns the fingerprint under which a member stands.
func (g *group) processOf(t testing.TB, m *noderig.Member) string {
	t.Helper()
	return strings.Split(g.nodeOf(t, m), ",")[1]
}

// awaitWitnesses waits until every standby would see the leader die.
func (g *group) awaitWitnesses(t testing.TB, leader *noderig.Member) {
	t.Helper()
	process := g.processOf(t, leader)
	for _, m := range g.Without(leader) {
		awaitLog(t, m, "process="+process)
	}
}

func awaitLog(t testing.TB, m *noderig.Member, text string) {
	t.Helper()
	noderig.Eventually(t, m.Addr+" logs "+text, func() bool { return strings.Contains(m.Log(), text) })
}

// removals counts the times that a standby has set about removing a leader before its expiry.
func (g *group) removals() (n int) {
	for _, m := range g.Group {
		n += strings.Count(m.Log(), "removing the leader")
	}
	return n
}

// depose deletes a member's candidate node as an expiry would, without the wait.
func (g *group) depose(t testing.TB, m *noderig.Member) {
	t.Helper()
	_, err := g.tree.Multi(patient(t), zkconn.Delete(g.nodeOf(t, m)))
	must(t, err)
}

func (g *group) storeInfo(t testing.TB) store.Info {
	t.Helper()
	ctx := patient(t)
	must(t, g.tree.Sync(ctx))
	info, err := store.New(g.tree).Info(ctx)
	must(t, err)
	return info
}

// wantTerms fails unless the group has had this many leaders.
func (g *group) wantTerms(t testing.TB, n int) {
	t.Helper()
	if info := g.storeInfo(t); info.Writers != uint64(n) {
		t.Errorf("%d leaders have opened the store, want %d; the last was %s", info.Writers, n, info.LastWriter)
	}
}

// wantExit fails unless the member exits with this code, and its last line has every mention.
func wantExit(t testing.TB, m *noderig.Member, code int, mentions ...string) {
	t.Helper()
	got, log := m.Wait(t), strings.TrimSpace(m.Log())
	last := log[strings.LastIndex(log, "\n")+1:]
	if got != code || slices.ContainsFunc(mentions, func(mention string) bool { return !strings.Contains(last, mention) }) {
		t.Fatalf("%s exited with %d after %q; want %d and %q", m.Addr, got, last, code, mentions)
	}
}

// wantUnavailable fails unless the member says that it cannot answer, and when to ask again.
func wantUnavailable(t testing.TB, m *noderig.Member, method, path, body string) {
	t.Helper()
	response, err := m.Do(method, path, body)
	if response.Status != http.StatusServiceUnavailable || response.Header.Get("Retry-After") == "" {
		t.Errorf("%s %s%s: %v, %v, with headers %v; want 503 and Retry-After", method, m.Addr, path, response, err, response.Header)
	}
}

// read waits until the member answers a GET.
func read(t testing.TB, m *noderig.Member, path string, into any) {
	t.Helper()
	noderig.Eventually(t, m.Addr+" answers "+path, func() bool { return m.Read(path, into) == nil })
}

// wantTasksIntact fails unless the group can launch, every app has its instances,
// and all members and Mesos agree on tasks among which are the steady ones.
// Every member must be running.
func (g *group) wantTasksIntact(t testing.TB) {
	t.Helper()
	leader := g.Leader(t)
	leader.AwaitReconciled(t)
	leader.Deploy(t, "/afterwards", sleeper(1))
	noderig.Eventually(t, "every app runs its instances", func() bool {
		apps := readApps(t, leader)
		return !slices.ContainsFunc(apps, func(a app) bool { return a.TasksRunning != a.Instances || a.TasksStaged > 0 })
	})
	tasks := readTasks(t, leader)
	for _, m := range g.Group {
		if ids := readTasks(t, m); !slices.Equal(ids, tasks) {
			t.Errorf("%s and the leader differ in tasks %v", m.Addr, difference(ids, tasks))
		}
	}
	if now := noderig.IDs(leader.AwaitRunning(t, steadyApp, steadyTasks)); !slices.Equal(now, g.steady) {
		t.Errorf("the steady tasks changed from %v to %v", g.steady, now)
	}
	var info struct{ FrameworkID string }
	read(t, leader, "/v2/info", &info)
	if launched := g.mesos.launched(t, info.FrameworkID); !slices.Equal(launched, tasks) {
		t.Errorf("Mesos and the leader differ in tasks %v", difference(launched, tasks))
	}
}

type app struct {
	ID                                   string
	Instances, TasksRunning, TasksStaged int
}

func readApps(t testing.TB, m *noderig.Member) []app {
	t.Helper()
	var answer struct{ Apps []app }
	read(t, m, "/v2/apps?embed=apps.counts", &answer)
	return answer.Apps
}

// readTasks returns the ids of all tasks, sorted.
func readTasks(t testing.TB, m *noderig.Member) []string {
	t.Helper()
	var answer struct{ Tasks []noderig.Task }
	read(t, m, "/v2/tasks", &answer)
	return slices.Sorted(slices.Values(noderig.IDs(answer.Tasks)))
}

// difference returns what only one of two sorted lists has.
func difference(a, b []string) []string {
	return slices.DeleteFunc(slices.Concat(a, b), func(id string) bool {
		_, inA := slices.BinarySearch(a, id)
		_, inB := slices.BinarySearch(b, id)
		return inA && inB
	})
}
