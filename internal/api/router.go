package api

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

type handler func(*Server, *request) (*response, error)

// route is an operation, with all that the OpenAPI document says about it.
type route struct {
	// name is the method and the path. In the path, {id} spans segments and other parameters do not.
	name, summary string
	handle        handler
	flags         routeFlags
	// query names the parameters, separated by spaces.
	query string
	// body and answers hold a value of each type on the wire. An answer of nil is empty.
	body    any
	answers answers

	method, path string
	// prefix is the path up to its first parameter, and pattern is nil if there is none.
	prefix  string
	pattern *regexp.Regexp
}

type answers map[int]any

type routeFlags uint8

const (
	leaderOnly routeFlags = 1 << iota // standbys pass it on
	public                            // needs no credentials
	uncounted                         // exempt from MaxConcurrent
	endless                           // the answer is a stream
)

var parameterPattern = regexp.MustCompile(`\{\w+\}`)

// compile fills in what the name implies. A task id must look like one, so that
// an app such as /team/tasks/api can be deleted.
func (r *route) compile() {
	r.method, r.path, _ = strings.Cut(r.name, " ")
	var templated bool
	if r.prefix, _, templated = strings.Cut(r.path, "{"); !templated {
		return
	}
	expression, literals := "", parameterPattern.Split(r.path, -1)
	for i, name := range parameterPattern.FindAllString(r.path, -1) {
		form := cmp.Or(map[string]string{"{id}": `.+`, "{taskId}": `[^/]+-[0-9a-fA-F]{12}[^/]*`}[name], `[^/]+`)
		expression += regexp.QuoteMeta(literals[i]) + "(?P<" + strings.Trim(name, "{}") + ">" + form + ")"
	}
	r.pattern = regexp.MustCompile("^" + expression + regexp.QuoteMeta(literals[len(literals)-1]) + "$")
}

func (r *route) matches(path string) bool {
	if r.pattern == nil {
		return path == r.path
	}
	return strings.HasPrefix(path, r.prefix) && r.pattern.MatchString(path)
}

// maxPath is ample for the longest app id followed by the longest task id.
const maxPath = 2048

// match returns the first route that fits, or one that refuses the request.
func (s *Server) match(r *request) *route {
	if len(r.URL.Path) > maxPath {
		return refusal(refuse(http.StatusRequestURITooLong, "The path is longer than %d bytes.", maxPath))
	}
	segments := strings.FieldsFunc(r.URL.Path, func(c rune) bool { return c == '/' })
	// Resolving these would let a script's DELETE /v2/groups/$name reach the root.
	if slices.Contains(segments, ".") || slices.Contains(segments, "..") {
		return refusal(refuse(http.StatusBadRequest, `The path must not have "." or ".." as a segment.`))
	}
	r.path = "/" + strings.Join(segments, "/")
	for _, route := range s.routes {
		asGet := r.Method == http.MethodHead && route.method == http.MethodGet && route.flags&endless == 0
		if (route.method == r.Method || asGet) && route.matches(r.path) {
			return route
		}
	}
	if len(segments) > 0 && segments[0] == "ui" {
		return &route{name: "/ui/", handle: (*Server).ui}
	}
	if _, pattern := s.extra.Handler(r.Request); pattern != "" {
		return &route{name: pattern, handle: func(*Server, *request) (*response, error) { return delegate(s.extra) }}
	}
	return s.mismatch(r)
}

func (s *Server) mismatch(r *request) *route {
	var allowed []string
	for _, route := range s.routes {
		if route.matches(r.path) && !slices.Contains(allowed, route.method) {
			allowed = append(allowed, route.method)
		}
	}
	if allowed == nil {
		return refusal(errNoRoute)
	}
	r.out.Header().Set("Allow", strings.Join(allowed, ", "))
	return refusal(refuse(http.StatusMethodNotAllowed, "The method must be one of %s.", strings.Join(allowed, ", ")))
}

func refusal(err error) *route {
	return &route{name: "other", handle: func(*Server, *request) (*response, error) { return nil, err }}
}
