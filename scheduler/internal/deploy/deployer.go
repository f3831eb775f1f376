// Package deploy changes definitions, as deployments. It checks a change, plans its
// steps, gives each service its orders in turn, watches deadlines, and keeps the history.
package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/queue"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/subscription"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Config has the fields of scheduler.Config with the same names.
type Config struct {
	MinServicePort, MaxServicePort int
	MaxVersions, MaxDeployments    int
	EnforceNewGroups               bool
	StallAfter                     time.Duration
}

// Deployer owns the Deployment, Definition and Group records, and a Service's versions and lock.
type Deployer struct {
	config Config
	step   *step.Context
	mesos  *subscription.Subscription
	fleet  *instances.Fleet
	queue  *queue.Queue

	deployments map[string]*deployment // in progress
	history     history
	ports       servicePorts
	volumes     externalVolumes
	// timers are by service, for those with an action.
	timers map[string]Timers
	// atCanary has the services that wait to be promoted.
	atCanary btree.Set[string]
}

// New indexes the records, checks that every version which a deployment names is there, and gives the services their orders.
func New(config Config, step *step.Context, mesos *subscription.Subscription, fleet *instances.Fleet, queue *queue.Queue) (*Deployer, error) {
	floor := max(1, config.MinServicePort)
	p := &Deployer{
		config: config, step: step, mesos: mesos, fleet: fleet, queue: queue,
		deployments: map[string]*deployment{},
		history:     history{pins: map[pin]int{}},
		ports:       servicePorts{users: map[int]int{}, lowest: floor, floor: floor},
		volumes:     externalVolumes{},
		timers:      map[string]Timers{},
	}
	for d := range step.State.Deployments() {
		if err := p.indexDeployment(d); err != nil {
			return nil, fmt.Errorf("deployment %s: %w", d.ID, err)
		}
	}
	p.history.sort()
	for record := range step.State.Services(spec.Root) {
		if (record.Deployment != "" || record.Action != state.NoAction) && p.deployments[record.Deployment] == nil {
			return nil, fmt.Errorf("service %s: the store lacks its deployment %q", record.ID, record.Deployment)
		}
		s := fleet.Service(record.ID)
		p.follow(s, &state.Service{})
		p.noteCanary(s)
	}
	return p, nil
}

func (p *Deployer) indexDeployment(d *state.Deployment) error {
	for _, change := range d.Runs {
		for _, version := range [...]spec.Version{change.Before, change.After, change.Stable} {
			if version != 0 && p.step.State.RunAt(change.ID, version) == nil {
				return fmt.Errorf("the store lacks version %s of %s", version, change.ID)
			}
		}
	}
	p.history.pin(d, 1)
	switch {
	case d.Outcome != state.InProgress:
		p.history.ended = append(p.history.ended, d)
	case d.Step < 0 || d.Step >= len(d.Steps):
		return fmt.Errorf("it has no step %d", d.Step)
	default:
		p.deployments[d.ID] = newDeployment(d)
	}
	return nil
}

// edit is Fleet.Edit for the fields that deployments own.
func (p *Deployer) edit(s *instances.Service, change func(*state.Service)) {
	old := s.Service
	p.fleet.Edit(s, change)
	p.follow(s, old)
}

// retarget is edit that also puts the service's latest definition in force.
func (p *Deployer) retarget(s *instances.Service, change func(*state.Service)) {
	old, former := s.Service, s.TargetRun
	p.fleet.Retarget(s, change)
	p.follow(s, old)
	p.fleet.Retargeted(s, former)
}

// follow brings the indexes and the service's orders in line with its new record.
func (p *Deployer) follow(s *instances.Service, old *state.Service) {
	if s.Spec != old.Spec {
		p.claim(p.step.State.RunAt(s.ID, old.Spec), -1)
		p.claim(p.step.State.RunAt(s.ID, s.Spec), 1)
	}
	if old.Action != state.NoAction {
		p.deployments[old.Deployment].pending--
	}
	if s.Action != state.NoAction {
		p.deployments[s.Deployment].pending++
	} else {
		delete(p.timers, s.ID)
		p.atCanary.Delete(s.ID)
	}
	p.instruct(s)
}

// claim records that a definition takes, or gives up, what apps compete for. The run may be nil.
func (p *Deployer) claim(run *spec.Run, n int) {
	if run != nil {
		p.ports.use(run, n)
		p.volumes.use(run, n > 0)
	}
}

// instruct passes on to a service what its deployment means for it.
func (p *Deployer) instruct(s *instances.Service) {
	s.Orders = instances.Orders{}
	d := p.deployments[s.Deployment]
	if d == nil {
		return
	}
	change := d.changes[s.ID]
	s.Orders.Before, s.Orders.Stable = p.step.State.RunAt(s.ID, change.Before), p.step.State.RunAt(s.ID, change.Stable)
	if s.Action != state.NoAction {
		s.Orders.Paused, s.Orders.Promoted, s.Orders.Reverting = d.Paused, d.Promoted, d.Reverts != ""
	}
}

// inProgress returns the deployments by id.
func (p *Deployer) inProgress() []*deployment {
	return slices.SortedFunc(maps.Values(p.deployments), func(a, b *deployment) int { return cmp.Compare(a.ID, b.ID) })
}

// TouchSteps has every service with an action settled.
func (p *Deployer) TouchSteps() {
	for _, d := range p.inProgress() {
		p.touchStep(d)
	}
}

func (p *Deployer) touchStep(d *deployment) {
	for _, action := range d.Steps[d.Step] {
		s := p.fleet.Service(action.RunID)
		p.instruct(s)
		p.fleet.Touch(s)
	}
}

// Redate is Fleet.Redate for deployments.
func (p *Deployer) Redate() {
	for _, d := range p.inProgress() {
		if d.Resumed > p.step.Now.Add(step.HarmlessSkew) {
			p.editDeployment(d, func(record *state.Deployment) { record.Resumed = p.step.Now })
		}
	}
}

// Postpone moves the start of each deadline later.
func (p *Deployer) Postpone(by time.Duration) {
	for _, d := range p.inProgress() {
		p.editDeployment(d, func(record *state.Deployment) { record.Resumed = p.step.Postponed(record.Resumed, by) })
	}
}
