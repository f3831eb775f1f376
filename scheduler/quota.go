package scheduler

import (
	"fmt"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/deploy"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// SetQuota changes some limits of a quota and keeps its others. It stops nothing that runs.
type SetQuota struct {
	ID string
	// Limits with a negative amount are lifted. A quota goes with its last limit.
	Limits []state.Limit
}

func (SetQuota) command() {}

func (q SetQuota) handle(c *Core) {
	old := c.step.State.Quota(q.ID)
	limits, next := q.Limits, &state.Quota{ID: q.ID}
	if old != nil {
		limits = slices.Concat(limits, old.Limits)
	}
	for _, resource := range state.QuotaResources {
		if i := slices.IndexFunc(limits, func(l state.Limit) bool { return l.Resource == resource }); i >= 0 && limits[i].Amount >= 0 {
			next.Limits = append(next.Limits, limits[i])
		}
	}
	if old == nil && len(next.Limits) == 0 {
		c.reply(Reply{Err: deploy.NotFound("quota", q.ID)})
		return
	}
	c.step.Apply(state.Change{Record: next, Remove: len(next.Limits) == 0})
	if old != nil {
		// A daemon may have declined agents that it now has room for.
		c.mesos.ReviveAll()
	}
	c.reply(Reply{})
}

// quotaRemark says that a daemon can spread no further, or is empty.
func quotaRemark(view *state.View, target *spec.Run) string {
	if target == nil || !target.Ext.Daemon || target.Instances == 0 {
		return ""
	}
	if room, quota := view.Room(target); room == 0 {
		return fmt.Sprintf("; the quota of %s has no room for it on any further agent", quota.ID)
	}
	return ""
}
