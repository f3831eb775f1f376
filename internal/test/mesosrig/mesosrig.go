// Package mesosrig runs a real Mesos cluster on loopback for tests.
//
// $MESOS_BIN names a folder with mesos-master, mesos-agent, mesos-containerizer
// and the executors; without it, tests are skipped. It needs Linux. Agents use
// the posix launcher and isolators, so tasks are plain local processes.
package mesosrig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
)

const waitLimit = 2 * time.Minute

// Options describes a cluster. A flag given here replaces the rig's own value for it.
type Options struct {
	Masters     int             // 1 if zero
	Agents      []AgentOptions  // make([]AgentOptions, n) gives n plain ones
	MasterFlags []string        // as "--name=value"
	ZooKeeper   *zkrig.Ensemble // a server of the cluster's own if nil
	Standalone  bool            // one master, and no ZooKeeper
}

// AgentOptions describes one agent.
type AgentOptions struct {
	Resources  string   // in Mesos's syntax; 8 cpus, 8192 MB, 10000 MB of disk and 100 ports of its own if empty
	Attributes string   // such as "rack:a;level:3"
	IP         string   // a loopback address of its own if empty
	Flags      []string // as "--name=value"
}

// Cluster is ZooKeeper, masters and agents. Masters allocate every 100 ms and have 4 s ZooKeeper sessions.
type Cluster struct {
	ZooKeeper *zkrig.Ensemble
	Masters   []*Master
	Agents    []*Agent

	bin, dir, zkPath string
}

// Master is one mesos-master.
type Master struct{ *Process }

// Agent is one mesos-agent. Killing it leaves its tasks running, as in production.
type Agent struct {
	*Process
	ID       string
	Hostname string // its IP address
}

// Require skips the test unless real Mesos is there.
func Require(t testing.TB) {
	t.Helper()
	if os.Getenv("MESOS_BIN") == "" {
		t.Skip("real Mesos is not configured: set MESOS_BIN to the folder of mesos-master and mesos-agent")
	}
}

// Start runs a cluster until the test ends, and returns once every agent has registered.
func Start(t testing.TB, opts Options) *Cluster {
	t.Helper()
	Require(t)
	bin, err := filepath.Abs(os.Getenv("MESOS_BIN"))
	require(t, err)
	c := &Cluster{ZooKeeper: opts.ZooKeeper, bin: bin, zkPath: zkrig.FreshPath()}
	if c.ZooKeeper == nil && !opts.Standalone {
		c.ZooKeeper = zkrig.Start(t, 1)
	}
	// Not t.TempDir: agents put Unix sockets here, whose paths must be short.
	c.dir, err = os.MkdirTemp("", "mesosrig")
	require(t, err)
	t.Cleanup(func() { c.close(t) })

	masters := max(opts.Masters, 1)
	for range masters {
		c.addMaster(t, masters/2+1, opts.MasterFlags)
	}
	// A leader needs only a quorum, and would take that with it if it died before the rest had joined.
	for _, m := range c.Masters {
		await(t, m.name+" to join the replicated log", m.voting)
	}
	c.Leader(t)
	for _, agent := range opts.Agents {
		c.spawnAgent(t, agent)
	}
	for _, agent := range c.Agents {
		c.awaitAgent(t, agent)
	}
	return c
}

// URL returns the zk:// URL at which the masters are found, or the address of a standalone one.
func (c *Cluster) URL() string {
	if c.ZooKeeper == nil {
		return c.Masters[0].Addr
	}
	return c.ZooKeeper.URL(c.zkPath)
}

// Addrs returns each master's host:port.
func (c *Cluster) Addrs() []string {
	addrs := make([]string, len(c.Masters))
	for i, m := range c.Masters {
		addrs[i] = m.Addr
	}
	return addrs
}

// AddAgent starts another agent and waits until it has registered.
func (c *Cluster) AddAgent(t testing.TB, opts AgentOptions) *Agent {
	t.Helper()
	agent := c.spawnAgent(t, opts)
	c.awaitAgent(t, agent)
	return agent
}

func (c *Cluster) addMaster(t testing.TB, quorum int, flags []string) {
	t.Helper()
	name := "master" + strconv.Itoa(len(c.Masters)+1)
	own := []string{"--allocation_interval=100ms", "--registry_store_timeout=1mins"}
	if c.ZooKeeper != nil {
		own = append(own, "--zk="+c.URL(), "--quorum="+strconv.Itoa(quorum))
	}
	p := c.newProcess(t, "mesos-master", name, "127.0.0.1", append(own, flags...))
	c.Masters = append(c.Masters, &Master{p})
	p.Restart(t)
}

func (c *Cluster) spawnAgent(t testing.TB, opts AgentOptions) *Agent {
	t.Helper()
	n := len(c.Agents)
	name, hostname := "agent"+strconv.Itoa(n+1), cmp.Or(opts.IP, "127.0.0."+strconv.Itoa(11+n))
	if opts.Resources == "" {
		opts.Resources = fmt.Sprintf("cpus:8;mem:8192;disk:10000;ports:[%d-%d]", 31000+100*n, 31099+100*n)
	}
	flags := []string{
		"--master=" + c.URL(),
		"--resources=" + opts.Resources,
		"--runtime_dir=" + filepath.Join(c.dir, name+"-run"),
		"--fetcher_cache_dir=" + filepath.Join(c.dir, name+"-fetch"),
		"--launcher_dir=" + c.bin,
		"--launcher=posix",
		"--isolation=posix/cpu,posix/mem",
		"--containerizers=mesos",
		"--systemd_enable_support=false",
		"--registration_backoff_factor=50ms",
		"--recovery_timeout=2mins", // how long tasks outlive a test binary that crashed
		"--docker_registry=" + filepath.Join(c.dir, "no-images"),
	}
	if opts.Attributes != "" {
		flags = append(flags, "--attributes="+opts.Attributes)
	}
	agent := &Agent{Process: c.newProcess(t, "mesos-agent", name, hostname, append(flags, opts.Flags...)), Hostname: hostname}
	c.Agents = append(c.Agents, agent)
	agent.Restart(t)
	return agent
}

func (c *Cluster) awaitAgent(t testing.TB, agent *Agent) {
	t.Helper()
	await(t, agent.name+" to register", func() bool {
		if agent.exited() {
			t.Fatalf("%s exited", agent.name)
		}
		for _, known := range c.AgentStates(t) {
			if known.Active && known.AgentInfo.Hostname == agent.Hostname {
				agent.ID = known.AgentInfo.ID.Value
				return true
			}
		}
		return false
	})
}

func (c *Cluster) close(t testing.TB) {
	var processes []*Process
	for _, a := range c.Agents {
		processes = append(processes, a.Process)
	}
	for _, m := range c.Masters {
		processes = append(processes, m.Process)
	}
	for _, p := range processes {
		p.Kill()
		if t.Failed() {
			log := p.Log()
			t.Logf("the log of %s ends:\n%s", p.name, log[max(0, len(log)-2000):])
		}
	}
	killWorkingIn(t, c.dir)
	require(t, os.RemoveAll(c.dir))
}

// KillTasks kills the agent's executors and tasks with SIGKILL. Together with Kill, that is a power cut.
func (a *Agent) KillTasks(t testing.TB) {
	t.Helper()
	killWorkingIn(t, a.WorkDir)
}

// live returns the masters that could answer a request.
func (c *Cluster) live() []*Master {
	return slices.DeleteFunc(slices.Clone(c.Masters), func(m *Master) bool { return m.frozen.Load() || m.exited() })
}

func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitLimit); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", waitLimit, what)
		}
	}
}

func require(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
