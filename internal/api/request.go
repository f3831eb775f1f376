package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// transferTimeout is how long a client may take to send a body or to read an answer.
const transferTimeout = 2 * time.Minute

// request is one request on its way through the server.
type request struct {
	*http.Request
	out   http.ResponseWriter
	route *route
	// path has no empty segments.
	path  string
	query url.Values
	// body is nil unless the route takes one.
	body []byte
	// ctx limits the work before the answer starts.
	ctx context.Context
	// warnings are sent with the answer, whatever it is.
	warnings []marathon.Warning
}

func (r *request) readBody() error {
	tooLarge := refuse(http.StatusBadRequest, "The body is larger than %d MiB.", marathon.MaxBodyBytes>>20)
	if r.ContentLength > marathon.MaxBodyBytes {
		return tooLarge
	}
	control := http.NewResponseController(r.out)
	_ = control.SetReadDeadline(time.Now().Add(transferTimeout))
	body, err := io.ReadAll(io.LimitReader(r.Body, marathon.MaxBodyBytes+1))
	if err != nil {
		return refuse(http.StatusBadRequest, "The body could not be read: %v", err)
	}
	if len(body) > marathon.MaxBodyBytes {
		return tooLarge
	}
	_ = control.SetReadDeadline(time.Time{})
	r.body = bytes.TrimPrefix(body, []byte("\ufeff"))
	return nil
}

// decode reads a body that is not a definition.
func (r *request) decode(into any) error {
	err := json.Unmarshal(r.body, into)
	if err == nil {
		return nil
	}
	status, detail := http.StatusBadRequest, spec.Detail{Path: "/", Errors: []string{err.Error()}}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		status = http.StatusUnprocessableEntity
		detail = spec.Detail{Path: "/" + mismatch.Field, Errors: []string{"must not be a JSON " + clip(mismatch.Value)}}
	}
	return &spec.Error{Status: status, Message: "Invalid JSON", Details: []spec.Detail{detail}}
}

// param returns a parameter of the path, or "" if the route has none of that name.
func (r *request) param(name string) string {
	pattern := r.route.pattern
	if pattern == nil || pattern.SubexpIndex(name) < 0 {
		return ""
	}
	return pattern.FindStringSubmatch(r.path)[pattern.SubexpIndex(name)]
}

// id returns the app, pod or group in the path. On a route without one it is the root.
func (r *request) id() string { return "/" + r.param("id") }

func parseVersion(text string) (spec.Version, error) {
	version, err := spec.ParseVersion(text)
	if err != nil {
		return 0, refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	return version, nil
}

var switches = map[string]bool{"force": true, "partialUpdate": true, "scale": true, "wipe": true, "dryRun": true, "strict": true, "active": true, "direct": true}

// readQuery refuses what it would be unsafe to overlook. Dropping a malformed host
// would kill the tasks on every host, and taking dryRun=1 for false would deploy
// what the caller only wanted to see.
func (r *request) readQuery() (err error) {
	// A semicolon is text to Marathon, and a fault to net/url.
	if r.query, err = url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B")); err != nil {
		return refuse(http.StatusBadRequest, "The query cannot be read: %v", err)
	}
	writes := r.route.method != "" && r.Method != http.MethodGet && r.Method != http.MethodHead
	if writes && r.query.Has("dryRun") && !r.off("dryRun") && !strings.Contains(r.route.query, "dryRun") {
		return refuse(http.StatusBadRequest, "This route has no dry run, and nothing was changed. Use POST /ekiden/v1/plan or PUT /v2/groups/{id}.")
	}
	for name := range strings.FieldsSeq(r.route.query) {
		value := strings.ToLower(r.query.Get(name))
		if switches[name] && value != "true" && value != "false" && (value != "" || name == "dryRun" && r.query.Has(name)) {
			return refuse(http.StatusBadRequest, "The parameter %s must be true or false.", name)
		}
	}
	return nil
}

// on reports whether a switch that defaults to false is set.
func (r *request) on(name string) bool { return strings.EqualFold(r.query.Get(name), "true") }

// off reports whether a switch that defaults to true is cleared.
func (r *request) off(name string) bool { return strings.EqualFold(r.query.Get(name), "false") }

func (r *request) number(name string, fallback, least, most int64) (int64, error) {
	text := r.query.Get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		return 0, refuse(http.StatusBadRequest, "The parameter %s must be a whole number from %d to %d.", name, least, most)
	}
	return n, nil
}

// paged answers with the part of a list that the request asks for, and converts only that part.
func paged[R, T any](r *request, records state.List[R], convert func(R) T) (*response, error) {
	offset, err := r.number("offset", 0, 0, 1<<31-1)
	if err != nil {
		return nil, err
	}
	limit, err := r.number("limit", 100, 0, 10_000)
	if err != nil {
		return nil, err
	}
	items := []T{}
	for i := int(offset); i < records.Len && len(items) < int(limit); i++ {
		items = append(items, convert(records.At(i)))
	}
	return ok(wire.Page[T]{Total: records.Len, Items: items})
}

func first[T any](list []T, n int) []T { return list[:min(n, len(list))] }

// each converts a list, and never returns nil.
func each[R, T any](records []R, convert func(R) T) []T {
	items := make([]T, len(records))
	for i, record := range records {
		items[i] = convert(record)
	}
	return items
}

// clientAddress takes a standby's word for whom it speaks.
func (r *request) clientAddress() string {
	if forwarded := r.Header.Get(forwardedHeader); forwarded != "" && r.Header.Get(viaHeader) != "" {
		return clip(forwarded)
	}
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}

func (r *request) origin() scheduler.Origin {
	return scheduler.Origin{ClientIP: r.clientAddress(), URI: r.URL.EscapedPath()}
}

func now() state.Time { return state.TimeOf(time.Now()) }
