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
	"github.com/ekiden-mesos/ekiden/scheduler/internal/rollout"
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
	Defaults                       spec.Defaults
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
	// deadlines says, for readers, when the actions of services are to be rolled back.
	deadlines btree.Map[string, state.Time]
	// awaited counts, by job, the deployments whose step waits for it.
	awaited map[string]int
	// clean spares each step of a long chain the search of all before it. Only a change of definition makes a job hold anything up.
	clean rollout.Clean
}

// New indexes the records, checks that every version which a deployment names is there, and gives the services their orders.
func New(config Config, step *step.Context, mesos *subscription.Subscription, fleet *instances.Fleet, queue *queue.Queue) (*Deployer, error) {
	floor := max(1, config.MinServicePort)
	p := &Deployer{
		config: config, step: step, mesos: mesos, fleet: fleet, queue: queue,
		deployments: map[string]*deployment{},
		history:     newHistory(),
		ports:       servicePorts{users: map[int]int{}, lowest: floor, floor: floor},
		volumes:     externalVolumes{},
		timers:      map[string]Timers{},
		awaited:     map[string]int{},
		clean:       rollout.Clean{},
	}
	for d := range step.State.ActiveDeployments() {
		if err := p.indexDeployment(d); err != nil {
			return nil, fmt.Errorf("deployment %s: %w", d.ID, err)
		}
	}
	p.history.index(&step.State.View)
	for record := range step.State.Services(spec.Root) {
		if d := p.deployments[record.Deployment]; (record.Deployment != "" || record.Action != state.NoAction) && (d == nil || d.Change(record.ID) == nil) {
			return nil, fmt.Errorf("service %s: the store lacks its deployment %q", record.ID, record.Deployment)
		}
		if d := p.deployments[record.ScaledBy]; record.ScaledBy != "" && (d == nil || d.Change(record.ID) == nil) {
			return nil, fmt.Errorf("service %s: the store lacks its deployment %q", record.ID, record.ScaledBy)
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
	if d.Step < 0 || d.Step >= len(d.Steps) {
		return fmt.Errorf("it has no step %d", d.Step)
	}
	p.history.begin(d)
	p.countAwaited(d.Awaits, 1)
	p.deployments[d.ID] = newDeployment(d)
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
		p.noteDeadline(s, 0)
	}
	if old.ScaledBy != "" {
		p.deployments[old.ScaledBy].pending--
	}
	if s.ScaledBy != "" {
		p.deployments[s.ScaledBy].pending++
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
	orders := instances.Orders{Paused: s.Interrupted}
	if d := p.deployments[s.Deployment]; d != nil {
		change := d.Change(s.ID)
		orders.Before, orders.Stable = p.fleet.Run(s.ID, change.Before), p.fleet.Rescale(s, p.fleet.Run(s.ID, change.Stable))
		if orders.Unproven = change.Unproven; s.Action != state.NoAction {
			orders.Paused, orders.Promoted, orders.Reverting, orders.Prove = d.Paused, d.promoted(s.Service), d.Reverts != "", change.Prove
			if orders.Completes = change.Completes; change.Reruns {
				orders.RunAsked = d.Version
			}
		}
		if orders.Stable != nil && (orders.Stable.Ext.IsJob || s.TargetRun != nil && s.TargetRun.Ext.IsJob) {
			// Nothing stands in for a job, and a job for nothing.
			orders.Stable = nil
		}
	}
	p.fleet.Instruct(s, orders)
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
	if job := p.fleet.Service(d.Awaits); job != nil {
		p.fleet.Touch(job)
	}
	for _, action := range d.Steps[d.Step] {
		if s := p.fleet.Service(action.RunID); s != nil {
			p.instruct(s)
			p.fleet.Touch(s)
		}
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
