package scheduler

import (
	"fmt"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// index builds the core's indexes from the records, and checks that every record
// which another one names is there.
func (c *Core) index() error {
	st := c.state
	for d := range st.Deployments() {
		if err := c.indexDeployment(d); err != nil {
			return fmt.Errorf("deployment %s: %w", d.ID, err)
		}
	}
	c.history.sort()
	for record := range st.Services(spec.Root) {
		if err := c.indexService(record); err != nil {
			return fmt.Errorf("service %s: %w", record.ID, err)
		}
	}
	var run *spec.Run
	for i := range st.AllInstances() {
		if run == nil || run.Version != i.Version || run.ID != i.RunID {
			run = st.RunAt(i.RunID, i.Version)
		}
		s := c.services[i.RunID]
		switch {
		case s == nil || run == nil:
			return fmt.Errorf("instance %s: the store lacks version %s of %s", i.ID, i.Version, i.RunID)
		case c.agents[i.AgentID] == nil && st.Agent(i.AgentID) == nil:
			return fmt.Errorf("instance %s: the store lacks its agent %s", i.ID, i.AgentID)
		case i.Index < 0 || len(i.Tasks) != len(run.Containers) || len(i.Probes) != len(run.Probes):
			return fmt.Errorf("instance %s does not match its definition", i.ID)
		}
		c.enter(c.newMember(s, i, run), false)
	}
	for token := range st.Tokens() {
		c.tokens[token.RunID]++
	}
	return nil
}

func (c *Core) indexDeployment(d *state.Deployment) error {
	for _, change := range d.Runs {
		for _, version := range [...]spec.Version{change.Before, change.After, change.Stable} {
			if version != 0 && c.state.RunAt(change.ID, version) == nil {
				return fmt.Errorf("the store lacks version %s of %s", version, change.ID)
			}
		}
	}
	c.history.pin(d, 1)
	switch {
	case d.Outcome != state.InProgress:
		c.history.ended = append(c.history.ended, d)
	case d.Step < 0 || d.Step >= len(d.Steps):
		return fmt.Errorf("it has no step %d", d.Step)
	default:
		c.deployments[d.ID] = newDeployment(d)
	}
	return nil
}

func (c *Core) indexService(record *state.Service) error {
	for _, version := range [...]spec.Version{record.Spec, record.Target} {
		if version != 0 && c.state.RunAt(record.ID, version) == nil {
			return fmt.Errorf("the store lacks its version %s", version)
		}
	}
	if (record.Deployment != "" || record.Action != state.NoAction) && c.deployments[record.Deployment] == nil {
		return fmt.Errorf("the store lacks its deployment %q", record.Deployment)
	}
	c.follow(c.service(record.ID), record)
	return nil
}
