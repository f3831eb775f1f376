package api

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// holder calls one member with one credential.
type holder struct {
	*member
	authorization string
}

func basic(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }

// closed gives a member a password and all its routes. Its agents are a stand-in whose logs hold their own path.
func closed(config *Config) {
	config.Credentials, config.Level = "root:sesame", new(slog.LevelVar)
	config.Metrics, config.Backup = textHandler("text/plain", "metrics"), textHandler("application/octet-stream", "rival backup")
	config.Agents = roundTripper(func(r *http.Request) (*http.Response, error) {
		body := fmt.Sprintf(`{"offset": 10, "data": %q}`, "log of "+r.URL.Query().Get("path"))
		if r.URL.Path == "/monitor/statistics" {
			return nil, errors.New("it has no statistics")
		}
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, nil
	})
}

func (c *cluster) admin() holder { return holder{c.member, basic("root:sesame")} }

// issue creates a token. more is further JSON for the request, starting with a comma.
func (c *cluster) issue(name, grants, more string) holder {
	c.t.Helper()
	body := fmt.Sprintf(`{"name":%q,"grants":["%s"]%s}`, name, strings.ReplaceAll(grants, " ", `","`), more)
	return holder{c.member, "Bearer " + c.admin().do("POST /ekiden/v1/tokens", body).is(201).str("token")}
}

func (h holder) via(m *member) holder { return holder{m, h.authorization} }

func (h holder) do(line, body string, headers ...string) reply {
	h.c.t.Helper()
	return h.member.do(line, body, append(headers, "Authorization", h.authorization)...)
}

func (h holder) get(path string) reply {
	h.c.t.Helper()
	return h.do("GET "+path, "").is(http.StatusOK)
}

// start deploys definitions, and apply also lets them start.
func (h holder) start(body string) reply {
	h.c.t.Helper()
	return h.do("POST /ekiden/v1/apply?strict=true", body).is(http.StatusOK)
}

func (h holder) apply(body string) reply {
	h.c.t.Helper()
	defer h.c.settle()
	return h.start(body)
}

func (h holder) listen(query string) *listener {
	return h.member.listen(query, "Authorization", h.authorization)
}

func (r reply) lacks(parts ...string) reply {
	r.t.Helper()
	for _, part := range parts {
		if strings.Contains(r.text, part) {
			r.t.Errorf("%s shows %q: %s", r.what, part, r.text)
		}
	}
	return r
}

// until returns the text of the events up to the first that has a text.
func (l *listener) until(text string) string {
	l.t.Helper()
	var all strings.Builder
	for event := ""; !strings.Contains(event, text); {
		event = l.next().text
		all.WriteString(event + "\n")
	}
	return all.String()
}

func wantText(t *testing.T, what, text string, present bool, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) != present {
			t.Errorf("%s: having %q is %t in %s", what, part, !present, text)
		}
	}
}

// everything is the caller for a request that does not pass the guard.
var everything = rest.Caller{Rights: permit.Rights{Grants: permit.Everything()}}

// besidesAudit returns the records but for the audit trail, to which even a refusal adds.
func besidesAudit(view *state.View) []state.Record {
	return slices.DeleteFunc(slices.Collect(view.Records()), func(record state.Record) bool {
		_, isAudit := record.(*state.AuditEntry)
		return isAudit
	})
}
