package rest

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/budget"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// statusError is an error whose message is for the client.
type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string { return e.message }

// ErrNoRoute answers a path that leads nowhere.
var ErrNoRoute = Refuse(http.StatusNotFound, "URI not found")

// Refuse returns an error that is answered with this status and message.
func Refuse(status int, format string, args ...any) error {
	return &statusError{status, fmt.Sprintf(format, args...)}
}

// Unavailable promises that nothing was changed.
func Unavailable(format string, args ...any) error {
	return Refuse(http.StatusServiceUnavailable, format, args...)
}

// Missing is the 404 for a thing such as "App".
func Missing(what, id string) error {
	return Refuse(http.StatusNotFound, "%s '%s' does not exist", what, Clip(id))
}

// MissingVersion is the 404 for one version of a thing.
func MissingVersion(what, id string, version spec.Version) error {
	return Refuse(http.StatusNotFound, "%s '%s' does not exist in version %s", what, Clip(id), version)
}

// Clip shortens text that comes from a request.
func Clip(text string) string {
	const most = 300
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

// conceal takes out of the core's refusal the ids that the caller may not read.
func (r *Request) conceal(err error) error {
	if err == nil || r.Caller.May(permit.Read, spec.Root) {
		return err
	}
	if invalid, ok := errors.AsType[*spec.Error](err); ok {
		return &spec.Error{Status: invalid.Status, Message: r.Caller.Conceal(invalid.Message), Details: Each(invalid.Details, func(d spec.Detail) spec.Detail {
			return spec.Detail{Path: d.Path, Errors: Each(d.Errors, r.Caller.Conceal)}
		})}
	}
	return concealed{err, r.Caller.Conceal(err.Error())}
}

// concealed is an error with another text.
type concealed struct {
	cause error
	text  string
}

func (e concealed) Error() string { return e.text }
func (e concealed) Unwrap() error { return e.cause }

// Classify returns the status and the body that answer an error.
func Classify(err error) (int, wire.Error) {
	if invalid, ok := errors.AsType[*spec.Error](err); ok {
		return invalid.Status, wire.Error{Message: invalid.Message, Details: invalid.Details}
	}
	if locked, ok := errors.AsType[*scheduler.LockedError](err); ok {
		return http.StatusConflict, wire.Error{
			Message:     "App is locked by one or more deployments. Add force=true to supersede them.",
			Deployments: Each(locked.Deployments, func(id string) marathon.Ref { return marathon.Ref{ID: id} }),
		}
	}
	if errors.Is(err, budget.ErrFull) {
		err = Unavailable("The memory for requests is taken by other large ones. Nothing was changed.")
	}
	status := http.StatusInternalServerError
	switch refusal, ok := errors.AsType[*statusError](err); {
	case ok:
		status = refusal.status
	case errors.Is(err, scheduler.ErrLastAccessToken):
		status = http.StatusConflict
	case errors.Is(err, scheduler.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, scheduler.ErrConflict), errors.Is(err, scheduler.ErrStale), errors.Is(err, scheduler.ErrInUse), errors.Is(err, scheduler.ErrCanaryFailing),
		errors.Is(err, scheduler.ErrCannotRun):
		status = http.StatusConflict
	case errors.Is(err, scheduler.ErrSecretInUse):
		status = http.StatusConflict
	case errors.Is(err, scheduler.ErrTooManyDeployments), errors.Is(err, scheduler.ErrOutOfScope), errors.Is(err, scheduler.ErrTooManyAccessTokens):
		status = http.StatusForbidden
	}
	return status, wire.Error{Message: err.Error()}
}
