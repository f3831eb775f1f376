package rest

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// The headers by which a member proves that it is one, and says whose password it has checked.
const (
	MemberKeyHeader = "Ekiden-Member-Key"
	CallerHeader    = "Ekiden-Caller"
)

// UserCallers opens the name of a caller that gave a password.
const UserCallers = "user:"

// Caller is who sent a request. Its zero value is unknown, and may do nothing.
type Caller struct {
	Name string
	permit.Rights
	// Token is nil unless the caller gave one.
	Token *state.AccessToken
}

// ErrRevoked answers a token that is unknown, has expired or has been revoked.
var ErrRevoked = Refuse(http.StatusUnauthorized, "The token is not valid: it is mistyped, has expired or has been revoked.")

// Revoked reports whether the caller's token no longer counts in a view.
func (c *Caller) Revoked(view *state.View) bool {
	if c.Token == nil {
		return false
	}
	stored := view.AccessToken(c.Token.Name)
	return stored == nil || stored.Hash != c.Token.Hash || stored.Expired(Now())
}

// PassCredentials lets a request to another member speak for this one's caller. It vouches
// for a password, since the other may have another while that is being changed.
func (r *Request) PassCredentials(to http.Header, memberKey string) {
	to["Authorization"] = r.Header["Authorization"]
	to.Set(MemberKeyHeader, memberKey)
	if strings.HasPrefix(r.Caller.Name, UserCallers) {
		to.Set(CallerHeader, url.PathEscape(r.Caller.Name))
	}
}
