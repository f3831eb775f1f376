package instances

import (
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// daemonQuiet is how long no agent must have turned up before a daemon counts as complete.
const daemonQuiet = 3 * time.Second

// daemon runs one instance on each agent that matches. With a count of 0 it is
// switched off, and winds down as the mode that it embeds.
//
// A slot belongs to its agent, and a deployment waits until every slot is
// filled. So a slot that its agent can never fill again has to be given up.
type daemon struct{ mode }

func (s *Service) switchedOn() bool { return s.TargetRun.Instances > 0 }

func (d daemon) traits() traits { return traits{perAgent: true, inPlace: d.mode.traits().inPlace} }

func (d daemon) size(s *Service) int {
	if !s.switchedOn() {
		return d.mode.size(s)
	}
	// A daemon that runs nowhere is short of one.
	return max(1, len(s.byIndex)-int(s.total.absent))
}

// overlaps is false where the two would need the same port on their agent.
func (d daemon) overlaps(s *Service) bool {
	clashes := func(old *spec.Run) bool {
		return old != nil && slices.ContainsFunc(old.Ports, func(p spec.Port) bool {
			return p.HostPort != 0 && slices.ContainsFunc(s.TargetRun.Ports, func(q spec.Port) bool { return q.HostPort == p.HostPort })
		})
	}
	return d.mode.overlaps(s) && !clashes(s.Orders.Before) && !clashes(s.Orders.Stable)
}

func (daemon) prepare(*Fleet, *Service) {}

func (d daemon) trim(f *Fleet, s *Service) {
	if s.switchedOn() && f.Doubts(s) {
		// A later definition may have put its instances where they are.
		return
	}
	f.retireMisplaced(s)
	if !d.traits().inPlace {
		f.retireRefused(s)
	}
	if !s.switchedOn() {
		d.mode.trim(f, s)
	}
}

// wants every agent on which the daemon has no slot yet. Only offers show those.
func (daemon) wants(s *Service, need Need) Need {
	if s.switchedOn() {
		need.Listens, need.Everywhere = true, s.TargetRun.Version
		if s.allowance() == 0 {
			need.Everywhere = s.Orders.Stable.Version
		}
	}
	return need
}

// fill gives each old instance a successor on its own agent, and each other agent an instance.
func (d daemon) fill(r *Round, s *Service, demand Demand) {
	if !s.switchedOn() {
		d.mode.fill(r, s, demand)
		return
	}
	// An agent that has a lost instance may still be running it.
	free := func(sl *slot, a *offers.Agent) bool {
		return sl.find(func(i *Instance) bool { return i.presence() == Dying || i.presence() == Lost && i.AgentID == a.ID }) == nil
	}
	r.launchOnEach(s, s.Orders.Stable, demand.Repairs, func(a *offers.Agent) bool {
		sl := r.fleet.slotOn(s, a)
		return sl != nil && sl.standing.fallen && free(sl, a)
	})
	r.launchOnEach(s, s.TargetRun, demand.Successors, func(a *offers.Agent) bool {
		sl := r.fleet.slotOn(s, a)
		return sl != nil && (sl.standing.old > 0 || sl.standing.fallen && free(sl, a)) && sl.standing.staying+sl.standing.dying == 0
	})
	r.cover(s, func(a *offers.Agent) bool {
		sl := r.fleet.slotOn(s, a)
		return sl == nil || sl.standing.vacant && free(sl, a)
	})
}

// cover launches on each bare agent: the target as far as the rollout allows, and then the stable version.
func (r *Round) cover(s *Service, bare func(*offers.Agent) bool) {
	r.spreadTo(s, s.TargetRun, s.allowance(), bare)
	if s.allowance() == 0 {
		r.spreadTo(s, s.Orders.Stable, unlimited, bare)
	}
}

// launchOnEach launches on up to n agents that pass the test, into the slot that each has or a new one, and returns how many.
func (r *Round) launchOnEach(s *Service, run *spec.Run, n int, test func(*offers.Agent) bool) int {
	launched := r.launch(s, run, n, test, func(a *offers.Agent) int {
		if sl := r.fleet.slotOn(s, a); sl != nil {
			return sl.index
		}
		return s.freeIndex()
	})
	if launched > 0 {
		s.LastChange = r.fleet.step.Now
	}
	return launched
}

// slotOn returns the service's lowest slot with an instance on the agent, or nil.
func (f *Fleet) slotOn(s *Service, a *offers.Agent) (found *slot) {
	if known := f.agents[a.ID]; known != nil {
		for _, i := range known.instances {
			if i.service == s && !i.Retired && (found == nil || i.Index < found.index) {
				found = s.byIndex[i.Index]
			}
		}
	}
	return found
}

func (daemon) reservationOffered(*Fleet, *Instance, *offers.Agent) {}

// ended keeps the slot for the agent if that is still there, and has Mesos asked later whether it is.
func (daemon) ended(f *Fleet, i *Instance, _ *state.Instance, status *mesos.TaskStatus) {
	i.service.LastChange = f.step.Now
	another := func(other *Instance) bool { return other != i && other.service == i.service && !other.Retired }
	switch {
	case i.Reservation != nil || i.Retired:
	case agentGone(status) || !i.marksRepair() && slices.ContainsFunc(i.agent.instances, another):
		f.drop(i)
	default:
		f.askAt(i, f.step.Now.Add(f.config.ConfirmLaunch))
	}
}

func (daemon) done(f *Fleet, s *Service) (bool, state.Time) {
	if s.emptied() {
		return true, 0
	}
	if quiet := max(s.Since, s.LastChange, s.DelayedUntil, f.mesos.SubscribedAt).Add(daemonQuiet); f.step.Now < quiet {
		return false, quiet
	}
	// That no agent has turned up means nothing while Mesos makes no offers to the role.
	if f.mesos.Refused.Of(s.TargetRun.Role) != "" && s.switchedOn() {
		return false, f.step.Now.Add(daemonQuiet)
	}
	return !f.Holds(s) && f.Sieve.PendingVersions(s.ID) == 0 && s.allServing() && s.total.old+s.total.dying == 0, 0
}

// retireMisplaced retires a daemon's instances on agents that no longer match, and
// leaves each agent the slot of its best one. An app that has just become a
// daemon can have several slots on an agent, and a slot on several agents.
func (f *Fleet) retireMisplaced(s *Service) {
	// A rollout first has to show that the new constraints match anything.
	if !s.Untrimmed || s.rolling() && len(s.byIndex) > 0 && (s.total.served == 0 || s.aiming.guarded || s.allowance() != unlimited) {
		return
	}
	if s.Untrimmed = false; !s.switchedOn() {
		return
	}
	instances := slices.DeleteFunc(f.instancesOf(s), func(i *Instance) bool { return i.Retired })
	if s.Untrimmed = !f.Sieve.Sift(s.TargetRun, agentsOf(instances)...); s.Untrimmed {
		return
	}
	slices.SortFunc(instances, func(a, b *Instance) int { return s.expendable(b, a) })
	kept := map[string]int{}
	for _, i := range instances {
		// An attribute that changes under a running instance is no reason to kill it.
		if index, taken := kept[i.site()]; taken && index != i.Index || s.isOld(i) && !f.Sieve.Suits(s.TargetRun, i.agent.Agent) {
			f.retire(i, state.Surplus, false)
		} else {
			kept[i.site()] = i.Index
		}
	}
}

// site names what a daemon has one instance on. Volumes stay on their machine when its agent gets a new id.
func (i *Instance) site() string {
	if i.Reservation != nil {
		return i.Host
	}
	return i.AgentID
}

// retireRefused gives up the slots on agents that the constraints refuse because
// of where the other instances are. It waits until those are all good, and kills
// an old instance only when no other slot can be filled.
func (f *Fleet) retireRefused(s *Service) {
	if len(s.TargetRun.Constraints) == 0 || s.holding() || s.allowance() != unlimited ||
		s.total.served == 0 || s.total.served < s.total.filled || s.total.dying > 0 || s.retiring > 0 {
		return
	}
	var refused []*slot
	fillable := false
	for sl := range s.each(&s.vacant) {
		if i := sl.find(func(i *Instance) bool { return i.presence() == Idle }); i != nil && f.admits(i) {
			fillable = true
		} else if i != nil {
			refused = append(refused, sl)
		}
	}
	if !fillable && len(refused) == 0 {
		refused = f.refusedSuccessors(s)
	}
	for _, sl := range refused {
		f.retireSlot(sl, state.Surplus)
	}
}

// refusedSuccessors returns the slots that hold only old instances, if none of them can have a successor.
func (f *Fleet) refusedSuccessors(s *Service) (refused []*slot) {
	for sl := range s.each(&s.unreplaced) {
		if sl.standing.old < sl.standing.leaving || f.admits(s.worstLeaving(sl)) {
			return nil
		}
		refused = append(refused, sl)
	}
	return refused
}

// admits reports whether the constraints allow a new instance on the instance's agent, or may yet do so.
func (f *Fleet) admits(i *Instance) bool {
	run, on := i.service.TargetRun, i.agent.Agent
	return !f.Sieve.Sift(run, on) || f.Sieve.Suits(run, on) && f.spread(i.service, run).Admits(on)
}
