package rest

import (
	"context"
	"errors"
	"net/http"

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

// View reads the records. Like Outlook and Submit, it is the one way from a
// handler to the backend for its purpose, and it knows whose request it serves.
func (r *Request) View() (*state.View, error) {
	view, err := r.Backend.View(r.Ctx)
	return view, readError(err)
}

// Outlook reads the records together with what only the leader knows.
func (r *Request) Outlook() (*state.View, *scheduler.Outlook, error) {
	view, outlook, err := r.Backend.Outlook(r.Ctx)
	return view, outlook, readError(err)
}

// readError keeps election.ErrNotLeader, which sends the request to the leader.
func readError(err error) error {
	if err == nil || errors.Is(err, election.ErrNotLeader) {
		return err
	}
	return Unavailable("The store cannot be read: %v", err)
}

// Submit hands a command to the core, and returns its refusal as an error.
func (r *Request) Submit(command scheduler.Command) (*scheduler.Reply, error) {
	if r.Ctx.Err() != nil {
		return nil, Unavailable("The request timed out before anything was changed.")
	}
	reply, err := r.Backend.Submit(r.Ctx, command)
	switch {
	case errors.Is(err, election.ErrNotLeader):
		return nil, err
	case err != nil:
		return nil, Refuse(http.StatusGatewayTimeout, "The change was not confirmed, and may or may not have been applied: %v", err)
	default:
		return reply, reply.Err
	}
}
