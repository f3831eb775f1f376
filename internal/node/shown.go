package node

import (
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// shown is what readers may see. All of it is durable.
type shown struct {
	seq  uint64      // the last entry in view
	view *state.View // nil until the state is loaded
	// cluster answers every question about leadership, term, pre-check and safe mode.
	cluster election.Context
	// term and outlook are set exactly while cluster.TakesWrites().
	term    *term
	outlook *scheduler.Outlook
	// published is the uptime at which the term last showed a step of the core.
	published time.Duration
	// stopping means that view will fall behind, because the node is about to stop.
	stopping bool
}

// stuckAfter is how long a term may go without getting even a tick through its core and its commit.
const stuckAfter = 5 * time.Second

// Context returns the cluster context as this member sees it.
func (n *Node) Context() election.Context {
	now := n.shown.get()
	now.cluster.Stuck = now.cluster.TakesWrites() && n.config.Clock.uptime()-now.published > stuckAfter
	return now.cluster
}

// beginTerm shows a member that is elected and has yet to load its state.
func (s *shown) beginTerm(won election.Term) { s.cluster.Leader, s.cluster.Term = true, won.Number }

// openTerm shows a leader that takes writes.
func (s *shown) openTerm(t *term, outlook *scheduler.Outlook) {
	s.term, s.cluster.LeaderReady = t, true
	s.setOutlook(outlook)
}

// endTerm shows a member that no longer leads.
func (s *shown) endTerm() {
	s.term, s.outlook, s.cluster = nil, nil, election.Context{LeaderAddress: s.cluster.LeaderAddress}
}

// setOutlook derives the pre-check and safe mode from the core, which alone decides them.
func (s *shown) setOutlook(outlook *scheduler.Outlook) {
	if !s.cluster.TakesWrites() {
		// A commit can finish after its term has ended.
		return
	}
	s.outlook = outlook
	s.published = s.term.config.Clock.uptime()
	status, cluster := outlook.Status, &s.cluster
	cluster.PreCheckDone, cluster.SafeMode, cluster.SafeModeDeadline = status.Subscribed, status.SafeMode, time.Time{}
	if status.SafeMode && status.SafeModeDeadline != 0 {
		cluster.SafeModeDeadline = status.SafeModeDeadline.Time()
	}
	cluster.ExitRules = []election.ExitRule{
		{Name: "subscribed", Have: oneIf(status.Subscribed), Need: 1},
		{Name: "instancesConfirmed", Have: status.Confirmed, Need: status.ToConfirm},
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
