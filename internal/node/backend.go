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
		if now.stopping {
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

// Latest returns the records that this member has, or nil before they are loaded.
func (n *Node) Latest() *state.View { return n.shown.get().view }

// Outlook is View with what only the leader knows.
func (n *Node) Outlook(ctx context.Context) (*state.View, *scheduler.Outlook, error) {
	now, err := n.current(ctx)
	if err == nil && !now.cluster.TakesWrites() {
		return nil, nil, election.ErrNotLeader
	}
	if err == nil {
		if quotas := now.term.roleQuotas.Load(); quotas != nil {
			now.outlook = now.outlook.WithRoleQuotas(*quotas)
		}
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
func (n *Node) Submit(ctx context.Context, command scheduler.Command, sequel scheduler.Sequel) (*scheduler.Reply, error) {
	now := n.shown.get()
	if !now.cluster.TakesWrites() {
		return nil, election.ErrNotLeader
	}
	return now.term.askThen(ctx, now.term.requests, command, sequel)
}

// Report gives a member's report to the core of this member's term.
func (n *Node) Report(ctx context.Context, report scheduler.Report) error {
	now := n.shown.get()
	if !now.cluster.TakesWrites() {
		return election.ErrNotLeader
	}
	return now.term.tell(ctx, now.term.requests, report)
}

// StepDown makes the leader hand over, and Run return ErrSteppedDown.
func (n *Node) StepDown() error {
	if !n.Context().Leader {
		return election.ErrNotLeader
	}
	n.stop(ErrSteppedDown)
	return nil
}

// Roster returns the members as last seen.
func (n *Node) Roster() election.Roster { return n.roster.get() }
