package scheduler

import (
	"sync"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// maxLaunches bounds one frame, and so the leader's memory and the time for which commands wait.
const maxLaunches = 25_000

// onOffers answers every offer at once. None is held, so none can go stale or be hoarded.
func (c *Core) onOffers(offered []*offers.Offer) {
	for _, offer := range offered {
		if offer.OwnReason != offers.OperatorFailed { // or else attributes may be missing
			c.refreshAgent(offer.Agent)
		}
		if c.config.Maintenance {
			c.noteWindow(offer.Agent.ID, offer.Unavailable, "")
		}
	}
	round := placement.NewRound(offered, placementConfig(c.config, &c.state.View, c.mem.Now))
	c.useReservations(round, offered)
	short := false
	c.budget = maxLaunches
	for _, s := range c.queue.Items() {
		before := s.Tally
		if c.fill(round, s) > 0 {
			// GROUP_BY may now want an agent that it has just turned down.
			s.Refit = s.Refit || len(s.target.Constraints) > 0
		}
		if s.Tally != before {
			c.outlook.touch(s)
		}
		short = short || c.demand(s).total() > 0
	}
	calls, refusals := round.Answer(c.config.DeclineFor.Seconds())
	c.frame.Calls, c.frame.Refusals = append(c.frame.Calls, calls...), refusals
	if c.budget == 0 {
		// A REVIVE behind these answers brings all agents back together, so the rest is dealt as evenly.
		for i := range c.mem.Roles {
			c.mem.Roles[i].Stale, c.mem.Roles[i].Revived = true, 0
		}
	} else if short {
		c.outlook.keep(round.Leftovers(), c.mem.Now)
	}
}

func placementConfig(config Config, view *state.View, now state.Time) placement.Config {
	return placement.Config{
		FrameworkID: view.Framework().ID, Inherited: func(id string) bool { return view.Instance(id) != nil },
		Now: now.Time(), Accept: config.AcceptPolicy, MaxPerOffer: config.MaxPerOffer,
	}
}

// fill places as much of a service's demand as fits, and returns how much that was.
func (c *Core) fill(round *placement.Round, s *service) (placed int) {
	d := c.demand(s)
	if s.daemon() && s.target.Instances > 0 {
		return c.fillDaemon(round, s, d)
	}
	if s.resident() {
		// Vacant slots wait for their own reservations.
		if s.vacant.len() > 0 {
			round.Await(&s.Tally)
		}
		fresh := max(0, d.target+d.stable-s.vacant.len())
		d.target = min(d.target, fresh)
		d.stable = fresh - d.target
	}
	open := func(*offers.Agent) int {
		if sl := s.first(&s.vacant); sl != nil && !s.resident() {
			return sl.index
		}
		if len(s.byIndex) < s.size() {
			return s.freeIndex()
		}
		return s.first(&s.handover).index
	}
	// The stable version goes first, so that it takes the slots that are empty.
	placed = c.launchOn(round, s, s.stable, d.stable, nil, open)
	return placed + c.launchOn(round, s, s.target, d.target+d.successors*count(placed == d.stable), nil, open)
}

// fillDaemon gives each matching agent an instance, and each old one a successor on its own agent.
func (c *Core) fillDaemon(round *placement.Round, s *service, d demand) int {
	slotOn := func(a *offers.Agent) *slot {
		var found *slot
		if known := c.agents[a.ID]; known != nil {
			for _, m := range known.members {
				if m.service == s && !m.Retired && (found == nil || m.Index < found.index) {
					found = s.byIndex[m.Index]
				}
			}
		}
		return found
	}
	index := func(a *offers.Agent) int {
		if sl := slotOn(a); sl != nil {
			return sl.index
		}
		return s.freeIndex()
	}
	machines := sync.OnceValue(func() map[string]bool { return c.machinesWithVolumes(s) })
	bare := func(a *offers.Agent) bool {
		sl := slotOn(a)
		if s.resident() {
			return sl == nil && !machines()[a.Hostname]
		}
		return sl == nil || sl.find(func(m *member) bool { return m.presence() <= dying || m.presence() == lost && m.AgentID == a.ID }) == nil
	}
	awaitsSuccessor := func(a *offers.Agent) bool {
		sl := slotOn(a)
		return sl != nil && sl.standing.old > 0 && sl.standing.staying+sl.standing.dying == 0
	}
	placed := c.launchOn(round, s, s.target, d.successors, awaitsSuccessor, index)
	placed += c.launchOn(round, s, s.target, s.allowance(), bare, index)
	if s.allowance() == 0 {
		placed += c.launchOn(round, s, s.stable, unlimited, bare, index)
	}
	if placed > 0 {
		s.Stirred = c.mem.Now
	}
	return placed
}

// launchOn launches up to n instances of a run, each into the slot that index names for its agent.
func (c *Core) launchOn(round *placement.Round, s *service, run *spec.Run, n int, accept func(*offers.Agent) bool, index func(*offers.Agent) int) int {
	if n = min(n, c.budget); n == 0 {
		return 0
	}
	var only map[string]bool
	if accept != nil {
		only = map[string]bool{}
		for agent := range round.Agents() {
			only[agent.ID] = accept(agent)
		}
	}
	spread, launched := c.spread(s, run), 0
	for _, p := range round.Place(run, spread, n, only, &s.Tally) {
		// Two agents can share a daemon's slot, which the first of them has now filled.
		if accept != nil && !accept(p.Agent) {
			spread.Remove(p.Agent)
			continue
		}
		launched++
		c.budget--
		identity := launch.Identity{Index: index(p.Agent), Incarnation: 1}
		// A pod takes a new id, because its executor's id has no incarnation and the last one may still be exiting.
		if sl := s.byIndex[identity.Index]; sl != nil && run.App != nil && !run.Resident() {
			if former := sl.find(func(m *member) bool { return m.presence() == idle && m.Config == run.ConfigVersion }); former != nil {
				identity.InstanceID, identity.Incarnation = former.ID, former.Incarnation+1
			}
		}
		if identity.InstanceID == "" {
			identity.InstanceID = spec.InstanceID(s.ID, c.newUUID())
		}
		c.launch(round, p, s, run, identity, true)
	}
	return launched
}

// launch adds an instance to the round and stores it. See enter for counted.
func (c *Core) launch(round *placement.Round, p placement.Placement, s *service, run *spec.Run, identity launch.Identity, counted bool) {
	volumes := round.Launch(p, c.template(s, run), identity)
	now := c.mem.Now
	instance := &state.Instance{
		ID: identity.InstanceID, RunID: s.ID, Version: run.Version, Config: run.ConfigVersion,
		Index: identity.Index, Incarnation: identity.Incarnation, Role: run.Role,
		AgentID: p.Agent.ID, Host: p.Agent.Hostname, Ports: p.Ports,
		Tasks: make([]state.Task, len(run.Containers)), StagedAt: now, Since: now,
	}
	for i, container := range run.Containers {
		task := &instance.Tasks[i]
		task.ID, task.State = spec.TaskID(instance.ID, container, instance.Incarnation), mesos.TASK_STAGING
		if run.MesosChecked[i] {
			task.Health = new(state.Health)
		}
	}
	instance.ID = instance.Tasks[0].ID[:len(instance.ID)] // shares the memory
	if len(run.Probes) > 0 {
		instance.Probes = make([]state.Health, len(run.Probes))
	}
	if run.Readiness != nil && s.Action != state.NoAction {
		instance.Readiness = new(state.Readiness)
	}
	if run.Resident() {
		instance.Reservation = &state.Reservation{Volumes: volumes, Confirmed: !counted}
		if former := c.members[instance.ID]; former != nil {
			instance.Role = former.Role
		}
	}
	m := c.install(s, instance, run, p.Agent, counted)
	m.AskAt = now.Add(c.config.ConfirmLaunch)
	c.rewatch(m)
}

// install stores an instance on an agent, in place of any record with its id.
func (c *Core) install(s *service, instance *state.Instance, run *spec.Run, on *offers.Agent, counted bool) *member {
	former := c.members[instance.ID]
	abandoned := former != nil && c.forget(former) && former.AgentID != on.ID
	c.storeAgent(on)
	m := c.add(s, instance, run, counted)
	if abandoned {
		c.dropAgent(former.agent)
	}
	return m
}

func (c *Core) template(s *service, run *spec.Run) *launch.Template {
	template := s.templates[run.Version]
	if template == nil {
		top := c.state.Group(spec.TopLevel(s.ID))
		template = launch.NewTemplate(run, launch.Config{
			FrameworkID: c.state.Framework().ID, Principal: c.config.Principal,
			EnvPrefix: c.config.EnvPrefix, BridgeName: c.config.BridgeName, EnforceRole: top != nil && top.EnforceRole,
		})
		if s.templates == nil {
			s.templates = map[spec.Version]*launch.Template{}
		}
		s.templates[run.Version] = template
	}
	return template
}
