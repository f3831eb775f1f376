package v1

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func getAudit(r *rest.Request) (*rest.Response, error) {
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	id, caller := idParameter(r, "service"), &r.Caller
	// A change to a group concerns what is in it.
	concerns := func(c state.AuditChange) bool {
		return id == "" || c.ID != "" && (spec.Within(c.ID, id) || c.ID != spec.Root && spec.Within(id, c.ID))
	}
	found := matching(view.Audit(), func(e *state.AuditEntry) bool {
		whole := showsWhole(caller, e)
		return whole && id == "" || slices.ContainsFunc(e.Changes, func(c state.AuditChange) bool { return concerns(c) && (whole || mayRead(caller, c)) })
	})
	return rest.Sorted(r, auditOrders, found, func(e *state.AuditEntry) wire.AuditEntry { return auditEntryOf(caller, e) })
}

// showsWhole holds for an admin, and for a token's own entries. Those of an earlier token of its name are in another book.
func showsWhole(caller *rest.Caller, e *state.AuditEntry) bool {
	return caller.May(permit.Admin, spec.Root) || e.Caller == caller.Name && strings.HasPrefix(e.Book, caller.Name)
}

func mayRead(caller *rest.Caller, c state.AuditChange) bool {
	return c.ID != "" && caller.May(permit.Read, c.ID)
}

func auditEntryOf(caller *rest.Caller, e *state.AuditEntry) wire.AuditEntry {
	out := wire.AuditEntry{
		At: e.At, Caller: e.Caller, Address: e.Address, Request: e.Request, Message: e.Message,
		Changes: []wire.AuditChange{}, Status: e.Status, Refusal: e.Refusal, Deployment: e.Deployment,
	}
	whole := showsWhole(caller, e)
	for _, change := range e.Changes {
		if whole || mayRead(caller, change) {
			out.Changes = append(out.Changes, wire.AuditChange(change))
		}
	}
	// A request may be refused before all that it names is known.
	if !whole && (len(out.Changes) < len(e.Changes) || e.Status != 0 && !caller.May(permit.Read, spec.Root)) {
		out.Request, out.Message, out.Refusal = "", "", http.StatusText(e.Status)
	}
	return out
}

// takeAudit is never passed on, and unlike a report it is not taken from an admin, who could then forge the trail.
func takeAudit(r *rest.Request) (*rest.Response, error) {
	if !r.FromMember {
		return nil, rest.Refuse(http.StatusForbidden, "Only a member may add to the audit trail.")
	}
	var entry state.AuditEntry
	if err := r.Decode(&entry); err != nil {
		return nil, err
	}
	switch _, err := r.Backend.Submit(r.Ctx, scheduler.Audit{Entry: entry}, nil); {
	case errors.Is(err, election.ErrNotLeader):
		return nil, rest.Unavailable("This member is not the leader.")
	case err != nil:
		return nil, rest.Refuse(http.StatusGatewayTimeout, "The entry was not confirmed: %v", err)
	default:
		return rest.Empty(http.StatusNoContent)
	}
}

func authorship(view *state.View, id string, version spec.Version) (a wire.Authorship) {
	a.Author, a.Message = view.Author(id, version)
	return a
}

// authors leaves out the versions of which nothing is known.
func authors(view *state.View, id string, versions []spec.Version) (known []wire.VersionAuthorship) {
	for _, version := range versions {
		if a := authorship(view, id, version); a.Author != "" {
			known = append(known, wire.VersionAuthorship{Version: version, Authorship: a})
		}
	}
	return known
}
