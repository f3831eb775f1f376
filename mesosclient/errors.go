package mesosclient

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

var (
	// ErrDisconnected is wrapped, together with the cause, by every error that
	// reports the end of a subscription.
	ErrDisconnected = errors.New("the Mesos subscription has ended")
	// ErrClosed is the cause when the subscription was closed from this side.
	ErrClosed = errors.New("closed")
	// ErrSilentMaster is the cause when an event or a reply did not come in time.
	ErrSilentMaster = errors.New("the master is silent")
	// ErrMasterChanged is the cause when ZooKeeper names another leading master.
	ErrMasterChanged = errors.New("the leading master has changed")
	// ErrNoMaster means that no master took the subscription, for now.
	ErrNoMaster = errors.New("no leading Mesos master could be reached")

	// ErrFrameworkRemoved matches the Refusal of a framework id that was torn
	// down or outlived its failover timeout. That id can never subscribe again.
	ErrFrameworkRemoved = errors.New("framework removed")
	// ErrFailedOver matches the Refusal that ends a subscription when another
	// SUBSCRIBE has taken its framework id.
	ErrFailedOver = errors.New("framework failed over")
)

// A Refusal is an ERROR event: the master turned a subscription down, or ended it.
type Refusal struct {
	Message string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("the master refused the framework: %.1000q", r.Message)
}

// Is matches ErrFrameworkRemoved and ErrFailedOver.
func (r *Refusal) Is(target error) bool {
	switch r.Message {
	case "Framework has been removed":
		return target == ErrFrameworkRemoved
	case "Framework failed over":
		return target == ErrFailedOver
	}
	return false
}

// A StatusError is an HTTP reply that does not mean success.
type StatusError struct {
	Code int
	Body string // the start of it
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("the master answered %d %s", e.Code, http.StatusText(e.Code))
	if e.Body != "" {
		text += fmt.Sprintf(": %q", e.Body)
	}
	if e.Code == http.StatusUnauthorized {
		text += "; check the Mesos principal and secret"
	}
	return text
}

// staleStreamReplies start the 400 replies that are about the subscription
// rather than about the call.
var staleStreamReplies = []string{"The stream ID ", "Framework cannot be found"}

// EndsSubscription reports whether this reply to a call is anything but a
// verdict on that one call. Carrying on after a call was dropped on its way,
// by a proxy for instance, would leave an offer unanswered or a REVIVE unheard.
func (e *StatusError) EndsSubscription() bool {
	switch e.Code {
	case http.StatusBadRequest:
		return slices.ContainsFunc(staleStreamReplies, func(start string) bool { return strings.HasPrefix(e.Body, start) })
	case http.StatusForbidden:
		// An ACL has denied the call. Any other 403 says that the framework is not subscribed.
		return !strings.HasPrefix(e.Body, "Not authorized to ")
	case http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusInternalServerError, http.StatusNotImplemented:
		return false
	}
	return true
}

// isVerdict reports whether a SUBSCRIBE failed for what it says, so that
// sending it again, or to another master, cannot help.
func isVerdict(err error) bool {
	if _, refused := errors.AsType[*Refusal](err); refused {
		return !errors.Is(err, ErrFailedOver)
	}
	status, ok := errors.AsType[*StatusError](err)
	return ok && slices.Contains([]int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden}, status.Code)
}
