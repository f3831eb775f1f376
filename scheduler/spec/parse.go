package spec

import (
	"encoding/json"
	"errors"
)

var errUnfinished = errors.New("parsing has not landed yet")

// Kind is the kind of definition in a body.
type Kind uint8

// The kinds of definition.
const (
	AppKind Kind = iota
	PodKind
	GroupKind
)

// Header is what a body says before it is parsed in full.
type Header struct {
	// Kind is told from the fields that only a pod or a group has.
	Kind Kind
	// ID is canonical, or empty if the body has none.
	ID string
	// Rollback is the version to return to, if the body holds only that and an id.
	Rollback Version
}

// ReadHeader looks at one JSON object.
func ReadHeader(body []byte) (Header, error) { return Header{}, errUnfinished }

// SplitList returns the elements of a JSON array.
func SplitList(body []byte) ([]json.RawMessage, error) { return nil, errUnfinished }

// ParseApp reads an app. A non-empty id is from the URL and wins over the
// body's. With a base, the body's top-level fields replace the base's; without,
// absent fields take their defaults. The Run's versions are zero. Errors are *Error.
func ParseApp(body []byte, id string, base *App, opts Options) (*Run, []Warning, error) {
	return nil, nil, errUnfinished
}

// ParsePod reads a pod. A non-empty id is from the URL and must be the body's.
func ParsePod(body []byte, id string, opts Options) (*Run, []Warning, error) {
	return nil, nil, errUnfinished
}

// Group is a request to change a group. What it leaves nil stays as it is.
type Group struct {
	ID string
	// Apps, when not nil, replace the apps directly in the group.
	Apps []*Run
	// Groups, when not nil, replace the subgroups.
	Groups []*Group
	// Dependencies are absolute.
	Dependencies []string
	EnforceRole  *bool
	// ScaleBy and Version (a rollback) are set only on the outermost group, and
	// only when nothing else is.
	ScaleBy *float64
	Version Version
}

// ParseGroup reads a group. id is from the URL, and the body's id is resolved against it.
func ParseGroup(body []byte, id string, opts Options) (*Group, []Warning, error) {
	return nil, nil, errUnfinished
}

// Difference is what it takes to go from one definition to another.
type Difference uint8

// The differences, from least to most.
const (
	Same Difference = iota
	Cosmetic
	Scale
	Restart
)

// Compare ignores versions. Assign service ports first.
func Compare(old, next *Run) Difference { return Restart }

// CheckUpdate refuses changes that existing instances cannot follow.
func CheckUpdate(old, next *Run, force bool) error { return errUnfinished }

// Redacted returns a copy in which hash has replaced every confidential value.
func (r *Run) Redacted(hash func(string) string) *Run { return r }

// Change is one field that differs. Old or New is nil where the field is absent.
type Change struct {
	Path     string          `json:"path"`
	Old      json.RawMessage `json:"old,omitempty"`
	New      json.RawMessage `json:"new,omitempty"`
	Restarts bool            `json:"restarts"`
}

// Diff lists the fields that differ. Either run may be nil.
func Diff(old, next *Run) []Change { return nil }
