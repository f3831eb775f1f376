package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// unknownQuiet is how long to wait for more unknown tasks before judging their number.
	unknownQuiet        = 10 * time.Second
	unknownKillsPerTick = 2
)

// unknownTask runs under our framework id without a record.
type unknownTask struct {
	AgentID string
	Since   state.Time
	// KillAt is when to repeat KILL, or 0 before the first.
	KillAt state.Time `json:",omitempty"`
	// Released means that an operator has said to kill it.
	Released bool `json:",omitempty"`
	// Stale means that the latest survey has yet to show it.
	Stale bool `json:",omitempty"`
}

// onUnknown handles news of a task that has no record, or one that says it has ended.
func (c *Core) onUnknown(status *mesos.TaskStatus, unrecorded bool) {
	id := status.TaskID.Value
	task, listed := c.mem.Unknown[id]
	if ending := status.GetState(); state.Terminal(ending) || ending == mesos.TASK_UNREACHABLE {
		delete(c.mem.Unknown, id)
		if listed && unrecorded && ending != mesos.TASK_UNREACHABLE {
			c.emit(Event{Kind: UnknownTerminated, Detail: &EventDetail{TaskID: id, State: ending}})
		}
	} else {
		if !listed {
			task, c.mem.LastUnknown = unknownTask{AgentID: status.AgentID.GetValue(), Since: c.mem.Now}, c.mem.Now
		}
		task.Stale = false
		c.mem.Unknown[id] = task
	}
	c.outlook.unknownChanged = true
}

// expectUnknownAgain forgets the tasks that the last survey did not show.
func (c *Core) expectUnknownAgain() {
	for id, task := range c.mem.Unknown {
		if task.Stale && c.mem.Now >= task.Since.Add(c.config.ReconcileInterval) {
			delete(c.mem.Unknown, id)
		} else {
			task.Stale = true
			c.mem.Unknown[id] = task
		}
	}
	c.outlook.unknownChanged = true
}

// watchUnknown kills unknown tasks, slowly. If they outnumber the known ones it
// is more likely our state that is wrong, so then an operator decides.
func (c *Core) watchUnknown() {
	now, framework := c.mem.Now, c.state.Framework()
	counted := c.unconfirmed == 0 && !c.awaitingAdoption() && c.mem.Surveyed != 0 &&
		now >= max(c.mem.Surveyed, c.mem.LastUnknown).Add(unknownQuiet)
	if len(c.mem.Unknown) == 0 {
		c.mem.UnknownHeld = false
		if counted && framework.Takeover {
			c.endTakeover()
		}
		return
	}
	if counted && !c.mem.UnknownHeld && (framework.Takeover || len(c.mem.Unknown) > c.alive) {
		c.mem.UnknownHeld = true
		c.notice(UnknownTasksHeld, "", "", fmt.Sprintf("%d unknown and %d known; none is killed until an operator says so", len(c.mem.Unknown), c.alive))
	}
	var ready []string
	for id, task := range c.mem.Unknown {
		if now >= task.KillAt && (task.Released || counted && !c.mem.UnknownHeld) {
			ready = append(ready, id)
		}
	}
	// Those not yet signalled come first, so that a task which ignores KILL cannot starve them.
	slices.SortFunc(ready, func(a, b string) int {
		return cmp.Or(cmp.Compare(c.mem.Unknown[a].KillAt, c.mem.Unknown[b].KillAt), cmp.Compare(a, b))
	})
	for _, id := range ready[:min(len(ready), unknownKillsPerTick)] {
		task := c.mem.Unknown[id]
		if task.KillAt == 0 {
			c.notice(UnknownTaskKilled, id, "", "it has no record")
		}
		c.sendKill(id, task.AgentID)
		task.KillAt = now.Add(c.config.KillRetry)
		c.mem.Unknown[id] = task
	}
}

func (KillUnknown) handle(c *Core) {
	for id, task := range c.mem.Unknown {
		task.Released = true
		c.mem.Unknown[id] = task
	}
	c.reply(Reply{})
}
