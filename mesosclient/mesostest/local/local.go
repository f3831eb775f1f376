// Package local is a Mesos cluster on one machine, for development: the master
// of package mesostest, with agents that run tasks as real processes.
//
// A task gets a sandbox with stdout and stderr, its environment, free ports, its
// persistent volumes and its Mesos-run checks. Its process group is killed when
// it ends, when the cluster closes, and when this process dies by any means.
// Reservations and volumes outlive the cluster; tasks do not, and the next
// cluster on the same directory reconciles them as GONE.
//
// Nothing is isolated or limited: tasks run as the current user, and one that
// leaves its process group is not tracked. A task that needs an image, a fetched
// URI, a secret, a container network, a custom executor or a mount at an
// absolute path fails with a message that says so.
package local

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// The most agents that a cluster can have.
const (
	MaxAgents          = 50
	MaxSimulatedAgents = 100_000
)

// Config describes a cluster.
type Config struct {
	// Dir holds sandboxes, reservations and volumes. One cluster uses it at a time.
	Dir string
	// Agents is how many there are. Default 1.
	Agents int
	// Simulate runs no processes: tasks are RUNNING and healthy at once.
	Simulate bool
	// Principal is the one that the master accepts. Default "ekiden".
	Principal string
	// Agent gives the resources, attributes and domain of agent i. Ports are
	// added to the resources. Nil: 8 cpus, 16 GB of memory and 100 GB of disk.
	Agent func(i int) model.AgentConfig
}

// Cluster is a running cluster.
type Cluster struct {
	*mesostest.Cluster
	// Principal and Secret are what the master demands, since whoever can call
	// it can run commands. The secret is new at each start.
	Principal, Secret string

	lock   *os.File
	agents []*agent
}

// Start starts a cluster. The caller must Close it.
func Start(cfg Config) (*Cluster, error) {
	limit := MaxAgents
	if cfg.Simulate {
		limit = MaxSimulatedAgents
	}
	if cfg.Agents < 0 || cfg.Agents > limit {
		return nil, fmt.Errorf("cannot start %d agents: there can be %d, or %d simulated ones", cfg.Agents, MaxAgents, MaxSimulatedAgents)
	}
	dir, lock, err := claim(cfg.Dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Principal: cmp.Or(cfg.Principal, "ekiden"), Secret: rand.Text(), lock: lock}
	c.Cluster, err = mesostest.Start(mesostest.Config{
		Model:       model.Config{ForgetTaskInfo: cfg.Simulate},
		Credentials: map[string]string{c.Principal: c.Secret},
	})
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	for i := range max(cfg.Agents, 1) {
		if err := c.addAgent(cfg, i, filepath.Join(dir, "agent"+strconv.Itoa(i))); err != nil {
			c.Close()
			return nil, fmt.Errorf("starting agent %d: %w", i, err)
		}
	}
	return c, nil
}

func claim(dir string) (absolute string, lock *os.File, err error) {
	if dir == "" {
		return "", nil, errors.New("a local cluster needs a directory")
	}
	if absolute, err = filepath.Abs(dir); err != nil {
		return "", nil, err
	}
	if err := os.MkdirAll(absolute, 0o700); err != nil {
		return "", nil, err
	}
	if lock, err = os.OpenFile(filepath.Join(absolute, "lock"), os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return "", nil, err
	}
	if err := lockFile(lock); err != nil {
		_ = lock.Close() // Nothing was written.
		return "", nil, fmt.Errorf("%s is in use by another process: stop that one, or choose another directory (%w)", absolute, err)
	}
	return absolute, lock, nil
}

func (c *Cluster) addAgent(cfg Config, i int, dir string) error {
	var described model.AgentConfig
	if cfg.Agent != nil {
		described = cfg.Agent(i)
	}
	disk, err := openDisk(dir)
	if err != nil {
		return err
	}
	// With the same id at every start, the master can say that old tasks are gone.
	described.ID = "local-S" + strconv.Itoa(i)
	described.Reserved, described.Checkpoint = disk.state.Reserved, disk.checkpoint
	ports := "31000-32000"
	if !cfg.Simulate {
		a, err := startAgent(c.Cluster, described.ID, i, disk)
		if err != nil {
			return err
		}
		c.agents = append(c.agents, a)
		described.Hostname, described.Endpoint, described.Runner, ports = a.hostname, a.ports.anchor(), a, a.ports.free
	}
	described.Resources = cmp.Or(described.Resources, "cpus:8;mem:16384;disk:100000") + ";ports:[" + ports + "]"
	c.Do(func(m *model.Master) { _, err = m.AddAgent(described) })
	return err
}

// Close stops the master, and then every task: SIGTERM, and SIGKILL two seconds
// later. It returns when they have ended.
func (c *Cluster) Close() {
	c.Cluster.Close()
	var stopping sync.WaitGroup
	for _, a := range c.agents {
		stopping.Go(a.close)
	}
	stopping.Wait()
	_ = c.lock.Close() // Nothing was written.
}
