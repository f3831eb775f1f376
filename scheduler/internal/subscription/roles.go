package subscription

import (
	"bytes"
	"maps"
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
}

func (s *Subscription) findRole(name string) (int, bool) {
	return slices.BinarySearchFunc(s.Roles, name, func(r Role, name string) int { return strings.Compare(r.Name, name) })
}

// Want changes by n the number of those who need offers for a role. The empty name is no role.
func (s *Subscription) Want(role string, n int) {
	if role == "" {
		return
	}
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
	missing := len(s.wanted)
	for i := range s.Roles {
		r := &s.Roles[i]
		if s.wanted[r.Name] == 0 {
			if r.Stale = false; !r.Suppressed && !s.config.KeepOffers {
				r.Suppressed, suppress = true, append(suppress, r.Name)
			}
			continue
		}
		missing--
		if r.Suppressed || r.Stale && now >= r.Revived.Add(s.config.MinRevive) {
			r.Suppressed, r.Stale, r.Revived, revive = false, false, now, append(revive, r.Name)
		}
	}
	if missing > 0 || len(revive) > 0 && constraints != nil {
		s.updateFramework(missing > 0, constraints)
	}
	if len(suppress) > 0 {
		s.step.Send(mesosclient.Call{Message: &mesosapi.Call{Type: mesosapi.Call_SUPPRESS, Suppress: &mesosapi.Call_Suppress{Roles: suppress}}})
	}
	if len(revive) > 0 {
		s.step.Send(mesosclient.Call{Message: &mesosapi.Call{Type: mesosapi.Call_REVIVE, Revive: &mesosapi.Call_Revive{Roles: revive}}})
	}
}

// updateFramework tells the master of new roles and offer constraints.
func (s *Subscription) updateFramework(joining bool, constraints func() []byte) {
	for _, name := range slices.Sorted(maps.Keys(s.wanted)) {
		if at, found := s.findRole(name); !found {
			s.Roles = slices.Insert(s.Roles, at, Role{Name: name})
		}
	}
	var encoded []byte
	if constraints != nil {
		encoded = constraints()
	}
	if !joining && bytes.Equal(encoded, s.Constraints) {
		return
	}
	s.Constraints = encoded
	// The master authorises an update in the background, so it can overtake a
	// later REVIVE. No role is suppressed by it, and all are steered again shortly.
	for i := range s.Roles {
		s.Roles[i] = Role{Name: s.Roles[i].Name, Stale: true, Revived: s.step.Now}
	}
	s.step.Send(mesosclient.Call{Extra: encoded, Message: &mesosapi.Call{
		Type: mesosapi.Call_UPDATE_FRAMEWORK, UpdateFramework: &mesosapi.Call_UpdateFramework{FrameworkInfo: *s.frameworkInfo()},
	}})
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
