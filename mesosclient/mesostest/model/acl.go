package model

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// Policy is what the master, or a proxy in front of it, refuses. The zero value allows everything.
type Policy struct {
	// UnlistedRoles are missing from the master's --roles.
	UnlistedRoles []string
	// ForbiddenRoles and ForbiddenUsers stand in for the ACLs on frameworks and tasks.
	ForbiddenRoles, ForbiddenUsers []string
	// ForbiddenOperations has, for RESERVE and its like, the roles in which an ACL denies it.
	ForbiddenOperations map[mesos.Offer_Operation_Type][]string
	// Reject gives the answer to a call other than SUBSCRIBE, which then has no effect, or the zero Reply to let it pass.
	Reject func(*scheduler.Call) Reply
}

// SetPolicy replaces Config.Policy, and the ACLs in Config. What was allowed before stays as it is.
func (m *Master) SetPolicy(policy Policy) {
	m.cfg.Policy, m.cfg.ForbiddenRoles, m.cfg.ForbiddenUsers = policy, nil, nil
}

func roleSet(names []string) string {
	return "{ " + strings.Join(slices.Sorted(slices.Values(names)), ", ") + " }"
}

// admit judges a framework's roles. The status is that of a rejected UPDATE_FRAMEWORK.
func (m *Master) admit(info *mesos.FrameworkInfo) (status int, err error) {
	names, policy := rolesOf(info), &m.cfg.Policy
	unlisted := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(policy.UnlistedRoles, name) })
	if len(unlisted) > 0 {
		return http.StatusBadRequest, fmt.Errorf("Roles %s are not present in the master's --roles", roleSet(unlisted))
	}
	if slices.ContainsFunc(slices.Concat(m.cfg.ForbiddenRoles, policy.ForbiddenRoles), func(name string) bool { return slices.Contains(names, name) }) {
		return http.StatusForbidden, fmt.Errorf("Not authorized to register framework %s with roles %s", info.ID.GetValue(), roleSet(names))
	}
	return http.StatusOK, nil
}

func (m *Master) authorizeOperation(d *deal, kind mesos.Offer_Operation_Type) error {
	if slices.Contains(m.cfg.Policy.ForbiddenOperations[kind], d.role) {
		return fmt.Errorf("Principal '%s' no authorized to perform %s in role '%s'", d.framework.info.GetPrincipal(), kind, d.role)
	}
	return nil
}
