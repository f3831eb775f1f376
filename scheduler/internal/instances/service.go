package instances

import (
	"maps"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Service is a Service record with the indexes over its instances. Other packages change it only through the Fleet.
type Service struct {
	*state.Service
	ServiceMemory
	slots

	// TargetRun is the definition of Target with the cluster's defaults, or nil.
	TargetRun *spec.Run
	Orders    Orders
	mode      mode
	// overlaps says that an old instance and its successor can run side by side.
	overlaps bool
	// These are the target's.
	priority    int
	near, apart []string

	// These count the instances, retired or not: all, those that have not ended, and those that constraints count.
	records, alive, placed int
	// retiring counts retired instances whose tasks have yet to end, and retained those from before a deletion.
	retiring, retained int
	unconfirmed, quiet int
	// uncalled is nil unless its instances have yet to get their questions of a roll call.
	uncalled *rollCall
	// suspended are retired instances that keep their volumes, by id.
	suspended map[string]*Instance
	// awaited counts, by role, the reservations whose instances have ended or are unreachable.
	awaited map[string]int
	// parts has a job's instances, by the number of their run.
	parts map[int]parts

	// spreads, by ConfigVersion, and templates, by Version, are built when first needed.
	spreads   map[spec.Version]*placement.Spread
	templates map[spec.Version]*launch.Template
	// others is nil, or has the instances whose ConfigVersion is not othersThan.
	others     *placement.Spread
	othersThan spec.Version
	// profile is left by the last search for victims.
	profile profile
	touched bool

	secretVerdict secretVerdict
}

// Orders is what the deployment that has a service locked means for its instances. Without one it is zero.
type Orders struct {
	// Before is the definition that the deployment found, and Stable the one that its revert would return to. Either may be nil.
	Before, Stable *spec.Run
	// Unproven says that Stable is nothing to fall back on.
	Unproven bool
	// These are false unless the service has an action, or is paused because its rollout was interrupted.
	Paused, Promoted, Reverting, Prove bool
	// Completes says that the action waits for a job to succeed. RunAsked is the version of the
	// deployment if that asks for a run, and 0 if it has only taken the wait over.
	Completes bool
	RunAsked  spec.Version
}

// Instruct follows every change to the service's record or deployment.
func (f *Fleet) Instruct(s *Service, orders Orders) {
	s.Orders = orders
	s.overlaps = s.TargetRun == nil || s.mode.overlaps(s)
	at := aim{rollingTo: RollingTo(s.Service, s.TargetRun)}
	if s.mode.traits().inPlace {
		at.need = s.TargetRun.Need
	}
	s.aim(at.guardedIf(s))
}

// Run returns a version with the cluster's defaults, or nil.
func (f *Fleet) Run(id string, version spec.Version) *spec.Run {
	if version == 0 {
		return nil
	}
	return f.config.Defaults.Apply(f.step.State.RunAt(id, version))
}

// Rescale returns the run, which may be nil, with the count of any later scaling.
func (f *Fleet) Rescale(s *Service, run *spec.Run) *spec.Run {
	if !s.Rescaled || run == nil || run.Version == s.Spec {
		return run
	}
	return run.Scaled(s.Count)
}

// Ensure returns the service with this id, adding a blank one that the caller must then edit.
func (f *Fleet) Ensure(id string) *Service {
	s := f.services[id]
	if s == nil {
		s = &Service{Service: &state.Service{ID: id}, mode: stopped{}, priority: spec.DefaultPriority}
		f.services[id] = s
	}
	return s
}

// Edit stores a changed copy of the service's record.
func (f *Fleet) Edit(s *Service, change func(*state.Service)) {
	record := *s.Service
	change(&record)
	f.step.Put(&record)
	f.follow(s, &record)
	f.Touch(s)
}

// follow brings the indexes in line with a new record.
func (f *Fleet) follow(s *Service, record *state.Service) {
	old := s.Service
	s.Service = record
	if record.Target != old.Target || record.Rescaled != old.Rescaled || record.Rescaled && (record.Spec != old.Spec || record.Count != old.Count) {
		former := s.TargetRun
		s.TargetRun, s.templates = f.Rescale(s, f.Run(s.ID, record.Target)), nil
		f.rank(s, former)
		f.meetNeighbours(s)
		s.secretVerdict = secretVerdict{}
		s.mode = modeOf(s.TargetRun)
		s.Untrimmed = s.mode.traits().perAgent
		maps.DeleteFunc(s.spreads, func(config spec.Version, _ *placement.Spread) bool {
			return s.TargetRun == nil || config != s.TargetRun.ConfigVersion
		})
	}
	if record.Evictions != old.Evictions || record.Rebalance != old.Rebalance {
		f.noteBookings(s)
	}
	f.Instruct(s, s.Orders)
}

// RollingTo returns the ConfigVersion that a restart is moving a service's instances to, or 0 outside one.
func RollingTo(s *state.Service, target *spec.Run) spec.Version {
	if (s.Action == state.Restart || s.Interrupted) && target != nil {
		return target.ConfigVersion
	}
	return 0
}

// Retarget puts the service's latest definition in force, with any other change to its
// record. The caller then gives it its orders, and calls Retargeted.
func (f *Fleet) Retarget(s *Service, change func(*state.Service)) {
	fresh := reconfigures(s.TargetRun, f.step.State.RunAt(s.ID, s.Spec))
	s.trialMemory, s.roomMemory = trialMemory{}, roomMemory{}
	f.Edit(s, func(record *state.Service) {
		if record.Target = record.Spec; fresh {
			forgetBackoff(record)
			record.Trial = nil
		}
		change(record)
	})
}

func reconfigures(old, next *spec.Run) bool {
	return next != nil && (old == nil || old.ConfigVersion != next.ConfigVersion)
}

// Retargeted acts on a change of target from old, which may be nil.
func (f *Fleet) Retargeted(s *Service, old *spec.Run) {
	if old != nil && s.TargetRun != nil && old.Unreachable != s.TargetRun.Unreachable {
		for _, i := range f.instancesOf(s) {
			f.rewatch(i)
		}
	}
	f.retargetRuns(s)
	if old != nil && old.Ext.Priority() != s.priority {
		f.Reranked = f.step.Now
	}
	switch next := s.TargetRun; {
	case reconfigures(old, next):
		f.step.Emit(news.Event{Kind: news.RunStarted, Run: next})
		f.probing.Start(next)
		f.ResumeEvictions(s)
		f.dropVacated(s)
		f.reclaim(s)
	case next == nil && old != nil:
		f.probing.Stop(old)
		f.removeInstances(s)
	}
}

// DropIfUnused removes a deleted service that no deployment and no instance needs, and reports whether it did.
func (f *Fleet) DropIfUnused(s *Service) bool {
	if s.Spec != 0 || s.Target != 0 || s.Deployment != "" || s.records > 0 {
		return false
	}
	for ending := range f.step.State.Endings(s.ID) {
		f.step.Remove(ending)
	}
	f.step.Remove(s.Service)
	delete(f.services, s.ID)
	delete(f.booked, s.ID)
	return true
}

// ShedTemplates frees those of a service that has nothing to launch and no deployment at work. Each is as large as its definition.
func (f *Fleet) ShedTemplates(s *Service) {
	if s.templates != nil && s.Action == state.NoAction && f.Demand(s).Total() == 0 {
		s.templates = nil
	}
}

// ForgetTemplates is for a change to a group that alters what its apps launch.
func (f *Fleet) ForgetTemplates(groupID string) {
	for record := range f.step.State.Services(groupID) {
		f.services[record.ID].templates = nil
	}
}

// instancesOf returns all of a service's instances in the order of their ids.
func (f *Fleet) instancesOf(s *Service) []*Instance {
	if s.records == 0 {
		return nil
	}
	instances := make([]*Instance, 0, s.records)
	for record := range f.step.State.Instances(s.ID) {
		instances = append(instances, f.instances[record.ID])
	}
	return instances
}

// spread returns where the instances with this run's configuration are.
func (f *Fleet) spread(s *Service, run *spec.Run) *placement.Spread {
	spread := s.spreads[run.ConfigVersion]
	if spread == nil {
		spread = placement.NewSpread(run)
		for _, i := range f.instancesOf(s) {
			if i.Config == run.ConfigVersion && i.placed() {
				spread.Add(i.agent.Agent)
			}
		}
		if s.spreads == nil {
			s.spreads = map[spec.Version]*placement.Spread{}
		}
		s.spreads[run.ConfigVersion] = spread
	}
	spread.Follow(run)
	return spread
}
