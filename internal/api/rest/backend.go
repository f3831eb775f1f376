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
	// Latest returns the records that this member has, without waiting. It is nil until they are loaded.
	Latest() *state.View
	// Outlook is View together with what only the leader knows, both from one
	// commit. Elsewhere it fails with election.ErrNotLeader.
	Outlook(ctx context.Context) (*state.View, *scheduler.Outlook, error)

	// Submit hands a command to the core and waits until its reply is durable. A
	// command that the core refuses is a reply with Err set, not an error here.
	// The error is election.ErrNotLeader only if the command certainly had no
	// effect, since the API then sends it to the next leader. Any other error
	// means that the outcome is unknown. The sequel may be nil.
	Submit(ctx context.Context, command scheduler.Command, sequel scheduler.Sequel) (*scheduler.Reply, error)
	// Report queues a member's report for the core, or fails with election.ErrNotLeader.
	Report(ctx context.Context, report scheduler.Report) error
	// StepDown starts a hand-over and returns, or fails with election.ErrNotLeader.
	// The HTTP server must let requests in progress finish, this one among them.
	StepDown() error

	// Context and Roster return the latest known values without waiting. The API
	// serves leader-only requests itself while Leader and LeaderReady are both set.
	Context() election.Context
	Roster() election.Roster
	// IsMember reports whether a key is that of a member of the group.
	IsMember(key string) bool
}

// Gate stands between the handlers and the core.
type Gate interface {
	// Admit refuses a command that the caller may not give, or returns it as it is to be submitted.
	Admit(*Request, scheduler.Command) (scheduler.Command, error)
}

// View reads the records, narrowed to what the caller may read. Like Outlook and
// Submit, it is the one way from a handler to the backend for its purpose.
func (r *Request) View() (*state.View, error) {
	if view := r.ViewAtHand; view != nil {
		r.ViewAtHand = nil
		return r.narrow(view, nil)
	}
	return r.narrow(r.Backend.View(r.Ctx))
}

// LastView returns what the handler has last read, or else reads.
func (r *Request) LastView() (*state.View, error) {
	if r.lastView != nil {
		return r.lastView, nil
	}
	return r.View()
}

// Outlook is View together with what only the leader knows.
func (r *Request) Outlook() (*state.View, *scheduler.Outlook, error) {
	view, outlook, err := r.Backend.Outlook(r.Ctx)
	if view, err = r.narrow(view, err); err != nil {
		return nil, nil, err
	}
	return view, outlook.Narrow(view), nil
}

// narrow keeps election.ErrNotLeader, which sends the request to the leader.
func (r *Request) narrow(view *state.View, err error) (*state.View, error) {
	switch {
	case errors.Is(err, election.ErrNotLeader):
		return nil, err
	case err != nil:
		return nil, Unavailable("The store cannot be read: %v", err)
	case r.Caller.Revoked(view):
		return nil, ErrRevoked
	}
	r.lastView = view.Narrow(r.Caller.Grants)
	return r.lastView, nil
}

// Submit hands a command to the core if the caller may give it, with its entry
// for the audit trail, and returns the core's refusal as an error.
func (r *Request) Submit(command scheduler.Command) (*scheduler.Reply, error) {
	// The caller was checked before the body came, which can take minutes.
	if r.Caller.Revoked(r.Backend.Latest()) {
		return nil, ErrRevoked
	}
	command, err := r.Gate.Admit(r, command)
	if err != nil {
		return nil, err
	}
	if r.Ctx.Err() != nil {
		return nil, Unavailable("The request timed out before anything was changed.")
	}
	audited, entry := r.Audited(), r.Entry(nil)
	r.Trail.changes = nil
	reply, err := r.Backend.Submit(r.Ctx, command, func(reply *scheduler.Reply) scheduler.Command {
		if complete, final := r.outcome(entry, command, reply); audited && final {
			return scheduler.Audit{Entry: complete}
		}
		return nil
	})
	switch {
	case errors.Is(err, election.ErrNotLeader):
		return nil, err
	case err != nil:
		return nil, Refuse(http.StatusGatewayTimeout, "The change was not confirmed, and may or may not have been applied: %v", err)
	}
	if complete, final := r.outcome(entry, command, reply); audited && final {
		r.Trail.Stored = append(r.Trail.Stored, complete)
	}
	return reply, r.conceal(reply.Err)
}
