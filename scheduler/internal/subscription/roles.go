package subscription

import (
	"bytes"
	"slices"
	"strings"

	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Role is one of the framework's roles, with what the master has been told about its offers.
type Role struct {
	Name       string
	Suppressed bool
	// Stale is set when filters may be keeping back offers that would now fit.
	Stale   bool
	Revived state.Time
	// Joined is the number of the update that added the role, or 0 if SUBSCRIBE named it.
	Joined uint64 `json:",omitempty"`
}

func (s *Subscription) findRole(name string) (int, bool) {
	return slices.BinarySearchFunc(s.Roles, name, func(r Role, name string) int { return strings.Compare(r.Name, name) })
}

// Has reports whether the role is one of the framework's.
func (s *Subscription) Has(role string) bool {
	_, found := s.findRole(role)
	return found
}

// Want changes by n the number of those who need offers for a role. The empty name is no role.
func (s *Subscription) Want(role string, n int) {
	if role == "" {
		return
	}
	s.mayJoin = s.mayJoin || s.wanted[role] == 0
	if s.wanted[role] += n; s.wanted[role] == 0 {
		delete(s.wanted, role)
	}
}

// Revive has the filters of a role cleared, as soon as MinRevive allows.
func (s *Subscription) Revive(role string) {
	if at, found := s.findRole(role); found {
		s.Roles[at].Stale = true
	}
}

// ReviveAll is Revive for every role.
func (s *Subscription) ReviveAll() {
	for i := range s.Roles {
		s.Roles[i].Stale = true
	}
}

// ReviveAllNow does not wait for MinRevive.
func (s *Subscription) ReviveAllNow() {
	for i := range s.Roles {
		s.Roles[i].Stale, s.Roles[i].Revived = true, 0
	}
}

// Steer revives the roles that are wanted and suppresses the others. constraints
// gives the offer constraints to send with a revival, and is nil if they are off.
func (s *Subscription) Steer(constraints func() []byte) {
	if !s.Subscribed {
		return
	}
	now := s.step.Now
	var revive, suppress []string
	for i := range s.Roles {
		r := &s.Roles[i]
		if s.wanted[r.Name] == 0 {
			if r.Stale = false; !r.Suppressed && !s.config.KeepOffers {
				r.Suppressed, suppress = true, append(suppress, r.Name)
			}
			continue
		}
		if r.Suppressed || r.Stale && now >= r.Revived.Add(s.config.MinRevive) {
			r.Suppressed, r.Stale, r.Revived, revive = false, false, now, append(revive, r.Name)
		}
	}
	if constraints == nil || s.Unconstrained {
		constraints = func() []byte { return nil }
	}
	if !s.joinWanted(constraints) && len(revive) > 0 {
		if encoded := constraints(); !bytes.Equal(encoded, s.Constraints) {
			s.updateFramework(encoded)
		}
	}
	if len(suppress) > 0 {
		s.step.Send(mesosclient.Call{Message: &mesosapi.Call{Type: mesosapi.Call_SUPPRESS, Suppress: &mesosapi.Call_Suppress{Roles: suppress}}})
	}
	if len(revive) > 0 {
		s.step.Send(mesosclient.Call{Message: &mesosapi.Call{Type: mesosapi.Call_REVIVE, Revive: &mesosapi.Call_Revive{Roles: revive}}})
	}
}

// joinWanted adds the wanted roles that the master has not refused, and reports whether there were any.
func (s *Subscription) joinWanted(constraints func() []byte) bool {
	if !s.mayJoin {
		return false
	}
	s.mayJoin = false
	var missing []string
	for name := range s.wanted {
		if _, refused := s.Refused[name]; !refused && !s.Has(name) {
			missing = append(missing, name)
		}
	}
	slices.Sort(missing)
	missing = missing[:min(len(missing), joinsPerTick-s.Joins)]
	for _, name := range missing {
		s.Joins++
		s.addRole(name)
		s.updateFramework(constraints())
	}
	return len(missing) > 0
}

// addRole is followed by an update. Each role has one of its own, because a
// master that rejects an update does not say which of the roles it objects to.
func (s *Subscription) addRole(name string) {
	at, _ := s.findRole(name)
	s.Roles = slices.Insert(s.Roles, at, Role{Name: name, Joined: s.Updates + 1})
}

// updateFramework tells the master of the roles and the offer constraints.
func (s *Subscription) updateFramework(constraints []byte) {
	s.Updates++
	s.Constraints = constraints
	// The master authorises an update in the background, so it can overtake a later REVIVE.
	s.steerAgain()
	s.step.Send(mesosclient.Call{Tag: s.Updates, Extra: constraints, Message: &mesosapi.Call{
		Type: mesosapi.Call_UPDATE_FRAMEWORK, UpdateFramework: &mesosapi.Call_UpdateFramework{FrameworkInfo: *s.frameworkInfo()},
	}})
}

// steerAgain has every role suppressed or revived again shortly. A revival that is due is not put off.
func (s *Subscription) steerAgain() {
	for i := range s.Roles {
		r := &s.Roles[i]
		if r.Suppressed = false; !r.Stale {
			r.Stale, r.Revived = true, s.step.Now
		}
	}
}

// Suppressed reports whether no role is getting offers.
func (s *Subscription) Suppressed() bool { return len(s.suppressedRoles()) == len(s.Roles) }

func (s *Subscription) suppressedRoles() (names []string) {
	for _, r := range s.Roles {
		if r.Suppressed {
			names = append(names, r.Name)
		}
	}
	return names
}
