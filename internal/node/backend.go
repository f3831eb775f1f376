package node

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// errUnknownOutcome must not wrap election.ErrNotLeader, which invites a retry.
var errUnknownOutcome = errors.New("the term ended while the change was being stored, so it may or may not have been made")

// shown is what readers may see. All of it is durable.
type shown struct {
	seq  uint64      // the last entry in view
	view *state.View // nil until the state is loaded
	// elected is the number of the term that this member holds, or 0.
	elected uint64
	// term and outlook are set while that term takes commands.
	term    *term
	outlook *scheduler.Outlook
	// final means that the node is stopping, and view will fall behind.
	final bool
}

// current waits until what is shown includes every write acknowledged before the
// call. The leader asks the store too, since it may have been deposed unawares.
func (n *Node) current(ctx context.Context) (shown, error) {
	asking, cancel := context.WithTimeout(ctx, n.config.StoreTimeout)
	defer cancel()
	head, err := n.config.Store.Head(asking)
	if err != nil {
		return shown{}, fmt.Errorf("asking the store for its last entry: %w", err)
	}
	for now := range n.shown.follow(ctx) {
		if now.view != nil && now.seq >= head {
			return now, nil
		}
		if now.final {
			return shown{}, fmt.Errorf("%w: this member is stopping", election.ErrNotLeader)
		}
	}
	return shown{}, context.Cause(ctx)
}

// View returns the records, including every write acknowledged before the call.
func (n *Node) View(ctx context.Context) (*state.View, error) {
	now, err := n.current(ctx)
	return now.view, err
}

// Outlook is View with what only the leader knows.
func (n *Node) Outlook(ctx context.Context) (*state.View, *scheduler.Outlook, error) {
	now, err := n.current(ctx)
	if err == nil && now.outlook == nil {
		return nil, nil, election.ErrNotLeader
	}
	return now.view, now.outlook, err
}

// Views yields the records once they are loaded and again whenever they change,
// until ctx ends. A slow consumer skips views and holds nothing up.
func (n *Node) Views(ctx context.Context) iter.Seq[*state.View] {
	return func(yield func(*state.View) bool) {
		var last *state.View
		for now := range n.shown.follow(ctx) {
			if now.view != last && !yield(now.view) {
				return
			}
			last = now.view
		}
	}
}

// Submit gives a command to the core and returns its reply once that is durable.
// The error is election.ErrNotLeader only if the core never saw the command.
func (n *Node) Submit(ctx context.Context, command scheduler.Command) (*scheduler.Reply, error) {
	t := n.shown.get().term
	if t == nil {
		return nil, election.ErrNotLeader
	}
	return t.ask(ctx, t.requests, command)
}

// Report gives a member's report to the core of this member's term.
func (n *Node) Report(ctx context.Context, report scheduler.Report) error {
	t := n.shown.get().term
	if t == nil {
		return election.ErrNotLeader
	}
	return t.tell(ctx, t.requests, report)
}

// StepDown makes the leader hand over, and Run return ErrSteppedDown.
func (n *Node) StepDown() error {
	if n.shown.get().elected == 0 {
		return election.ErrNotLeader
	}
	n.stop(ErrSteppedDown)
	return nil
}

// Roster returns the members as last seen.
func (n *Node) Roster() election.Roster { return n.roster.get() }

// Context returns the cluster context as this member sees it.
func (n *Node) Context() election.Context {
	now := n.shown.get()
	cluster := election.Context{Leader: now.elected != 0, Term: now.elected, LeaderReady: now.term != nil}
	if now.outlook == nil {
		return cluster
	}
	status := now.outlook.Status
	cluster.PreCheckDone, cluster.SafeMode = status.Subscribed, status.SafeMode
	if status.SafeMode && status.SafeModeDeadline != 0 {
		cluster.SafeModeDeadline = status.SafeModeDeadline.Time()
	}
	cluster.ExitRules = []election.ExitRule{
		{Name: "subscribed", Have: oneIf(status.Subscribed), Need: 1},
		{Name: "instancesConfirmed", Have: status.Confirmed, Need: status.ToConfirm},
	}
	return cluster
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
