package api

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	deploymentHeader = "Marathon-Deployment-Id"
	leaderHeader     = "X-Marathon-Leader"
	// maxWarnings keeps the headers within what proxies and clients accept.
	maxWarnings = 10
)

// response is a handler's answer. With a handler, the other fields are unused.
type response struct {
	status int
	// body is JSON, or nil.
	body       *body
	deployment string
	// location is a path on this server.
	location string
	handler  http.Handler
}

func ok(value any) (*response, error) { return okBody(jsonBody(value)) }

func okBody(b *body) (*response, error) { return &response{status: http.StatusOK, body: b}, nil }

func empty(status int) (*response, error) { return &response{status: status}, nil }

// delegate leaves the answer to a handler that may be missing.
func delegate(h http.Handler) (*response, error) {
	if h == nil {
		return nil, errNoRoute
	}
	return &response{handler: h}, nil
}

func deployed(d *state.Deployment) *response {
	result := render.DeploymentResult{Version: d.Version, DeploymentID: d.ID}
	return &response{status: http.StatusOK, body: jsonBody(result), deployment: d.ID}
}

func (a *response) created(location string) *response {
	a.status, a.location = http.StatusCreated, location
	return a
}

func (a *response) send(r *request) {
	if a.handler != nil {
		a.handler.ServeHTTP(r.out, r.Request)
		return
	}
	header := r.out.Header()
	if a.deployment != "" {
		header.Set(deploymentHeader, a.deployment)
	}
	if a.location != "" {
		header.Set("Location", r.absolute(a.location))
	}
	for _, warning := range first(r.warnings, maxWarnings) {
		header.Add("Warning", "299 - "+strconv.Quote(warning.String()))
	}
	if more := len(r.warnings) - maxWarnings; more > 0 {
		header.Add("Warning", fmt.Sprintf(`299 - "and %d more unknown fields"`, more))
	}
	if a.body == nil {
		r.out.WriteHeader(a.status)
		return
	}
	_ = http.NewResponseController(r.out).SetWriteDeadline(time.Now().Add(transferTimeout))
	a.body.send(r.out, a.status, acceptsGzip(r.Header))
}

// absolute returns the URL under which the client reaches a path.
func (r *request) absolute(path string) string {
	location := url.URL{Scheme: "http", Host: r.Host, Path: path}
	if r.TLS != nil {
		location.Scheme = "https"
	}
	return location.String()
}

// statusError is an error whose message is for the client.
type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string { return e.message }

var errNoRoute = refuse(http.StatusNotFound, "URI not found")

func refuse(status int, format string, args ...any) error {
	return &statusError{status, fmt.Sprintf(format, args...)}
}

// unavailable promises that nothing was changed.
func unavailable(format string, args ...any) error {
	return refuse(http.StatusServiceUnavailable, format, args...)
}

func missing(what, id string) error {
	return refuse(http.StatusNotFound, "%s '%s' does not exist", what, clip(id))
}

func missingVersion(what, id string, version spec.Version) error {
	return refuse(http.StatusNotFound, "%s '%s' does not exist in version %s", what, clip(id), version)
}

// clip shortens text that comes from a request.
func clip(text string) string {
	const most = 300
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

func (s *Server) failure(r *request, err error) *response {
	status, answer := classify(err)
	switch status {
	case http.StatusServiceUnavailable:
		r.out.Header().Set("Retry-After", "1")
	case http.StatusInternalServerError:
		s.config.Log.Error("request failed", "route", r.route.name, "err", err)
	}
	return &response{status: status, body: jsonBody(answer)}
}

func classify(err error) (int, wire.Error) {
	if invalid, ok := errors.AsType[*spec.Error](err); ok {
		return invalid.Status, wire.Error{Message: invalid.Message, Details: invalid.Details}
	}
	if locked, ok := errors.AsType[*scheduler.LockedError](err); ok {
		return http.StatusConflict, wire.Error{
			Message:     "App is locked by one or more deployments. Add force=true to supersede them.",
			Deployments: each(locked.Deployments, func(id string) marathon.Ref { return marathon.Ref{ID: id} }),
		}
	}
	status := http.StatusInternalServerError
	switch refusal, ok := errors.AsType[*statusError](err); {
	case ok:
		status = refusal.status
	case errors.Is(err, scheduler.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, scheduler.ErrConflict), errors.Is(err, scheduler.ErrStale):
		status = http.StatusConflict
	case errors.Is(err, scheduler.ErrTooManyDeployments):
		status = http.StatusForbidden
	}
	return status, wire.Error{Message: err.Error()}
}
