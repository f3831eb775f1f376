package spec

import (
	"fmt"
	"net/http"
	"slices"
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

// NotValid is Marathon's message for a definition that breaks a rule.
const NotValid = "Object is not valid"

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

// Add records a fault at a path, unless it is there already.
func (e *Error) Add(path, text string) {
	i := slices.IndexFunc(e.Details, func(d Detail) bool { return d.Path == path })
	if i < 0 {
		e.Details = append(e.Details, Detail{Path: path, Errors: []string{text}})
	} else if !slices.Contains(e.Details[i].Errors, text) {
		e.Details[i].Errors = append(e.Details[i].Errors, text)
	}
}

// Invalid returns the error for one broken rule.
func Invalid(path, format string, args ...any) *Error {
	return &Error{
		Status:  http.StatusUnprocessableEntity,
		Message: NotValid,
		Details: []Detail{{Path: path, Errors: []string{fmt.Sprintf(format, args...)}}},
	}
}

// Clip shortens text that a message quotes from a request.
func Clip(s string) string {
	const most = 120
	if len(s) <= most {
		return s
	}
	return strings.ToValidUTF8(s[:most], "") + "..."
}
