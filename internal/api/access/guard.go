// Package access decides who may use the API: by the name that was asked for, by
// the page that asks, and by credentials. Its Gate then judges each command against what the caller may do.
package access

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
)

var sameOrigin = http.NewCrossOriginProtection()

// Guard holds what decides who may use the API. Its fields are those of api.Config.
type Guard struct {
	Member                   string
	Passwords                func() []Password
	AllowOrigins, AllowHosts []string
	Timeout                  time.Duration
}

// Check returns nil twice if the request may go on, and has then set its Caller. Otherwise
// it returns the refusal, or the answer to a browser that asks what it may send.
func (g *Guard) Check(r *rest.Request) (*rest.Response, error) {
	key := r.Header.Get(rest.MemberKeyHeader)
	r.FromMember = key != "" && r.Backend.IsMember(key)
	if g.allowOrigin(r) {
		if r.Method == http.MethodOptions {
			return preflight(r), nil
		}
	} else if sameOrigin.Check(r.Request) != nil {
		return nil, rest.Refuse(http.StatusForbidden, "A page from another origin may use this API only if --access_control_allow_origin lists it.")
	}
	if r.Route.Permission == rest.Nothing {
		return nil, nil
	}
	if err := g.identify(r); err != nil {
		return nil, err
	}
	return nil, r.Authorize()
}

func hostName(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

func (g *Guard) knownHost(r *rest.Request) bool {
	host := hostName(r.Host)
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" || host == "" {
		return true
	}
	names := func(allowed string) bool { return allowed == "*" || hostName(allowed) == host }
	return names(g.Member) || slices.ContainsFunc(g.AllowHosts, names) ||
		slices.ContainsFunc(r.Backend.Roster().Members, names)
}

// allowOrigin reports whether the request comes from an allowed page, and if so sets the CORS headers.
func (g *Guard) allowOrigin(r *rest.Request) bool {
	if len(g.AllowOrigins) == 0 {
		return false
	}
	origin, header := r.Header.Get("Origin"), r.Out.Header()
	header.Add("Vary", "Origin")
	switch {
	case origin == "":
		return false
	case slices.Contains(g.AllowOrigins, origin):
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Access-Control-Allow-Credentials", "true")
	case slices.Contains(g.AllowOrigins, "*"):
		header.Set("Access-Control-Allow-Origin", "*")
	default:
		return false
	}
	header.Set("Access-Control-Expose-Headers", rest.DeploymentHeader+", Location, Retry-After, Warning, "+rest.LeaderHeader)
	return true
}

func preflight(r *rest.Request) *rest.Response {
	header := r.Out.Header()
	header.Set("Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, PATCH, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Max-Age", "600")
	return &rest.Response{Status: http.StatusNoContent}
}
