package scheduler

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/deploy"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/maintenance"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/probing"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/queue"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/reconcile"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/subscription"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Memory is what a core knows besides its records, as JSON. It is not stored: a
// new leader learns it again. A recording needs it to start in the middle of a term.
type Memory = json.RawMessage

// memory lays the parts' fields side by side. Recordings hold their JSON names, so those must be unique and stay.
type memory struct {
	Core struct {
		stepMemory
		subscriptionMemory
		probingMemory
		fleetMemory
		maintenanceMemory
		reconcileMemory
	}
	Sieve     placement.SieveMemory               `json:",omitzero"`
	Services  map[string]serviceMemory            `json:",omitempty"`
	Instances map[string]instances.InstanceMemory `json:",omitempty"`
}

type (
	stepMemory         = step.Memory
	subscriptionMemory = subscription.Memory
	probingMemory      = probing.Memory
	fleetMemory        = instances.Memory
	maintenanceMemory  = maintenance.Memory
	reconcileMemory    = reconcile.Memory
)

type serviceMemory struct {
	instances.ServiceMemory
	queue.Memory
	deploy.Timers
}

// Memory returns the core's memory. Its cost follows the number of services and unsettled instances.
func (c *Core) Memory() Memory {
	all := memory{Services: map[string]serviceMemory{}, Sieve: c.fleet.Sieve.SieveMemory}
	all.Core.stepMemory, all.Core.subscriptionMemory, all.Core.probingMemory = c.step.Memory, c.mesos.Memory, c.probing.Memory
	all.Core.fleetMemory, all.Core.maintenanceMemory, all.Core.reconcileMemory = c.fleet.Memory, c.maintenance.Memory, c.reconciler.Memory
	services, watched := c.fleet.Save()
	all.Instances = watched
	gather(all.Services, services, func(s *serviceMemory) *instances.ServiceMemory { return &s.ServiceMemory })
	gather(all.Services, c.queue.Save(), func(s *serviceMemory) *queue.Memory { return &s.Memory })
	gather(all.Services, c.deployer.Save(), func(s *serviceMemory) *deploy.Timers { return &s.Timers })
	data, err := json.Marshal(all)
	if err != nil {
		panic(err) // Every field is a plain value.
	}
	return data
}

func gather[T comparable](all map[string]serviceMemory, part map[string]T, field func(*serviceMemory) *T) {
	for id, value := range part {
		s := all[id]
		*field(&s) = value
		all[id] = s
	}
}

// Restore returns a core that decides exactly as the one that had this state and memory.
func Restore(config Config, st *state.State, data Memory) (*Core, error) {
	c, err := New(config, st)
	if err != nil {
		return nil, err
	}
	if err := c.restore(data); err != nil {
		return nil, fmt.Errorf("the core's memory is unreadable: %w", err)
	}
	return c, nil
}

func (c *Core) restore(data Memory) error {
	var all memory
	all.Core.fleetMemory, all.Core.maintenanceMemory, all.Core.reconcileMemory = c.fleet.Memory, c.maintenance.Memory, c.reconciler.Memory
	if err := json.Unmarshal(data, &all); err != nil {
		return err
	}
	if all.Core.Unknown == nil || all.Core.Windows == nil {
		return errors.New("it is incomplete")
	}
	c.step.Memory, c.mesos.Memory, c.probing.Memory = all.Core.stepMemory, all.Core.subscriptionMemory, all.Core.probingMemory
	c.maintenance.Memory, c.reconciler.Memory = all.Core.maintenanceMemory, all.Core.reconcileMemory
	c.fleet.Sieve.SieveMemory = all.Sieve
	services := partOf(all.Services, func(s serviceMemory) instances.ServiceMemory { return s.ServiceMemory })
	if err := c.fleet.Restore(all.Core.fleetMemory, services, all.Instances); err != nil {
		return err
	}
	c.deployer.Restore(partOf(all.Services, func(s serviceMemory) deploy.Timers { return s.Timers }))
	return c.queue.Restore(partOf(all.Services, func(s serviceMemory) queue.Memory { return s.Memory }))
}

// partOf returns one part's memory of the services for which it has any.
func partOf[T comparable](all map[string]serviceMemory, field func(serviceMemory) T) map[string]T {
	var zero T
	part := map[string]T{}
	for id, s := range all {
		if value := field(s); value != zero {
			part[id] = value
		}
	}
	return part
}
