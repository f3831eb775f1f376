package spec

import (
	"fmt"
	"net/http"
	"strings"
)

// Error is a refused definition. It marshals as Marathon's error body.
type Error struct {
	// Status is 400 for a body that is not JSON or is past a limit, else 422.
	Status  int      `json:"-"`
	Message string   `json:"message"`
	Details []Detail `json:"details,omitempty"`
}

// Detail lists the faults of one field. Path looks like
// "/container/portMappings(0)/name", and is "/" for the whole definition.
type Detail struct {
	Path   string   `json:"path"`
	Errors []string `json:"errors"`
}

// Marathon's messages for faults of form and faults of meaning.
const (
	invalidJSON   = "Invalid JSON"
	invalidObject = "Object is not valid"
)

func (e *Error) Error() string {
	parts := make([]string, len(e.Details))
	for i, d := range e.Details {
		parts[i] = d.Path + ": " + strings.Join(d.Errors, ", ")
	}
	if len(parts) == 0 {
		return e.Message
	}
	return e.Message + ": " + strings.Join(parts, "; ")
}

// Invalid returns the error for one broken rule.
func Invalid(path, format string, args ...any) *Error {
	return &Error{
		Status:  http.StatusUnprocessableEntity,
		Message: invalidObject,
		Details: []Detail{{Path: path, Errors: []string{fmt.Sprintf(format, args...)}}},
	}
}

// Warning names a field that was ignored.
type Warning struct {
	Path string `json:"path"`
	// Suggestion is the path that was probably meant, or empty.
	Suggestion string `json:"suggestion,omitempty"`
	// Reason is set for a field that exists but has no effect here.
	Reason string `json:"reason,omitempty"`
}

// String is printable ASCII whatever the field was called, so it fits a header.
func (w Warning) String() string {
	if w.Reason != "" {
		return fmt.Sprintf("ignored field %+q: %s", w.Path, w.Reason)
	}
	text := fmt.Sprintf("unknown field %+q", w.Path)
	if w.Suggestion != "" {
		text += fmt.Sprintf("; did you mean %+q?", w.Suggestion)
	}
	return text
}

// clip shortens text that a message quotes from a request.
func clip(s string) string {
	const most = 120
	if len(s) <= most {
		return s
	}
	return strings.ToValidUTF8(s[:most], "") + "..."
}
