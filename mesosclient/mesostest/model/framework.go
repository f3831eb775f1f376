package model

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

type framework struct {
	id      mesos.FrameworkID
	info    mesos.FrameworkInfo
	roles   []*role
	stream  string // empty while disconnected
	removed bool

	heartbeat, expiry timer

	tasks map[string]*task
	// lingering names the agent on which an ended task's executor still lives.
	lingering  map[string]*agent
	operations []*operation // finished, not yet acknowledged
}

// A role is one of a framework's roles: the unit that is offered resources.
type role struct {
	name        string
	framework   *framework
	allocation  *mesos.Resource_AllocationInfo
	suppressed  bool
	constraints constraints
}

func can(info *mesos.FrameworkInfo, capability mesos.FrameworkInfo_Capability_Type) bool {
	return slices.Contains(info.Capabilities, mesos.FrameworkInfo_Capability{Type: capability})
}

func (f *framework) can(capability mesos.FrameworkInfo_Capability_Type) bool {
	return can(&f.info, capability)
}

func rolesOf(info *mesos.FrameworkInfo) []string {
	if can(info, mesos.FrameworkInfo_Capability_MULTI_ROLE) {
		return info.Roles
	}
	return []string{info.GetRole()}
}

// rolesNamed gives all roles for no name, and none if one name is foreign.
func (f *framework) rolesNamed(names []string) []*role {
	if len(names) == 0 {
		return f.roles
	}
	named := make([]*role, len(names))
	for i, name := range names {
		at := slices.IndexFunc(f.roles, func(r *role) bool { return r.name == name })
		if at < 0 {
			return nil
		}
		named[i] = f.roles[at]
	}
	return named
}

var errPrincipalChanged = errors.New("Changing framework's principal is not allowed.")

func (m *Master) subscribe(r Request) Reply {
	if r.Stream != "" {
		return badRequest("Subscribe calls should not include the 'Mesos-Stream-Id' header")
	}
	info := *r.Call.Subscribe.FrameworkInfo
	if info.Principal == nil && r.Principal != "" {
		info.Principal = &r.Principal
	}
	reply := Reply{Status: http.StatusOK, Stream: m.newUUID().String()}
	f := m.frameworkByID[info.ID.GetValue()]
	roles, err := m.newRoles(&info, r.Call.Subscribe.SuppressedRoles, r.Constraints)
	if err == nil {
		_, err = m.admit(&info)
	}
	switch {
	case err != nil:
	case info.ID.GetValue() != "" && validateID(info.ID.Value) != nil:
		err = fmt.Errorf("'FrameworkInfo.id' is invalid: %w", validateID(info.ID.Value))
	case f == nil:
		f = m.addFramework(&info)
	case f.removed:
		err = errors.New("Framework has been removed")
	case f.info.GetPrincipal() != info.GetPrincipal():
		err = errPrincipalChanged
	default:
		info.User, info.Checkpoint = f.info.User, f.info.Checkpoint
	}
	if err != nil {
		m.refusals.add("SUBSCRIBE: " + err.Error())
		m.endWithError(reply.Stream, err.Error())
		return reply
	}
	if f.stream != "" {
		m.endWithError(f.stream, "Framework failed over")
		m.voidOffers(f)
	}
	m.configure(f, info, roles)
	m.attach(f, reply.Stream)
	return reply
}

func (m *Master) endWithError(stream, message string) {
	event := &scheduler.Event{Type: scheduler.Event_ERROR, Error: &scheduler.Event_Error{Message: message}}
	m.out = append(m.out, Output{Stream: stream, Event: event}, Output{Stream: stream})
}

func (m *Master) addFramework(info *mesos.FrameworkInfo) *framework {
	f := &framework{tasks: map[string]*task{}, lingering: map[string]*agent{}}
	if f.id.Value = info.ID.GetValue(); f.id.Value == "" {
		f.id.Value = fmt.Sprintf("%s-%04d", m.id, len(m.frameworks))
	}
	m.frameworks = append(m.frameworks, f)
	m.frameworkByID[f.id.Value] = f
	return f
}

func (m *Master) newRoles(info *mesos.FrameworkInfo, suppressed []string, wire []byte) ([]*role, error) {
	if err := validateRoles(info, suppressed); err != nil {
		return nil, err
	}
	names := rolesOf(info)
	byRole, err := parseConstraints(wire, names)
	if err != nil {
		return nil, err
	}
	roles := make([]*role, len(names))
	for i, name := range names {
		roles[i] = &role{name: name, suppressed: slices.Contains(suppressed, name), constraints: byRole[name]}
		if can(info, mesos.FrameworkInfo_Capability_MULTI_ROLE) {
			roles[i].allocation = &mesos.Resource_AllocationInfo{Role: &name}
		}
	}
	return roles, nil
}

