package v2

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
)

func TestSelector(t *testing.T) {
	labels := map[string]string{"env": "prod", "tier": "front", "a b": "x,y", "in": "in"}
	for text, want := range map[string]bool{
		``: true, `env`: true, `other`: false, `env==prod`: true, ` env == test `: false, `env!=test`: true, `env!=prod`: false, `other!=x`: false,
		`env in (test, prod)`: true, `env in ()`: false, `env notin (test)`: true, `env notin (prod,test)`: false, `other notin (x)`: false,
		`env,tier==front`: true, `env,tier==back`: false, `a\ b==x\,y`: true, `in in (in)`: true,
	} {
		if s, err := parseSelector(text); err != nil || s.matches(labels) != want {
			t.Errorf("%q: %v, want %v: %v", text, s.matches(labels), want, err)
		}
	}
	for _, text := range []string{`env=prod`, `env==`, `,`, `env,`, `env in prod`, `env in (a`, `env in (a,)`, `env in (a b)`, `a b`, `a\`, strings.Repeat("a", 5000)} {
		if _, err := parseSelector(text); err == nil {
			t.Errorf("%q was accepted", rest.Clip(text))
		}
	}
}

func FuzzSelector(f *testing.F) {
	f.Add(`a,b==c,d notin (e,\ f)`, "é ,")
	escape := func(text string) string { return regexp.MustCompile(`.`).ReplaceAllString(text, `\$0`) }
	f.Fuzz(func(t *testing.T, key, value string) {
		if s, err := parseSelector(key); err == nil && len(s) > 0 && s.matches(nil) {
			t.Errorf("%q matches an app without labels", key)
		}
		both := key + value
		if key == "" || value == "" || !utf8.ValidString(key) || !utf8.ValidString(value) || strings.Contains(both, "\n") || len(both) > 1000 {
			return
		}
		s, err := parseSelector(escape(key) + "==" + escape(value))
		if err != nil || !s.matches(map[string]string{key: value}) || s.matches(map[string]string{key: value + "x"}) {
			t.Errorf("%q==%q: %v, %v", key, value, s, err)
		}
	})
}
