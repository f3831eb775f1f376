package command

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/secrets"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/local"
)

type devCommand struct {
	Agents   int         `default:"3" group:"Built-in cluster" help:"Number of agents, each with 8 cpus and 16 GB: up to 50, or 100,000 simulated."`
	Simulate bool        `group:"Built-in cluster" help:"Run no processes: tasks are running and healthy at once."`
	Member   memberFlags `embed:""`
}

func (d *devCommand) Run(ctx context.Context, c *console) error {
	dir, err := d.check()
	if err != nil {
		return err
	}
	m, err := d.Member.newMember(c)
	if err != nil {
		return err
	}
	defer m.door.close()
	// The store's lock also keeps a second process off the agents' directories.
	if err := m.openFile(dir); err != nil {
		return err
	}
	defer m.Store.Close()
	if own := filepath.Join(dir, devKeyFile); m.API.Keyring == nil {
		if err := secrets.Create(own); err != nil {
			return fmt.Errorf("making a key for secrets: %w", err)
		}
		if err := m.useKeys(own); err != nil {
			return err
		}
	}
	cluster, err := local.Start(local.Config{Dir: filepath.Join(dir, "cluster"), Agents: d.Agents, Simulate: d.Simulate})
	if err != nil {
		return fmt.Errorf("starting the built-in cluster: %w", err)
	}
	defer cluster.Close()
	m.Scheduler.Principal = cluster.Principal
	m.Probe.Simulated = d.Simulate
	m.API.Agents = newTransport(nil, time.Second)
	if err := m.connect(mesosclient.Config{Master: cluster.URL(), Principal: cluster.Principal, Secret: cluster.Secret}); err != nil {
		return err
	}
	defer m.Mesos.Close()
	return m.run(ctx, dir)
}

// check returns the data directory.
func (d *devCommand) check() (string, error) {
	limit := local.MaxAgents
	if d.Simulate {
		limit = local.MaxSimulatedAgents
	}
	if d.Agents < 1 || d.Agents > limit {
		return "", badFlagf("--agents must be from 1 to %d, or to %d with --simulate", local.MaxAgents, local.MaxSimulatedAgents)
	}
	dir, err := d.Member.dataDir("dev")
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(filepath.Join(dir, servedFile)); err == nil {
		return "", badFlagf("%s holds the state of `ekiden serve`, whose tasks dev would give up as lost and run on this machine; choose another --data_dir", dir)
	}
	return dir, nil
}
