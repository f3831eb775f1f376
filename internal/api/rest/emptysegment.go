package rest

import (
	"net/http"
	"strings"
)

// HasEmptySegment reports whether the path looks as an unset variable would leave it:
// it ends in a slash, or has two in a row inside the id. Two in front of the id do not
// count, since clients append ids that start with one.
func (r *Request) HasEmptySegment() bool {
	// Path has lost its empty segments, so from the id on it must be what was sent.
	fromID := strings.TrimPrefix(r.Path, r.Route.prefix)
	return strings.HasSuffix(r.URL.Path, "/") || !strings.HasSuffix(r.URL.Path, fromID)
}

// Unnamed refuses to do something to more than the caller may have meant.
func Unnamed(action, id string) error {
	return Refuse(http.StatusBadRequest,
		"An id or a part of one is empty, as an unset variable leaves it, so this would %s %s. Nothing was changed. Add force=true if that is meant.", action, Clip(id))
}
