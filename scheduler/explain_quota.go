package scheduler

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// A master that holds to a role's quota makes smaller offers or none, which looks like a full cluster.

// WithRoleQuotas returns an outlook whose explanations take the master's quotas into account.
func (o *Outlook) WithRoleQuotas(quotas []mesosclient.RoleQuota) *Outlook {
	informed := *o
	informed.roleQuotas = quotas
	return &informed
}

// limitOfRole says which limit on the run's role, or on one above it, has no room for an instance. Otherwise it is empty.
func (o *Outlook) limitOfRole(run *spec.Run) string {
	need := state.UsageOf(run, 1)
	for _, quota := range o.roleQuotas {
		if !withinRole(run.Role, quota.Role) {
			continue
		}
		for _, resource := range state.QuotaResources {
			// What is reserved and idle counts as consumed, and is offered all the same.
			limit, limited := quota.Limit[resource]
			room := spec.Thousandths(max(limit, quota.Consumed[resource]) - quota.Allocated[resource])
			if limited && need.Of(resource) > max(0, room) {
				return fmt.Sprintf("Mesos's quota for the role %s is used up: it allows %s %s, of which %s are taken, and an instance needs %s",
					quota.Role, figure(limit), resource, figure(quota.Consumed[resource]), figure(float64(need.Of(resource))/1000))
			}
		}
	}
	return ""
}

// heldBack is a remark on what the master keeps free for other roles, or is empty.
func (o *Outlook) heldBack(run *spec.Run) string {
	need := state.UsageOf(run, 1)
	for _, resource := range state.QuotaResources {
		var own, others float64
		for _, quota := range o.roleQuotas {
			if unused := max(0, quota.Guarantee[resource]-quota.Consumed[resource]); withinRole(run.Role, quota.Role) {
				own = max(own, unused)
			} else {
				others += unused
			}
		}
		if others > 0 && need.Of(resource) > spec.Thousandths(own) {
			return fmt.Sprintf("; Mesos keeps %s %s free for the quotas of other roles", figure(others), resource)
		}
	}
	return ""
}

func withinRole(role, parent string) bool {
	return role == parent || strings.HasPrefix(role, parent+"/")
}

func figure(amount float64) string {
	return strconv.FormatFloat(float64(spec.Thousandths(amount))/1000, 'f', -1, 64)
}
