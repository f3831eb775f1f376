package spec

import (
	"path"
	"regexp"
	"strings"
)

// Root is the id of the root group.
const Root = "/"

// MaxIDLength bounds every id. An app's or pod's must also fit into a task id.
const MaxIDLength = 255

// Canonical resolves id against the group base. The result is absolute and has
// no empty, "." or ".." segments. It checks nothing else: see [ValidPath].
func Canonical(base, id string) string {
	if strings.HasPrefix(id, "/") {
		return path.Clean(id)
	}
	return path.Join(Root, base, id)
}

// Parent returns the group that holds a canonical id. Root is its own parent.
func Parent(id string) string {
	if i := strings.LastIndexByte(id, '/'); i > 0 {
		return id[:i]
	}
	return Root
}

// Within reports whether id is group or lies anywhere below it.
func Within(id, group string) bool {
	rest, ok := strings.CutPrefix(id, group)
	return ok && (group == Root || rest == "" || rest[0] == '/')
}

// TopLevel returns the first segment of a canonical id as an id: "/a" for both
// "/a/b/c" and "/a".
func TopLevel(id string) string {
	first, _, _ := strings.Cut(strings.TrimPrefix(id, "/"), "/")
	return id[:min(len(id), 1+len(first))]
}

// Safe returns the form of id used inside task ids: "a_b" for "/a/b".
func Safe(id string) string { return strings.ReplaceAll(strings.TrimPrefix(id, "/"), "/", "_") }

// FromSafe is the inverse of Safe.
func FromSafe(safe string) string { return "/" + strings.ReplaceAll(safe, "_", "/") }

// DNSLabel is a regular expression for one lower-case label of a host name.
const DNSLabel = `[a-z0-9]([-a-z0-9]*[a-z0-9])?`

var pathPattern = regexp.MustCompile(`^(/` + DNSLabel + `(\.` + DNSLabel + `)*)+$`)

// ValidPath reports whether id is a canonical id made of lower-case DNS names.
func ValidPath(id string) bool {
	return id == Root || len(id) <= MaxIDLength && pathPattern.MatchString(id)
}
