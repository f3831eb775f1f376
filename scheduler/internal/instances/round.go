package instances

import (
	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Round turns the placements on one event's offers into instances.
type Round struct {
	fleet *Fleet
	round *placement.Round
	// Launches on reservations come first, so they have a budget of their own.
	fresh, reused budget
	// spentOnReuse is by service.
	spentOnReuse map[*Service]int
	// postponed says that a reservation was left unused for lack of budget.
	postponed bool
	// used has the agents that something was taken from, by id, while anybody is scouting.
	used map[string]bool
	// These are worked out when first needed.
	known      []Sighting
	prospected map[placement.WantKey]prospects

	// These are about the service being filled.
	tally *placement.Tally
	turn  turn
	// While a job's run is being filled, part says what the next instance is, and started has those so far.
	part    *state.Part
	started []*Instance
}

// NewRound starts to use a round of offers.
func (f *Fleet) NewRound(round *placement.Round) *Round {
	r := &Round{fleet: f, round: round, fresh: roundBytes, reused: roundBytes}
	r.claim()
	return r
}

// Fill launches as much of what a service wants as fits into the offers and into its share, and notes
// in the tally what became of the offers. It reports whether the share was what stopped it.
func (r *Round) Fill(s *Service, tally *placement.Tally, share Share) (cutShort bool) {
	if r.fleet.Survey.Waiting[s.ID] {
		return false
	}
	r.tally, r.turn = tally, turn{Share: share}
	if s.misfit.len() > 0 {
		r.resize(s)
	}
	switch d := r.fleet.Demand(s); {
	case !share.Mending:
		s.mode.fill(r, s, d)
	case !s.mode.traits().inPlace:
		s.mode.fill(r, s, s.mending(d))
	}
	return r.turn.cutShort
}

// launchAnywhere starts with the stable version, so that it takes the slots that are empty.
func (r *Round) launchAnywhere(s *Service, d Demand, index func(*offers.Agent) int) {
	r.launch(s, s.Orders.Stable, d.Stable, nil, index)
	r.launch(s, s.TargetRun, d.Target+d.Successors, nil, index)
}

// launch starts up to n instances of a run, each in the slot that index names for its
// agent, and returns how many. If there is a test, it uses only agents that pass it.
func (r *Round) launch(s *Service, run *spec.Run, n int, test func(*offers.Agent) bool, index func(*offers.Agent) int) (launched int) {
	if n == 0 || r.fleet.delayed(s, run) {
		return 0
	}
	wanted, cost := n, r.fleet.cost(s, run)
	defer func() { r.spend(launched, cost, launched == n && n < wanted) }()
	if n = min(n, r.affordable(cost)); n == 0 {
		return 0
	}
	var only map[string]bool
	if test != nil {
		only = map[string]bool{}
		for agent := range r.round.Agents() {
			only[agent.ID] = test(agent)
		}
	}
	spread, void := r.fleet.spread(s, run), false
	for _, p := range r.place(s, run, spread, n, only) {
		// Two agents can share a slot, which the first of them has now filled. Constraints
		// have counted on the second in choosing the rest, so those must be chosen again.
		if void = void && len(run.Constraints) > 0 || test != nil && !test(p.Agent); void {
			spread.Remove(p.Agent)
			continue
		}
		r.start(p, s, run, r.fleet.identify(s, run, index(p.Agent)), true)
		launched++
	}
	return launched
}

// identify continues the instance that has ended in the slot, if it can.
func (f *Fleet) identify(s *Service, run *spec.Run, index int) launch.Identity {
	// With an outdated store, the next incarnation may be running without a record.
	if sl := s.byIndex[index]; sl != nil && (run.App != nil || f.config.KeepInstances) && !run.Resident() && !f.outdated() {
		if former := sl.find(func(i *Instance) bool { return i.presence() == Idle && !i.Wiped && i.Config == run.ConfigVersion }); former != nil {
			return launch.Identity{InstanceID: former.ID, Incarnation: former.Incarnation + 1, Index: index}
		}
	}
	return launch.Identity{InstanceID: spec.InstanceID(s.ID, f.step.NewUUID()), Incarnation: 1, Index: index}
}

// start adds an instance to the round's answer and stores it. Fresh is false on a reservation that exists.
func (r *Round) start(p placement.Placement, s *Service, run *spec.Run, identity launch.Identity, fresh bool) {
	f := r.fleet
	volumes, now := r.round.Launch(p, f.template(s, run), identity), f.step.Now
	record := &state.Instance{
		ID: identity.InstanceID, RunID: s.ID, Version: run.Version, Config: run.ConfigVersion,
		Index: identity.Index, Incarnation: identity.Incarnation, Role: run.Role,
		AgentID: p.Agent.ID, Host: p.Agent.Hostname, Ports: p.Ports,
		Tasks: make([]state.Task, len(run.Containers)), StagedAt: now, Since: now,
		Unreserved: p.Unreserved && f.config.Fair && run.Role != spec.Unreserved,
	}
	for t, container := range run.Containers {
		task := &record.Tasks[t]
		task.ID, task.State = spec.TaskID(record.ID, container, record.Incarnation), mesos.TASK_STAGING
		if run.MesosChecked[t] {
			task.Health = new(state.Health)
		}
	}
	record.ID = record.Tasks[0].ID[:len(record.ID)] // shares the memory
	if len(run.Probes) > 0 {
		record.Probes = make([]state.Health, len(run.Probes))
	}
	if run.Readiness != nil && s.Action != state.NoAction {
		record.Readiness = new(state.Readiness)
	}
	if run.Resident() {
		record.Reservation = &state.Reservation{Volumes: volumes, Confirmed: !fresh}
		if former := f.instances[record.ID]; former != nil {
			record.Role = former.Role
		}
	}
	record.Part, record.Retired = r.part, r.part != nil
	i := f.install(s, record, run, p.Agent, fresh)
	if f.askAt(i, now.Add(f.config.ConfirmLaunch)); r.part != nil {
		r.started = append(r.started, i)
	}
	if r.use(p.Agent.ID); s.Evictions != nil {
		f.arrive(s, p.Agent.ID)
	}
	s.Scouting = 0
}

func (f *Fleet) template(s *Service, run *spec.Run) *launch.Template {
	template := s.templates[run.Version]
	if template == nil {
		top := f.step.State.Group(spec.TopLevel(s.ID))
		template = launch.NewTemplate(run, launch.Config{
			FrameworkID: f.step.State.Framework().ID, Principal: f.config.Principal,
			EnvPrefix: f.config.EnvPrefix, BridgeName: f.config.BridgeName, EnforceRole: top != nil && top.EnforceRole,
			LabelTasks: f.config.LabelTasks, NumberExecutors: f.config.KeepInstances,
			Secrets: f.sealedFor(run),
		})
		if s.templates == nil {
			s.templates = map[spec.Version]*launch.Template{}
		}
		s.templates[run.Version] = template
	}
	return template
}
