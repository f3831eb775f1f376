package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/budget"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Request is one request on its way through the server.
type Request struct {
	*http.Request
	Out   http.ResponseWriter
	Route *Route
	// Caller is set once the guard has let the request in.
	Caller Caller
	// FromMember means that a member of the group has sent it, for itself or for the caller.
	FromMember bool
	// ViewAtHand, if set, was read after the request came. The next View takes it.
	ViewAtHand *state.View
	Gate       Gate
	Trail      Trail
	// Backend is the member that serves the request. Handlers use View, Outlook and
	// Submit in place of its methods of those names.
	Backend Backend
	// Path has no empty segments.
	Path  string
	Query url.Values
	// Content is nil unless the route takes one.
	Content []byte
	// Ctx limits the work before the answer starts.
	Ctx context.Context
	// Memory is what the request holds of the server's budget.
	Memory *budget.Account
	// Warnings are sent with the answer, whatever it is.
	Warnings []marathon.Warning

	lastView *state.View
	cleared  bool
}

// Reads reports whether the request changes nothing.
func (r *Request) Reads() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// Decode reads a body that is not a definition.
func (r *Request) Decode(into any) error {
	err := json.Unmarshal(r.Content, into)
	if err == nil {
		return nil
	}
	status, detail := http.StatusBadRequest, spec.Detail{Path: "/", Errors: []string{err.Error()}}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		status = http.StatusUnprocessableEntity
		detail = spec.Detail{Path: "/" + mismatch.Field, Errors: []string{"must not be a JSON " + Clip(mismatch.Value)}}
	}
	return &spec.Error{Status: status, Message: marathon.InvalidJSON, Details: []spec.Detail{detail}}
}

// Param returns a parameter of the path, or "" if the route has none of that name.
func (r *Request) Param(name string) string {
	pattern := r.Route.pattern
	if pattern == nil || pattern.SubexpIndex(name) < 0 {
		return ""
	}
	return pattern.FindStringSubmatch(r.Path)[pattern.SubexpIndex(name)]
}

// ID returns the app, pod or group in the path. On a route without one it is the root.
func (r *Request) ID() string { return "/" + r.Param("id") }

// ParseVersion reads a version from a path or a query.
func ParseVersion(text string) (spec.Version, error) {
	version, err := spec.ParseVersion(text)
	if err != nil {
		return 0, Refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	return version, nil
}

var switches = map[string]bool{"force": true, "partialUpdate": true, "scale": true, "wipe": true, "dryRun": true, "strict": true, "active": true, "direct": true, "jobs": true, "restart": true}

// IsSwitch reports whether a parameter of the query is true or false.
func IsSwitch(name string) bool { return switches[name] }

// ReadQuery refuses what it would be unsafe to overlook. Dropping a malformed host
// would kill the tasks on every host, and taking dryRun=1 for false would deploy
// what the caller only wanted to see.
func (r *Request) ReadQuery() (err error) {
	// A semicolon is text to Marathon, and a fault to net/url.
	if r.Query, err = url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B")); err != nil {
		return Refuse(http.StatusBadRequest, "The query cannot be read: %v", err)
	}
	if r.Route.Audited() && len(r.Query.Get(MessageParameter)) > maxMessage {
		return Refuse(http.StatusBadRequest, "The message is longer than %d bytes, and nothing was changed.", maxMessage)
	}
	writes := r.Route.Method != "" && !r.Reads()
	if writes && r.Query.Has("dryRun") && !r.Off("dryRun") && !strings.Contains(r.Route.Query, "dryRun") {
		return Refuse(http.StatusBadRequest, "This route has no dry run, and nothing was changed. Use POST /ekiden/v1/plan or PUT /v2/groups/{id}.")
	}
	for name := range strings.FieldsSeq(r.Route.Query) {
		value := strings.ToLower(r.Query.Get(name))
		if switches[name] && value != "true" && value != "false" && (value != "" || name == "dryRun" && r.Query.Has(name)) {
			return Refuse(http.StatusBadRequest, "The parameter %s must be true or false.", name)
		}
	}
	return nil
}

// On reports whether a switch that defaults to false is set.
func (r *Request) On(name string) bool { return strings.EqualFold(r.Query.Get(name), "true") }

// Off reports whether a switch that defaults to true is cleared.
func (r *Request) Off(name string) bool { return strings.EqualFold(r.Query.Get(name), "false") }

// Number reads a whole number from the query.
func (r *Request) Number(name string, fallback, least, most int64) (int64, error) {
	text := r.Query.Get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		return 0, Refuse(http.StatusBadRequest, "The parameter %s must be a whole number from %d to %d.", name, least, most)
	}
	return n, nil
}

// Paged answers with the wire.Page that the request asks for, and converts only that part.
func Paged[R, T any](r *Request, records state.List[R], convert func(R) T) (*Response, error) {
	page, err := PageOf(r, records)
	if err != nil {
		return nil, err
	}
	return List(r, fmt.Sprintf(`{"total":%d,"items":[`, records.Len), "]}", page.All(), convert)
}

// PageOf returns the part of a list that the query asks for.
func PageOf[R any](r *Request, records state.List[R]) (page state.List[R], _ error) {
	offset, err := r.Number("offset", 0, 0, 1<<31-1)
	if err != nil {
		return page, err
	}
	limit, err := r.Number("limit", 100, 0, 10_000)
	start := min(int(offset), records.Len)
	return state.List[R]{Len: min(int(limit), records.Len-start), At: func(i int) R { return records.At(start + i) }}, err
}

// First returns at most n items.
func First[T any](list []T, n int) []T { return list[:min(n, len(list))] }

// Each converts a list, and never returns nil.
func Each[R, T any](records []R, convert func(R) T) []T {
	items := make([]T, len(records))
	for i, record := range records {
		items[i] = convert(record)
	}
	return items
}

// ClientAddress is that of the connection, unless a member says for whom it speaks.
func (r *Request) ClientAddress() string {
	if forwarded := r.Header.Get(ForwardedHeader); forwarded != "" && r.FromMember {
		return Clip(forwarded)
	}
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}

// Origin tells the core where a command came from.
func (r *Request) Origin() news.Origin {
	return news.Origin{ClientIP: r.ClientAddress(), URI: r.URL.EscapedPath(), Caller: r.Caller.Name, Message: r.message()}
}

// Now returns the time as the records hold it.
func Now() state.Time { return state.TimeOf(time.Now()) }
