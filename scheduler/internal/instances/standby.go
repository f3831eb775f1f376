package instances

import (
	"fmt"
	"maps"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/probing"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/subscription"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Standby is a Fleet before its term. It keeps the steady instances indexed, which are nearly all,
// so that the work left for Lead follows the number of services, agents and other instances.
type Standby struct {
	// The fleet's services are blank, and it has no settings, clock or subscription yet.
	fleet *Fleet
	// rest has the instances that are left for Lead, by id.
	rest map[string]*state.Instance
}

// steady reports whether an instance has no timer and no need of offers, so that its place in the indexes follows from its record.
func steady(i *state.Instance) bool {
	return len(i.Tasks) > 0 && i.Condition() == mesos.TASK_RUNNING &&
		i.Kill == nil && i.Confirmer == "" && i.Reservation == nil && i.Part == nil && !i.Retired
}

// NewStandby indexes the records.
func NewStandby(records *state.State) *Standby {
	b := &Standby{fleet: newFleet(records), rest: map[string]*state.Instance{}}
	var run *spec.Run
	for i := range records.AllInstances() {
		if run == nil || run.Version != i.Version || run.ID != i.RunID {
			run = records.RunAt(i.RunID, i.Version)
		}
		b.add(i, run)
	}
	return b
}

// Follow is for changes that the records already have.
func (b *Standby) Follow(changes []state.Change) {
	for _, change := range changes {
		switch record := change.Record.(type) {
		case *state.Instance:
			if b.remove(record.ID); !change.Remove {
				b.add(record, b.fleet.step.State.RunAt(record.RunID, record.Version))
			}
		case *state.Definition:
			b.redefine(record.ID, record.Version)
		case *state.Scaling:
			b.redefine(record.ID, record.Version)
		}
	}
}

func (b *Standby) add(record *state.Instance, run *spec.Run) {
	f := b.fleet
	if !steady(record) || f.check(record, run) != nil {
		b.rest[record.ID] = record
		return
	}
	i := f.newInstance(f.Ensure(record.RunID), record, run)
	f.tally(i, 1)
	i.service.seat(i, true)
}

func (b *Standby) remove(id string) {
	f := b.fleet
	i := f.instances[id]
	if delete(b.rest, id); i == nil {
		return
	}
	if unused := f.unindex(i); unused {
		delete(f.agents, i.AgentID)
	}
	if i.service.records == 0 {
		delete(f.services, i.RunID)
	}
}

// redefine is for a version that has been stored or removed, which instances may already have.
func (b *Standby) redefine(id string, version spec.Version) {
	s := b.fleet.services[id]
	if s == nil {
		return
	}
	var affected []*state.Instance
	for _, sl := range s.byIndex {
		for _, i := range sl.instances {
			if i.Version == version {
				affected = append(affected, i.Instance)
			}
		}
	}
	run := b.fleet.step.State.RunAt(id, version)
	for _, record := range affected {
		b.remove(record.ID)
		b.add(record, run)
	}
}

// Lead completes the indexes, and checks that every record which an instance or a service names
// is there. The step must have the standby's records, and the standby is of no use afterwards.
func (b *Standby) Lead(config Config, step *step.Context, mesos *subscription.Subscription, probing *probing.Assignments) (*Fleet, error) {
	f, records := b.fleet, step.State
	f.config, f.step, f.mesos, f.probing = config, step, mesos, probing
	if err := f.refreshIndexed(); err != nil {
		return nil, err
	}
	for record := range records.Services(spec.Root) {
		for _, version := range [...]spec.Version{record.Spec, record.Target} {
			if version != 0 && records.RunAt(record.ID, version) == nil {
				return nil, fmt.Errorf("service %s: the store lacks its version %s", record.ID, version)
			}
		}
		f.follow(f.Ensure(record.ID), record)
	}
	for _, id := range slices.Sorted(maps.Keys(b.rest)) {
		i := b.rest[id]
		s, run := f.services[i.RunID], records.RunAt(i.RunID, i.Version)
		if s == nil {
			return nil, errNoService(i.RunID)
		}
		if err := f.check(i, run); err != nil {
			return nil, err
		}
		f.enter(f.newInstance(s, i, run), false)
	}
	for id, n := range f.neighbours {
		f.recount(id, n)
	}
	return f, nil
}

// refreshIndexed looks up the services and agents of the steady instances, since the standby has not followed those.
func (f *Fleet) refreshIndexed() error {
	for id := range f.services {
		if f.step.State.Service(id) == nil {
			return errNoService(id)
		}
	}
	for id, a := range f.agents {
		if a.Agent = f.step.State.Agent(id); a.Agent == nil {
			return errNoAgent(a.instances[0].Instance)
		}
	}
	return nil
}

func (f *Fleet) check(i *state.Instance, run *spec.Run) error {
	switch {
	case run == nil:
		return fmt.Errorf("instance %s: the store lacks version %s of %s", i.ID, i.Version, i.RunID)
	case f.agents[i.AgentID] == nil && f.step.State.Agent(i.AgentID) == nil:
		return errNoAgent(i)
	case i.Index < 0 || len(i.Tasks) != len(run.Containers) || len(i.Probes) != len(run.Probes):
		return fmt.Errorf("instance %s does not match its definition", i.ID)
	}
	return nil
}

func errNoService(id string) error {
	return fmt.Errorf("the store lacks the service %s, which has instances", id)
}

func errNoAgent(i *state.Instance) error {
	return fmt.Errorf("instance %s: the store lacks its agent %s", i.ID, i.AgentID)
}
