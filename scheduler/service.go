package scheduler

import (
	"maps"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// service is a Service record with the indexes over its instances.
type service struct {
	*state.Service
	serviceMemory
	slots

	// target is the definition of Service.Target, or nil.
	target *spec.Run
	// deployment holds the lock, or is nil. stable is what its revert would return to, or nil.
	deployment *deployment
	stable     *spec.Run

	// records counts the members, retired or not.
	records int
	// retiring counts retired members whose tasks have yet to end.
	retiring int
	// suspended are retired members that keep their volumes, by instance id.
	suspended   map[string]*member
	unconfirmed int
	// awaited counts, by role, the reservations whose instances have ended or are unreachable.
	awaited map[string]int

	// spreads, by ConfigVersion, and templates, by Version, are built when first needed.
	spreads   map[spec.Version]*placement.Spread
	templates map[spec.Version]*launch.Template
	dirty     bool
}

type serviceMemory struct {
	// Alarm is when to settle again without any other cause.
	Alarm state.Time `json:",omitempty"`
	// Queued is since when the service has needed offers for Role, or 0.
	Queued state.Time `json:",omitempty"`
	Role   string     `json:",omitempty"`
	// FormerRole is another role that it needs offers for, because reservations were made for it.
	FormerRole string `json:",omitempty"`
	// Count is how many launches are waiting, for offers or for the backoff, and Waiting since when.
	Count   int             `json:",omitempty"`
	Waiting state.Time      `json:",omitempty"`
	Tally   placement.Tally `json:",omitzero"`
	// Kinds says whether those launches include any of the target, of the stable version, and successors.
	Kinds [3]bool `json:",omitzero"`
	// Refit is set when offers that were declined before may fit now.
	Refit bool `json:",omitempty"`
	// Kills counts the health kills in the minute that began at KillWindow.
	Kills      int        `json:",omitempty"`
	KillWindow state.Time `json:",omitempty"`
	// Stirred is when a daemon last gained or lost a task. Untrimmed says that it
	// may have instances on agents where it should not.
	Stirred   state.Time `json:",omitempty"`
	Untrimmed bool       `json:",omitempty"`
	// Held is since when safe mode has held up its action, or 0, and Released when that
	// last ended. Excused is the start of the action, moved on by all such time.
	Held, Released, Excused state.Time `json:",omitempty"`
	// Reported is when notices last said what its deployment waits for.
	Reported state.Time `json:",omitempty"`
}

// service returns the service with this id, adding a blank one if there is none.
func (c *Core) service(id string) *service {
	s := c.services[id]
	if s == nil {
		s = &service{Service: &state.Service{ID: id}}
		c.services[id] = s
	}
	return s
}

func (s *service) daemon() bool   { return s.target != nil && s.target.Ext.Daemon }
func (s *service) resident() bool { return s.target != nil && s.target.Resident() }

// edit stores a changed copy of the service's record.
func (c *Core) edit(s *service, change func(*state.Service)) {
	record := *s.Service
	change(&record)
	c.put(&record)
	retargeted := record.Target != s.Target
	c.follow(s, &record)
	if retargeted {
		s.Refit, s.Untrimmed, s.Tally = true, s.daemon(), placement.Tally{}
	}
	c.touch(s)
}

// follow brings the indexes in line with a new record.
func (c *Core) follow(s *service, record *state.Service) {
	old := s.Service
	s.Service = record
	if record.Spec != old.Spec {
		c.useShared(c.state.RunAt(s.ID, old.Spec), false)
		c.useShared(c.state.RunAt(s.ID, record.Spec), true)
	}
	if record.Target != old.Target {
		s.target, s.templates = c.state.RunAt(s.ID, record.Target), nil
		maps.DeleteFunc(s.spreads, func(config spec.Version, _ *placement.Spread) bool {
			return s.target == nil || config != s.target.ConfigVersion
		})
	}

	if old.Action != state.NoAction {
		s.deployment.pending--
	}
	if record.Deployment != old.Deployment {
		s.deployment, s.stable = c.deployments[record.Deployment], nil
		if s.deployment != nil {
			s.stable = c.state.RunAt(s.ID, s.deployment.changes[s.ID].Stable)
		}
	}
	if record.Action != state.NoAction {
		s.deployment.pending++
	}

	if record.Action == state.Restart && s.target != nil {
		s.rollTo(s.target.ConfigVersion)
	} else {
		s.rollTo(0)
	}
}

// touch has the service settled before the step ends.
func (c *Core) touch(s *service) {
	if !s.dirty {
		s.dirty = true
		c.dirty = append(c.dirty, s)
	}
}

func (c *Core) touchAll() {
	for record := range c.state.Services(spec.Root) {
		c.touch(c.services[record.ID])
	}
}

func (c *Core) setAlarm(s *service, at state.Time) {
	if s.Alarm = at; at != 0 {
		c.alarmed[s.ID] = s
	} else {
		delete(c.alarmed, s.ID)
	}
}

// membersOf returns all of a service's members in the order of their ids.
func (c *Core) membersOf(s *service) []*member {
	members := make([]*member, 0, s.records)
	for instance := range c.state.Instances(s.ID) {
		members = append(members, c.members[instance.ID])
	}
	return members
}

// spread returns where the instances with this run's configuration are.
func (c *Core) spread(s *service, run *spec.Run) *placement.Spread {
	spread := s.spreads[run.ConfigVersion]
	if spread == nil {
		spread = placement.NewSpread(run)
		for _, m := range c.membersOf(s) {
			if m.Config == run.ConfigVersion && m.placed() {
				spread.Add(m.agent.Agent)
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
