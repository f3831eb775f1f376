package cli

import (
	"net/http"
	"strings"
	"testing"
)

func TestCompletion(t *testing.T) {
	s := scripted(t, answer(http.StatusOK, `{"total": 3, "items": [{"id": "/shop/web"}, {"id": "/db"}, {"id": "/$(reboot)"}]}`))
	other := scripted(t, answer(http.StatusOK, `{"total": 1, "items": [{"id": "/other"}]}`))
	for line, want := range map[string]string{
		"ekiden":                                "",
		"ekiden ro":                             "rollback",
		"ekiden comp":                           "completion",
		"ekiden completion ":                    "bash zsh fish",
		"ekiden nonsense ":                      "",
		"ekiden apply --t":                      "--timeout --through_canary --token",
		"ekiden apply a.yaml ":                  "",
		"ekiden status --condition de":          "deploying delayed",
		"ekiden status ":                        "/db /shop /shop/web",
		"ekiden logs -f -n 5 sh":                "shop shop/web",
		"ekiden scale /db ":                     "",
		"ekiden promote --timeout ":             "",
		"ekiden scale --url " + other.url + " ": "/other",
		"ekiden scale --url=" + other.url + " ": "/other",
		"ekiden scale --url " + deadURL() + " ": "",
	} {
		if got := strings.Join(strings.Fields(s.ok("complete", "--", line).out.String()), " "); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}
