package marathon

import "fmt"

// Warning names a field that was ignored, or a dependency that orders nothing.
type Warning struct {
	Path string `json:"path"`
	// Suggestion is the path that was probably meant, or empty.
	Suggestion string `json:"suggestion,omitempty"`
	// Reason is set for a field that exists but has no effect here.
	Reason string `json:"reason,omitempty"`
	// Missing is set for a dependency on an id that does not exist, and Dependent is what has it.
	Dependent string `json:"dependent,omitempty"`
	Missing   string `json:"missing,omitempty"`
}

// String is printable ASCII whatever the field was called, so it fits a header.
func (w Warning) String() string {
	if w.Missing != "" {
		return fmt.Sprintf("%s depends on %s, which does not exist", w.Dependent, w.Missing)
	}
	if w.Reason != "" {
		return fmt.Sprintf("ignored field %+q: %s", w.Path, w.Reason)
	}
	text := fmt.Sprintf("unknown field %+q", w.Path)
	if w.Suggestion != "" {
		text += fmt.Sprintf("; did you mean %+q?", w.Suggestion)
	}
	return text
}
