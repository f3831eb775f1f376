package ui_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/ui"
)

func TestHandler(t *testing.T) {
	for _, c := range []struct {
		method, path string
		status       int
		contentType  string
	}{
		{"GET", "/ui/", 200, "text/html"},
		{"GET", "/ui/main.js", 200, "javascript"},
		{"HEAD", "/ui/base.css", 200, "text/css"},
		{"GET", "/ui/icon.svg", 200, "image/svg+xml"},
		{"GET", "/ui/ui.go", 404, "text/plain"},
		{"POST", "/ui/", 405, "text/plain"},
	} {
		answer := httptest.NewRecorder()
		ui.Handler().ServeHTTP(answer, httptest.NewRequest(c.method, c.path, nil))
		if got := answer.Header().Get("Content-Type"); answer.Code != c.status || !strings.Contains(got, c.contentType) {
			t.Errorf("%s %s: %d %s, want %d %s", c.method, c.path, answer.Code, got, c.status, c.contentType)
		}
		if policy := answer.Header().Get("Content-Security-Policy"); c.status == http.StatusOK && !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s has the policy %q", c.path, policy)
		}
	}
}
