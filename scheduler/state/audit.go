package state

import (
	"fmt"
	"iter"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// AuditEntry records a write to the API, or the refusal of one.
type AuditEntry struct {
	// Number rises from each entry to the next.
	Number uint64
	// Book names the entries that share its room in the store.
	Book string
	At   Time
	// Caller is who asked, Address from where, and Request the method and the URI.
	Caller, Address, Request string
	// Message is the caller's own word on the change.
	Message string
	// Status is 0 for a write that was made. Otherwise it and Refusal are what the caller was told.
	Status  int
	Refusal string
	// Changes are what it did or would have done.
	Changes []AuditChange
	// Deployment is the one that it started or steered. Version is set if it started it.
	Deployment string
	Version    spec.Version
}

// AuditChange is one thing that a write did. It never holds a value from a definition's env.
type AuditChange struct {
	// ID is an app, a pod or a group, or empty for a setting of the cluster.
	ID   string
	What string
}

// Size is about what the entry takes in the store, in bytes.
func (e *AuditEntry) Size() int {
	const perEntry, perChange = 48, 8
	size := perEntry + len(e.Caller) + len(e.Address) + len(e.Request) + len(e.Message) + len(e.Refusal) + len(e.Deployment)
	for _, change := range e.Changes {
		size += perChange + len(change.ID) + len(change.What)
	}
	return size
}

// auditIndex has the entries by number, by book and by the version that they made, and each book's size.
type auditIndex struct {
	byNumber  *btree.Map[uint64, *AuditEntry]
	byBook    *btree.Map[string, *AuditEntry]
	byVersion *btree.Map[spec.Version, *AuditEntry]
	sizes     *btree.Map[string, int]
}

func newAuditIndex() auditIndex {
	return auditIndex{
		btree.NewMap[uint64, *AuditEntry](degree), btree.NewMap[string, *AuditEntry](degree),
		btree.NewMap[spec.Version, *AuditEntry](degree), btree.NewMap[string, int](degree),
	}
}

func (x *auditIndex) copy() auditIndex {
	return auditIndex{x.byNumber.Copy(), x.byBook.Copy(), x.byVersion.Copy(), x.sizes.Copy()}
}

func (e *AuditEntry) apply(s *State, remove bool) {
	if old := store(s.audit.byNumber, e.Number, e, remove); old != nil {
		s.audit.index(old, -1)
	}
	if !remove {
		s.audit.index(e, 1)
	}
}

func (x *auditIndex) index(e *AuditEntry, n int) {
	store(x.byBook, fmt.Sprintf("%s\x00%016x", e.Book, e.Number), e, n < 0)
	if e.Version != 0 {
		store(x.byVersion, e.Version, e, n < 0)
	}
	size := lookup(x.sizes, e.Book) + n*e.Size()
	store(x.sizes, e.Book, size, size == 0)
}

// Audit returns the entries, newest first. A narrowed view has them all: their reader decides what to show.
func (v *View) Audit() iter.Seq[*AuditEntry] {
	return func(yield func(*AuditEntry) bool) {
		v.audit.byNumber.Reverse(func(_ uint64, e *AuditEntry) bool { return yield(e) })
	}
}

// AuditBook returns the entries of one book, oldest first, and the sum of their sizes.
func (v *View) AuditBook(book string) (entries iter.Seq[*AuditEntry], size int) {
	return withPrefix(v.audit.byBook, book+"\x00"), lookup(v.audit.sizes, book)
}

// Author says who made a version of an app or pod and why, as far as that is still on record.
func (v *View) Author(id string, version spec.Version) (caller, message string) {
	if d := v.ShowDeployment(lookup(v.plans.byVersion, version)); d != nil {
		return d.Author, d.Message
	}
	e := lookup(v.audit.byVersion, version)
	if e == nil || !v.Sees(id) {
		return "", ""
	}
	for _, change := range e.Changes {
		if !v.Sees(change.ID) {
			return e.Caller, ""
		}
	}
	return e.Caller, e.Message
}

func (*AuditEntry) tag() tag           { return auditTag }
func (e *AuditEntry) codeKey(c *coder) { number(c, 1, &e.Number) }
func (e *AuditEntry) codeBody(c *coder) {
	name(c, 2, &e.Book)
	number(c, 3, &e.At)
	name(c, 4, &e.Caller)
	name(c, 5, &e.Address)
	text(c, 6, &e.Request)
	text(c, 7, &e.Message)
	number(c, 8, &e.Status)
	text(c, 9, &e.Refusal)
	list(c, 10, &e.Changes, (*AuditChange).code)
	text(c, 11, &e.Deployment)
	number(c, 12, &e.Version)
}

func (a *AuditChange) code(c *coder) {
	name(c, 1, &a.ID)
	name(c, 2, &a.What)
}
