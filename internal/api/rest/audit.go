package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// MessageParameter is the caller's own word on a write. Every audited route takes it.
const MessageParameter = "message"

const (
	maxMessage = 1000
	// maxChangeBytes bounds the changes of one entry. Those beyond it are summed up in one.
	maxChangeBytes  = 16 << 10
	announceTimeout = time.Second
)

// Trail is what a write gathers for the audit.
type Trail struct {
	// Stored are the request's entries that the core has taken.
	Stored []state.AuditEntry
	// Relayed means that the leader has answered, and so has kept the record.
	Relayed bool

	// changes are for the next entry. Without any it names targets, the ids that Require was asked to change.
	changes []state.AuditChange
	targets []string
}

// Audited reports whether the request is a write that the audit trail records.
func (r *Request) Audited() bool {
	dryRun := r.On("dryRun") && strings.Contains(r.Route.Query, "dryRun")
	return r.Route.Audited() && !dryRun
}

// Audited reports whether the route's requests are, but for dry runs.
func (r *Route) Audited() bool {
	return r.Method != "" && r.Method != http.MethodGet && r.Method != http.MethodHead && r.Flags&Unaudited == 0
}

// Note says in the audit trail what the next Submit does to an app, pod or group, or with an empty id to the cluster.
// Whoever may read the id sees it, so it must hold no secret.
func (r *Request) Note(id, what string) {
	r.Trail.changes = append(r.Trail.changes, state.AuditChange{ID: id, What: Clip(what)})
}

// Entry describes the request as it stands. refusal is nil for a write that is made.
func (r *Request) Entry(refusal error) state.AuditEntry {
	entry := state.AuditEntry{
		At: Now(), Caller: r.Caller.Name, Address: r.ClientAddress(), Request: r.line(), Message: r.message(), Changes: r.Trail.changes,
	}
	if targets := r.Trail.targets; len(entry.Changes) == 0 {
		if targets == nil && r.Param("id") != "" {
			targets = []string{r.ID()}
		}
		for _, id := range slices.Compact(slices.Sorted(slices.Values(targets))) {
			entry.Changes = append(entry.Changes, state.AuditChange{ID: Clip(id)})
		}
	}
	entry.Changes = abridged(entry.Changes)
	return refused(entry, refusal)
}

// line has only the parameters that the route knows, since a client may have put a credential in another.
func (r *Request) line() string {
	query := url.Values{}
	for name := range strings.FieldsSeq(r.Route.Query) {
		if value := r.Query.Get(name); value != "" && (value != "false" || name != "force") && name != "strict" {
			query.Set(name, value)
		}
	}
	target := url.URL{Path: r.Path, RawQuery: query.Encode()}
	// A token may be revoked by its text.
	if name, isToken := permit.TokenName(path.Base(r.Path)); isToken {
		target.Path = path.Join(path.Dir(r.Path), name)
	}
	return Clip(r.Method + " " + target.RequestURI())
}

func (r *Request) message() string {
	text := r.Query.Get(MessageParameter)
	return strings.ToValidUTF8(text[:min(len(text), maxMessage)], "")
}

func abridged(changes []state.AuditChange) []state.AuditChange {
	size := 0
	for i, change := range changes {
		if size += len(change.ID) + len(change.What); size > maxChangeBytes {
			group := change.ID
			for _, later := range changes[i:] {
				for group != spec.Root && !spec.Within(later.ID, group) {
					group = spec.Parent(group)
				}
			}
			return append(changes[:i:i], state.AuditChange{ID: group, What: fmt.Sprintf("%d more changes", len(changes)-i)})
		}
	}
	return slices.Clone(changes)
}

// refused names the fields at fault and leaves out what is said of them, which may quote their values.
func refused(entry state.AuditEntry, refusal error) state.AuditEntry {
	if refusal == nil {
		return entry
	}
	status, answer := Classify(refusal)
	text := answer.Message
	for _, detail := range First(answer.Details, 10) {
		text += " " + detail.Path
	}
	entry.Status, entry.Refusal = status, Clip(text)
	return entry
}

// outcome completes an entry with the core's reply. It is false if the request is to start again.
func (r *Request) outcome(entry state.AuditEntry, command scheduler.Command, reply *scheduler.Reply) (state.AuditEntry, bool) {
	if d := reply.Deployment; d != nil && len(d.Groups) > 0 {
		entry.Deployment = d.ID
		if steer, steers := command.(scheduler.Steer); !steers || steer.ID != d.ID {
			entry.Version = d.Version
		}
	}
	return refused(entry, r.conceal(reply.Err)), !errors.Is(reply.Err, scheduler.ErrStale)
}

// Announce stores the request's entry ahead of a write after which this member can store nothing.
// It waits only briefly, since a core that is stuck is a reason for such a write.
func (r *Request) Announce() {
	ctx, cancel := context.WithTimeout(r.Ctx, announceTimeout)
	defer cancel()
	entry := r.Entry(nil)
	if _, err := r.Backend.Submit(ctx, scheduler.Audit{Entry: entry}, nil); err == nil {
		r.Trail.Stored = append(r.Trail.Stored, entry)
	}
}
