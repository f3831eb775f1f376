package instances

import (
	"cmp"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// AwaitingAdoption holds everything at the start of a takeover: a task that has
// ended may have a replacement that is not on record yet.
func (f *Fleet) AwaitingAdoption() bool { return !f.Adopted && f.step.State.Framework().Takeover }

// AwaitAdoption holds everything until the next Adopt, or that time.
func (f *Fleet) AwaitAdoption(until state.Time) {
	if !f.AwaitingAdoption() || f.AdoptBy != 0 {
		f.Adopted, f.AdoptBy = false, until
	}
	f.TouchAll()
}

// WatchAdoption ends a wait that AwaitAdoption began, once it has lasted too long.
func (f *Fleet) WatchAdoption() {
	if f.AdoptBy != 0 && f.step.Now >= f.AdoptBy {
		f.endAdoption()
	}
}

// outdated reports whether the store is known to be older than the cluster.
func (f *Fleet) outdated() bool {
	framework := f.step.State.Framework()
	return framework.Takeover && framework.Doubted != 0
}

// Doubts reports whether the service's target is from a store that was put back, and may have been replaced since.
func (f *Fleet) Doubts(s *Service) bool {
	return s.TargetRun != nil && s.Target <= f.step.State.Framework().Doubted
}

// outgrown reports whether more instances run than a deployment from before the takeover
// provides for. Going on with it would scale down to a count that may be long out of date.
func (f *Fleet) outgrown(s *Service) bool {
	return s.Action != state.NoAction && f.Doubts(s) && f.outdated() && len(s.byIndex)-s.vacant.len() > s.size()
}

func (f *Fleet) endAdoption() {
	f.AdoptBy = 0
	if f.AwaitingAdoption() {
		f.Adopted = true
		f.TouchAll()
	}
}

// Adopt records the instances of another scheduler, and returns those that it took. See scheduler.Adopt.
func (f *Fleet) Adopt(records []*state.Instance, agents []*state.Agent) (adopted []*state.Instance) {
	byID := map[string]*offers.Agent{}
	for _, agent := range agents {
		byID[agent.ID] = (*offers.Agent)(agent)
		f.RefreshAgent(byID[agent.ID])
	}
	for _, record := range records {
		if i := f.adopt(record, cmp.Or(f.step.State.Agent(record.AgentID), byID[record.AgentID])); i != nil {
			adopted = append(adopted, i.Instance)
		}
	}
	f.endAdoption()
	return adopted
}

func (f *Fleet) adopt(record *state.Instance, agent *offers.Agent) *Instance {
	s, former := f.services[record.RunID], f.instances[record.ID]
	if runID, _ := spec.ParseInstanceID(record.ID); runID != record.RunID || s == nil || s.TargetRun == nil || agent == nil {
		return nil
	}
	run := cmp.Or(f.step.State.RunAt(s.ID, record.Version), s.TargetRun)
	if len(record.Tasks) != len(run.Containers) || former != nil && (former.Incarnation >= record.Incarnation || former.Reservation != nil && !former.Reserved()) {
		return nil
	}
	next := record.Clone()
	next.Version, next.Config, next.Role = run.Version, run.ConfigVersion, cmp.Or(next.Role, run.Role)
	if f.config.LabelTasks {
		// The store may lack the configuration that the task has named.
		next.Config = cmp.Or(record.Config, run.ConfigVersion)
	}
	next.Since, next.StagedAt = f.step.Now, cmp.Or(next.StagedAt, f.step.Now)
	next.Probes = slices.Grow(slices.Clone(next.Probes), len(run.Probes))[:len(run.Probes)]
	for t := range next.Tasks {
		if run.MesosChecked[t] && next.Tasks[t].Health == nil {
			next.Tasks[t].Health = new(state.Health)
		}
	}

	switch vacancy := s.first(&s.vacant); {
	case former != nil && (!former.Retired || s.byIndex[former.Index] == nil):
		next.Index = former.Index
	case vacancy != nil && !run.Resident():
		next.Index = vacancy.index
	default:
		next.Index = s.freeIndex()
	}
	// Two tasks that run now may have had a slot each since the store was copied.
	rival := func(other *Instance) bool { return other != former && !other.Idle() && other.Kill == nil }
	if sl := s.byIndex[next.Index]; sl != nil && f.outdated() && sl.find(rival) != nil {
		next.Index = s.freeIndex()
	}
	if former != nil {
		next.Reservation = cmp.Or(former.Reservation, next.Reservation)
	}
	f.forgetStray(next.ID)
	i := f.install(s, next, run, agent, false)
	i.AskAt = f.step.Now
	f.setUnconfirmed(i, !i.Idle())
	f.rewatch(i)
	return i
}

// spareSurplus stands in for a scale-down that nobody has asked for. During a
// takeover the count may be out of date, so only slots without a reachable task go.
func (f *Fleet) spareSurplus(s *Service, excess int) {
	var empty []*Instance
	for _, sl := range s.byIndex {
		if best := slices.MaxFunc(sl.instances, s.expendable); best.presence() != Active || best.unreachable() {
			empty = append(empty, best)
		}
	}
	slices.SortFunc(empty, s.expendable)
	for _, i := range empty[:min(excess, len(empty))] {
		f.retireSlot(s.byIndex[i.Index], state.ScaledDown)
	}
}

// Surplus is a service with more slots than it should have, which only a takeover spares.
type Surplus struct {
	RunID           string
	Slots, Expected int
}

// Surpluses returns them by id.
func (f *Fleet) Surpluses() (found []Surplus) {
	for _, s := range matching(f.services, func(s *Service) bool { return len(s.byIndex) > f.provision(s) }) {
		found = append(found, Surplus{s.ID, len(s.byIndex), f.provision(s)})
	}
	return found
}

// provision returns how many slots a service may have without holding up a takeover.
func (f *Fleet) provision(s *Service) int {
	n := unlimited
	if s.TargetRun != nil && (!s.mode.traits().perAgent || !s.switchedOn()) && (s.Action == state.NoAction || f.outgrown(s)) {
		n = s.size()
	}
	// A step that has yet to begin would scale down just the same, once the takeover had ended.
	if next := f.step.State.RunAt(s.ID, s.Spec); next != nil && s.Spec != s.Target && f.Doubts(s) && f.outdated() && (!next.Ext.Daemon || next.Instances == 0) {
		n = min(n, next.Instances)
	}
	return n
}
