package scheduler

import (
	"cmp"
	"fmt"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// daemonQuiet is how long no agent must have turned up before a daemon counts as complete.
	daemonQuiet = 3 * time.Second
	// deadlineGrace is how long verdicts have to come in after safe mode, before a deadline can be missed.
	deadlineGrace = 30 * time.Second
)

// deployment is a Deployment record that is in progress.
type deployment struct {
	*state.Deployment
	changes map[string]state.RunChange
	// pending counts the services whose action in this step is not done.
	pending int
	// why is the reason to give if it is aborted in this step.
	why string
}

func newDeployment(record *state.Deployment) *deployment {
	d := &deployment{Deployment: record, changes: make(map[string]state.RunChange, len(record.Runs))}
	for _, change := range record.Runs {
		d.changes[change.ID] = change
	}
	return d
}

func (c *Core) editDeployment(d *deployment, change func(*state.Deployment)) {
	d.Deployment = new(*d.Deployment)
	change(d.Deployment)
	c.put(d.Deployment)
}

// advance starts a step, or ends the deployment after the last one.
func (c *Core) advance(d *deployment, step int) {
	for ; step < len(d.Steps); step++ {
		c.emit(Event{Kind: StepStarted, Deployment: d.Deployment, Index: step})
		// Start only makes an app known, which storing it has done.
		if d.Steps[step][0].Kind != state.Start {
			c.editDeployment(d, func(record *state.Deployment) { record.Step, record.Promoted = step, false })
			for _, action := range d.Steps[step] {
				c.begin(c.services[action.RunID], action.Kind)
			}
			return
		}
		c.emit(Event{Kind: StepSucceeded, Deployment: d.Deployment, Index: step})
	}
	c.end(d, state.Succeeded, nil)
	c.emit(Event{Kind: DeploymentSucceeded, Deployment: d.Deployment})
}

func (c *Core) begin(s *service, action state.ActionKind) {
	c.retarget(s, func(record *state.Service) { record.Action, record.Since = action, c.mem.Now })
}

// retarget puts the service's latest definition in force, with any other change to its record.
func (c *Core) retarget(s *service, change func(*state.Service)) {
	old, next := s.target, c.state.RunAt(s.ID, s.Spec)
	reconfigured := next != nil && (old == nil || old.ConfigVersion != next.ConfigVersion)
	c.edit(s, func(record *state.Service) {
		if record.Target = record.Spec; reconfigured {
			record.DelayMillis, record.DelayedUntil = 0, 0
		}
		change(record)
	})
	switch {
	case reconfigured:
		c.emit(Event{Kind: RunStarted, Run: next})
		c.issueFor(next, false)
		if s.daemon() {
			c.dropVacated(s)
		}
	case next == nil && old != nil:
		c.issueFor(old, true)
		// This is the one place besides a wipe where volumes are given up.
		for _, m := range c.membersOf(s) {
			c.retire(m, state.Deleted, true)
		}
	}
}

// progress finishes the service's action if it is done, and otherwise returns when to look again.
func (c *Core) progress(s *service) state.Time {
	d, now := s.deployment, c.mem.Now
	if c.done(s) {
		if s.Action == state.Stop {
			if deleted := c.state.RunAt(s.ID, d.changes[s.ID].Before); deleted != nil {
				c.emit(Event{Kind: RunTerminated, Run: deleted})
			}
		}
		c.waiveReadiness(s)
		s.Reported, s.Held = 0, 0
		c.edit(s, func(record *state.Service) { record.Action, record.Since = state.NoAction, 0 })
		if d.pending == 0 {
			c.emit(Event{Kind: StepSucceeded, Deployment: d.Deployment, Index: d.Step})
			c.advance(d, d.Step+1)
		}
		return 0
	}
	c.excuse(s)
	if d.Paused || s.atCanary() {
		return 0
	}
	deadline := c.deadline(s)
	if deadline != 0 && now >= deadline {
		c.missDeadline(s)
		return 0
	}
	report := max(s.Since, d.Resumed, s.Reported).Add(c.config.StallAfter)
	if now >= report {
		c.reportStall(s)
		s.Reported, report = now, now.Add(c.config.StallAfter)
	}
	if quiet := c.quietAt(s); s.daemon() && now < quiet {
		report = min(report, quiet)
	}
	return earliest(report, deadline)
}

