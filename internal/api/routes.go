package api

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/ekiden-mesos/ekiden/internal/agents"
	"github.com/ekiden-mesos/ekiden/internal/api/change"
	"github.com/ekiden-mesos/ekiden/internal/api/openapi"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	v1 "github.com/ekiden-mesos/ekiden/internal/api/v1"
	v2 "github.com/ekiden-mesos/ekiden/internal/api/v2"
)

// table returns every operation, in the order in which they are tried. The router
// and the OpenAPI document both come from it.
func (s *Server) table(closed context.Context) []*rest.Route {
	c := s.config
	c.Spec.OwnSecrets = c.Keyring != nil
	deployer := &change.Deployer{Options: c.Spec, EnforceNewGroups: c.EnforceNewGroups, Refused: c.Events.Refused}
	routes := slices.Concat(
		v2.Routes(v2.Config{Deployer: deployer, Info: c.Info, Events: c.Events, Closed: closed, Metrics: c.Metrics, Level: c.Level}),
		v1.Routes(v1.Config{
			Deployer: deployer, Defaults: c.Defaults, Member: c.Member, Version: c.Info.Version, Agents: c.Agents, Backup: c.Backup, Series: c.Series, Log: c.Log,
			Directory: &agents.Directory{Query: c.AskMaster}, MesosTrouble: c.MesosTrouble, Keyring: c.Keyring, AnnounceKeys: c.AnnounceKeys, AskMember: s.askMember,
			HasPasswords: func() bool { return len(c.Passwords()) > 0 }, Revoked: c.Events.Review,
			Document: sync.OnceValue(func() *rest.Body { return rest.JSONBody(s.describe()) }),
		}),
		[]*rest.Route{s.presenceRoute(closed), {Name: "GET /", Summary: "Go to the web UI", Handle: s.ui, Flags: rest.Uncounted, Permission: rest.Nothing, Answers: rest.Answers{302: openapi.Media("text/html")}}},
	)
	for _, r := range routes {
		r.Compile()
	}
	return routes
}

// maxPath is ample for the longest app id followed by the longest task id.
const maxPath = 2048

// match returns the first route that fits, or one that refuses the request.
func (s *Server) match(r *rest.Request) *rest.Route {
	if len(r.URL.Path) > maxPath {
		return refusal(rest.Refuse(http.StatusRequestURITooLong, "The path is longer than %d bytes.", maxPath))
	}
	segments := strings.FieldsFunc(r.URL.Path, func(c rune) bool { return c == '/' })
	// Resolving these would let a script's DELETE /v2/groups/$name reach the root.
	if slices.Contains(segments, ".") || slices.Contains(segments, "..") {
		return refusal(rest.Refuse(http.StatusBadRequest, `The path must not have "." or ".." as a segment.`))
	}
	r.Path = "/" + strings.Join(segments, "/")
	for _, route := range s.routes {
		asGet := r.Method == http.MethodHead && route.Method == http.MethodGet && route.Flags&rest.Streamed == 0
		if (route.Method == r.Method || asGet) && route.Matches(r.Path) {
			return route
		}
	}
	if len(segments) > 0 && segments[0] == "ui" {
		// Its files hold no data, and have to load before anybody can sign in.
		return &rest.Route{Name: "/ui/", Handle: s.ui, Flags: rest.Uncounted, Permission: rest.Nothing}
	}
	if _, pattern := s.extra.Handler(r.Request); pattern != "" {
		return &rest.Route{Name: pattern, Handle: func(*rest.Request) (*rest.Response, error) { return rest.Delegate(s.extra) }}
	}
	return s.mismatch(r)
}

func (s *Server) mismatch(r *rest.Request) *rest.Route {
	var allowed []string
	for _, route := range s.routes {
		if route.Matches(r.Path) && !slices.Contains(allowed, route.Method) {
			allowed = append(allowed, route.Method)
		}
	}
	if allowed == nil {
		return refusal(rest.ErrNoRoute)
	}
	r.Out.Header().Set("Allow", strings.Join(allowed, ", "))
	return refusal(rest.Refuse(http.StatusMethodNotAllowed, "The method must be one of %s.", strings.Join(allowed, ", ")))
}

func refusal(err error) *rest.Route {
	return &rest.Route{Name: "other", Permission: rest.AnyCaller, Handle: func(*rest.Request) (*rest.Response, error) { return nil, err }}
}

func (s *Server) ui(r *rest.Request) (*rest.Response, error) {
	if !strings.HasPrefix(r.URL.Path, "/ui/") {
		return rest.Delegate(http.RedirectHandler("/ui/", http.StatusFound))
	}
	return rest.Delegate(s.config.UI)
}
