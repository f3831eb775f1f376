package marathon

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// maxFindings bounds the faults, and the warnings, reported for one request.
const maxFindings = 100

// findings collects what is wrong with one request.
type findings struct {
	refusal  spec.Error
	faults   int
	warnings []Warning
}

func (r *findings) full() bool { return r.faults >= maxFindings }

func (r *findings) add(path, text string) {
	if !r.full() {
		r.faults++
		r.refusal.Add(path, text)
	}
}

func (r *findings) warn(w Warning) {
	if len(r.warnings) < maxFindings {
		r.warnings = append(r.warnings, w)
	}
}

// err returns the faults so far under this message, or nil if there are none.
func (r *findings) err(message string) error {
	if r.faults == 0 {
		return nil
	}
	return &spec.Error{Status: http.StatusUnprocessableEntity, Message: message, Details: r.refusal.Details}
}

// A site is a place in a request. Its path is spelt out only when something is
// wrong there.
type site struct {
	findings *findings
	parent   *site
	name     string // empty for an element of a list
	index    int
}

func (r *findings) top() *site { return &site{findings: r} }

func (s *site) field(name string) *site { return &site{s.findings, s, name, -1} }

func (s *site) item(i int) *site { return &site{s.findings, s, "", i} }

func (s *site) path() string {
	if s.parent == nil {
		return "/"
	}
	return s.prefix()
}

func (s *site) prefix() string {
	switch {
	case s.parent == nil:
		return ""
	case s.index >= 0:
		return s.parent.prefix() + "(" + strconv.Itoa(s.index) + ")"
	default:
		return s.parent.prefix() + "/" + spec.Clip(s.name)
	}
}

func (s *site) fail(format string, args ...any) {
	if !s.findings.full() {
		s.findings.add(s.path(), fmt.Sprintf(format, args...))
	}
}

// require records a fault unless ok.
func (s *site) require(ok bool, text string) {
	if !ok {
		s.fail("%s", text)
	}
}

// ignore warns that a field that exists has no effect here.
func (s *site) ignore(reason string) { s.findings.warn(Warning{Path: s.path(), Reason: reason}) }

// distinct reports whether the keys of items differ, the zero key aside.
func distinct[T any, K comparable](items []T, key func(T) K) bool {
	if len(items) < 2 {
		return true
	}
	var zero K
	seen := make(map[K]bool, len(items))
	for _, item := range items {
		k := key(item)
		if seen[k] {
			return false
		}
		seen[k] = k != zero
	}
	return true
}

func itself[T any](v T) T { return v }

// countTrue returns how many of the conditions hold.
func countTrue(conditions ...bool) int {
	n := 0
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}