// waiveReadiness is for the end of an action, after which nobody checks readiness.
func (c *Core) waiveReadiness(s *service) {
	if s.target == nil || s.target.Readiness == nil {
		return
	}
	for _, m := range c.membersOf(s) {
		if m.Unready() && m.presence() == active {
			c.update(m, func(i *state.Instance) { i.Readiness = nil })
		}
	}
}

func (c *Core) done(s *service) bool {
	if s.deployment.Paused || s.retiring > 0 || !c.trusted(s) {
		return false
	}
	if s.target == nil {
		return true
	}
	size := s.size()
	complete := int(s.total.serving) >= size
	switch {
	case len(s.byIndex) == 0 && s.target.Instances == 0:
		return true
	case c.holds(s):
		return false
	case s.daemon():
		return complete && s.total.old+s.total.dying == 0 && c.mem.Now >= c.quietAt(s)
	case len(s.byIndex) > size:
		return false
	case s.Action == state.Restart:
		return complete && s.total.old+s.total.dying == 0
	default:
		// Scaling down does not wait for instances that were unwell before.
		return complete || !c.grows(s, size)
	}
}

// grows reports whether the deployment asks for more instances than the service had, or last ran in full.
func (c *Core) grows(s *service, size int) bool {
	before := c.state.RunAt(s.ID, s.deployment.changes[s.ID].Before)
	return before == nil || s.stable == nil || size > min(before.Instances, s.stable.Instances)
}

func (c *Core) quietAt(s *service) state.Time {
	return max(s.Since, s.Stirred, s.DelayedUntil, c.mem.SubscribedAt).Add(daemonQuiet)
}

// atCanary reports whether the rollout has only an operator left to wait for.
func (s *service) atCanary() bool { return int(s.total.proven) >= s.canaries() }

// deadline returns when the service's action is to be rolled back, or 0.
func (c *Core) deadline(s *service) state.Time {
	if s.target == nil || s.target.Ext.Deadline == 0 || s.deployment.Reverts != "" || c.holds(s) {
		return 0
	}
	// A scale-down or a change of labels has nothing to fall back from. Nor has
	// a release that is all up, and only waits for what it replaced to end.
	if s.Action == state.Scale && !c.grows(s, s.target.Instances) || s.total.old == 0 && int(s.total.serving) >= s.size() {
		return 0
	}
	limit := s.target.Ext.Deadline
	return max(s.countedFrom().Add(limit), max(c.mem.SubscribedAt, s.Released).Add(min(limit, deadlineGrace)))
}

// countedFrom returns the time from which the deadline counts.
func (s *service) countedFrom() state.Time { return max(s.Since, s.deployment.Resumed, s.Excused) }

// excuse moves the deadline by the time for which safe mode has held the action up.
func (c *Core) excuse(s *service) {
	switch from, now := s.countedFrom(), c.mem.Now; {
	case c.holds(s):
		s.Held = cmp.Or(s.Held, now)
	case s.Held != 0:
		s.Excused, s.Released, s.Held = from.Add(now.Sub(max(from, s.Held))), now, 0
	}
}

func (c *Core) missDeadline(s *service) {
	d := s.deployment
	d.why = fmt.Sprintf("%s missed its deadline of %s", s.ID, s.target.Ext.Deadline)
	if waits := c.waitsOf(s); len(waits) > 0 && waits[0].Kind != WaitBackoff {
		d.why += ": " + waits[0].Text
	}
	if failure := s.LastFailure; failure != nil && failure.Version == s.Target {
		d.why += fmt.Sprintf("; last failure: %s on %s: %s", failure.State, failure.Host, failure.Message)
	}
	c.notice(DeadlineMissed, d.ID, "", d.why)
	if _, err := c.rollBack(d, false); err != nil {
		d.why += "; it could not be rolled back: " + err.Error()
		c.abort(d, state.Cancelled, nil)
	}
}

