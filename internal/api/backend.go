package api

import (
	"context"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Backend is the member that the API speaks for. All methods are called from
// many goroutines.
type Backend interface {
	// View returns the records, on any member, including every write that any
	// member acknowledged before the call. It returns the same pointer while
	// nothing changes, because responses are cached by it. A member that has
	// handed over fails with election.ErrNotLeader, and the API asks the next leader.
	View(ctx context.Context) (*state.View, error)
	// Outlook is View together with what only the leader knows, both from one
	// commit. Elsewhere it fails with election.ErrNotLeader.
	Outlook(ctx context.Context) (*state.View, *scheduler.Outlook, error)

	// Submit hands a command to the core and waits until its reply is durable. A
	// command that the core refuses is a reply with Err set, not an error here.
	// The error is election.ErrNotLeader only if the command certainly had no
	// effect, since the API then sends it to the next leader. Any other error
	// means that the outcome is unknown.
	Submit(ctx context.Context, command scheduler.Command) (*scheduler.Reply, error)
	// Report queues a member's report for the core, or fails with election.ErrNotLeader.
	Report(ctx context.Context, report scheduler.Report) error
	// StepDown starts a hand-over and returns, or fails with election.ErrNotLeader.
	// The HTTP server must let requests in progress finish, this one among them.
	StepDown() error

	// Context and Roster return the latest known values without waiting. The API
	// serves leader-only requests itself while Leader and LeaderReady are both set.
	Context() election.Context
	Roster() election.Roster
}
