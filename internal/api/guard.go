package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

var sameOrigin = http.NewCrossOriginProtection()

// guard returns nil if the request may go on, and otherwise its answer.
func (s *Server) guard(r *request) *response {
	public := r.route.flags&public != 0
	// A page that rebinds its own name to us is same-origin to the browser, but
	// the browser has no credentials for that name.
	if s.config.Credentials == "" && !public && !s.knownHost(r.Host) {
		return s.failure(r, refuse(http.StatusForbidden,
			"The host name %q is not one of this server's. Use its address, allow the name with --http_allowed_hosts, or set --http_credentials.", clip(r.Host)))
	}
	if s.allowOrigin(r) {
		if r.Method == http.MethodOptions {
			return preflight(r)
		}
	} else if sameOrigin.Check(r.Request) != nil {
		return s.failure(r, refuse(http.StatusForbidden, "A page from another origin may use this API only if --access_control_allow_origin lists it."))
	}
	if s.config.Credentials != "" && !public && !s.authenticated(r) {
		r.out.Header().Set("WWW-Authenticate", `Basic realm="Ekiden", charset="UTF-8"`)
		return s.failure(r, refuse(http.StatusUnauthorized, "A user name and password are required."))
	}
	return nil
}

func (s *Server) authenticated(r *request) bool {
	user, password, ok := r.BasicAuth()
	given := sha256.Sum256([]byte(user + ":" + password))
	return subtle.ConstantTimeCompare(given[:], s.credentials[:]) == 1 && ok
}

func hostName(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

func (s *Server) knownHost(hostPort string) bool {
	host := hostName(hostPort)
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" || host == "" {
		return true
	}
	names := func(allowed string) bool { return allowed == "*" || hostName(allowed) == host }
	return names(s.config.Member) || slices.ContainsFunc(s.config.AllowHosts, names) ||
		slices.ContainsFunc(s.backend.Roster().Members, names)
}

// allowOrigin reports whether the request comes from an allowed page, and if so sets the CORS headers.
func (s *Server) allowOrigin(r *request) bool {
	if len(s.config.AllowOrigins) == 0 {
		return false
	}
	origin, header := r.Header.Get("Origin"), r.out.Header()
	header.Add("Vary", "Origin")
	switch {
	case origin == "":
		return false
	case slices.Contains(s.config.AllowOrigins, origin):
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Access-Control-Allow-Credentials", "true")
	case slices.Contains(s.config.AllowOrigins, "*"):
		header.Set("Access-Control-Allow-Origin", "*")
	default:
		return false
	}
	header.Set("Access-Control-Expose-Headers", deploymentHeader+", Location, Retry-After, Warning, "+leaderHeader)
	return true
}

func preflight(r *request) *response {
	header := r.out.Header()
	header.Set("Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, PATCH, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Max-Age", "600")
	return &response{status: http.StatusNoContent}
}
