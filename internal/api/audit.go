package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	auditTimeout = 2 * time.Second
	// unknownInterval spaces the entries that a member stores for callers without credentials, who could otherwise keep the store busy.
	unknownInterval = time.Second
	loggedChanges   = 20
)

// audit logs what became of a write, and stores it unless the core has. A request that got
// a 5xx is only logged: either it was never judged, or the core has its own entry for it.
func (s *Server) audit(r *rest.Request, refusal error) {
	if !r.Audited() || r.Trail.Relayed {
		return
	}
	stored := r.Trail.Stored
	for i := range stored {
		s.logEntry(&stored[i], nil)
	}
	if len(stored) > 0 && (refusal == nil || stored[len(stored)-1].Status != 0) {
		return
	}
	entry := r.Entry(refusal)
	var err error
	if entry.Status < http.StatusInternalServerError && (entry.Caller != "" || s.mayStoreUnknown()) {
		err = s.storeEntry(r.Context(), entry)
	}
	s.logEntry(&entry, err)
}

func (s *Server) mayStoreUnknown() bool {
	now, last := time.Now(), s.lastUnknown.Load()
	return (last == nil || now.Sub(*last) >= unknownInterval) && s.lastUnknown.CompareAndSwap(last, &now)
}

// storeEntry goes on if the client hangs up, which must not keep its request off the record.
func (s *Server) storeEntry(ctx context.Context, entry state.AuditEntry) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), auditTimeout)
	defer cancel()
	_, err := s.backend.Submit(ctx, scheduler.Audit{Entry: entry}, nil)
	if leader := s.backend.Roster().Leader; errors.Is(err, election.ErrNotLeader) && leader != "" && leader != s.config.Member {
		return s.config.Peer().Post(ctx, leader, wire.AuditPath, entry)
	}
	return err
}

func (s *Server) logEntry(e *state.AuditEntry, notStored error) {
	attrs := []slog.Attr{slog.String("caller", cmp.Or(e.Caller, "unknown")), slog.String("client", e.Address), slog.String("request", e.Request)}
	changes := rest.Each(rest.First(e.Changes, loggedChanges), func(c state.AuditChange) string { return strings.Trim(c.ID+": "+c.What, ": ") })
	if more := len(e.Changes) - loggedChanges; more > 0 {
		changes = append(changes, fmt.Sprintf("and %d more", more))
	}
	for _, attr := range []slog.Attr{
		slog.String("changes", strings.Join(changes, " | ")), slog.String("message", e.Message), slog.String("deployment", e.Deployment), slog.String("refusal", e.Refusal),
	} {
		if attr.Value.String() != "" {
			attrs = append(attrs, attr)
		}
	}
	if e.Status != 0 {
		attrs = append(attrs, slog.Int("status", e.Status))
	}
	if notStored != nil {
		attrs = append(attrs, slog.String("err", "not stored: "+notStored.Error()))
	}
	s.config.Log.LogAttrs(context.Background(), slog.LevelInfo, "audit", attrs...)
}
