package scheduler

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// demand is what a service would launch if it had the offers.
type demand struct {
	// target and stable fill vacant and new slots. The stable version stands in
	// where a canary or a pause keeps the target out.
	target, stable int
	// successors of the target version join leaving members.
	successors int
}

func (d demand) total() int { return d.target + d.stable + d.successors }

func (c *Core) demand(s *service) (d demand) {
	if s.target == nil || c.awaitingAdoption() {
		return d
	}
	size, room, allowance := s.size(), s.room(), s.allowance()
	open := min(max(0, s.vacant.len()+size-len(s.byIndex)), room)
	d.target = min(open, allowance)
	d.stable = open - d.target
	if !c.holds(s) && !s.resident() && !s.paused() {
		d.successors = min(s.handover.len(), room-open, allowance-d.target)
	}
	return d
}

// queuedBefore serves offers to whoever has waited longest.
func queuedBefore(a, b *service) bool {
	return cmp.Or(cmp.Compare(a.Queued, b.Queued), strings.Compare(a.ID, b.ID)) < 0
}

// enqueue keeps the service in the queue for offers while it can use them, and
// returns when its backoff ends.
func (c *Core) enqueue(s *service) (alarm state.Time) {
	now, d := c.mem.Now, c.demand(s)
	// Offers that were declined may be just what another kind of launch needs.
	kinds := [...]bool{d.target > 0, d.stable > 0, d.successors > 0}
	if s.daemon() {
		// It also wants every agent on which it has no slot yet.
		kinds[count(s.allowance() == 0)] = true
	}
	for i, wanted := range kinds {
		s.Refit = s.Refit || wanted && !s.Kinds[i]
	}
	if n := d.total(); n != s.Count || kinds != s.Kinds {
		if s.Refit = s.Refit || n > s.Count; s.Count == 0 {
			s.Waiting = now
		} else if n == 0 {
			s.Waiting, s.Tally = 0, placement.Tally{}
		}
		s.Count, s.Kinds = n, kinds
		c.outlook.touch(s)
	}

	// Only offers show a daemon a new agent, or a stranded instance its machine under a new id.
	role, listens := "", s.daemon() && s.target.Instances > 0 || s.total.stranded > 0
	switch {
	case s.Count == 0 && (!listens || c.awaitingAdoption()):
	case now < s.DelayedUntil:
		alarm = s.DelayedUntil
	case d.stable > 0 && d.stable == d.total():
		role = s.stable.Role
	default:
		role = s.target.Role
	}
	if role != s.Role {
		if s.Queued != 0 {
			c.queue.Delete(s)
			c.wanted[s.Role]--
		}
		if s.Role, s.Queued = role, 0; role != "" {
			s.Queued, s.Refit = now, true
			c.queue.Set(s)
			c.wanted[role]++
		}
	}
	c.wantFormerRole(s)
	if s.Refit && role != "" {
		c.revive(role)
		c.revive(s.FormerRole)
	}
	s.Refit = false
	return alarm
}

// wantFormerRole asks for the offers that show reservations from before a change of role.
func (c *Core) wantFormerRole(s *service) {
	former := ""
	for name, n := range s.awaited {
		if n > 0 && s.Role != "" && name != s.Role {
			former = max(former, name)
		}
	}
	if s.daemon() && s.Role != "" {
		for _, m := range s.suspended {
			if m.Role != s.Role {
				former = max(former, m.Role)
			}
		}
	}
	if former == s.FormerRole {
		return
	}
	if s.FormerRole != "" {
		c.wanted[s.FormerRole]--
	}
	if s.FormerRole = former; former != "" {
		c.wanted[former]++
		s.Refit = true
	}
}

// role is one of the framework's roles, with what the master has been told about its offers.
type role struct {
	Name       string
	Suppressed bool
	// Stale is set when filters may be keeping back offers that would now fit.
	Stale   bool
	Revived state.Time
}

func (c *Core) findRole(name string) (int, bool) {
	return slices.BinarySearchFunc(c.mem.Roles, name, func(r role, name string) int { return strings.Compare(r.Name, name) })
}

// revive has the filters of a role cleared, as soon as MinRevive allows.
func (c *Core) revive(name string) {
	if at, found := c.findRole(name); found {
		c.mem.Roles[at].Stale = true
	}
}

// steerOffers revives the roles that need offers and suppresses the others.
func (c *Core) steerOffers() {
	if !c.mem.Subscribed {
		return
	}
	now := c.mem.Now
	var revive, suppress []string
	// unjoined ends up as what is wanted of roles that the framework lacks.
	unjoined := 0
	for _, n := range c.wanted {
		unjoined += n
	}
	for i := range c.mem.Roles {
		r := &c.mem.Roles[i]
		if c.wanted[r.Name] == 0 {
			if r.Stale = false; !r.Suppressed && !c.config.KeepOffers {
				r.Suppressed, suppress = true, append(suppress, r.Name)
			}
			continue
		}
		unjoined -= c.wanted[r.Name]
		if r.Suppressed || r.Stale && now >= r.Revived.Add(c.config.MinRevive) {
			r.Suppressed, r.Stale, r.Revived, revive = false, false, now, append(revive, r.Name)
		}
	}
	if joining := unjoined > 0; joining || len(revive) > 0 && c.config.OfferConstraints {
		c.updateFramework(joining)
	}
	if len(suppress) > 0 {
		c.send(mesosclient.Call{Message: &mesosapi.Call{Type: mesosapi.Call_SUPPRESS, Suppress: &mesosapi.Call_Suppress{Roles: suppress}}})
	}
	if len(revive) > 0 {
		c.send(mesosclient.Call{Message: &mesosapi.Call{Type: mesosapi.Call_REVIVE, Revive: &mesosapi.Call_Revive{Roles: revive}}})
	}
}

// updateFramework tells the master of new roles and offer constraints.
func (c *Core) updateFramework(joining bool) {
	for _, name := range sortedKeys(c.wanted) {
		if at, found := c.findRole(name); !found && c.wanted[name] > 0 {
			c.mem.Roles = slices.Insert(c.mem.Roles, at, role{Name: name})
		}
	}
	constraints := c.offerConstraints()
	if !joining && bytes.Equal(constraints, c.mem.Constraints) {
		return
	}
	c.mem.Constraints = constraints
	// The master authorises an update in the background, so it can overtake a
	// later REVIVE. No role is suppressed by it, and all are steered again shortly.
	for i := range c.mem.Roles {
		c.mem.Roles[i] = role{Name: c.mem.Roles[i].Name, Stale: true, Revived: c.mem.Now}
	}
	c.send(mesosclient.Call{Extra: constraints, Message: &mesosapi.Call{
		Type: mesosapi.Call_UPDATE_FRAMEWORK, UpdateFramework: &mesosapi.Call_UpdateFramework{FrameworkInfo: *c.frameworkInfo()},
	}})
}

func (c *Core) offerConstraints() []byte {
	if !c.config.OfferConstraints || len(c.tombstones) > 0 {
		return nil
	}
	var waiting []*spec.Run
	for _, s := range c.queue.Items() {
		// Neither a reservation nor the stable version need be where the target's constraints allow.
		if s.resident() || s.allowance() != unlimited {
			return nil
		}
		waiting = append(waiting, s.target)
	}
	return launch.OfferConstraints(mesosapi.Call_UPDATE_FRAMEWORK, waiting, c.config.OperatorAttributes...)
}

func (c *Core) suppressedRoles() (names []string) {
	for _, r := range c.mem.Roles {
		if r.Suppressed {
			names = append(names, r.Name)
		}
	}
	return names
}
