package marathon

import "fmt"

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
