// Package access decides who may use the API: by the name that was asked for, by
// the page that asks, and by credentials.
package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

var sameOrigin = http.NewCrossOriginProtection()

// Guard holds what decides who may use the API. Its fields are those of api.Config.
type Guard struct {
	Member, Credentials      string
	AllowOrigins, AllowHosts []string
}

// Check returns nil twice if the request may go on. Otherwise it returns the
// refusal, or the answer to a browser that asks what it may send.
func (g *Guard) Check(r *rest.Request) (*rest.Response, error) {
	open := r.Route.Permission == rest.Nothing
	// A page that rebinds its own name to us is same-origin to the browser, but
	// the browser has no credentials for that name.
	if g.Credentials == "" && !open && !g.knownHost(r) {
		return nil, rest.Refuse(http.StatusForbidden,
			"The host name %q is not one of this server's. Use its address, allow the name with --http_allowed_hosts, or set --http_credentials.", rest.Clip(r.Host))
	}
	if g.allowOrigin(r) {
		if r.Method == http.MethodOptions {
			return preflight(r), nil
		}
	} else if sameOrigin.Check(r.Request) != nil {
		return nil, rest.Refuse(http.StatusForbidden, "A page from another origin may use this API only if --access_control_allow_origin lists it.")
	}
	if g.Credentials != "" && !open && !g.authenticated(r) {
		r.Out.Header().Set("WWW-Authenticate", `Basic realm="Ekiden", charset="UTF-8"`)
		return nil, rest.Refuse(http.StatusUnauthorized, "A user name and password are required.")
	}
	if !open {
		r.Caller = rest.Caller{Name: "admin", Grants: permit.Grants{{Path: spec.Root, Level: permit.Admin}}}
	}
	return nil, r.Authorize()
}

// authenticated compares hashes, so that its time tells nothing about the length.
func (g *Guard) authenticated(r *rest.Request) bool {
	user, password, ok := r.BasicAuth()
	given, wanted := sha256.Sum256([]byte(user+":"+password)), sha256.Sum256([]byte(g.Credentials))
	return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 && ok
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