// configure rescinds the offers of roles that the framework gives up. A role
// that comes out of suppression is revived; the others keep their filters.
func (m *Master) configure(f *framework, info mesos.FrameworkInfo, roles []*role) {
	names, kept := rolesOf(&info), []string{}
	for _, old := range f.roles {
		if !old.suppressed && slices.Contains(names, old.name) {
			kept = append(kept, old.name)
		}
	}
	f.info, f.roles = info, roles
	f.info.ID = &f.id
	for _, r := range roles {
		r.framework = f
	}
	for _, a := range m.agents {
		m.rescindWhere(a, func(o *offer) bool {
			return o.role.framework == f && !o.inverse && !slices.Contains(names, o.role.name)
		})
		m.dropFilters(a, func(x *filter) bool { return x.framework == f && !slices.Contains(kept, x.role) })
	}
}

func (m *Master) attach(f *framework, stream string) {
	f.stream = stream
	m.stop(&f.expiry)
	m.send(f, &scheduler.Event{Type: scheduler.Event_SUBSCRIBED, Subscribed: &scheduler.Event_Subscribed{
		FrameworkID: &f.id, HeartbeatIntervalSeconds: new(m.cfg.HeartbeatInterval.Seconds()), MasterInfo: m.info(),
	}})
	m.beat(f)
	for _, a := range m.agents {
		for _, t := range a.tasks {
			if t.framework == f {
				m.forward(t)
			}
		}
	}
	m.allocateNow()
}

func (m *Master) beat(f *framework) {
	m.send(f, &scheduler.Event{Type: scheduler.Event_HEARTBEAT})
	m.after(&f.heartbeat, m.cfg.HeartbeatInterval, func() { m.beat(f) })
}

// voidOffers forgets the framework's stream, and so takes back its offers unsaid.
func (m *Master) voidOffers(f *framework) {
	f.stream = ""
	for _, a := range m.agents {
		m.rescindWhere(a, func(o *offer) bool { return o.role.framework == f })
	}
}

// detach is the end of a stream that no other has taken over.
func (m *Master) detach(f *framework) {
	m.voidOffers(f)
	m.stop(&f.heartbeat)
	for _, a := range m.agents {
		m.dropFilters(a, func(x *filter) bool { return x.framework == f })
	}
}

// Disconnect tells the master that a subscription's connection has closed,
// which starts the framework's failover timeout.
func (m *Master) Disconnect(stream string) {
	for _, f := range m.frameworks {
		if f.stream == stream && stream != "" {
			m.detach(f)
			m.soon(&f.expiry, Seconds(f.info.GetFailoverTimeout()), func() { m.removeFramework(f) })
		}
	}
}

// Teardown is the operator's TEARDOWN: the framework's tasks are killed and its
// id is refused from then on.
func (m *Master) Teardown(frameworkID string) error {
	f := m.frameworkByID[frameworkID]
	if f == nil || f.removed {
		return fmt.Errorf("there is no framework %q", frameworkID)
	}
	m.removeFramework(f)
	return nil
}

func (m *Master) removeFramework(f *framework) {
	if f.stream != "" {
		m.out = append(m.out, Output{Stream: f.stream})
		m.detach(f)
	}
	f.removed = true
	m.stop(&f.expiry)
	for _, o := range f.operations {
		m.stop(&o.resend)
	}
	f.operations = nil
	for _, a := range m.agents {
		a.eachTask(func(t *task) {
			if t.framework != f {
				return
			}
			m.discardUpdates(t)
			if terminal(t.state) {
				m.forget(t)
			} else if a.linked() {
				m.killIfUnwanted(t)
			}
		})
	}
}

func (m *Master) updateFramework(f *framework, r Request) Reply {
	info := r.Call.UpdateFramework.FrameworkInfo
	const invalid = "FrameworkInfo update is not valid: "
	const unsupported = invalid + "Updating 'FrameworkInfo.%s' is unsupported; attempted to update from '%v' to '%v'"
	status, refusal := m.admit(&info)
	switch {
	case status == http.StatusBadRequest:
		return badRequest("Supplied FrameworkInfo is not valid: %v", refusal)
	case info.GetPrincipal() != f.info.GetPrincipal():
		return badRequest(invalid+"%v", errPrincipalChanged)
	case info.User != f.info.User:
		return badRequest(unsupported, "user", f.info.User, info.User)
	case info.GetCheckpoint() != f.info.GetCheckpoint():
		return badRequest(unsupported, "checkpoint", f.info.GetCheckpoint(), info.GetCheckpoint())
	}
	roles, err := m.newRoles(&info, r.Call.UpdateFramework.SuppressedRoles, r.Constraints)
	if err != nil {
		return badRequest("'UpdateFramework' call is not valid: %v", err)
	}
	if refusal != nil {
		return Reply{Status: status, Body: refusal.Error()}
	}
	m.configure(f, info, roles)
	return Reply{Status: http.StatusOK}
}