func (st Steer) handle(c *Core) {
	d := c.deployments[st.ID]
	if d == nil {
		c.reply(Reply{Err: notFound("deployment", st.ID)})
		return
	}
	switch st.Move {
	case RollBack:
		d.why = "an operator rolled it back"
		reply, err := c.rollBack(d, true)
		c.reply(Reply{Deployment: reply.Deployment, Err: err})
		return
	case Cancel:
		d.why = "an operator cancelled it"
		c.abort(d, state.Cancelled, nil)
	case Pause, Resume, Promote:
		c.editDeployment(d, func(record *state.Deployment) {
			record.Paused, record.Promoted, record.Resumed = st.Move == Pause, record.Promoted || st.Move == Promote, c.mem.Now
		})
		c.touchStep(d)
	default:
		c.reply(Reply{Err: spec.Invalid("/move", "%q is not a way to steer a deployment.", st.Move)})
		return
	}
	c.reply(Reply{Deployment: d.Deployment})
}

func (c *Core) touchSteps() {
	for _, id := range sortedKeys(c.deployments) {
		c.touchStep(c.deployments[id])
	}
}

func (c *Core) touchStep(d *deployment) {
	for _, action := range d.Steps[d.Step] {
		c.touch(c.services[action.RunID])
	}
}

// rollBack deploys what was there before d. Instances that still run it are left
// alone. Unless an operator asked, a new resident app is scaled to 0 rather than
// deleted, which would destroy its volumes.
func (c *Core) rollBack(d *deployment, asked bool) (Reply, error) {
	var command Deploy
	gone := map[string]bool{}
	for _, change := range d.Runs {
		switch run := c.state.Run(change.ID); {
		case change.Stable != 0:
			command.Put = append(command.Put, c.state.RunAt(change.ID, change.Stable))
		case run != nil && run.Resident() && !asked:
			command.Put = append(command.Put, run.Scaled(0))
		case run != nil:
			command.Remove, gone[change.ID] = append(command.Remove, change.ID), true
		}
	}
	for _, change := range d.Groups {
		switch group := c.state.Group(change.ID); {
		case group != nil && group.Version != d.Version:
			// Another deployment has been there since.
		case change.Before != nil:
			command.PutGroups = append(command.PutGroups, *change.Before)
		case group != nil && c.onlyHolds(change.ID, gone):
			command.RemoveGroups = append(command.RemoveGroups, change.ID)
		}
	}
	return c.deploy(command, d)
}

func (c *Core) onlyHolds(groupID string, runIDs map[string]bool) bool {
	for run := range c.state.Runs(groupID) {
		if !runIDs[run.ID] {
			return false
		}
	}
	return true
}

// abort ends a deployment early. Its successor may be nil.
func (c *Core) abort(d *deployment, outcome state.Outcome, successor *state.Deployment) {
	c.end(d, outcome, successor)
	c.emit(Event{Kind: StepFailed, Deployment: d.Deployment, Index: d.Step})
	c.emit(Event{Kind: DeploymentFailed, Deployment: d.Deployment})
}

// end unlocks the deployment's services. Those that the successor does not take
// over are left with their latest definition in force, for new launches.
func (c *Core) end(d *deployment, outcome state.Outcome, successor *state.Deployment) {
	taken := map[string]bool{}
	if successor != nil {
		for _, change := range successor.Runs {
			taken[change.ID] = true
		}
	}
	unlock := func(record *state.Service) { record.Deployment, record.Action, record.Since = "", state.NoAction, 0 }
	for _, change := range d.Runs {
		s := c.services[change.ID]
		// A deletion stands even if the id is used again at once.
		if s.Reported, s.Held = 0, 0; taken[s.ID] && s.Spec != 0 {
			c.edit(s, unlock)
		} else {
			c.retarget(s, unlock)
		}
	}
	c.editDeployment(d, func(record *state.Deployment) {
		record.Outcome, record.Ended = outcome, c.mem.Now
		if outcome != state.Succeeded {
			record.Reason = d.why
		}
		if successor != nil {
			record.Successor = successor.ID
		}
	})
	delete(c.deployments, d.ID)
	c.notice(DeploymentEnded, d.ID, "", outcome.String())
	c.remember(d.Deployment)
}
