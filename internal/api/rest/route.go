// Package rest is what every handler of both APIs is written against: a [Route],
// the [Request] with its way to the backend, the [Response] and the errors.
package rest

import (
	"cmp"
	"regexp"
	"strings"
)

// Handler answers a request, or returns the error that Classify turns into an answer.
type Handler func(*Request) (*Response, error)

// Route is an operation, with all that the OpenAPI document says about it.
type Route struct {
	// Name is the method and the path. In the path, {id} spans segments and other parameters do not.
	Name, Summary string
	Handle        Handler
	Flags         Flags
	Permission    Permission
	// Query names the parameters, separated by spaces.
	Query string
	// Body and answers hold a value of each type on the wire. An answer of nil is empty.
	Body    any
	Answers Answers

	Method, Path string
	// prefix is the path up to its first parameter, and pattern is nil if there is none.
	prefix  string
	pattern *regexp.Regexp
}

// Answers holds a value of the type that each status carries.
type Answers map[int]any

// Flags say how the server treats a route's requests.
type Flags uint8

// The flags.
const (
	LeaderOnly Flags = 1 << iota // standbys pass it on
	Uncounted                    // exempt from MaxConcurrent, and with memory set aside
	Streamed                     // the answer is a stream
	Unaudited                    // changes nothing for a user, whatever its method
)

var parameterPattern = regexp.MustCompile(`\{\w+\}`)

// Compile fills in what the name implies. A task id must look like one, so that
// an app such as /team/tasks/api can be deleted.
func (r *Route) Compile() {
	r.Method, r.Path, _ = strings.Cut(r.Name, " ")
	var templated bool
	if r.prefix, _, templated = strings.Cut(r.Path, "{"); !templated {
		return
	}
	expression, literals := "", parameterPattern.Split(r.Path, -1)
	for i, name := range r.Parameters() {
		form := cmp.Or(map[string]string{"{id}": `.+`, "{taskId}": `[^/]+-[0-9a-fA-F]{12}[^/]*`}[name], `[^/]+`)
		expression += regexp.QuoteMeta(literals[i]) + "(?P<" + strings.Trim(name, "{}") + ">" + form + ")"
	}
	r.pattern = regexp.MustCompile("^" + expression + regexp.QuoteMeta(literals[len(literals)-1]) + "$")
}

// Parameters returns those of the path, with their braces.
func (r *Route) Parameters() []string { return parameterPattern.FindAllString(r.Path, -1) }

// Matches takes a path without empty segments.
func (r *Route) Matches(path string) bool {
	if r.pattern == nil {
		return path == r.Path
	}
	return strings.HasPrefix(path, r.prefix) && r.pattern.MatchString(path)
}

// Read declares an operation that any member answers.
func Read(path, summary string, handle Handler, query string, answer any) *Route {
	return &Route{Name: "GET " + path, Summary: summary, Handle: handle, Query: query, Answers: Answers{200: answer}}
}

// Write declares an operation that the leader answers.
func Write(name, summary string, handle Handler, query string, body any, results Answers) *Route {
	return &Route{Name: name, Summary: summary, Handle: handle, Flags: LeaderOnly, Query: query, Body: body, Answers: results}
}

// With adds flags.
func (r *Route) With(flags Flags) *Route {
	r.Flags |= flags
	return r
}
