package state

import (
	"iter"

	"github.com/ekiden-mesos/ekiden/scheduler/permit"
)

// AccessToken lets its holder use the API. It has nothing to do with a Token, which is an order to probe.
type AccessToken struct {
	Name string
	// Hash is the SHA-256 of the token's text, in hex.
	Hash   string
	Rights permit.Rights
	// Expires is 0 for a token that lasts until it is revoked.
	Created, Expires Time
	Creator          string
}

// Caller is the name under which its holder's changes are on record.
func (t *AccessToken) Caller() string { return TokenCallers + t.Name }

// TokenCallers opens the name of every caller that has an AccessToken.
const TokenCallers = "token:"

// Expired takes the time of the wall clock.
func (t *AccessToken) Expired(now Time) bool { return t.Expires != 0 && now >= t.Expires }

func (t *AccessToken) apply(s *State, remove bool) { store(s.accessTokens, t.Name, t, remove) }

// AccessToken returns one that has not been revoked. It may have expired.
func (v *View) AccessToken(name string) *AccessToken { return lookup(v.accessTokens, name) }

// AccessTokens returns all that AccessToken does.
func (v *View) AccessTokens() iter.Seq[*AccessToken] { return all(v.accessTokens) }

// NumAccessTokens is the length of AccessTokens.
func (v *View) NumAccessTokens() int { return v.accessTokens.Len() }

func (*AccessToken) tag() tag           { return accessTokenTag }
func (t *AccessToken) codeKey(c *coder) { name(c, 1, &t.Name) }
func (t *AccessToken) codeBody(c *coder) {
	text(c, 2, &t.Hash)
	list(c, 3, (*[]permit.Grant)(&t.Rights.Grants), codeGrant)
	names(c, 4, &t.Rights.Privileges)
	number(c, 5, &t.Rights.MaxPriority)
	number(c, 6, &t.Created)
	number(c, 7, &t.Expires)
	name(c, 8, &t.Creator)
}

func codeGrant(g *permit.Grant, c *coder) {
	name(c, 1, &g.Path)
	number(c, 2, &g.Level)
}
