package v1

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// maxRights bounds a token's grants, and its privileges.
	maxRights     = 64
	maxTTLSeconds = 100 * 365 * 24 * 60 * 60
)

func (h *handlers) accessRoutes() []*rest.Route {
	return []*rest.Route{
		rest.Read("/ekiden/v1/whoami", "Say who the caller is, and what it may do", whoami, "", wire.Identity{}).Needs(rest.AnyCaller),
		rest.Read("/ekiden/v1/tokens", "List access tokens", getAccessTokens, "offset limit", wire.Page[wire.AccessToken]{}).Needs(rest.AdminRoot),
		rest.Write("POST /ekiden/v1/tokens", "Create an access token", createAccessToken, "", wire.AccessTokenRequest{}, rest.Answers{201: wire.AccessToken{}}).Needs(rest.AdminRoot),
		rest.Write("DELETE /ekiden/v1/tokens/{tokenName}", "Revoke an access token", h.revokeAccessToken, "", nil, rest.Answers{204: nil}).Needs(rest.AdminRoot),
		rest.Read(wire.AuditPath, "List writes and their refusals, newest first", getAudit, "service sort offset limit", wire.Page[wire.AuditEntry]{}).Needs(rest.ReadEach),
		{
			Name: "POST " + wire.AuditPath, Summary: "Send what a member has refused or done itself", Handle: takeAudit,
			Flags: rest.Uncounted | rest.Unaudited, Permission: rest.Membership, Body: state.AuditEntry{}, Answers: rest.Answers{204: nil},
		},
	}
}

func rightsOf(r permit.Rights) wire.Rights {
	return wire.Rights{Grants: marathon.List([]permit.Grant(r.Grants)), Allow: marathon.List(r.Privileges), MaxPriority: r.MaxPriority}
}

func accessTokenOf(t *state.AccessToken) wire.AccessToken {
	return wire.AccessToken{Name: t.Name, Rights: rightsOf(t.Rights), Created: t.Created, Creator: t.Creator, Expires: t.Expires}
}

func whoami(r *rest.Request) (*rest.Response, error) {
	identity := wire.Identity{Caller: r.Caller.Name, Rights: rightsOf(r.Caller.Rights)}
	if token := r.Caller.Token; token != nil {
		identity.Expires = token.Expires
	}
	return rest.OK(identity)
}

func getAccessTokens(r *rest.Request) (*rest.Response, error) {
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	return rest.Paged(r, state.ListOf(slices.Collect(view.AccessTokens())), accessTokenOf)
}

func createAccessToken(r *rest.Request) (*rest.Response, error) {
	if r.Caller.Name == wire.Anonymous {
		return nil, rest.Refuse(http.StatusConflict, "This server lets everybody in, so a token would protect nothing. Start it with --http_credentials first.")
	}
	var asked wire.AccessTokenRequest
	if err := r.Decode(&asked); err != nil {
		return nil, err
	}
	rights, err := rightsFor(asked)
	if err != nil {
		return nil, err
	}
	text := permit.TokenText(asked.Name, rand.Text())
	token := state.AccessToken{Name: asked.Name, Hash: permit.TokenHash(text), Rights: rights, Created: rest.Now(), Creator: r.Caller.Name}
	if asked.TTLSeconds > 0 {
		token.Expires = token.Created.Add(time.Duration(asked.TTLSeconds) * time.Second)
	}
	r.Note("", fmt.Sprintf("create %s with grants %v, privileges %v and priorities up to %d", token.Caller(), rights.Grants, rights.Privileges, rights.MaxPriority))
	if _, err := r.Submit(scheduler.CreateAccessToken{Token: token}); err != nil {
		return nil, err
	}
	answer := accessTokenOf(&token)
	answer.Token = text
	return &rest.Response{Status: http.StatusCreated, Body: rest.JSONBody(answer)}, nil
}

// rightsFor checks a request. It sorts the grants, so that tokens with the same ones share cached answers.
func rightsFor(asked wire.AccessTokenRequest) (permit.Rights, error) {
	rights := permit.Rights{Privileges: slices.Compact(slices.Sorted(slices.Values(asked.Allow))), MaxPriority: spec.DefaultPriority}
	rights.Grants = slices.Compact(slices.SortedFunc(slices.Values(asked.Grants), func(a, b permit.Grant) int { return strings.Compare(a.String(), b.String()) }))
	if asked.MaxPriority != nil {
		rights.MaxPriority = *asked.MaxPriority
	}
	switch limited := rights.MaxPriority != spec.MaxPriority && asked.MaxPriority != nil; {
	case !permit.ValidTokenName(asked.Name):
		return rights, spec.Invalid("/name", "must be up to 63 lower-case letters, digits, dots and dashes, and begin with a letter or digit")
	case len(rights.Grants) == 0 || len(rights.Grants) > maxRights || rights.Grants[0].Level == permit.None:
		return rights, spec.Invalid("/grants", "must hold from 1 to %d grants such as /shop=deploy", maxRights)
	case len(rights.Privileges) > maxRights || slices.Contains(rights.Privileges, ""):
		return rights, spec.Invalid("/allow", "must hold at most %d privileges", maxRights)
	case rights.MaxPriority < spec.MinPriority || rights.MaxPriority > spec.MaxPriority:
		return rights, spec.Invalid("/maxPriority", "must be from %d to %d", spec.MinPriority, spec.MaxPriority)
	case asked.TTLSeconds < 0 || asked.TTLSeconds > maxTTLSeconds:
		return rights, spec.Invalid("/ttlSeconds", "must be from 0 to a hundred years")
	case rights.May(permit.Admin, spec.Root) && limited:
		return rights, spec.Invalid("/maxPriority", "cannot limit an admin of /, who could make another token")
	case rights.May(permit.Admin, spec.Root):
		rights.MaxPriority = spec.MaxPriority
	}
	return rights, nil
}

func (h *handlers) revokeAccessToken(r *rest.Request) (*rest.Response, error) {
	name := r.Param("tokenName")
	if own, isToken := permit.TokenName(name); isToken {
		name = own
	}
	r.Note("", "revoke "+state.TokenCallers+name)
	if _, err := r.Submit(scheduler.RevokeAccessToken{Name: rest.Clip(name), KeepLast: !h.config.HasPasswords()}); err != nil {
		return nil, err
	}
	h.config.Revoked()
	return rest.Empty(http.StatusNoContent)
}
