// Package audit keeps the audit trail within bounds. Each token has a book for its writes and
// one for its refusals, and a new entry pushes out only the oldest of its own book. The
// passwords share such a pair, and so do the unknown callers, and the tokens that were revoked.
package audit

import (
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// The room of a book, in bytes.
const (
	tokenRoom   = 256 << 10
	sharedRoom  = 1 << 20
	refusalRoom = 32 << 10
)

const (
	passwords = "passwords"
	revoked   = "revoked"
	unknown   = "unknown"
	// refusals ends the name of an owner's second book.
	refusals = " refusals"
)

// Add stores an entry as the newest.
func Add(c *step.Context, entry state.AuditEntry) {
	entry.Number = 1
	for newest := range c.State.Audit() {
		entry.Number = newest.Number + 1
		break
	}
	owner := passwords
	if name, isToken := strings.CutPrefix(entry.Caller, state.TokenCallers); isToken && c.State.AccessToken(name) != nil {
		owner = entry.Caller
	} else if isToken {
		owner = revoked
	} else if entry.Caller == "" {
		owner = unknown
	}
	file(c, entry, owner)
}

// Retire moves a revoked token's entries to the books that all such share.
func Retire(c *step.Context, caller string) {
	for _, book := range []string{caller, caller + refusals} {
		entries, _ := c.State.AuditBook(book)
		for _, entry := range slices.Collect(entries) {
			file(c, *entry, revoked)
		}
	}
}

func file(c *step.Context, entry state.AuditEntry, owner string) {
	room := sharedRoom
	if entry.Book = owner; entry.Status != 0 {
		entry.Book, room = owner+refusals, refusalRoom
	} else if owner == entry.Caller {
		room = tokenRoom
	}
	c.Put(&entry)
	entries, size := c.State.AuditBook(entry.Book)
	var excess []*state.AuditEntry
	for oldest := range entries {
		// The newest stays even if it is larger than the book.
		if size <= room || size == oldest.Size() {
			break
		}
		size, excess = size-oldest.Size(), append(excess, oldest)
	}
	for _, old := range excess {
		c.Remove(old)
	}
}
