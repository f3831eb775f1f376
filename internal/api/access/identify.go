package access

import (
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// storePatience is how long a route that has to answer without the store waits for it.
const storePatience = time.Second

var errUnknown = rest.Refuse(http.StatusUnauthorized, "A token, or a user name and password, is required.")

func admin(name string) rest.Caller {
	return rest.Caller{Name: name, Rights: permit.Rights{Grants: permit.Everything(), MaxPriority: spec.MaxPriority}}
}

// identify sets the request's Caller.
func (g *Guard) identify(r *rest.Request) error {
	// A member speaks only for a password. The leader checks a token itself, and lets nobody in for being anonymous elsewhere.
	if user, err := url.PathUnescape(r.Header.Get(rest.CallerHeader)); r.FromMember && err == nil && strings.HasPrefix(user, rest.UserCallers) {
		r.Caller = admin(user)
		return nil
	}
	if r.FromMember && r.Route.Permission == rest.Membership {
		return nil
	}
	passwords := g.Passwords()
	user, secret, basic := r.BasicAuth()
	if basic && (Password{user, secret}).among(passwords) {
		r.Caller = admin(rest.UserCallers + user)
		return nil
	}
	if !basic {
		secret = bearer(r.Header.Get("Authorization"))
	}
	if len(passwords) == 0 {
		if open, err := g.withoutTokens(r); err != nil {
			return err
		} else if open {
			return g.admitAnybody(r)
		}
	}
	if name, isToken := permit.TokenName(secret); isToken {
		return g.checkToken(r, name, secret)
	}
	return errUnknown
}

// bearer reads the usual form, and DC/OS's.
func bearer(authorization string) string {
	for _, prefix := range [...]string{"bearer ", "token="} {
		if len(authorization) > len(prefix) && strings.EqualFold(authorization[:len(prefix)], prefix) {
			return strings.TrimSpace(authorization[len(prefix):])
		}
	}
	return ""
}

// withoutTokens reports whether the store has none. Until that is loaded, only the member's own condition is open.
func (g *Guard) withoutTokens(r *rest.Request) (bool, error) {
	view := r.Backend.Latest()
	if view == nil && aboutMember(r.Route) {
		return true, nil
	}
	if view == nil {
		var err error
		if view, err = g.currentView(r); err != nil {
			return false, unverifiable(err)
		}
	}
	return view.NumAccessTokens() == 0, nil
}

func (g *Guard) admitAnybody(r *rest.Request) error {
	// A page that rebinds its own name to us is same-origin to the browser, but
	// the browser has no credentials for that name.
	if !g.knownHost(r) {
		return rest.Refuse(http.StatusForbidden,
			"The host name %q is not one of this server's. Use its address, allow the name with --http_allowed_hosts, or set --http_credentials.", rest.Clip(r.Host))
	}
	r.Caller = admin(wire.Anonymous)
	return nil
}

// aboutMember reports whether a route matters most when the store is out of reach, as status and metrics do.
func aboutMember(route *rest.Route) bool {
	return route.Permission == rest.AnyCaller || route.Flags&(rest.Uncounted|rest.LeaderOnly) == rest.Uncounted
}

func (g *Guard) checkToken(r *rest.Request, name, text string) error {
	view, err := g.currentView(r)
	if err != nil {
		// A member that has handed over passes the request on, and the leader checks the token again.
		if view = r.Backend.Latest(); view == nil || !aboutMember(r.Route) && !errors.Is(err, election.ErrNotLeader) {
			return unverifiable(err)
		}
	}
	token := view.AccessToken(name)
	if token == nil || subtle.ConstantTimeCompare([]byte(token.Hash), []byte(permit.TokenHash(text))) != 1 || token.Expired(rest.Now()) {
		if err != nil {
			return unverifiable(err)
		}
		return rest.ErrRevoked
	}
	if r.Caller = (rest.Caller{Name: token.Caller(), Rights: token.Rights, Token: token}); err == nil && r.Reads() {
		r.ViewAtHand = view
	}
	return nil
}

func unverifiable(cause error) error {
	return rest.Unavailable("The store cannot be read, so the caller cannot be checked: %v", cause)
}

// currentView has every revocation that any member has acknowledged.
func (g *Guard) currentView(r *rest.Request) (*state.View, error) {
	patience := g.Timeout
	if aboutMember(r.Route) {
		patience = storePatience
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	return r.Backend.View(ctx)
}
