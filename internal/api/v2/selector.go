package v2

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
)

// maxSelector bounds the work for each app.
const maxSelector = 4096

// selector is Marathon's label selector: requirements that must all hold.
type selector []requirement

// requirement needs its key to be present, even when it is negative. A bare key
// is negative with no values.
type requirement struct {
	key      string
	values   map[string]bool
	negative bool
}

func (s selector) matches(labels map[string]string) bool {
	for _, r := range s {
		if value, present := labels[r.key]; !present || r.values[value] == r.negative {
			return false
		}
	}
	return true
}

// parseSelector reads k, k==v, k!=v, k in (a,b) and k notin (a,b), joined by commas.
func parseSelector(text string) (selector, error) {
	if len(text) > maxSelector {
		return nil, fmt.Errorf("it is longer than %d bytes", maxSelector)
	}
	in := &selectorText{text}
	var parsed selector
	for !in.ended() {
		if len(parsed) > 0 && !in.take(",") {
			return nil, in.expected("a comma or one of ==, !=, in and notin")
		}
		r, err := in.requirement()
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, r)
	}
	return parsed, nil
}

// selectorText is what remains to be read. White space may come before any token.
type selectorText struct{ rest string }

func (t *selectorText) ended() bool {
	t.rest = strings.TrimLeftFunc(t.rest, unicode.IsSpace)
	return t.rest == ""
}

func (t *selectorText) take(token string) (found bool) {
	t.rest, found = strings.CutPrefix(strings.TrimLeftFunc(t.rest, unicode.IsSpace), token)
	return found
}

func (t *selectorText) expected(what string) error {
	if t.ended() {
		return errors.New("expected " + what + " at the end")
	}
	return fmt.Errorf("expected %s at %q", what, rest.Clip(t.rest))
}

var (
	termPattern   = regexp.MustCompile(`^\s*((?:\\.|[-A-Za-z0-9_.])+)`)
	escapePattern = regexp.MustCompile(`\\(.)`)
)

func (t *selectorText) term() (string, error) {
	match := termPattern.FindStringSubmatch(t.rest)
	if match == nil {
		return "", t.expected(`letters, digits, "-_." or a character after a backslash`)
	}
	t.rest = t.rest[len(match[0]):]
	return escapePattern.ReplaceAllString(match[1], "$1"), nil
}

func (t *selectorText) requirement() (r requirement, err error) {
	if r.key, err = t.term(); err != nil {
		return r, err
	}
	r.values = map[string]bool{}
	switch {
	case t.take("=="):
		err = t.value(r.values)
	case t.take("!="):
		r.negative, err = true, t.value(r.values)
	case t.take("in"):
		err = t.set(r.values)
	case t.take("notin"):
		r.negative, err = true, t.set(r.values)
	default:
		r.negative = true
	}
	return r, err
}

func (t *selectorText) value(into map[string]bool) error {
	value, err := t.term()
	into[value] = true
	return err
}

func (t *selectorText) set(into map[string]bool) error {
	if !t.take("(") {
		return t.expected(`"("`)
	}
	for !t.take(")") {
		if len(into) > 0 && !t.take(",") {
			return t.expected(`a comma or ")"`)
		}
		if err := t.value(into); err != nil {
			return err
		}
	}
	return nil
}
